"""Finds what fits a pattern, reading only the edges on the way. Both stores give the same rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import Row, edge_rows
from kg_llamaindex.query.patterns import Triple, holds, read_pattern
from kg_llamaindex.schema.amounts import CURRENCY
from kg_llamaindex.schema.spelling import type_key
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId
from kg_llamaindex.storage.lookup import require_entities

MAX_ROWS = 500_000
EDGES_A_ROW = 20
"""A row that stands for a group cites no more than this many."""
SOURCES_AN_EDGE = 20

Partial = tuple[dict[str, str], tuple[EdgeId, ...]]
"""The key or relation for each variable so far, and the edges."""


def match(
    reader: Reader,
    pattern: Sequence[Sequence[Any]] | str,
    select: Sequence[str],
    sum_of: str | None,
    limit: int,
) -> dict[str, Any]:
    """Return the rows in a fixed order. `doubted` and `disputed` count among the edges shown."""
    triples, kinds = read_pattern(pattern, records.settings_of(reader).schema)
    variables = list(dict.fromkeys(part for t in triples for part in t[:3] if part.startswith("?")))
    chosen = [
        f"?{name.removeprefix('?')}" for name in ([select] if isinstance(select, str) else select)
    ]
    if limit < 0 or not set(chosen) <= set(variables):
        raise InputError(
            f"Select among {', '.join(variables) or 'no variable'}, with a limit of 0 or more."
        )
    found = _joined(reader, triples, kinds)
    groups: dict[object, list[Partial]] = defaultdict(list)
    for values, edges in found:
        # Without a selection, each set of edges is one row, so that three payments are three.
        groups[tuple(values[name] for name in chosen) if chosen else tuple(sorted(edges))].append(
            (values, edges)
        )
    ordered = sorted(groups.items(), key=lambda pair: (-len(pair[1]) * bool(chosen), pair[0]))[
        :limit
    ]
    shown = [
        group if chosen else [min(group, key=lambda one: sorted(one[0].items()))]
        for _, group in ordered
    ]
    summed = reader.edges({edge for _, edges in found for edge in edges}) if sum_of else {}
    rows = _rows(reader, shown, chosen or variables, summed, sum_of)
    cited = {edge["id"]: edge for row in rows for edge in row["edges"]}.values()
    result: dict[str, Any] = {"rows": rows, "count": len(groups), "truncated": len(groups) > limit}
    result["doubted"] = sum(edge["status"] == "doubted" for edge in cited)
    result["disputed"] = sum(edge["disputed"] for edge in cited)
    if sum_of:
        valued = {id_ for id_, edge in summed.items() if _number(edge, sum_of) is not None}
        result["sums"] = _sums(summed.values(), sum_of)
        result["without_value"] = sum(valued.isdisjoint(edges) for _, edges in found)
    return result


def _joined(
    reader: Reader, triples: list[Triple], kinds: dict[str, frozenset[str]]
) -> list[Partial]:
    """Take the triple with the fewest open ends first, and a named end before a variable."""
    names = {end for triple in triples for end in (triple.source, triple.target) if end[0] != "?"}
    named = {
        name: {entity.key for entity in require_entities(reader, name)} for name in sorted(names)
    }
    found: list[Partial] = [({}, ())]
    pending, bound = list(triples), set(named)
    while pending and found:
        triple = min(pending, key=lambda t: (t.source not in bound) + (t.target not in bound))
        pending.remove(triple)
        ends = triple.source, triple.target
        keys = [
            named.get(end) or {v[end] for v, _ in found} if end in bound else None for end in ends
        ]
        steps = list(_steps(reader, triple, keys[0], keys[1]))
        steps = _fitting(reader, steps, triple, triples, kinds)
        shared = [part for part in triple[:3] if part in found[0][0]]
        by_shared = defaultdict(list)
        for edge, source, target in steps:
            values = {
                p: v
                for p, v in zip(triple[:3], (source, edge.type, target), strict=True)
                if p[0] == "?"
            }
            if ends[0] != ends[1] or source == target:
                by_shared[tuple(values[part] for part in shared)].append((values, edge))
        longer: list[Partial] = []
        for values, edges in found:
            fitting = by_shared.get(tuple(values[part] for part in shared), ())
            longer += [
                (values | more, (*edges, edge)) for more, edge in fitting if edge not in edges
            ]
            if len(longer) > MAX_ROWS:
                raise InputError(f"That has over {MAX_ROWS:,} rows. Name an entity, or add a type.")
        found = longer
        bound.update(ends)
    return found


def _steps(
    reader: Reader, triple: Triple, sources: set[str] | None, targets: set[str] | None
) -> Iterator[tuple[EdgeId, str, str]]:
    """Yield each edge of the triple's types, with its ends in the triple's order."""
    start = min(filter(None, (sources, targets)), key=len, default=None)
    edges = reader.edges_at(start) if start else (edge.id for edge in reader.all_edges())
    ways: dict[str, list[bool]] = {}
    for edge in edges:
        if edge.type not in ways:
            own = [turned for key, turned in triple.types if key == type_key(edge.type)]
            ways[edge.type] = own if triple.types else [False]
        for is_turned in ways[edge.type]:
            source, target = (edge.target, edge.source) if is_turned else (edge.source, edge.target)
            if (sources is None or source in sources) and (targets is None or target in targets):
                yield edge, source, target


def _fitting(
    reader: Reader,
    steps: list[tuple[EdgeId, str, str]],
    triple: Triple,
    triples: Sequence[Triple],
    kinds: dict[str, frozenset[str]],
) -> list[tuple[EdgeId, str, str]]:
    """Keep the steps whose edge and ends meet their conditions and types."""
    if tests := [test[1:] for test in triple.conditions if not test[0]]:
        edges = reader.edges({edge for edge, _, _ in steps})
        facts = {
            id_: {"status": e.status, "confidence": e.lead.confidence} | e.properties
            for id_, e in edges.items()
        }
        steps = [
            s for s in steps if all(holds(facts[s[0]].get(key), *test) for key, *test in tests)
        ]
    for at, end in ((1, triple.source), (2, triple.target)):
        tests = [test[1:] for other in triples for test in other.conditions if test[0] == end]
        if tests or end in kinds:
            fit = {
                key
                for key, entity in reader.entities({str(step[at]) for step in steps}).items()
                if (end not in kinds or type_key(entity.type or "") in kinds[end])
                and all(
                    holds(({"name": entity.name} | entity.properties).get(k), *t) for k, *t in tests
                )
            }
            steps = [step for step in steps if step[at] in fit]
    return steps


def _rows(
    reader: Reader,
    groups: Sequence[Sequence[Partial]],
    variables: Sequence[str],
    summed: dict[EdgeId, Edge],
    sum_of: str | None,
) -> list[Row]:
    own = [
        list(dict.fromkeys(e for _, edges in sorted(group, key=lambda p: p[1]) for e in edges))
        for group in groups
    ]
    wanted = {edge for edges in own for edge in edges[:EDGES_A_ROW]}
    cited = {
        row["id"]: row
        for batch in batches(wanted, 2000)
        for row in edge_rows(reader, batch, most=SOURCES_AN_EDGE)
    }
    keys = {group[0][0][name] for group in groups for name in variables}
    ids = {key: entity.id for key, entity in reader.entities(keys).items()}
    rows = [
        {
            "values": {name[1:]: ids.get(value := group[0][0][name], value) for name in variables},
            "count": len(group),
            **({"sums": _sums([summed[edge] for edge in edges], sum_of)} if sum_of else {}),
            "edges": [cited[edge.key] for edge in edges[:EDGES_A_ROW]],
        }
        for group, edges in zip(groups, own, strict=True)
    ]
    return sorted(rows, key=lambda row: (-row["count"], list(row["values"].values())))


def _number(edge: Edge, key: str) -> Decimal | None:
    value = edge.properties.get(key)
    try:
        number = Decimal(str(value))
    except ArithmeticError:
        return None
    return number if number.is_finite() else None


def _sums(edges: Collection[Edge], key: str) -> dict[str, float]:
    """Add each edge once. Currencies are kept apart, under "" where there is none."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for edge in edges:
        if (number := _number(edge, key)) is not None:
            sums[str(edge.properties.get(CURRENCY, ""))] += number
    return {unit: int(n) if n == int(n) else float(n) for unit, n in sorted(sums.items())}
