"""Counts of what a namespace holds."""

from collections import Counter
from typing import Any

from kg_llamaindex.derivation.projection import REJECTED
from kg_llamaindex.results import Counts
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader


def counts_of(reader: Reader) -> dict[str, int]:
    """Return the counts that need no scan."""
    totals = records.totals_of(reader)
    return {name: totals.get(name, 0) for name in Counts.__annotations__}


def statistics(reader: Reader) -> dict[str, Any]:
    """Return the settings and counts. Always, `claims == edges + merged + rejected`."""
    settings, totals = records.settings_of(reader), records.totals_of(reader)
    codes = {k.removeprefix(REJECTED): n for k, n in totals.items() if k.startswith(REJECTED)}
    counts = counts_of(reader)
    kinds = Counter((edge.id.type, edge.status) for edge in reader.all_edges())
    return {
        "schema": settings.schema.name if settings.schema_json else None,
        "rules": [*(r.name for r in settings.schema.rules), *settings.functions]
        * settings.rules_on,
        "embedder": settings.embedder,
        **counts,
        "merged": counts["claims"] - counts["edges"] - sum(codes.values()),
        "rejected": sum(codes.values()),
        "rejected_by_code": most_first(Counter(codes)),
        "entity_types": most_first(Counter(e.type or "untyped" for e in reader.all_entities())),
        "relation_types": most_first(Counter(kind for kind, _ in kinds.elements())),
        "edges_by_status": most_first(Counter(status for _, status in kinds.elements())),
    }


def most_first(counts: Counter[str]) -> dict[str, int]:
    """Order counts from the highest down, and equal ones by name."""
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
