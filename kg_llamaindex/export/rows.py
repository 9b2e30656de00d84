"""The graph as sorted rows of plain data, so that equal graphs give equal bytes."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec import to_builtins

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import DENIED_BY, Evidence, Period, Rejection
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, document_key, rank
from kg_llamaindex.storage.lookup import all_evidence, ends_of
from kg_llamaindex.storage.narrowing import Narrowed
from kg_llamaindex.storage.standing import Standing, standings

Row = dict[str, Any]

_BATCH = 1000


def rows(reader: Reader) -> Iterator[Row]:
    """Yield the entities, the edges, the rejected claims and the chunks that failed."""
    entity_sources: dict[str, list[str]] = defaultdict(list)
    edge_sources: dict[EdgeId, list[str]] = defaultdict(list)
    for _, ledger in records.LEDGERS.scan(reader):
        for key in ledger.shares:
            entity_sources[key].append(ledger.document)
        for edge, _ in ledger.edges:
            edge_sources[edge].append(ledger.document)
    shown = [e.id for e in reader.all_edges()] if isinstance(reader, Narrowed) else edge_sources
    degrees = Counter(key for edge in shown for key in {edge.source, edge.target})
    ids = {}
    for entity in sorted(reader.all_entities(), key=lambda entity: entity.id):
        ids[entity.key] = entity.id
        yield entity_row(entity, entity_sources.pop(entity.key), degrees[entity.key])
    ordered = sorted(
        shown, key=lambda edge: (ids[edge.source], edge.type, ids[edge.target], edge.variant)
    )
    for batch in batches(ordered, _BATCH):
        edges = reader.edges(batch)
        standing = standings(reader, edges.values())
        keys = {
            edge: [f"{edge.key}/{document_key(document)}" for document in edge_sources[edge]]
            for edge in batch
            if not edges[edge].lone
        }
        held = records.EVIDENCE.get(reader, [key for group in keys.values() for key in group])
        for edge in batch:
            evidence = [item for key in keys.get(edge, ()) for item in held[key]]
            yield edge_row(edges[edge], standing[edge], ids, evidence or edges[edge].leads)

    rejected = (rejection_row(r) for _, listed in records.REJECTIONS.scan(reader) for r in listed)
    yield from sorted(rejected, key=lambda row: [str(value) for value in row.values()])
    failed = ((h.id, *pair) for _, h in records.HEADERS.scan(reader) for pair in h.failures.items())
    for document, chunk, reason in sorted(failed):
        yield {"kind": "failed", "document": document, "chunk": chunk, "reason": reason}


def entity_row(entity: Entity, documents: Sequence[str], degree: int) -> Row:
    """Return an entity as a row."""
    return {
        "kind": "entity",
        "id": entity.id,
        "name": entity.name,
        "type": entity.type,
        "aliases": entity.aliases,
        "confidence": entity.confidence,
        "properties": _sorted(entity.properties),
        "degree": degree,
        "documents": sorted(documents),
        "domains": sorted(entity.domains),
    }


def edge_row(
    edge: Edge,
    standing: Standing,
    ids: Mapping[str, str],
    evidence: Sequence[Evidence],
    models: bool = False,
) -> Row:
    """Return an edge as a row, with its best evidence first, and if wanted each one's model."""
    return {
        "kind": "edge",
        "id": edge.id.key,
        "source": ids[edge.id.source],
        "type": edge.id.type,
        "target": ids[edge.id.target],
        "status": edge.status,
        "status_reason": edge.status_reason,
        "confidence": edge.lead.confidence,
        "properties": _sorted(edge.properties),
        "occurrences": edge.occurrences,
        "sources": edge.sources,
        "evidence": [
            _evidence_row(item) | ({"model": item.model} if models else {})
            for item in sorted(evidence, key=rank)
        ],
        "periods": list(map(period_row, standing.periods)),
        "disputed": standing.is_disputed,
        "denials": [
            _evidence_row(item) | {"by": item.properties.get(DENIED_BY)}
            for item in standing.denials
        ],
        "disagreements": standing.disagreements,
    }


def edge_rows(
    reader: Reader, ids: Collection[EdgeId], models: bool = False, most: int | None = None
) -> list[Row]:
    """Return some edges as sorted rows, with all their evidence or with that of `most` sources."""
    names = {key: entity.id for key, entity in ends_of(reader, ids).items()}
    edges = sorted(reader.edges(ids).values(), key=lambda edge: edge.id)
    standing = standings(reader, edges)
    found = (
        edge_row(e, standing[e.id], names, all_evidence(reader, e, most), models) for e in edges
    )
    return sorted(found, key=lambda row: (row["source"], row["type"], row["target"]))


def period_row(period: Period) -> Row:
    """Return a period as a row."""
    marks = {"inferred": period.inferred, "ended": period.ended}
    return {"from": period.start, "to": period.end} | {k: v for k, v in marks.items() if v}


def period_words(period: Mapping[str, Any]) -> str:
    """Spell out a period's row."""
    start = f"from {period['from']}" if period["from"] else ""
    end = f"to {period['to']}" if period["to"] else "now ended" if period.get("ended") else ""
    return " ".join(filter(None, (start, end, period.get("inferred") and "(end inferred)")))


def rejection_row(item: Rejection) -> Row:
    """Return a rejection as a row."""
    fields = (name for name in item.__struct_fields__ if name != "model")
    return {"kind": "rejected", **{name: getattr(item, name) for name in fields}}


def json_line(row: Mapping[str, Any]) -> str:
    """Return a row as a line with no terminal escape, and no line break of any kind within."""
    return json.dumps(row, ensure_ascii=False).translate(_ESCAPES) + "\n"


_ESCAPES = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029, *range(0xD800, 0xE000))
}


def _evidence_row(item: Evidence) -> Row:
    always = ("document", "start", "end", "text", "context_before", "context_after", "page")
    row = {name: getattr(item, name) for name in (*always, "grounded", "confidence")}
    given = {"properties": _sorted(item.properties), "notes": item.notes, "flags": item.flags}
    row |= {
        name: to_builtins(list(v) if isinstance(v, tuple) else v) for name, v in given.items() if v
    }
    checks = {
        "verified": item.verified,
        "confirmed": item.confirmed,
        "period": item.period and period_row(item.period),
    }
    return row | {name: value for name, value in checks.items() if value is not None}


def _sorted(properties: Mapping[str, Any]) -> dict[str, Any]:
    return dict(sorted(properties.items()))
