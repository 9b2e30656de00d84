"""Exact nearest-neighbour search over vectors in memory."""

from collections.abc import Iterable

import numpy as np

from kg_llamaindex.vectors import Vector


class Matrix:
    """Unit vectors, a row for each key."""

    def __init__(self, keys: list[str], rows: Vector) -> None:
        self.keys, self.rows = keys, rows
        self.positions = {key: at for at, key in enumerate(keys)}

    def cosines(self, keys: Iterable[str], vector: Vector) -> dict[str, float]:
        """Return the cosine of each key that has a vector."""
        held = [key for key in keys if key in self.positions]
        if not held:
            return {}
        scores = _products(self.rows[[self.positions[key] for key in held]], vector)
        return dict(zip(held, scores.tolist(), strict=True))

    def nearest(self, vector: Vector, limit: int) -> list[tuple[str, float]]:
        """Return the best keys with their cosines. Ties go to the lower key."""
        if not self.keys or limit < 1:
            return []
        scores = _products(self.rows, vector)
        least = np.partition(scores, -limit)[-limit] if limit < len(scores) else -np.inf
        best = [(self.keys[at], float(scores[at])) for at in np.flatnonzero(scores >= least)]
        return sorted(best, key=lambda pair: (-pair[1], pair[0]))[:limit]


def _products(rows: Vector, vector: Vector) -> Vector:
    """The @ operator would use BLAS's threads, which stall a search whenever a core is busy."""
    products: Vector = np.einsum("ij,j->i", rows, vector)
    return products
