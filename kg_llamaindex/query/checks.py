"""Whole-graph checks. They report conflicts with their quotes, and change nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from kg_llamaindex.derivation.deciding import broken_pairs
from kg_llamaindex.export.rows import edge_rows
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId


def conflicts(reader: Reader) -> list[dict[str, Any]]:
    """Return each breach of a relation's `one_value` or `acyclic`, and of a never-merge pair."""
    schema = records.settings_of(reader).schema
    by_type: dict[str, list[EdgeId]] = defaultdict(list)
    for edge in reader.all_edges():
        relation = schema.relation(edge.id.type)
        if relation.one_value or relation.acyclic:
            by_type[edge.id.type].append(edge.id)
    found = []
    for name, edges in sorted(by_type.items()):
        relation = schema.relation(name)
        breaches = {
            "one_value": _several(sorted(edges), relation.symmetric) if relation.one_value else (),
            "acyclic": _cycles(sorted(edges)) if relation.acyclic else (),
        }
        for check, groups in breaches.items():
            found += [{"check": check, "type": name, "edges": edge_rows(reader, g)} for g in groups]
    broken = (list(decision.names) for decision in broken_pairs(reader))
    return found + [{"check": "never_merge", "names": names, "edges": []} for names in broken]


def _several(edges: Sequence[EdgeId], symmetric: bool) -> Iterator[list[EdgeId]]:
    held = defaultdict(list)
    for edge in edges:
        for end in dict.fromkeys((edge.source, edge.target) if symmetric else (edge.source,)):
            held[end].append(edge)
    return (group for group in held.values() if len(group) > 1)


def _cycles(edges: Sequence[EdgeId]) -> Iterator[list[EdgeId]]:
    """Yield the edges of each tangle. Its separate cycles could be exponentially many."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph((edge.source, edge.target) for edge in edges)
    part = {
        key: min(keys) for keys in networkx.strongly_connected_components(graph) for key in keys
    }
    tangles = defaultdict(list)
    for edge in edges:
        if part[edge.source] == part[edge.target]:
            tangles[part[edge.source]].append(edge)
    return iter(tangles.values())
