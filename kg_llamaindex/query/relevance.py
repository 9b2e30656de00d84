"""How well single passages match a question: BM25 and cosine, the same on every store."""

import math
from collections.abc import Callable, Collection, Mapping

from kg_llamaindex.grounding.words import terms
from kg_llamaindex.query.filters import Filters
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Passage
from kg_llamaindex.vectors import Vector

K1, B = 1.2, 0.75
MAX_TERMS = 64
"""A longer question is searched by its rarest terms."""

_COMMON = 2000
"""A term in more passages than this scores, but does not fetch candidates if rarer ones can."""


class Relevance:
    """Scores the passages that it is shown. `shares` is each term's BM25 over all their weight."""

    def __init__(
        self, reader: Reader, question: str, vector: Vector | None, filters: Filters
    ) -> None:
        self._reader, self._vector, self._filters = reader, vector, filters
        totals = records.totals_of(reader)
        self.total = totals.get("chunks", 0)
        self._mean_length = totals.get("terms", 0) / max(1, self.total) or 1
        counts = reader.frequencies(set(terms(question)))
        rarest = sorted(counts, key=lambda term: (counts[term], term))[:MAX_TERMS]
        self.weights = {term: rarity(counts[term], self.total) for term in rarest}
        self._most = [(K1 + 1) * w / sum(self.weights.values()) for w in self.weights.values()]
        self._rare = [term for term in rarest if counts[term] <= _COMMON] or rarest[:1]
        self.passages: dict[str, Passage] = {}
        self.shares: dict[str, list[float]] = {}
        self.cosines: dict[str, float] = {}
        self._shown: set[str] = set()

    def gather(self, wanted: int) -> None:
        """Fetch the best passages by each measure, looking past those that are filtered out."""
        if (vector := self._vector) is not None:
            self._widen(
                lambda n: [k for k, _ in self._reader.nearest("passage", vector, n)], wanted
            )
        self._widen(lambda limit: self._reader.matching(self._rare, limit), wanted)
        if len(self.passages) < wanted and len(self._rare) < len(self.weights):
            self._widen(lambda limit: self._reader.matching(self.weights, limit), wanted)

    def show(self, keys: Collection[str]) -> None:
        """Score those of these passages that the filters allow."""
        new = set(keys) - self._shown
        self._shown |= new
        found = self._filters.passages(self._reader, new) if new else {}
        self.passages |= found
        self.shares |= {key: self._match(passage) for key, passage in found.items()}
        if self._vector is not None and found:
            self.cosines |= self._reader.cosines(found.keys(), self._vector)

    def _widen(self, search: Callable[[int], list[str]], wanted: int) -> None:
        limit = wanted
        while True:
            keys = search(limit)
            self.show(keys)
            if len(keys) < limit or sum(key in self.passages for key in keys) >= wanted:
                return
            limit *= 8

    def _match(self, passage: Passage) -> list[float]:
        text, words = passage.terms, passage.terms.split()
        damping = K1 * (1 - B + B * len(words) / self._mean_length)
        counts = [words.count(term) if term in text else 0 for term in self.weights]
        return [n and most * n / (n + damping) for n, most in zip(counts, self._most, strict=True)]


def rarity(count: int, total: int) -> float:
    """Return the inverse document frequency of something found in `count` of `total` passages."""
    return math.log(1 + (max(total, count) - count + 0.5) / (count + 0.5))


def best_first(scores: Mapping[str, float]) -> list[str]:
    """Order keys by score. Rounding keeps two stores' last digits from changing the order."""
    return sorted(scores, key=lambda key: (-round(scores[key], 5), key))
