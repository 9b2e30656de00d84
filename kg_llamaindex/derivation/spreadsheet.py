"""Reads a reviewer's verdicts back from an exported CSV file."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from kg_llamaindex.derivation.deciding import Edits
from kg_llamaindex.derivation.judging_facts import Word, judging
from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.errors import InputError
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import ends_of
from kg_llamaindex.storage.variants import values_of

_ACCEPT = ("accept", "accepted", "yes", "y", "true", "ok", "right", "correct", "1")
_REJECT = ("reject", "rejected", "no", "n", "false", "wrong", "0")

Filled = list[tuple[int, dict[str, str]]]


def filled_rows(path: Path) -> Filled:
    """Return each row that has a verdict, with its number. A spreadsheet may have saved it."""
    try:
        text = decode(path.read_bytes())
        heading = text.partition("\n")[0]
        table = list(csv.reader(io.StringIO(text), delimiter=max(",;\t", key=heading.count)))
    except (OSError, csv.Error) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Check the path and the format."
        ) from None
    columns = [name.strip().lower() for name in (table[0] if table else ())]
    if "verdict" not in columns:
        raise InputError(f"{path} has no verdict column. Start from 'kg export --format csv'.")
    rows = (
        dict(zip(columns, (c.strip().removeprefix("'") for c in row), strict=False))
        for row in table[1:]
    )
    return [(number, row) for number, row in enumerate(rows, 2) if row.get("verdict")]


def edits_for(reader: Reader, rows: Filled) -> Edits:
    """Return the decisions that the rows make, or raise at the first that is unusable."""
    edits: Edits = {}
    for (number, _), word in zip(rows, _words(reader, rows), strict=True):
        try:
            edits |= judging(reader, word)
        except InputError as error:
            raise InputError(
                f"Row {number}: {error} A verdict is accept, reject, reverse or the right "
                "relation. Nothing was changed."
            ) from None
    return edits


def _words(reader: Reader, rows: Filled) -> Iterator[Word]:
    """An edge is found by its `id`, or else by its ends and type."""
    wanted, schema = {row.get("id") for _, row in rows}, records.settings_of(reader).schema
    edges = {edge.id.key: edge for edge in reader.all_edges() if edge.id.key in wanted}
    ends = ends_of(reader, [edge.id for edge in edges.values()])
    for number, row in rows:
        said, picked = row["verdict"].lower(), None
        source, target = (
            row.get(end) or row.get(f"{end}_name", "") for end in ("source", "target")
        )
        fact = source, row.get("type", ""), target
        if edge := edges.get(row.get("id", "")):
            fact = ends[edge.id.source].id, edge.id.type, ends[edge.id.target].id
            keys = values_of(edge.properties, schema.relation(edge.id.type))
            picked = {key: edge.properties[key] for key in keys if key in edge.properties}
        is_plain = said in (*_ACCEPT, *_REJECT, "reverse")
        # Where any type goes, a slip of the pen would become one.
        if not is_plain and not row["verdict"].isupper() and schema.relation_literal is str:
            raise InputError(f"Row {number}: {said!r} is no verdict. Write a relation in capitals.")
        word = Word("reject" if said in _REJECT else "accept", *fact, row.get("note", ""), picked)
        yield word._replace(as_type=None if is_plain else said, reverse=said == "reverse")
