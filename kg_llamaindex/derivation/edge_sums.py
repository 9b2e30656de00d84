"""Edges as sums over documents: take the old evidence out, put the new in."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from kg_llamaindex.claims import Evidence
from kg_llamaindex.derivation.curated import Upkeep, notes_on
from kg_llamaindex.derivation.projection import Projection
from kg_llamaindex.periods import DATE, read_date
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.parts import with_defaults
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.elements import (
    Edge,
    EdgeId,
    agreed_properties,
    document_key,
    leading,
)
from kg_llamaindex.storage.records import DENIALS, EVIDENCE, QUESTIONED, Ledger, Note
from kg_llamaindex.storage.standing import questions_about


def sum_edges(
    reader: Reader,
    changes: Changes,
    old: Sequence[Ledger],
    new: Sequence[Projection],
    schema: GraphSchema,
    curated: Upkeep | None,
) -> int:
    """Add the edges' changes to `changes`. Return how many rest on the new documents alone."""
    moves: dict[EdgeId, _Moves] = defaultdict(lambda: _Moves([], {}))
    for ledger in old:
        document = document_key(ledger.document)
        for edge, occurrences in ledger.edges:
            moves[edge].left.append(document)
            moves[edge].occurrences -= occurrences
    for projection in new:
        document = document_key(projection.ledger.document)
        for edge, occurrences in projection.ledger.edges:
            move = moves[edge]
            move.added[document] = projection.evidence[edge]
            move.occurrences += occurrences
    for subject in curated.subjects if curated else ():
        if isinstance(subject, EdgeId):
            moves.setdefault(subject, _Moves([], {}))
    notes = notes_on(reader, changes, [edge.key for edge in moves]) if curated else {}
    # An edge at an entity that is only now being made cannot exist yet.
    fresh = {entity.key for entity in changes.new_entities}
    stored = reader.edges([e for e in moves if e.source not in fresh and e.target not in fresh])
    # An inference's evidence names the documents that it quotes, not its own ledger.
    inferred = {edge for ledger in old if not ledger.is_document for edge, _ in ledger.edges}
    alone = 0
    for edge, move in moves.items():
        before = stored.get(edge)
        staying = before.sources - len(move.left) if before else 0
        evidence = [item for items in move.added.values() for item in items]
        note = notes.get(edge.key) if notes else None
        # A note holds while each document that it was written from still states the edge.
        holds = (
            note
            and before
            and not move.left
            and all(before.properties.get(k) == v for k, v in _unstated(note, before.leads).items())
        )
        if before and staying:
            evidence += _staying(
                reader, before, move.left, edge in inferred or bool(note and not holds)
            )
        is_lone = len(evidence) == 1 and not (staying and before and not before.lone)
        _put_evidence(changes, edge, before, move, is_lone)
        if not evidence:
            changes.deleted_edges += [edge] if before else []
            list_questions(changes, edge, before, None, schema)
            continue
        alone += not staying
        occurrences = move.occurrences + (before.occurrences if before else 0)
        leads = leading(evidence) if len(evidence) > 1 else tuple(evidence)
        properties = _properties(edge.type, leads, schema)
        if note and (holds or note.versions.keys() <= {document_key(e.document) for e in evidence}):
            properties |= _unstated(note, leads)
        after = Edge(
            edge,
            leads,
            occurrences,
            staying + len(move.added),
            properties,
            is_lone,
            _dates(edge.type, properties, schema),
        )
        if after != before:
            (changes.edges if before else changes.new_edges).append(after)
            list_questions(changes, edge, before, after, schema)
    return alone


def list_questions(
    changes: Changes, edge: EdgeId, before: Edge | None, after: Edge | None, schema: GraphSchema
) -> None:
    """Add the changes to what awaits a reviewer."""
    now = questions_about(after, schema)
    for key in now ^ questions_about(before, schema):
        QUESTIONED.put(changes, key, edge if key in now else None)


def sum_denials(
    reader: Reader, changes: Changes, old: Sequence[Ledger], new: Sequence[Projection]
) -> None:
    """Add the changes to what documents deny. A denial waits for its edge, if there is none."""
    keys = {e.key: e for ledger in (*old, *(one.ledger for one in new)) for e in ledger.denied}
    held = {key: dict[str, list[Evidence]]() for key in keys} | DENIALS.get(reader, keys)
    for ledger in old:
        for edge in ledger.denied:
            del held[edge.key][document_key(ledger.document)]
    for projection in new:
        for edge, items in projection.denials.items():
            held[edge.key][document_key(projection.ledger.document)] = items
    for key, own in held.items():
        DENIALS.put(changes, key, dict(sorted(own.items())) or None)
        QUESTIONED.put(changes, f"denied/{key}", keys[key] if own else None)


def _unstated(note: Note, leads: Sequence[Evidence]) -> dict[str, Any]:
    """What a model reads into an edge's time gives way to what a document states."""
    is_dated = any(lead.period or {"time_span", DATE} & lead.properties.keys() for lead in leads)
    return {k: v for k, v in note.properties.items() if not (is_dated and k == "time_span")}


def _dates(kind: str, properties: dict[str, Any], schema: GraphSchema) -> tuple[str, ...]:
    declared = schema.properties_of_relation(kind) if properties else {}
    own = (key for key in properties if key in declared and declared[key].type == "date")
    return tuple(sorted(key for key in own if read_date(properties[key]) == properties[key]))


class _Moves(Struct, gc=False):
    """The documents that leave an edge and, with their evidence, those that come. Both by key."""

    left: list[str]
    added: dict[str, list[Evidence]]
    occurrences: int = 0


def _staying(reader: Reader, edge: Edge, left: list[str], read_all: bool) -> Sequence[Evidence]:
    """Return the evidence that may lead. All of it is read only if a leader goes."""
    loses_leader = left and any(document_key(lead.document) in left for lead in edge.leads)
    if edge.lone or not (read_all or loses_leader):
        return edge.leads
    rows, gone = EVIDENCE.scan(reader, f"{edge.id.key}/"), set(left)
    return [item for row, items in rows if row.partition("/")[2] not in gone for item in items]


def _put_evidence(
    changes: Changes, edge: EdgeId, before: Edge | None, move: _Moves, is_lone: bool
) -> None:
    rows: dict[str, list[Evidence] | None] = {}
    if before and not before.lone:
        rows = dict.fromkeys(move.left)
    elif before and not move.left and not is_lone:
        rows = {document_key(before.lead.document): [before.lead]}
    if not is_lone:
        rows |= move.added
    for document, items in rows.items():
        EVIDENCE.put(changes, f"{edge.key}/{document}", items)


def _properties(kind: str, leads: Sequence[Evidence], schema: GraphSchema) -> dict[str, Any]:
    properties = with_defaults(agreed_properties(leads), schema.properties_of_relation(kind))
    if category := schema.relation(kind).category:
        properties["category"] = category
    for note in leads[0].notes:
        if note.startswith("cue: "):
            return properties | {"cue": note.removeprefix("cue: ")}
    return properties
