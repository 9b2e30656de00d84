"""A namespace's vectors, held in memory once read."""

import json
import sqlite3
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg_llamaindex.storage.matrix import Matrix

STORED_TYPE = np.dtype("<f4")


class _Held(NamedTuple):
    """The vectors of one kind at one revision."""

    revision: tuple[int, int]
    ids: NDArray[np.int64]
    matrix: Matrix


_NONE = _Held((0, 0), np.empty(0, np.int64), Matrix([], np.empty((0, 0), np.float32)))


class MatrixCache:
    """After a write, reads only the rows that are new. Row ids are never reused."""

    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}
        self._lock = threading.Lock()

    def get(self, db: sqlite3.Connection, space: int, kind: str) -> Matrix:
        """Return the vectors that this connection's transaction sees."""
        row = db.execute("SELECT id, revision FROM namespaces WHERE id = ?", [space]).fetchone()
        if row is None:
            return _NONE.matrix
        with self._lock:
            held = self._held.get(kind, _NONE)
            if held.revision != row:
                held = self._held[kind] = _refreshed(held, db, row, kind)
            return held.matrix


def _refreshed(held: _Held, db: sqlite3.Connection, revision: tuple[int, int], kind: str) -> _Held:
    listing = "SELECT json_group_array(id) FROM vectors WHERE space = ? AND kind = ?"
    ids = np.array(json.loads(db.execute(listing, [revision[0], kind]).fetchone()[0]), np.int64)
    kept = np.flatnonzero(np.isin(held.ids, ids))
    new = np.setdiff1d(ids, held.ids)
    keys = [held.matrix.keys[at] for at in kept]
    rows = held.matrix.rows[kept] if not len(new) else None
    reading = (
        "SELECT key, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    )
    for key, blob in db.execute(reading, [json.dumps(new.tolist())]):
        if rows is None:
            rows = np.empty((len(ids), len(blob) // STORED_TYPE.itemsize), np.float32)
            if len(kept):
                rows[: len(kept)] = held.matrix.rows[kept]
        rows[len(keys)] = np.frombuffer(blob, STORED_TYPE)
        keys.append(key)
    assert rows is not None
    return _Held(revision, np.concatenate([held.ids[kept], new]), Matrix(keys, rows))
