"""The fuller report of a run, for schemas whose relations have categories."""

from collections import Counter, defaultdict
from collections.abc import Collection
from statistics import fmean
from typing import Any

from kg_llamaindex.claims import Code
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, document_key
from kg_llamaindex.storage.lookup import ends_of

_BANDS = {"0.95-1.00": 0.95, "0.90-0.94": 0.9, "0.85-0.89": 0.85, "under 0.85": 0}


def review(reader: Reader, documents: Collection[str]) -> dict[str, Any]:
    """Describe the edges and errors of these documents. A duplicate does not fail validation."""
    schema, keys = records.settings_of(reader).schema, list(map(document_key, sorted(documents)))
    occurrences: Counter[EdgeId] = Counter()
    rows: dict[str, EdgeId] = {}
    for key, ledger in records.LEDGERS.get(reader, keys).items():
        occurrences.update(dict(ledger.edges))
        rows |= {f"{edge.key}/{key}": edge for edge, _ in ledger.edges}
    scores: dict[EdgeId, list[float]] = defaultdict(list)
    for row, evidence in records.EVIDENCE.get(reader, rows).items():
        scores[rows[row]] += [item.confidence for item in evidence if item.confidence is not None]
    for edge, stored in reader.edges(occurrences).items():
        if stored.lone and stored.lead.confidence is not None:
            scores[edge].append(stored.lead.confidence)
    best = [max(given) for given in scores.values() if given]
    bands = Counter(
        next(band for band, least in _BANDS.items() if score >= least) for score in best
    )
    rejections, ends = records.REJECTIONS.get(reader, keys), ends_of(reader, occurrences)
    fields = ("code", "reason", "document", "source", "type", "target")
    errors = [
        {f: getattr(item, f) for f in fields} for key in keys for item in rejections.get(key, ())
    ]
    has_passed = not errors
    for edge, count in sorted(item for item in occurrences.items() if item[1] > 1):
        reason = f"It was claimed {count} times, and is one edge."
        names = ends[edge.source].name, edge.type, ends[edge.target].name
        errors.append(
            dict(
                zip(fields, (Code.DUPLICATE_RELATIONSHIP.value, reason, None, *names), strict=True)
            )
        )
    categories = Counter(schema.relation(edge.type).category or "none" for edge in occurrences)
    return {
        "relationships": len(occurrences),
        "types_found": dict(sorted(Counter(edge.type for edge in occurrences).items())),
        "categories": dict(sorted(categories.items())),
        "entities_referenced": len(ends),
        "mean_confidence": round(fmean(best), 3) if best else None,
        "confidence_bands": {band: bands[band] for band in _BANDS},
        "errors_detected": errors,
        "validation_passed": has_passed,
    }
