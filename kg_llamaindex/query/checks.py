"""Whole-graph checks. They report conflicts with their quotes, and change nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product, starmap
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Period
from kg_llamaindex.derivation.deciding import broken_pairs
from kg_llamaindex.export.rows import edge_rows
from kg_llamaindex.periods import overlap
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.standing import standings


def conflicts(reader: Reader) -> list[dict[str, Any]]:
    """Return each dispute, and each breach of `one_value`, `acyclic` or a never-merge pair."""
    schema = records.settings_of(reader).schema
    by_type: dict[str, list[EdgeId]] = defaultdict(list)
    periods, disputed = dict[EdgeId, list[Period]](), []
    for batch in batches(reader.all_edges(), 1000):
        for edge, standing in standings(reader, batch).items():
            relation = schema.relation(edge.type)
            disputed += [edge] * standing.is_disputed
            if relation.one_value or relation.acyclic:
                by_type[edge.type].append(edge)
                periods[edge] = standing.periods or [Period()]
    found = []
    for name, edges in sorted(by_type.items()):
        relation = schema.relation(name)
        breaches = {
            "one_value": _several(sorted(edges), relation.symmetric, periods)
            if relation.one_value
            else (),
            "acyclic": _cycles(sorted(edges)) if relation.acyclic else (),
        }
        for check, groups in breaches.items():
            found += [{"check": check, "type": name, "edges": edge_rows(reader, g)} for g in groups]
    found += [
        {"check": "dispute", "type": r["type"], "edges": [r]} for r in edge_rows(reader, disputed)
    ]
    broken = (list(decision.names) for decision in broken_pairs(reader))
    return found + [{"check": "never_merge", "names": names, "edges": []} for names in broken]


def _several(
    edges: Sequence[EdgeId], symmetric: bool, periods: Mapping[EdgeId, list[Period]]
) -> Iterator[list[EdgeId]]:
    """Yield the values that one entity has at the same time. An undated one may be at any."""
    held = defaultdict(list)
    for edge in edges:
        for end in dict.fromkeys((edge.source, edge.target) if symmetric else (edge.source,)):
            held[end].append(edge)
    for group in held.values():
        clashing = [
            edge
            for edge in group
            if any(
                other.base != edge.base
                and any(starmap(overlap, product(periods[edge], periods[other])))
                for other in group
            )
        ]
        if clashing:
            yield clashing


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
