"""Describes the graph that a configuration gives, and what it loses."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from kg_llamaindex.claims import Code
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.evaluation.stock import stock_spelling
from kg_llamaindex.evaluation.verdicts import Fact, Verdict, fact_in
from kg_llamaindex.export.statistics import most_first
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.elements import EdgeId

PATTERNS_LISTED = 10
EXAMPLES = 12
_LONGEST_QUOTE = 400
_ABOUT_TYPES = (Code.PATTERN_NOT_ALLOWED, Code.INVALID_TYPE, Code.ENDPOINT_TYPE)


def describe(verdicts: Sequence[Verdict], schema: GraphSchema) -> dict[str, Any]:
    """Return counts, and shares of the edges. Only entities that have an edge are counted."""
    import networkx

    edges: dict[EdgeId, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.edge:
            edges[verdict.edge].append(verdict)
    graph: networkx.Graph[str] = networkx.Graph((edge.source, edge.target) for edge in edges)
    parts = [len(part) for part in networkx.connected_components(graph)]
    types = {}
    for edge, (first, *_) in edges.items():
        types[edge.source], types[edge.target] = first.claim.source.type, first.claim.target.type
    fitting = sum(any(_fits(v.claim, schema) for v in own) for own in edges.values())
    grounded = sum(any(verdict.grounded for verdict in own) for own in edges.values())
    dropped = [(v.given, v.objection.code) for v in verdicts if v.objection]
    patterns = Counter((*_pattern(claim), code) for claim, code in dropped if code in _ABOUT_TYPES)
    costly = sorted(patterns.items(), key=lambda pair: (-pair[1], pair[0]))[:PATTERNS_LISTED]
    return {
        "claims": len(verdicts),
        "entities": len(graph),
        "edges": len(edges),
        "doubted": sum(all(v.claim.flags for v in own) for own in edges.values()),
        "entity_types": most_first(
            Counter(stock_spelling(kind) for kind in types.values() if kind)
        ),
        "relation_types": most_first(Counter(edge.type for edge in edges)),
        "off_schema": _share(len(edges) - fitting, len(edges)),
        "grounded": _share(grounded, len(edges)),
        "components": len(parts),
        "largest_component": _share(max(parts, default=0), len(graph)),
        "unverified": sum(
            f.code == Code.NOT_VERIFIED and v.claim.verified is None
            for v in verdicts
            for f in v.claim.flags
        ),
        "rejected": len(dropped),
        "rejected_by_code": most_first(Counter(str(code) for _, code in dropped)),
        "costly_patterns": [
            {"source": source, "type": kind, "target": target, "code": str(code), "facts": count}
            for (source, kind, target, code), count in costly
        ],
    }


def examples(columns: Mapping[str, Sequence[Verdict]], schema: GraphSchema) -> list[dict[str, Any]]:
    """Return facts that one configuration keeps and another does not, the commonest fate first."""
    found: dict[tuple[str, Fact], dict[str, Verdict]] = defaultdict(dict)
    for name, verdicts in columns.items():
        for verdict in verdicts:
            held = found[verdict.given.document, fact_in(verdict.given, schema)]
            if name not in held or (verdict.edge and not held[name].edge):
                held[name] = verdict
    sorts = defaultdict(list)
    for _, held in sorted(found.items()):
        fates = tuple(_fate(held.get(name)) for name in columns)
        if None in fates and any(fates):
            sorts[fates].append(held)
    rounds = zip_longest(*sorted(sorts.values(), key=len, reverse=True))
    alike = {id(held): len(own) for own in sorts.values() for held in own}
    chosen = [held for row in rounds for held in row if held][:EXAMPLES]
    chosen.sort(key=lambda held: -alike[id(held)])
    return [_example(held, list(columns)) | {"alike": alike[id(held)]} for held in chosen]


def _fate(verdict: Verdict | None) -> str | None:
    if verdict is None:
        return "NOT_EXTRACTED"
    return verdict.objection.code if verdict.objection else None


def _example(held: Mapping[str, Verdict], names: Sequence[str]) -> dict[str, Any]:
    claim = next(verdict.given for verdict in reversed(list(held.values())) if verdict.edge)
    quote = claim.evidence[:_LONGEST_QUOTE] + "…" * (len(claim.evidence) > _LONGEST_QUOTE)
    dropped = {}
    for name in names:
        if code := _fate(verdict := held.get(name)):
            objection = verdict.objection if verdict else None
            reason = objection.reason if objection else "The model did not give it."
            dropped[name] = {"code": str(code), "reason": reason}
    return {
        "source": claim.source.name,
        "type": claim.type,
        "target": claim.target.name,
        "document": claim.document,
        "quote": quote or None,
        "kept_by": [name for name in names if name not in dropped],
        "dropped_by": dropped,
    }


def _pattern(claim: Candidate) -> tuple[str, ...]:
    return tuple(map(stock_spelling, (claim.source.type, claim.type, claim.target.type)))


def _fits(claim: Candidate, schema: GraphSchema) -> bool:
    written = claim.source.type, claim.target.type
    ends = [kind and schema.entity_type(kind) for kind in written]
    name = schema.relation_type(claim.type)
    if not name or any(kind and not end for kind, end in zip(written, ends, strict=True)):
        return False
    relation = schema.relation(name)
    return relation.allows(*ends) or (relation.symmetric and relation.allows(*ends[::-1]))


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
