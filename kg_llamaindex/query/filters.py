"""Which passages, entities and facts a search may use."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.spelling import type_key
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Entity, Passage, document_of, passage_key
from kg_llamaindex.storage.records import Header

if TYPE_CHECKING:
    from llama_index.core.vector_stores.types import MetadataFilters

Where: TypeAlias = "MetadataFilters | Mapping[str, Any] | None"


@dataclass(frozen=True)
class Filters:
    """None lets everything through. Types are given as their keys."""

    metadata: Where = None
    entity_types: frozenset[str] | None = None
    relation_types: frozenset[str] | None = None

    def allows_entity(self, entity: Entity) -> bool:
        """Tell whether an entity may be shown, or link two passages."""
        return self.entity_types is None or type_key(entity.type or "") in self.entity_types

    def allows_relation(self, relation: str) -> bool:
        """Tell whether facts of a type may be shown."""
        return self.relation_types is None or type_key(relation) in self.relation_types

    def permitted(self, header: Header) -> list[str] | None:
        """Return the chunks of a document whose metadata passes, or None if it has none such."""
        if not header.chunk_metadata:
            return list(header.chunks) if self.passes(header.metadata) else None
        return [id_ for id_ in header.chunks if self.passes(header.metadata_of(id_))] or None

    def passages(self, reader: Reader, keys: Collection[str]) -> dict[str, Passage]:
        """Return the passages whose document passes, and that hold something of the types."""
        if self.metadata is not None:
            passing = set[str]()
            for header in records.HEADERS.get(reader, set(map(document_of, keys))).values():
                passing.update(passage_key(header.id, id_) for id_ in self.permitted(header) or ())
            keys = [key for key in keys if key in passing]
        found = reader.passages(keys)
        if self.entity_types is None and self.relation_types is None:
            return found
        mentioned = reader.mentioned_in(found.keys()) if self.entity_types is not None else {}
        entities = reader.entities({key for group in mentioned.values() for key in group})
        allowed = {key for key, entity in entities.items() if self.allows_entity(entity)}

        def holds(passage: Passage) -> bool:
            if self.relation_types is None:
                return not allowed.isdisjoint(mentioned.get(passage.key, ()))
            return any(
                self.allows_relation(edge.type)
                and (self.entity_types is None or {edge.source, edge.target} <= allowed)
                for edge, _, _ in passage.facts
            )

        return {key: passage for key, passage in found.items() if holds(passage)}

    def passes(self, metadata: Mapping[str, Any]) -> bool:
        if not isinstance(self.metadata, Mapping | None):
            return _holds(self.metadata, metadata)
        wanted = (self.metadata or {}).items()
        return all(key in metadata and _matches(metadata[key], value) for key, value in wanted)


def type_keys(names: Collection[str] | None, spell: Any, kind: str) -> frozenset[str] | None:
    """Return the keys of some type names, refusing any that the schema does not have."""
    if names is None:
        return None
    listed = [names] if isinstance(names, str) else names
    if unknown := [name for name in listed if spell(name) is None]:
        raise InputError(f"The schema has no {kind} type {unknown[0]!r}. See 'kg schema show'.")
    return frozenset(type_key(spell(name)) for name in listed)


def _holds(condition: Any, metadata: Mapping[str, Any]) -> bool:
    from llama_index.core.vector_stores import FilterCondition, MetadataFilter, MetadataFilters
    from llama_index.core.vector_stores.utils import build_metadata_filter_fn

    if isinstance(condition, MetadataFilter):
        try:
            return build_metadata_filter_fn(
                lambda _: metadata, MetadataFilters(filters=[condition])
            )("")
        except TypeError:  # A number was compared with a document's text.
            return False
    results = [_holds(inner, metadata) for inner in condition.filters]
    if condition.condition == FilterCondition.NOT:
        return not any(results)
    return any(results) if results and condition.condition == FilterCondition.OR else all(results)


def _matches(held: Any, wanted: Any) -> bool:
    """A list on either side offers several values. `2024`, `2024.0` and `"2024"` are the same."""
    sides = (side if isinstance(side, list | tuple | set) else [side] for side in (held, wanted))
    ours, theirs = (list(side) for side in sides)
    return any(_are_equal(one, other) for one in ours for other in theirs)


def _are_equal(one: Any, other: Any) -> bool:
    first, second = (str(v).lower() if isinstance(v, bool) else str(v) for v in (one, other))
    if isinstance(one, str) and isinstance(other, str):
        return first == second
    try:
        return first == second or Decimal(first) == Decimal(second)
    except ArithmeticError:
        return False
