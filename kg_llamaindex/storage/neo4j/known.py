"""Remembers rows for as long as the namespace's revision stands, which spares round trips."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from kg_llamaindex.storage.contract import Changes, Wanted
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, Passage
from kg_llamaindex.storage.matrix import Matrix
from kg_llamaindex.storage.neo4j.reads import IN_STATE, Reading, Run, State

K = TypeVar("K")
V = TypeVar("V")

_MOST_ROWS = 60_000
"""A row counts once more for each thousand characters. That comes to about 100 MB."""


class Known:
    """Rows by kind and key, with None for one that does not exist."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._rows: dict[str, dict[Any, Any]] = {}
        self._size = self.searches = 0
        self.matrix: Matrix | None = None

    def at(self, state: State) -> "Known":
        """Return what is known of the namespace in this state."""
        is_same = state.get("revision", "none") == self.state.get("revision")
        return self if is_same else Known(state)

    def of(self, kind: str) -> dict[Any, Any]:
        """Return the rows of one kind."""
        return self._rows.setdefault(kind, {})

    def keep(self, kind: str, rows: Mapping[Any, Any]) -> None:
        """Remember rows. When there are too many, the earlier ones go."""
        size = len(rows) * (4 if kind == "passages" else 1)
        size += sum(len(row) for row in rows.values() if type(row) is str) // 1000
        size += sum(len(row) for row in rows.values() if type(row) is list) // 10
        if self._size + size > _MOST_ROWS:
            self._rows, self._size = {}, 0
        self._size += size
        self.of(kind).update(rows)

    def get(
        self, kind: str, keys: Collection[K], fetch: Callable[[list[K]], Mapping[K, V]]
    ) -> dict[K, V]:
        """Return the rows that exist, fetching those that are not known."""
        held = self.of(kind)
        found = {key: held[key] for key in keys if key in held}
        if missing := [key for key in keys if key not in found]:
            fetched = dict.fromkeys(missing) | dict(fetch(missing))
            self.keep(kind, fetched)
            found |= fetched
        return {key: row for key, row in found.items() if row is not None}

    def note(self, changes: Changes) -> None:
        """Follow a write."""
        self.keep("records", changes.records)
        gone = dict.fromkeys(changes.deleted_entities)
        self.keep("entities", gone | {e.key: e for e in changes.new_entities + changes.entities})
        parted = dict.fromkeys(changes.deleted_edges)
        self.keep("edges", parted | {e.id: e for e in changes.new_edges + changes.edges})
        self._rows.pop("passages", None)

    def forget(self) -> None:
        """Forget every row."""
        self._rows, self._size = {}, 0


class Remembering(Reading):
    """Reads rows by key from what is known, and only the rest from the server."""

    def __init__(self, run: Run, known: Known) -> None:
        super().__init__(run, known.state)
        self.known = known

    def records(self, keys: Collection[str]) -> dict[str, str]:
        found = self.known.get("records", [k for k in keys if k not in IN_STATE], super().records)
        return found | super().records([key for key in IN_STATE if key in keys])

    def passages(self, keys: Collection[str]) -> dict[str, Passage]:
        return self.known.get("passages", keys, super().passages)

    def entities(self, keys: Collection[str]) -> dict[str, Entity]:
        return self.known.get("entities", keys, super().entities)

    def edges(self, ids: Collection[EdgeId]) -> dict[EdgeId, Edge]:
        return self.known.get("edges", ids, super().edges)

    def preload(self, wanted: Wanted) -> None:
        """Fetch rows of several kinds in one round trip."""
        kinds = wanted._asdict().items()
        missing = {kind: [k for k in keys if k not in self.known.of(kind)] for kind, keys in kinds}
        for kind, found in zip(missing, self.together(Wanted(**missing)), strict=True):
            self.known.keep(kind, dict.fromkeys(missing[kind]) | found)
