"""An entity's facts in the order of time."""

from typing import Any

from kg_llamaindex.export.rows import Row, edge_rows
from kg_llamaindex.periods import DATE, may_be_same, read_date
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import require_entities


def timeline(reader: Reader, name: str) -> dict[str, Any]:
    """Return each period and event with the quotes that give it, and then the undated edges."""
    keys = [entity.key for entity in require_entities(reader, name)]
    dated, undated = list[Row](), []
    for row in edge_rows(reader, reader.edges_at(keys)):
        periods = row["periods"]
        if day := read_date(row["properties"].get(DATE)):
            dated.append({"period": {"from": day, "to": day}, "edge": row})
            periods = [p for p in periods if p["from"] != day or p["to"] not in (None, day)]
        elif not periods:
            undated.append(row)
        for period in periods:
            quotes = [item for item in row["evidence"] if _bears_on(item.get("period"), period)]
            dated.append({"period": period, "edge": row | {"evidence": quotes or row["evidence"]}})
    dated.sort(
        key=lambda one: (
            one["period"]["from"] or one["period"]["to"] or "~",
            one["period"]["to"] or "~",
        )
    )
    return {"dated": dated, "undated": undated}


def _bears_on(stated: Row | None, period: Row) -> bool:
    bounds = ((stated[side], period[side]) for side in ("from", "to")) if stated else ()
    return any(own and other and may_be_same(own, other) for own, other in bounds)
