"""Narrows a long document to the sentences that could hold a name."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from kg_llamaindex.claims import Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.words import STOP_WORDS, is_unspaced, words

_READ_ALL = 60
_MOST_CANDIDATES = 200
_PREFIX = 4


class SentenceIndex:
    """The sentences of one text."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        """Where each sentence stands."""
        return sentence_spans(self._text)

    def holding(self, name: str) -> Iterator[int]:
        """Yield the numbers of the sentences in which `name` starts, spelled exactly so."""
        at = self._text.find(name) if name and self.spans else -1
        while at >= 0:
            number = max(0, bisect_right(self.spans, at, key=lambda span: span[0]) - 1)
            yield number
            at = self._text.find(name, max(at + 1, self.spans[number][1]))

    def candidates(self, forms: Iterable[str]) -> Sequence[int]:
        """Return the sentences that share the beginning of a rare word with one of the forms."""
        if len(self.spans) <= _READ_ALL:
            return range(len(self.spans))
        found: set[int] = set()
        for form in forms:
            found.update(self.holding(form))
            parts = [] if is_unspaced(form) else [w for w in words(form) if w not in STOP_WORDS]
            keys = [*parts, *(part[:_PREFIX] for part in parts), "".join(p[0] for p in parts)]
            room = _MOST_CANDIDATES
            for numbers in sorted((self._by_word.get(key, []) for key in keys), key=len):
                found.update(numbers[:room] if len(numbers) <= room or not found else ())
                room -= min(room, len(numbers))
        return sorted(found)

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for number, (start, end) in enumerate(self.spans):
            own = words(self._text[start:end])
            for key in {*own, *(word[:_PREFIX] for word in own)}:
                index[key].append(number)
        return index
