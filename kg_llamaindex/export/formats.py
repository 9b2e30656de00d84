"""The graph's rows as JSON Lines, CSV, GraphML and NetworkX."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import networkx

from kg_llamaindex.export.rows import Row, json_line

COLUMNS = {
    "edge": (
        *("source", "type", "target", "confidence", "occurrences", "sources"),
        *("document", "page", "start", "end", "evidence", "properties", "id"),
        *("status", "status_reason", "source_name", "target_name"),
        *("valid_from", "valid_to", "date", "disputed", "verdict", "note"),
    ),
    "entity": (
        *("id", "name", "type", "aliases", "degree"),
        *("documents", "domains", "confidence", "properties"),
    ),
    "rejected": (
        *("source", "type", "target", "code", "reason", "rule"),
        *("source_type", "target_type", "document", "quote", "verdict", "note"),
    ),
}
# What XML cannot hold, and what a terminal would obey.
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]|\r(?!\n)")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def write_jsonl(rows: Iterable[Row], file: IO[bytes]) -> None:
    """Write every row whole."""
    file.writelines(json_line(row).encode() for row in rows)


def write_csv(rows: Iterable[Row], file: IO[bytes], kind: str) -> None:
    """Write one kind of row. What a spreadsheet would take for a formula gets a leading quote."""
    # Without the byte order mark, Excel reads the file in another encoding.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    table = csv.writer(text)
    table.writerow(COLUMNS[kind])
    for flat in (_flat(row) for row in _with_names(rows) if row["kind"] == kind):
        cells = (flat.get(column) for column in COLUMNS[kind])
        table.writerow(f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells)
    text.detach()


def write_graphml(rows: Iterable[Row], file: IO[bytes]) -> None:
    """Write the entities and edges, with the columns of their CSV files as attributes."""
    flat = (
        {"kind": row["kind"], **_flat(row)}
        for row in _with_names(rows)
        if row["kind"] in ("entity", "edge")
    )
    networkx.write_graphml(to_networkx(flat), file)


def to_networkx(rows: Iterable[Row]) -> "networkx.MultiDiGraph[str]":
    """Return the entities and edges by their ids, with the rest of their rows as attributes."""
    graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
    for row in rows:
        rest = {
            key: value
            for key, value in row.items()
            if key not in ("kind", "id", "source", "target")
        }
        if row["kind"] == "entity":
            graph.add_node(row["id"], **rest)
        elif row["kind"] == "edge":
            graph.add_edge(row["source"], row["target"], row["id"], **rest)
    return graph


def _with_names(rows: Iterable[Row]) -> Iterator[Row]:
    """Give each edge what a reviewer reads: names, and dates in columns of their own."""
    names = {}
    for row in rows:
        if row["kind"] == "entity":
            names[row["id"]] = row["name"]
        if row["kind"] != "edge":
            yield row
            continue
        bounds = {
            f"valid_{side}": "; ".join(period[side] or "" for period in row["periods"]) or None
            for side in ("from", "to")
        }
        ends = {f"{end}_name": names[row[end]] for end in ("source", "target")}
        yield row | bounds | ends | {"date": row["properties"].get("date")}


def _flat(row: Row) -> dict[str, Any]:
    """Keep an edge's best quote, and write lists and mappings as JSON."""
    lead = (
        row["evidence"][0] | {"evidence": row["evidence"][0]["text"]} if "evidence" in row else {}
    )
    values = row | {
        key: lead[key] for key in ("document", "page", "start", "end", "evidence") if lead
    }
    flat = {}
    for column in COLUMNS[row["kind"]]:
        value = values.get(column)
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False) if value else None
        if isinstance(value, str):
            value = _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", value)
        if value is not None:
            flat[column] = value
    return flat
