"""Exact nearest-neighbour search over a namespace's vectors, held in memory once read."""

import json
import sqlite3
import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg_llamaindex.vectors import Vector

STORED_TYPE = np.dtype("<f4")


class Matrix(NamedTuple):
    """The vectors of one kind at one revision."""

    revision: tuple[int, int]
    ids: NDArray[np.int64]
    keys: list[str]
    rows: Vector
    positions: dict[str, int]

    def cosines(self, keys: Iterable[str], vector: Vector) -> dict[str, float]:
        """Return the cosine of each key that has a vector."""
        held = [key for key in keys if key in self.positions]
        if not held:
            return {}
        scores = self.rows[[self.positions[key] for key in held]] @ vector
        return dict(zip(held, scores.tolist(), strict=True))

    def nearest(self, vector: Vector, limit: int) -> list[tuple[str, float]]:
        """Return the best keys with their cosines. Ties go to the lower key."""
        if not self.keys or limit < 1:
            return []
        scores = self.rows @ vector
        least = np.partition(scores, -limit)[-limit] if limit < len(scores) else -np.inf
        best = [(self.keys[at], float(scores[at])) for at in np.flatnonzero(scores >= least)]
        return sorted(best, key=lambda pair: (-pair[1], pair[0]))[:limit]


_NONE = Matrix((0, 0), np.empty(0, np.int64), [], np.empty((0, 0), np.float32), {})


class MatrixCache:
    """After a write, reads only the rows that are new. Row ids are never reused."""

    def __init__(self) -> None:
        self._held: dict[str, Matrix] = {}
        self._lock = threading.Lock()

    def get(self, db: sqlite3.Connection, space: int, kind: str) -> Matrix:
        """Return the vectors that this connection's transaction sees."""
        row = db.execute("SELECT id, revision FROM namespaces WHERE id = ?", [space]).fetchone()
        if row is None:
            return _NONE
        with self._lock:
            held = self._held.get(kind, _NONE)
            if held.revision != row:
                held = self._held[kind] = _refreshed(held, db, row, kind)
            return held


def _refreshed(
    held: Matrix, db: sqlite3.Connection, revision: tuple[int, int], kind: str
) -> Matrix:
    listing = "SELECT json_group_array(id) FROM vectors WHERE space = ? AND kind = ?"
    ids = np.array(json.loads(db.execute(listing, [revision[0], kind]).fetchone()[0]), np.int64)
    kept = np.flatnonzero(np.isin(held.ids, ids))
    new = np.setdiff1d(ids, held.ids)
    keys = [held.keys[at] for at in kept]
    rows = held.rows[kept] if not len(new) else None
    reading = (
        "SELECT key, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    )
    for key, blob in db.execute(reading, [json.dumps(new.tolist())]):
        if rows is None:
            rows = np.empty((len(ids), len(blob) // STORED_TYPE.itemsize), np.float32)
            if len(kept):
                rows[: len(kept)] = held.rows[kept]
        rows[len(keys)] = np.frombuffer(blob, STORED_TYPE)
        keys.append(key)
    assert rows is not None
    positions = {key: at for at, key in enumerate(keys)}
    return Matrix(revision, np.concatenate([held.ids[kept], new]), keys, rows, positions)
