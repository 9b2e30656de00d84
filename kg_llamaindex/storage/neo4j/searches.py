"""Remembers what searches read, for as long as nobody writes."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from kg_llamaindex.storage.contract import VectorKind
from kg_llamaindex.storage.matrix import Matrix
from kg_llamaindex.storage.neo4j.known import Remembering
from kg_llamaindex.storage.records import totals_of
from kg_llamaindex.vectors import Vector

WARM = 20
"""After this many searches of one revision, fetching all the chunks' vectors is likely to pay."""

_MOST_NUMBERS = 8_000_000


class Searching(Remembering):
    """For readers alone: a write does not keep these rows up to date."""

    def mentioned_in(self, passages: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self.known.get("mentioned", passages, super().mentioned_in)

    def mentioning(self, entities: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self.known.get("mentioning", entities, super().mentioning)

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        return self.known.get("frequencies", terms, super().frequencies)

    def nearest(self, kind: VectorKind, vector: Vector, limit: int) -> list[tuple[str, float]]:
        known = self.known
        if kind == "passage" and self.dimensions:
            known.searches += 1
            size = totals_of(self).get("chunks", 0) * self.dimensions
            if known.searches == WARM and size <= _MOST_NUMBERS:
                name = self.space.embedding(self.dimensions)
                pages = self._pages("KgChunk", "", f"n.{name}", 500)
                found = {key: np.array(own, np.float32) for key, own in pages if own}
                known.matrix = Matrix(list(found), np.array(list(found.values())))
            if known.matrix:
                return known.matrix.nearest(vector, limit)
        return super().nearest(kind, vector, limit)

    def cosines(self, passages: Collection[str], vector: Vector) -> dict[str, float]:
        matrix = self.known.matrix
        return matrix.cosines(passages, vector) if matrix else super().cosines(passages, vector)
