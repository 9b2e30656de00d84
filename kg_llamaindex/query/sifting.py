"""Chooses, orders and pages the facts of an entity, of a document, or of a reviewer's queue."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Code
from kg_llamaindex.derivation.projection import REJECTED
from kg_llamaindex.derivation.upgrading import is_outdated
from kg_llamaindex.export.cards import claim_cards, fact_cards
from kg_llamaindex.export.statistics import most_first
from kg_llamaindex.results import Facts, Page, RejectedClaim
from kg_llamaindex.schema.spelling import upper_snake
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId
from kg_llamaindex.storage.lookup import fact_decisions, find_entities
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

    if is_outdated(records.totals_of(reader)):  # Format 1 kept no such list.
        return [e.id for e in reader.all_edges() if e.status == status or status == "disputed"]

    def under(cause: str) -> list[EdgeId]:
        return [edge for _, edge in records.QUESTIONED.scan(reader, f"{cause}/")]

    if status == "doubted":
        return under(status)
    denied = set(under("denied"))
    near = reader.edges_at({edge.source for edge in denied}, "source") if denied else ()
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


def unsettled(reader: Reader, window: slice) -> Page[RejectedClaim]:
    """Return the rejected claims that have no verdict, and whose fact no other claim gave.

    Those far past the page are not looked into, so on a large graph the total is an upper bound.
    """
    totals, schema = records.totals_of(reader), records.settings_of(reader).schema
    total = sum(count for name, count in totals.items() if name.startswith(REJECTED))
    decided = {(*decision.names, decision.type) for decision in fact_decisions(reader)}
    every = (
        c for _, listed in records.REJECTIONS.scan(reader) for c in listed if c.target is not None
    )
    found: list[RejectedClaim] = []
    for batch in batches(every, 200):
        cards = claim_cards(reader, batch)
        ids = {card[end] or "" for card in cards for end in ("source_id", "target_id")}
        keys = {e.id: e.key for own in find_entities(reader, ids).values() for e in own}
        ends = [(keys.get(c["source_id"] or ""), keys.get(c["target_id"] or "")) for c in cards]
        near = reader.edges_at({key for pair in ends for key in pair if key}, "source")
        there = {edge[:3] for edge in near}
        for card, (source, target) in zip(cards, ends, strict=True):
            kind = schema.relation_type(card["type"] or "") or upper_snake(card["type"] or "")
            relation = schema.relation(kind)
            back = relation.inverse_of or (relation.symmetric and kind)
            is_settled = (
                card["code"] == Code.REJECTED_BY_USER
                or (card["source_id"], card["target_id"], kind) in decided
            )
            if is_settled or (source, kind, target) in there or (target, back, source) in there:
                total -= 1
            else:
                found.append(card)
        if len(found) >= window.stop:
            break
    return Page(items=found[window], total=total)


def _first_date(standing: Standing) -> str:
    bounds = (bound for period in standing.periods for bound in (period.start, period.end))
    return standing.date or next(filter(None, bounds), "")
