"""Chooses, orders and pages the facts of an entity, of a document, or of a reviewer's queue."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from kg_llamaindex.export.cards import fact_cards
from kg_llamaindex.export.statistics import most_first
from kg_llamaindex.results import Facts
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId
from kg_llamaindex.storage.standing import Standing, standings

Standpoint = Literal["stated", "doubted", "confirmed", "disputed"]

QUOTES = 3
_RANKED = 2000
"""More facts than this are not read merely to put the best attested first."""


class Sifting(NamedTuple):
    """What to keep. `dated` also orders the facts by time."""

    relation: str | None = None
    status: Standpoint | None = None
    at: str | None = None
    dated: bool = False

    def keeps(self, edge: Edge, standing: Standing) -> bool:
        """A dispute is over once the user has accepted the fact."""
        is_open = standing.is_disputed and not (edge.lead.confirmed or "").startswith("Accepted")
        return (
            (self.status in (None, edge.status) or (self.status == "disputed" and is_open))
            and (not self.at or standing.holds_at(self.at))
            and (not self.dated or bool(_first_date(standing)))
        )


def questioned(reader: Reader, status: Standpoint) -> list[EdgeId]:
    """Return the edges that are doubted, or those that may be disputed."""

    def under(cause: str) -> list[EdgeId]:
        return [edge for _, edge in records.QUESTIONED.scan(reader, f"{cause}/")]

    if status == "doubted":
        return under(status)
    denied = set(under("denied"))
    near = reader.edges_at({edge.source for edge in denied}) if denied else ()
    return sorted({*under("differing"), *(edge for edge in near if edge.base in denied)})


def sifted(reader: Reader, ids: Collection[EdgeId], how: Sifting, window: slice) -> Facts:
    """Return a page. A sequence keeps its order, and a set has the best attested first."""
    ordered = list(ids) if isinstance(ids, Sequence) else sorted(ids, key=lambda e: (e.type, e))
    is_ranked = not isinstance(ids, Sequence) and len(ids) <= _RANKED
    if is_ranked or how.status or how.at or how.dated:
        edges = reader.edges(ordered)
        standing = standings(reader, edges.values())
        ordered = [e for e in ordered if e in edges and how.keeps(edges[e], standing[e])]
        if how.dated:
            ordered.sort(key=lambda edge: _first_date(standing[edge]))
        elif is_ranked:
            ordered.sort(key=lambda edge: -edges[edge].sources)
    relations = most_first(Counter(edge.type for edge in ordered))
    kept = [edge for edge in ordered if how.relation in (None, edge.type)]
    items = list(fact_cards(reader, kept[window], QUOTES).values())
    return Facts(items=items, total=len(kept), relations=relations)


def _first_date(standing: Standing) -> str:
    bounds = (bound for period in standing.periods for bound in (period.start, period.end))
    return standing.date or next(filter(None, bounds), "")
