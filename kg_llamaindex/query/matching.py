"""Finds what fits a pattern, reading only the edges on the way. Both stores give the same rows."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from operator import itemgetter
from typing import Any, NamedTuple

from kg_llamaindex.batching import batches
from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import Row, edge_rows
from kg_llamaindex.query.patterns import Triple, holds, read_pattern
from kg_llamaindex.schema.amounts import CURRENCY
from kg_llamaindex.schema.spelling import type_key
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader, Side
from kg_llamaindex.storage.elements import Edge, EdgeId
from kg_llamaindex.storage.lookup import require_entities

MAX_ROWS = 500_000
EDGES_A_ROW = 20
"""A row that stands for a group cites no more than this many."""
SOURCES_AN_EDGE = 20

Partial = tuple[tuple[str, ...], tuple[EdgeId, ...]]
"""The source's key, the relation and the target's key of each triple so far, and the edges."""
Step = tuple[tuple[str, str, str], EdgeId]
"""The same for one triple."""


class Joined(NamedTuple):
    """Rows, and the place in them of each variable."""

    rows: list[Partial]
    places: dict[str, int]

    def values(self, row: Partial, variables: Sequence[str]) -> tuple[str, ...]:
        """Return what a row has for some variables."""
        return tuple([row[0][self.places[name]] for name in variables])


@seldom_collecting(10 * MAX_ROWS)  # A row is several tuples, and none is part of a cycle.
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
    shown, count = _grouped(found, chosen, limit) if chosen else _distinct(found.rows, limit)
    summed = reader.edges({edge for _, edges in found.rows for edge in edges}) if sum_of else {}
    rows = _rows(reader, found, shown, chosen or variables, summed, sum_of)
    cited = {edge["id"]: edge for row in rows for edge in row["edges"]}.values()
    result: dict[str, Any] = {"rows": rows, "count": count, "truncated": count > limit}
    result["doubted"] = sum(edge["status"] == "doubted" for edge in cited)
    result["disputed"] = sum(edge["disputed"] for edge in cited)
    if sum_of:
        valued = {id_ for id_, edge in summed.items() if _number(edge, sum_of) is not None}
        result["sums"] = _sums(summed.values(), sum_of)
        result["without_value"] = sum(valued.isdisjoint(edges) for _, edges in found.rows)
    return result


def _grouped(found: Joined, chosen: Sequence[str], limit: int) -> tuple[list[list[Partial]], int]:
    """Return the largest groups of rows that agree on some variables, and the number of groups."""
    groups = defaultdict(list)
    for row in found.rows:
        groups[found.values(row, chosen)].append(row)
    best = heapq.nsmallest(limit, groups, key=lambda key: (-len(groups[key]), key))
    return [groups[key] for key in best], len(groups)


def _distinct(rows: Iterable[Partial], limit: int) -> tuple[list[list[Partial]], int]:
    """Each set of edges is one row, so that three payments are three."""
    least: dict[tuple[EdgeId, ...], Partial] = {}
    for row in rows:
        first = least.setdefault(key := tuple(sorted(row[1])), row)
        if first is not row:
            least[key] = min(first, row)
    return [[least[key]] for key in heapq.nsmallest(limit, least)], len(least)


def _joined(reader: Reader, triples: list[Triple], kinds: dict[str, frozenset[str]]) -> Joined:
    """Take the triple with the fewest open ends first, and a named end before a variable."""
    names = {end for triple in triples for end in (triple.source, triple.target) if end[0] != "?"}
    named = {
        name: {entity.key for entity in require_entities(reader, name)} for name in sorted(names)
    }
    found: list[Partial] = [((), ())]
    pending, places = list(triples), dict[str, int]()
    while pending and found:
        bound = {*named, *places}
        triple = min(pending, key=lambda t: (t.source not in bound) + (t.target not in bound))
        pending.remove(triple)
        keys = [
            {values[places[end]] for values, _ in found} if end in places else named.get(end)
            for end in (triple.source, triple.target)
        ]
        steps = _fitting(reader, list(_steps(reader, triple, *keys)), triple, triples, kinds)
        shared = [at for at, part in enumerate(triple[:3]) if part in places]
        ours, theirs = _picker(shared), _picker([places[str(triple[at])] for at in shared])
        by_shared = defaultdict(list)
        for step in steps:
            by_shared[ours(step[0])].append(step)
        if sum(len(by_shared.get(theirs(values), ())) for values, _ in found) > MAX_ROWS:
            raise InputError(f"That has over {MAX_ROWS:,} rows. Name an entity, or add a type.")
        width = len(found[0][0])
        places = {p: width + at for at, p in enumerate(triple[:3]) if p[0] == "?"} | places
        found = [
            (values + more, (*edges, edge))
            for values, edges in found
            for more, edge in by_shared.get(theirs(values), ())
            if edge not in edges
        ]
    return Joined(found, places)


def _picker(places: Sequence[int]) -> Callable[[tuple[str, ...]], object]:
    return itemgetter(*places) if places else lambda _: None


def _steps(
    reader: Reader, triple: Triple, sources: set[str] | None, targets: set[str] | None
) -> Iterator[Step]:
    """Yield each edge of the triple's types, with its ends in the triple's order."""
    start = min(filter(None, (sources, targets)), key=len, default=None)
    edges: Iterable[EdgeId] = (edge.id for edge in reader.all_edges())
    if start:
        turns = {turned for _, turned in triple.types} or {False}
        is_source = (start is sources) != (turns == {True})
        side: Side = None if len(turns) > 1 else "source" if is_source else "target"
        declared = records.settings_of(reader).schema.relations or {}
        stored = {type_key(name): name for name in declared}
        kinds = {stored.get(key) for key, _ in triple.types}
        edges = reader.edges_at(start, side, kinds.pop() if len(kinds) == 1 else None)
    if triple.source == triple.target:
        edges = (edge for edge in edges if edge.source == edge.target)
    ways: dict[str, list[bool]] = {}
    for edge in edges:
        if edge.type not in ways:
            own = [turned for key, turned in triple.types if key == type_key(edge.type)]
            ways[edge.type] = own if triple.types else [False]
        for is_turned in ways[edge.type]:
            source, target = (edge.target, edge.source) if is_turned else (edge.source, edge.target)
            if (sources is None or source in sources) and (targets is None or target in targets):
                yield (source, edge.type, target), edge


def _fitting(
    reader: Reader,
    steps: list[Step],
    triple: Triple,
    triples: Sequence[Triple],
    kinds: dict[str, frozenset[str]],
) -> list[Step]:
    """Keep the steps whose edge and ends meet their conditions and types."""
    if tests := [test[1:] for test in triple.conditions if not test[0]]:
        edges = reader.edges({edge for _, edge in steps})
        facts = {
            id_: {"status": e.status, "confidence": e.lead.confidence} | e.properties
            for id_, e in edges.items()
        }
        steps = [
            s for s in steps if all(holds(facts[s[1]].get(key), *test) for key, *test in tests)
        ]
    for at, end in ((0, triple.source), (2, triple.target)):
        tests = [test[1:] for other in triples for test in other.conditions if test[0] == end]
        if tests or end in kinds:
            fit = {
                key
                for key, entity in reader.entities({values[at] for values, _ in steps}).items()
                if (end not in kinds or type_key(entity.type or "") in kinds[end])
                and all(
                    holds(({"name": entity.name} | entity.properties).get(k), *t) for k, *t in tests
                )
            }
            steps = [step for step in steps if step[0][at] in fit]
    return steps


def _rows(
    reader: Reader,
    found: Joined,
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
    keys = {key for group in groups for key in found.values(group[0], variables)}
    ids = {key: entity.id for key, entity in reader.entities(keys).items()}
    rows = [
        {
            "values": {
                name[1:]: ids.get(value, value)
                for name, value in zip(variables, found.values(group[0], variables), strict=True)
            },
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
