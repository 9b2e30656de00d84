"""What other edges and other documents say of an edge: its periods, denials and disagreements.

It is worked out on reading, so it cannot depend on the order in which documents came.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from kg_llamaindex.claims import Evidence, Period
from kg_llamaindex.periods import DATE, FROM, TO, ended_by, first_day, holds_at, last_day, read_date
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId, rank
from kg_llamaindex.storage.variants import agree, comparable, may_be_one, values_of

DENIALS = "denials"
"""Among the totals. Without it, there are none to look for."""


class Standing(NamedTuple):
    """`date` is when it happened, if it is an event. `disagreements` lists each source's value."""

    periods: list[Period]
    date: str | None
    denials: list[Evidence]
    disagreements: dict[str, list[Any]]
    is_disputed: bool

    def holds_at(self, day: str) -> bool:
        """An undated fact may hold at any time, and an event does once it has happened."""
        if self.periods:
            return any(holds_at(period, day) for period in self.periods)
        return not self.date or first_day(self.date) <= last_day(day)


def standings(reader: Reader, edges: Collection[Edge]) -> dict[EdgeId, Standing]:
    """Return each edge's standing."""
    schema, periods = records.settings_of(reader).schema, {e.id: e.periods for e in edges}
    _end_by_successors(reader, periods, schema)
    has_denials = records.totals_of(reader).get(DENIALS)
    held = records.DENIALS.get(reader, {edge.id.base.key for edge in edges}) if has_denials else {}
    found = {}
    for edge in edges:
        relation = schema.relation(edge.id.type)
        own = values_of(edge.properties, relation)
        denials = [
            item
            for items in (held.get(edge.id.base.key, {}).values() if held else ())
            for item in items
            if may_be_one(own, values_of(item.properties, relation), relation)
        ]
        differing, are_figures = _disagreements(edge, schema)
        day = read_date(edge.properties[DATE]) if DATE in edge.properties else None
        is_disputed = bool(denials) or are_figures
        found[edge.id] = Standing(
            periods[edge.id], day, sorted(denials, key=rank), differing, is_disputed
        )
    return found


def _end_by_successors(
    reader: Reader, periods: dict[EdgeId, list[Period]], schema: GraphSchema
) -> None:
    """Where a source has one value at a time, a later one ends the earlier's open period."""

    def holders(edge: EdgeId) -> set[tuple[str, str]]:
        ends = (
            (edge.source, edge.target) if schema.relation(edge.type).symmetric else (edge.source,)
        )
        return {(edge.type, end) for end in ends}

    single = [edge for edge, own in periods.items() if own and schema.relation(edge.type).one_value]
    if not single:
        return
    wanted = {holder for edge in single for holder in holders(edge)}
    reader = getattr(reader, "whole", reader)  # The later value may be one that a view leaves out.
    near = reader.edges_at({end for _, end in wanted})
    rivals = defaultdict(list)
    for rival in reader.edges([edge for edge in near if holders(edge) & wanted]).values():
        for holder in holders(rival.id):
            rivals[holder].append(rival)
    for edge in single:
        others = (
            one for holder in holders(edge) for one in rivals[holder] if one.id.base != edge.base
        )
        starts = [period.start for other in others for period in other.periods if period.start]
        periods[edge] = [ended_by(period, starts) for period in periods[edge]]


def questions_about(edge: Edge | None, schema: GraphSchema) -> set[str]:
    """Return the keys under which an edge is among the `QUESTIONED`, for what it holds itself."""
    if edge is None or not (edge.lead.flags or edge.leads[1:]):
        return set()
    causes = {"doubted": edge.status == "doubted", "differing": _disagreements(edge, schema)[1]}
    return {f"{cause}/{edge.id.key}" for cause, holds in causes.items() if holds}


def _disagreements(edge: Edge, schema: GraphSchema) -> tuple[dict[str, list[Any]], bool]:
    """Return the properties that sources give differently, and whether any is a figure or date."""
    if len(edge.leads) < 2:
        return {}, False
    declared, relation = schema.properties_of_relation(edge.id.type), schema.relation(edge.id.type)
    values: dict[str, list[Any]] = defaultdict(list)
    for key, value in (pair for lead in edge.leads for pair in lead.properties.items()):
        is_a_fact = key not in (FROM, TO) and not (key in declared and declared[key].judged)
        if is_a_fact and not any(
            agree(comparable(value), comparable(held)) for held in values[key]
        ):
            values[key].append(value)
    differing = {key: own for key, own in sorted(values.items()) if len(own) > 1}
    is_event = bool(relation.distinct_by or relation.identified_by)
    return differing, any(
        key in (DATE, "amount", "currency")
        or (key in declared and declared[key].type in ("money", "date"))
        or (is_event and not isinstance(own[0], str))
        for key, own in differing.items()
    )
