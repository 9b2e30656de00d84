"""Lays out where a quote names the ends of a claim and has the words for its relation."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from kg_llamaindex.claims import Mention, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.names import Kind, kind_of
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.references import (
    is_phrase,
    references,
    short_forms,
    speaks_of_itself,
    untitled,
)

_GENERATION = re.compile(r" (?:jr|sr|ii|iii)\b")
_INSIDE = re.compile(r"(?<=X)\W+(?=X)")
_LAST_STOP = re.compile(r"(?<=X)\.(?=,? [a-z(])")
_ASIDE = re.compile(r", (?:who|whose|which|an?|[a-z]+ed (?:by|in))\b[^,;]*,")
_NO_WORDS = re.compile(r"(?:\b(?:the|[A-Z]\w+)\b|[\W\dX])*+")
_WORDS = re.compile(r"[^\W_]+")


class Sentence(NamedTuple):
    """A sentence with its names blotted out, and the places of the ends and the other names."""

    text: str
    source: list[Span]
    target: list[Span]
    others: list[tuple[Mention, Span]]

    @property
    def pair(self) -> tuple[Span, Span] | None:
        """The places of the source and the target that are nearest to each other."""
        if len(self.source) == len(self.target) == 1:
            return self.source[0], self.target[0]
        pairs = ((one, other) for one in self.source for other in self.target)
        return min(pairs, key=lambda pair: len(self.between(*pair)), default=None)

    @property
    def asides(self) -> list[Span]:
        """Where it says something between commas, such as ", which is in Oslo,"."""
        return [found.span() for found in _ASIDE.finditer(self.text)]

    @property
    def is_apposed(self) -> bool:
        """A comma before the source more often ends an opening phrase: "In Oslo, Ada said"."""
        pair = self.pair
        return bool(
            pair and self.adjoins(*pair) and (pair[0] < pair[1] or "," not in self.between(*pair))
        )

    @property
    def refers(self) -> bool:
        """Whether it has a pronoun or a description that may stand for an end."""
        return bool(references(self.text, Kind.OTHER)) or speaks_of_itself(self.text)

    def adjoins(self, one: Span, other: Span) -> bool:
        """Tell whether only names, figures and punctuation stand between two places."""
        return bool(_NO_WORDS.fullmatch(self.between(one, other)))

    def between(self, one: Span, other: Span) -> str:
        """Return the text that parts two places."""
        return self.text[min(one[1], other[1]) : max(one[0], other[0])]

    def distance(self, one: Span, other: Span) -> int:
        """Return the number of words between two places."""
        return len(_WORDS.findall(self.between(one, other)))


class Cast:
    """The entities of one chunk, whose claims several rules lay out in turn."""

    def __init__(self, mentions: Iterable[Mention] = ()) -> None:
        self.mentions = list(mentions)
        self._names = [
            (form, mention)
            for mention in self.mentions
            for form, is_whole in _forms(mention.name, mention.type, mention.aliases)
            if is_whole
        ]
        self._last: tuple[object, list[Sentence]] = (None, [])

    def laid_out(self, quote: str, source: Mention, target: Mention) -> list[Sentence]:
        """Return the sentences of a quote. A longer name takes a place before a shorter one."""
        if self._last[0] != (quote, source, target):
            flat = " ".join(quote.split())
            lower, ends = _lower(flat), (source.name, target.name)
            named = {id(m): m for form, m in self._names if form in lower and m.name not in ends}
            self._last = (quote, source, target), _laid_out(flat, [source, target, *named.values()])
        return self._last[1]


def _laid_out(quote: str, everyone: Sequence[Mention]) -> list[Sentence]:
    lower, found = _lower(quote), list[tuple[int, Span]]()
    forms = [
        (not is_whole, -len(form), who, form)
        for who, mention in enumerate(everyone)
        for form, is_whole in _forms(mention.name, mention.type, mention.aliases)
        if form in lower and (is_whole or who < 2)
    ]
    whole: set[int] = set()
    for is_short, _, who, form in sorted(forms):
        at = 0
        if is_short and who in whole:
            continue
        while place := find_name(lower, form, at):
            at = place[1]
            is_free = not any(a < place[1] and place[0] < b for _, (a, b) in found)
            if is_free and not (is_short and quote[place[0]].islower()):
                found.append((who, place))
                whole.update(() if is_short or not _GENERATION.search(form) else [who])
    for _, (start, end) in found:
        quote = quote[:start] + _blotted(quote[start:end]) + quote[end:]
    quote, sentences = _LAST_STOP.sub("X", quote), []
    for start, end in sentence_spans(quote):
        own = sorted(((a - start, b - start), who) for who, (a, b) in found if start <= a < end)
        ends = ([place for place, who in own if who == end_] for end_ in (0, 1))
        rest = [(everyone[who], place) for place, who in own if who > 1]
        sentences.append(Sentence(quote[start:end], next(ends), next(ends), rest))
    return sentences


def stating(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Return the sentences that name both ends or, if none does, all of them."""
    return [one for one in sentences if one.source and one.target] or list(sentences)


@lru_cache(maxsize=16384)
def _blotted(name: str) -> str:
    """Words in lower case stay, as they may be cues: "the dissenting opinion"."""
    blot = _WORDS.sub(lambda word: word[0] if word[0].islower() else "X" * len(word[0]), name)
    return _INSIDE.sub(lambda gap: "X" * len(gap[0]), blot)


def _lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(c.lower()[0] for c in text)


@lru_cache(maxsize=16384)
def _forms(name: str, kind: str | None, aliases: tuple[str, ...]) -> tuple[tuple[str, bool], ...]:
    whole = [(_lower(form), True) for form in (name, untitled(name), *aliases) if form]
    short = () if is_phrase(name) else short_forms(name, kind_of(kind))
    return tuple(dict.fromkeys([*whole, *((form, False) for form in short)]))
