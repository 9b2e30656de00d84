"""Views of a namespace that leave some edges out."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from kg_llamaindex.batching import batches
from kg_llamaindex.storage.contract import Backend, Reader, Side
from kg_llamaindex.storage.elements import Edge, EdgeId, Passage
from kg_llamaindex.storage.records import encode
from kg_llamaindex.storage.standing import standings

T = TypeVar("T")
Sieve = Callable[[Reader, Collection[Edge]], list[Edge]]
"""Returns those of some edges that a view keeps."""


def undoubted(_: Reader, edges: Collection[Edge]) -> list[Edge]:
    """Keep what is stated or confirmed."""
    return [edge for edge in edges if edge.status != "doubted"]


def holding_at(day: str) -> Sieve:
    """Return the sieve that keeps what held on a date, and what is undated."""

    def sieve(reader: Reader, edges: Collection[Edge]) -> list[Edge]:
        found = standings(reader, edges)
        return [edge for edge in edges if found[edge.id].holds_at(day)]

    return sieve


class Narrowed:
    """A reader. All that is not about edges is passed on to the `whole`."""

    def __init__(self, whole: Reader, sieve: Sieve) -> None:
        self.whole, self._sieve = whole, sieve

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)

    def edges(self, ids: Collection[EdgeId]) -> dict[EdgeId, Edge]:
        return {edge.id: edge for edge in self._sieve(self.whole, self.whole.edges(ids).values())}

    def all_edges(self) -> Iterator[Edge]:
        for batch in batches(self.whole.all_edges(), 1000):
            yield from self._sieve(self.whole, batch)

    def edges_at(
        self, entities: Collection[str], side: Side = None, kind: str | None = None
    ) -> set[EdgeId]:
        return set(self.edges(self.whole.edges_at(entities, side, kind)))

    def passages(self, keys: Collection[str]) -> dict[str, Passage]:
        found = self.whole.passages(keys)
        kept = self.edges({edge for passage in found.values() for edge, _, _ in passage.facts})
        return {
            key: replace(one, facts_json=encode([fact for fact in one.facts if fact[0] in kept]))
            for key, one in found.items()
        }


class View:
    """A backend whose reads find only some edges. Its writes see everything."""

    def __init__(self, whole: Backend, sieve: Sieve) -> None:
        self._whole, self._sieve = whole, sieve

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    def read(self, work: Callable[[Reader], T], *, may_grow: bool = False) -> T:
        def narrowed(reader: Reader) -> T:
            return work(cast(Reader, Narrowed(reader, self._sieve)))

        return self._whole.read(narrowed, may_grow=may_grow)
