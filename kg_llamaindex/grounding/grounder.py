"""Decides whether a stretch of a document speaks of the two ends of a claim, and finds one."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from kg_llamaindex.claims import Mention, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.definitions import defined_names, may_define
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.grounding.naming import find_name, names
from kg_llamaindex.grounding.quotes import QuoteFinder
from kg_llamaindex.grounding.references import (
    is_caption,
    is_self_reference,
    references,
    short_forms,
    speaks_of_itself,
)
from kg_llamaindex.grounding.words import words

REACH = 600
"""How many characters back a pronoun can point, unless it points at the document's subject."""

MAX_RUN = 6
"""The most sentences that located evidence may span."""

_OPENING = 300
_CAPTION_WITHIN = 3000
_CAPITALISED = re.compile(r"\b[^\W\da-z_][\w-]+")


class Grounder:
    """Reads one document for the rules."""

    def __init__(self, text: str, title: str = "") -> None:
        self.text = text
        self._title = title
        self._quotes = QuoteFinder(text)
        self._defined: dict[str, list[str]] = {}
        self._places: dict[tuple[str, ...], list[int]] = {}

    def defined_names(self, name: str) -> list[str]:
        """Return the other names that the document defines for `name`."""
        if name not in self._defined:
            self._defined[name] = defined_names(self.text, name) if self._may_define else []
        return self._defined[name]

    def unnamed(self, spans: Sequence[Span], *ends: Mention) -> list[Mention]:
        """Return those of `ends` that the text in `spans` does not speak of."""
        quote = " ".join(self.text[start:end] for start, end in spans)
        first = min(start for start, _ in spans)
        missing, taken = [], set[int]()
        for end in ends:
            if self._is_named(quote, end):
                continue
            subject = self.is_subject(end)
            if subject and speaks_of_itself(quote):
                continue
            # One pronoun cannot stand for both ends.
            free = references(quote, kind_of(end.type)) - taken
            if free and (subject or self._is_named(self.text[max(0, first - REACH) : first], end)):
                taken.add(min(free))
            elif not self._is_topic(end):
                missing.append(end)
        return missing

    def is_subject(self, mention: Mention) -> bool:
        """Tell whether the document's title, caption or first sentence names the entity."""
        named = (names(self.opening, form) for form in self._forms(mention))
        return is_self_reference(mention.name) or any(named)

    def locate(self, source: Mention, target: Mention) -> Span | None:
        """Return the shortest run of sentences that speaks of both ends, if there is one."""
        for sentence in self._sentences_holding(source.name):
            if find_name(self.text[sentence[0] : sentence[1]], target.name):
                return sentence
        here, there = self._sentences_naming(source), self._sentences_naming(target)
        others = set(there)
        for length in range(MAX_RUN):
            for at in here:
                for other in (at - length, at + length):
                    if other in others:
                        return self._sentences[min(at, other)][0], self._sentences[max(at, other)][
                            1
                        ]
        alone = (self._sentences[at] for at in sorted({*here, *there}))
        return next((span for span in alone if not self.unnamed([span], source, target)), None)

    def align(self, quote: str, source: Mention, target: Mention) -> Span | None:
        """Return where a quote stands, preferring a place where it speaks of both ends."""
        places = self._quotes.occurrences(quote)
        if len(places) < 2:
            return places[0] if places else None
        return min(places, key=lambda span: len(self.unnamed([span], source, target)))

    @cached_property
    def _sentences(self) -> tuple[Span, ...]:
        return sentence_spans(self.text)

    @cached_property
    def _may_define(self) -> bool:
        return may_define(self.text)

    @cached_property
    def _caption(self) -> str:
        lines = self.text[:_CAPTION_WITHIN].splitlines()
        capitals = (x for x in lines if x.replace(" v. ", " ").replace("et al", "").isupper())
        return "\n".join([self._title, *capitals])

    @cached_property
    def opening(self) -> str:
        """The title, any early lines in capitals as in a caption, and the first sentence."""
        first = sentence_spans(self.text[: _OPENING * 2])[:1]
        sentence = [self.text[start : min(end, start + _OPENING)] for start, end in first]
        return "\n".join([self._caption, *sentence])

    @cached_property
    def _heading(self) -> str:
        first, newline, _ = self.text[:_OPENING].lstrip().partition("\n")
        is_heading = newline and (first.startswith("#") or len(first) < 80)
        return self._title or (first if is_heading and not first.rstrip().endswith(".") else "")

    def _is_topic(self, mention: Mention) -> bool:
        """A page headed with a name may state facts of it without naming it again.

        So may an opinion of the case in its caption.
        """
        forms = self._forms(mention)
        if is_self_reference(mention.name) or is_caption(mention.name, self._caption):
            return True
        return bool(self._heading) and any(
            names(self._heading, form) and names(form, self._heading.strip("# \r"))
            for form in forms
        )

    def _forms(self, mention: Mention) -> tuple[str, ...]:
        return (mention.name, *mention.aliases, *self.defined_names(mention.name))

    def _is_named(self, quote: str, mention: Mention) -> bool:
        if find_name(quote, mention.name) or any(names(quote, f) for f in self._forms(mention)):
            return True
        short = short_forms(mention.name, kind_of(mention.type))
        if not short or set(short).isdisjoint(words(" ".join(_CAPITALISED.findall(quote)))):
            return False
        # A surname alone counts only where the document gives the whole name somewhere.
        return names(self.text, mention.name) or names(self._title, mention.name)

    def _sentences_holding(self, name: str) -> Iterator[Span]:
        return (span for span in self._sentences if self.text.find(name, *span) >= 0)

    def _sentences_naming(self, mention: Mention) -> list[int]:
        key = (mention.type or "", *self._forms(mention))
        if key not in self._places:
            self._places[key] = [
                at
                for at, (start, end) in enumerate(self._sentences)
                if self._is_named(self.text[start:end], mention)
            ]
        return self._places[key]
