"""Describes a namespace's graph to a model that writes Cypher, without scanning the graph."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import ends_of
from kg_llamaindex.storage.neo4j.layout import labels_of

_SAMPLE = 400
_MOST_PATTERNS = 80
_ENTITY_PROPERTIES = ("name", "aliases", "type", "id")
_EDGE_PROPERTIES = (
    "quote",
    "document",
    "page",
    "confidence",
    "occurrences",
    "sources",
    "status",
    "period_start",
    "period_end",
)


def structured_schema(reader: Reader) -> dict[str, Any]:
    """Return labels, properties and patterns in the shape of LlamaIndex's Neo4j store.

    They come from the schema or, where it lists no relations, from a sample of the edges.
    """
    schema = records.settings_of(reader).schema
    patterns: Sequence[tuple[tuple[str, ...], str, tuple[str, ...]]] = [
        (relation.source, name, relation.target)
        for name, relation in (schema.relations or {}).items()
        if not relation.inverse_of
    ]
    if not patterns:
        sample = [edge.id for edge in islice(reader.all_edges(), _SAMPLE)]
        types = {key: (e.type,) if e.type else () for key, e in ends_of(reader, sample).items()}
        patterns = sorted({(types[e.source], e.type, types[e.target]) for e in sample})[
            :_MOST_PATTERNS
        ]
    kinds = schema.entities or sorted({kind for a, _, b in patterns for kind in (*a, *b)})
    return {
        "node_props": {
            labels_of(kind)[0]: _listed(*_ENTITY_PROPERTIES, *schema.properties_of_entity(kind))
            for kind in kinds
        },
        "rel_props": {
            name: _listed(*_EDGE_PROPERTIES, *schema.properties_of_relation(name))
            for _, name, _ in patterns
        },
        "relationships": [
            {"start": _labels(sources), "type": name, "end": _labels(targets)}
            for sources, name, targets in patterns
        ],
        "metadata": {"constraint": [], "index": []},
    }


def in_prose(described: dict[str, Any]) -> str:
    """Return a structured schema as text for a prompt."""

    def properties(section: str) -> str:
        names = (item["property"] for listed in described[section].values() for item in listed)
        return ", ".join(dict.fromkeys(names))

    lines = [
        f"Entity labels, besides KgEntity: {', '.join(map(_name, described['node_props']))}",
        f"Entity properties: {properties('node_props') or 'name'}",
        f"Relationship properties: {properties('rel_props')}",
        "Relationships:",
        *(
            f"(:{r['start']})-[:{_name(r['type'])}]->(:{r['end']})"
            for r in described["relationships"]
        ),
        "(:KgDocument {id})-[:HAS_CHUNK]->(:KgChunk {text})-[:MENTIONS]->(:KgEntity)",
    ]
    return "\n".join(lines)


def _listed(*names: str) -> list[dict[str, str]]:
    return [{"property": name, "type": "ANY"} for name in names]


def _labels(kinds: tuple[str, ...]) -> str:
    return "|".join(_name(labels_of(kind)[0]) for kind in kinds) or "KgEntity"


def _name(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
