"""Reads CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from kg_llamaindex.documents.encodings import decode
from kg_llamaindex.documents.readers.content import Content, one_line, paragraphs
from kg_llamaindex.documents.readers.tables import sheet_rows
from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError

# Commas come last because they are the likeliest to be part of a value.
_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)
_EXCEL_TEXT = re.compile(r'="(.*)"')


def read_delimited(data: bytes) -> Content:
    """Return a paragraph for each row, in which the values follow their columns' names."""
    text = decode(data)
    if fenced := _FENCED.fullmatch(text):
        text = "\n" + fenced[1]
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_LENGTH))
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = "\n" + text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _fit(text[:100_000], candidate))
        if not _fit(text[:100_000], delimiter)[0]:
            delimiter = "\0"
    rows = [[_cell(cell) for cell in row] for row in _rows(text, delimiter)]
    return Content(paragraphs(sheet_rows(rows)))


def _cell(cell: str) -> str:
    cell = one_line(cell)
    return kept[1] if cell[:1] == "=" and (kept := _EXCEL_TEXT.fullmatch(cell)) else cell


def _fit(sample: str, delimiter: str) -> tuple[float, int]:
    """Return the share of rows that have the usual number of columns, and that number."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
        rows += islice((row for row in reader if any(map(str.strip, row))), 200)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or widths.total() < len(rows) / 3:
        return 0.0, 0
    width = max(widths, key=lambda width: (widths[width], width))
    return (widths[width] + widths.total()) / len(rows), width


def _rows(text: str, delimiter: str) -> list[list[str]]:
    rows, line = [], 1
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            rows.append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        if delimiter == "\t":
            # Many programs write TSV without quoting, and then a quote is only a character.
            return [row.split("\t") for row in text.split("\n")]
        if reader.line_num > line or "end of data" in str(error):
            lenient = _lenient(text, delimiter)
            if "end of data" in str(error) or not _is_regular(lenient):
                raise InputError(
                    f"The row on line {line} opens a quote and does not close it. "
                    'Close it, and write a quote inside a value as "".'
                ) from error
        return _lenient(text, delimiter)
    return rows


def _lenient(text: str, delimiter: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))


def _is_regular(rows: list[list[str]]) -> bool:
    """Say whether no value has swallowed the rows after it, which leaves a stray quote behind."""
    return not any("\n" in cell and cell.count('"') % 2 for row in rows for cell in row)
