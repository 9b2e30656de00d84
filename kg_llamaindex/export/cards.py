"""Entities, facts and rejected claims as the explorer and the workbench show them."""

from collections.abc import Sequence
from typing import cast

from kg_llamaindex.claims import Rejection
from kg_llamaindex.export.rows import edge_rows, rejection_row
from kg_llamaindex.results import EntityCard, Fact, RejectedClaim
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, Entity
from kg_llamaindex.storage.lookup import best_called, ends_of, find_entities


def entity_card(entity: Entity) -> EntityCard:
    """Return what is said of an entity itself."""
    return EntityCard(
        id=entity.id,
        name=entity.name,
        type=entity.type,
        aliases=entity.aliases,
        properties=dict(entity.properties),
        chunks=entity.chunks,
    )


def fact_cards(reader: Reader, ids: Sequence[EdgeId], quotes: int) -> dict[EdgeId, Fact]:
    """Return those of the edges that exist, in their order, each with up to that many quotes."""
    rows = {row["id"]: row for row in edge_rows(reader, ids, most=quotes)}
    ends, schema, found = ends_of(reader, ids), records.settings_of(reader).schema, {}
    for edge in ids:
        if row := rows.get(edge.key):
            relation = schema.relation(edge.type)
            telling = {*relation.distinct_by, relation.identified_by}
            row["event"] = {key: v for key, v in row["properties"].items() if key in telling}
            for side, key in (("source", edge.source), ("target", edge.target)):
                row |= {f"{side}_name": ends[key].name, f"{side}_type": ends[key].type}
            found[edge] = cast(Fact, row | {"evidence": row["evidence"][:quotes]})
    return found


def claim_cards(reader: Reader, claims: Sequence[Rejection]) -> list[RejectedClaim]:
    """Tie each end to the entity of its name, and of its type if there is one."""
    called = find_entities(reader, {name for c in claims for name in (c.source, c.target or "")})

    def end(name: str, kind: str | None) -> str | None:
        found = best_called([e for e in called[name] if e.type == kind] or called[name], name)
        return found.id if found else None

    return [
        cast(
            RejectedClaim,
            rejection_row(claim)
            | {"source_id": end(claim.source, claim.source_type)}
            | {"target_id": end(claim.target or "", claim.target_type)},
        )
        for claim in claims
    ]
