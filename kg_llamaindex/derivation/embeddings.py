"""The embeddings that go with a write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from kg_llamaindex.derivation.projection import Projection
from kg_llamaindex.errors import InputError
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.records import Ledger, Settings
from kg_llamaindex.storage.refs import Ref
from kg_llamaindex.vectors import Vector


@dataclass(frozen=True)
class Vectors:
    """Embeddings for a write: of passages by key, and of entities by the name of a mention.

    A new entity that has none may `inherit` that of the one its mentions left, or else gets one
    from `embed`.
    """

    passages: Mapping[str, Vector] = field(default_factory=dict)
    names: Mapping[str, Vector] = field(default_factory=dict)
    embed: Callable[[Sequence[str]], Sequence[Vector]] | None = None
    inherit: bool = True

    @property
    def dimensions(self) -> int | None:
        """The size of the vectors, if there are any."""
        first = next(iter(self.passages.values() or self.names.values()), None)
        return None if first is None else len(first)

    def give(
        self,
        reader: Reader,
        changes: Changes,
        old: Mapping[str, Ledger],
        new: Mapping[str, Projection],
        names: Mapping[str, Mapping[Ref, str]],
    ) -> None:
        """Add a vector for each new entity to `changes`. `names` spells each document's refs."""
        wanting = {entity.key: entity for entity in changes.new_entities}
        former: dict[str, str] = {}
        for document, projection in new.items():
            for ref, key in projection.ledger.refs.items():
                if key in wanting and names[document][ref] in self.names:
                    changes.entity_vectors[key] = self.names[names[document][ref]]
                    del wanting[key]
                elif key in wanting and self.inherit and document in old:
                    shares, name = old[document].shares, names[document][ref]
                    called = (own for own, share in shares.items() if name in share.forms)
                    former[key] = old[document].refs.get(ref) or next(called, "")
        inherited = reader.vectors("entity", set(former.values())) if former else {}
        for key, previous in former.items():
            if key in wanting and previous in inherited:
                changes.entity_vectors[key] = inherited[previous]
                del wanting[key]
        if wanting and self.embed:
            vectors = self.embed([entity.name for entity in wanting.values()])
            changes.entity_vectors |= dict(zip(wanting, vectors, strict=bool(vectors)))


def check_size(size: int, settings: Settings) -> None:
    """Refuse a vector that cannot be compared with the namespace's."""
    if settings.dimensions not in (None, size):
        raise InputError(
            f"A vector has {size} dimensions, and this namespace's have {settings.dimensions}. "
            "Use the embedding model that built it, another namespace, or --rebuild, which embeds "
            "everything again."
        )
