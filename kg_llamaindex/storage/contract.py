"""What derivation and retrieval need of a store. Everything is confined to one namespace."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypeVar

from kg_llamaindex.errors import InputError
from kg_llamaindex.providers.cache import ReplyCache
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, Passage
from kg_llamaindex.vectors import Vector

FORMAT_VERSION = 2
"""Format 2 adds fields to format 1, so a store is read as it is and marked at its next write."""

MAX_NAMESPACE_LENGTH = 100

T = TypeVar("T")
Side = Literal["source", "target"] | None
VectorKind = Literal["passage", "entity"]


@dataclass
class Changes:
    """One batch of writes. Deletions come first, then rows before the rows that point at them.

    A record or document set to None is deleted. Deleting a passage or entity deletes its vector;
    the links and edges that touch it are listed too. `new_` rows do not exist yet, and others do.
    """

    records: dict[str, str | None] = field(default_factory=dict)
    documents: dict[str, str | None] = field(default_factory=dict)
    new_passages: list[Passage] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    deleted_passages: list[str] = field(default_factory=list)
    new_entities: list[Entity] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    deleted_entities: list[str] = field(default_factory=list)
    new_edges: list[Edge] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    deleted_edges: list[EdgeId] = field(default_factory=list)
    new_mentions: list[tuple[str, str]] = field(default_factory=list)
    deleted_mentions: list[tuple[str, str]] = field(default_factory=list)
    passage_vectors: dict[str, Vector] = field(default_factory=dict)
    entity_vectors: dict[str, Vector] = field(default_factory=dict)


class Wanted(NamedTuple):
    """The keys of rows that a write is likely to read."""

    records: Collection[str]
    entities: Collection[str]
    edges: Collection[EdgeId]


class Reader(Protocol):
    """A consistent view. Keys that do not exist are left out of results."""

    def records(self, keys: Collection[str]) -> dict[str, str]:
        """Return bookkeeping records."""

    def scan(self, prefix: str) -> Iterator[tuple[str, str]]:
        """Yield the records whose keys begin with `prefix`, in the order of their keys."""

    def passages(self, keys: Collection[str]) -> dict[str, Passage]:
        """Return passages."""

    def entities(self, keys: Collection[str]) -> dict[str, Entity]:
        """Return entities."""

    def edges(self, ids: Collection[EdgeId]) -> dict[EdgeId, Edge]:
        """Return edges."""

    def all_entities(self) -> Iterator[Entity]:
        """Yield every entity, in any order."""

    def all_edges(self) -> Iterator[Edge]:
        """Yield every edge, in any order."""

    def edges_at(
        self, entities: Collection[str], side: Side = None, kind: str | None = None
    ) -> set[EdgeId]:
        """Return the edges at these entities: on one side or both, of one type or all."""

    def mentioned_in(self, passages: Collection[str]) -> Mapping[str, Sequence[str]]:
        """Return the entities of each passage, sorted."""

    def mentioning(self, entities: Collection[str]) -> Mapping[str, Sequence[str]]:
        """Return the passages of each entity, sorted."""

    def vectors(self, kind: VectorKind, keys: Collection[str]) -> dict[str, Vector]:
        """Return unit vectors."""

    def nearest(self, kind: VectorKind, vector: Vector, limit: int) -> list[tuple[str, float]]:
        """Return the keys nearest a unit vector with their cosines, best first."""

    def cosines(self, passages: Collection[str], vector: Vector) -> dict[str, float]:
        """Return the cosine between each passage and a unit vector."""

    def matching(self, terms: Collection[str], limit: int) -> list[str]:
        """Return the passages that best match any of the terms."""

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """Return how many passages hold each term."""


class Writer(Reader, Protocol):
    """The namespace's only writer for now. It reads its own writes, except through search."""

    def apply(self, changes: Changes) -> None:
        """Make the changes."""

    def clear(self) -> None:
        """Delete everything but the reply cache."""


class Replies(ReplyCache, Protocol):
    """The reply cache. Documents are given by key; reading for the document "" changes nothing."""

    def forget(self, documents: Collection[str]) -> None:
        """Stop holding replies for these documents."""

    def held_for(self, documents: Collection[str]) -> list[tuple[str, str, str]]:
        """Return the request, the document and the reply of each that is held for these."""

    def documents(self) -> set[str]:
        """Return the documents that replies are held for."""


class Backend(Protocol):
    """A namespace in a database."""

    namespace: str
    replies: Replies

    @property
    def location(self) -> str:
        """Where the database is, with no secret in it."""

    def identity(self) -> object:
        """Return what is equal for two ways to reach one namespace that exists."""

    def read(self, work: Callable[[Reader], T], *, may_grow: bool = False) -> T:
        """Run `work` on a consistent view. It may be run more than once.

        A view that `may_grow` can gain whole documents meanwhile, and so has less to wait for.
        """

    def peek(self, work: Callable[[Reader], T]) -> T:
        """Like `read`, without waiting for writers: each record is whole, but two may disagree."""

    def write(self, work: Callable[[Writer], T], dimensions: int | None = None) -> T:
        """Run `work`, which may add vectors of that size, as one transaction. It may be rerun."""

    def writing(self) -> AbstractContextManager[None]:
        """Begin a run of writes, during which `peek` may miss what other writers do."""

    def preload(self, wanted: Callable[[], Wanted]) -> None:
        """In such a run, announce a small write, in case fetching its rows together is quicker."""

    def scrub(self) -> None:
        """After a removal, erase what copies of the deleted text the database allows."""

    def check(self) -> list[str]:
        """Read all that is stored. Raise if it is damaged, and return any lesser findings."""

    def is_absent(self) -> bool:
        """Tell whether the namespace was never written, or has been dropped."""

    def drop(self) -> None:
        """Remove the namespace with its indexes and replies."""

    def close(self) -> None:
        """Release connections."""


def checked_namespace(name: str) -> str:
    """Return the name if it can be a namespace's."""
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAMESPACE_LENGTH:
        raise InputError(
            f"A namespace's name is 1 to {MAX_NAMESPACE_LENGTH} printable characters. "
            f"Choose another than {name[:120]!r}."
        )
    return name
