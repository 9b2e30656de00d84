"""The evidence for the edges at an entity, and the rejected claims about it."""

from collections.abc import Sequence
from typing import Any

from kg_llamaindex.claims import Rejection
from kg_llamaindex.export.rows import edge_rows, rejection_row
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import find_entities, require_entities


def why(reader: Reader, names: Sequence[str]) -> dict[str, Any]:
    """Explain one name, or what lies between two. A name need not have become an entity."""
    found = find_entities(reader, names)
    keys = [{entity.key for entity in found[name]} for name in names]
    forms = [
        {lookup_key(form) for form in (name, *(f for entity in found[name] for f in entity.forms))}
        for name in names
    ]
    edges = [edge for edge in reader.edges_at(keys[0]) if _joins(edge.source, edge.target, keys)]
    rejected: list[Rejection] = []
    is_claimed = [False] * len(names)
    for _, listed in records.REJECTIONS.scan(reader):
        for item in listed:
            ends = lookup_key(item.source), lookup_key(item.target or "")
            is_claimed = [
                seen or not own.isdisjoint(ends)
                for seen, own in zip(is_claimed, forms, strict=True)
            ]
            if _joins(*ends, forms):
                rejected.append(item)
    for name, own, seen in zip(names, keys, is_claimed, strict=True):
        if not own and not seen:
            require_entities(reader, name)
    shared = [{p for group in reader.mentioning(own).values() for p in group} for own in keys]
    return {
        "entities": [entity.id for name in names for entity in found[name]],
        "edges": edge_rows(reader, edges, models=True),
        "rejected": [
            rejection_row(item) | {"model": item.model}
            for item in sorted(rejected, key=lambda r: r.document)
        ],
        "chunks": len(set.intersection(*shared)),
    }


def _joins(source: str, target: str, sides: Sequence[set[str]]) -> bool:
    if len(sides) == 1:
        return source in sides[0] or target in sides[0]
    one, other = sides
    return (source in one and target in other) or (source in other and target in one)
