"""Decides whether a stretch of a document speaks of the two ends of a claim, and finds one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter

from kg_llamaindex.claims import Mention, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.definitions import defined_names, may_define
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.grounding.naming import find_name, names
from kg_llamaindex.grounding.quotes import QuoteFinder
from kg_llamaindex.grounding.references import (
    describes,
    is_caption,
    is_description,
    is_phrase,
    is_ruling,
    is_self_reference,
    references,
    short_forms,
    speaks_of_itself,
    untitled,
)
from kg_llamaindex.grounding.sentence_index import SentenceIndex
from kg_llamaindex.grounding.words import terms, words

REACH = 600
"""How many characters back a pronoun can point, unless it points at the document's subject."""

SURROUNDINGS = 3000
"""How many characters on either side of a quote its reader is taken to have seen."""

MAX_RUN = 6
"""The most sentences that located evidence may span."""

_TRIED_TOGETHER = 50
_TRIED_ALONE = 10
_OPENING = 300
_CAPTION_WITHIN = 3000
_ENDS = re.compile(r"[.!?]\s+\Z")
_CAPITALISED = re.compile(r"\b[^\W\da-z_][\w-]+")


class Grounder:
    """Reads one document for the rules."""

    def __init__(self, text: str, title: str = "") -> None:
        self.text = text
        self._title = title
        self._quotes = QuoteFinder(text)
        self._index = SentenceIndex(text)
        self._given: dict[str, bool] = {}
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
            if self.is_named(quote, end):
                continue
            subject = self._is_subject(end)
            if subject and speaks_of_itself(quote):
                continue
            # One pronoun cannot stand for both ends.
            free = references(quote, kind_of(end.type)) - taken
            if free and (subject or self.is_named(self.text[max(0, first - REACH) : first], end)):
                taken.add(min(free))
            elif not self.is_topic(end):
                missing.append(end)
        return missing

    def is_named(self, quote: str, mention: Mention) -> bool:
        """Tell whether a quote has the name in any form, short of a pronoun."""
        if find_name(quote, mention.name) or any(names(quote, f) for f in self._forms(mention)):
            return True
        if (bare := untitled(mention.name)) != mention.name and names(quote, bare):
            return True
        if mention.type and is_phrase(mention.name) and describes(quote, mention.name):
            return True
        short = short_forms(mention.name, kind_of(mention.type))
        if not short or set(short).isdisjoint(words(" ".join(_CAPITALISED.findall(quote)))):
            return False
        # A surname alone counts only where the document gives the whole name somewhere.
        if mention.name not in self._given:
            sentences = map(self._sentence, self._index.candidates([mention.name]))
            self._given[mention.name] = any(
                names(s, mention.name) for s in chain([self._title], sentences)
            )
        return self._given[mention.name]

    def in_full(self, spans: Sequence[Span]) -> str:
        """Return the text in `spans`, with the rest of any sentence that they cut."""
        return " ".join(self.text[slice(*self._widened(*span))] for span in spans)

    def supplies(self, spans: Sequence[Span], end: Mention) -> bool:
        """Tell whether a reader of `spans` may have had an end from around them, or a heading."""
        low, high = min(s[0] for s in spans) - SURROUNDINGS, max(s[1] for s in spans) + SURROUNDINGS
        if (
            is_description(end.name)
            or self.defined_names(end.name)
            or self.is_named(self._title, end)
        ):
            return True
        if is_phrase(end.name):
            return describes(self.text[max(0, low) : high], end.name)
        places = (self._index.spans[number] for number in self._sentences_naming(end))
        return any(a < _CAPTION_WITHIN or (low < b and a < high) for a, b in places)

    def is_topic(self, mention: Mention) -> bool:
        """Tell whether the entity is what the document is headed with, or the case in its caption.

        Such a document may state facts of it without naming it again.
        """
        if is_self_reference(mention.name) or is_caption(mention.name, self._caption):
            return True
        if is_ruling(mention.name) and " v. " in self._opening:
            return True
        return any(
            names(heading, form) and names(form, heading)
            for heading in self._headings
            for form in self._forms(mention)
        )

    def in_one_sentence(self, short: str, long: str) -> bool:
        """Tell whether some sentence has both names, each standing on its own."""
        sentences = (self._sentence(number) for number in self._index.holding(long))
        return any(find_name(sentence.replace(long, "#"), short) for sentence in sentences)

    def locate(self, source: Mention, target: Mention, about: str = "") -> Span | None:
        """Return the shortest run of sentences that speaks of both ends, if there is one.

        Of single sentences, it is the first that has the most of the words in `about`.
        """
        spans, wanted = self._index.spans, set(terms(about))
        sentences = ((at, self._sentence(at)) for at in self._index.holding(source.name))
        naming = (s for s in sentences if all(find_name(s[1], e.name) for e in (source, target)))
        if found := list(islice(naming, _TRIED_TOGETHER if wanted else 1)):
            return spans[max(found, key=lambda one: len(wanted.intersection(terms(one[1]))))[0]]
        here, there = self._sentences_naming(source), self._sentences_naming(target)
        others = set(there)
        for length in range(MAX_RUN):
            for at in here:
                for other in (at - length, at + length):
                    if other in others:
                        return spans[min(at, other)][0], spans[max(at, other)][1]
        alone = (spans[at] for at in sorted({*here[:_TRIED_ALONE], *there[:_TRIED_ALONE]}))
        return next((span for span in alone if not self.unnamed([span], source, target)), None)

    def align(self, quote: str, source: Mention, target: Mention) -> Span | None:
        """Return where a quote stands, preferring a place where it speaks of both ends."""
        places = self._quotes.occurrences(quote)
        if len(places) < 2:
            return places[0] if places else None
        return min(places, key=lambda span: len(self.unnamed([span], source, target)))

    def _widened(self, start: int, end: int) -> Span:
        is_begun = not start or _ENDS.search(self.text, max(0, start - 4), start)
        if is_begun and (end == len(self.text) or _ENDS.match(self.text, end - 1, end + 1)):
            return start, end
        spans = self._index.spans
        first = bisect_right(spans, start, key=itemgetter(1))
        cut = spans[first : bisect_left(spans, end, key=itemgetter(0))]
        return (min(start, cut[0][0]), max(end, cut[-1][1])) if cut else (start, end)

    @cached_property
    def _may_define(self) -> bool:
        return may_define(self.text)

    @cached_property
    def _caption(self) -> str:
        lines = self.text[:_CAPTION_WITHIN].splitlines()
        capitals = (x for x in lines if x.replace(" v. ", " ").replace("et al", "").isupper())
        return "\n".join([self._title, *capitals])

    @cached_property
    def _opening(self) -> str:
        first = sentence_spans(self.text[: _OPENING * 2])[:1]
        sentence = [self.text[start : min(end, start + _OPENING)] for start, end in first]
        return "\n".join([self._caption, *sentence])

    @cached_property
    def _headings(self) -> list[str]:
        """The title, the first two lines in capitals, and a first line that is no sentence."""
        first, newline, _ = self.text[:_OPENING].lstrip().partition("\n")
        is_sentence = first.rstrip().endswith(".") and not first.startswith("#")
        is_heading = newline and len(first) < 120 and not is_sentence
        lines = [*self._caption.split("\n")[:3], first if is_heading else ""]
        return [heading for line in lines if (heading := line.strip("# \r"))]

    def _is_subject(self, mention: Mention) -> bool:
        """A name in capitals at the head is that of the court or the office that is speaking."""
        is_issuer = " " in mention.name and mention.name.upper() in self.text[:_OPENING]
        return is_issuer or any(names(self._opening, form) for form in self._forms(mention))

    def _sentence(self, number: int) -> str:
        return self.text[slice(*self._index.spans[number])]

    def _forms(self, mention: Mention) -> tuple[str, ...]:
        return (mention.name, *mention.aliases, *self.defined_names(mention.name))

    def _sentences_naming(self, mention: Mention) -> list[int]:
        forms = self._forms(mention)
        if (key := (mention.type or "", *forms)) not in self._places:
            candidates = self._index.candidates(forms)
            self._places[key] = [n for n in candidates if self.is_named(self._sentence(n), mention)]
        return self._places[key]
