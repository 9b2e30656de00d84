"""A view of a namespace that leaves the doubted edges out."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import Edge, EdgeId, Passage
from kg_llamaindex.storage.records import encode

T = TypeVar("T")


class Undoubted:
    """A reader. All that is not about edges is passed on."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    def edges(self, ids: Collection[EdgeId]) -> dict[EdgeId, Edge]:
        return {id_: e for id_, e in self._reader.edges(ids).items() if e.status != "doubted"}

    def all_edges(self) -> Iterator[Edge]:
        return (edge for edge in self._reader.all_edges() if edge.status != "doubted")

    def edges_at(self, entities: Collection[str]) -> set[EdgeId]:
        return set(self.edges(self._reader.edges_at(entities)))

    def passages(self, keys: Collection[str]) -> dict[str, Passage]:
        found = self._reader.passages(keys)
        kept = self.edges({edge for passage in found.values() for edge, _, _ in passage.facts})
        return {
            key: replace(one, facts_json=encode([fact for fact in one.facts if fact[0] in kept]))
            for key, one in found.items()
        }


class _View:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def read(self, work: Callable[[Reader], T]) -> T:
        return self._backend.read(lambda reader: work(cast(Reader, Undoubted(reader))))


def undoubted(backend: Backend) -> Backend:
    """Return a backend whose reads find no doubted edge. Its writes see everything."""
    return cast(Backend, _View(backend))
