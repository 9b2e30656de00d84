"""Says what a corpus holds against a court case, by the relations of the legal schema."""

from collections.abc import Collection
from typing import Any

from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import edge_rows
from kg_llamaindex.plurals import counted
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.lookup import require_entities

DEPTH = 3
"""How many times a case may follow a case that follows another."""

_FATAL = ("OVERRULES_CASE", "VACATES")
_CAVEAT = (
    "This rests on {} alone. The corpus may be incomplete, and so may what was "
    "extracted from it. Check a citator before you rely on the case."
)


def good_law(reader: Reader, name: str) -> dict[str, Any]:
    """Return what overrules, vacates or questions a case, or the cases that it follows."""
    if "OVERRULES_CASE" not in (records.settings_of(reader).schema.relations or ()):
        raise InputError("This needs the relations of the legal schema. Build with --schema legal.")
    found = require_entities(reader, name)
    cases = [entity for entity in found if entity.type == "CASE_CITATION"]
    if len(cases) != 1:
        ids = ", ".join(repr(entity.id) for entity in (cases or found)[:8])
        raise InputError(f"{name!r} is not one case: it names {ids}. Give a case's id.")
    ways: dict[str, list[EdgeId]] = {cases[0].key: []}
    against, frontier = list[tuple[EdgeId, list[EdgeId]]](), list(ways)
    for _ in range(DEPTH + 1):
        for edge in _opinions_that_decide(reader, frontier):
            ways.setdefault(edge.target, [*ways[edge.source], edge])
            frontier.append(edge.target)
        later = []
        for edge in sorted(reader.edges_at(frontier)):
            if edge.type in (*_FATAL, "QUESTIONS_CASE") and edge.target in frontier:
                against.append((edge, ways[edge.target]))
            elif (
                edge.type == "FOLLOWS_CASE" and edge.source in frontier and edge.target not in ways
            ):
                ways[edge.target] = [*ways[edge.source], edge]
                later.append(edge.target)
        frontier = later
    rows = {r["id"]: r for r in edge_rows(reader, {e for one, way in against for e in (one, *way)})}
    direct = {edge.type for edge, way in against if all(e.type == "HAS_OPINION" for e in way)}
    standing = "questioned" if direct else "undermined" if against else "nothing against it"
    return {
        "case": cases[0].id,
        "standing": "overruled" if direct.intersection(_FATAL) else standing,
        "treatments": [
            {"edge": rows[edge.key], "through": [rows[step.key] for step in way]}
            for edge, way in against
        ],
        "caveat": _CAVEAT.format(
            counted(records.totals_of(reader).get("documents", 0), "document")
        ),
    }


def _opinions_that_decide(reader: Reader, cases: Collection[str]) -> list[EdgeId]:
    """A case does not rest on what a dissent or a concurrence follows."""
    own = sorted(e for e in reader.edges_at(cases) if e.type == "HAS_OPINION" and e.source in cases)
    names = {key: one.name.lower() for key, one in reader.entities([e.target for e in own]).items()}
    return [e for e in own if "dissent" not in names[e.target] and "concur" not in names[e.target]]
