"""Reads CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from kg_llamaindex.documents.decoding import decode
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
    try:
        return _content(_strict(text, delimiter))
    except _QuoteError as error:
        if delimiter == "\t":
            # Many programs write TSV without quoting, and then a quote is only a character.
            return _content(row.split("\t") for row in text.split("\n"))
        return _content(_lenient(text, delimiter, error))


@dataclass
class _QuoteError(Exception):
    """The row that starts on `line` breaks the rules of quoting."""

    line: int
    spans_lines: bool
    reaches_the_end: bool


def _content(rows: Iterable[list[str]]) -> Content:
    return Content(paragraphs(sheet_rows([_cell(cell) for cell in row] for row in rows)))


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


def _strict(text: str, delimiter: str) -> Iterator[list[str]]:
    line = 1
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise _QuoteError(line, reader.line_num > line, "end of data" in str(error)) from error


def _lenient(text: str, delimiter: str, error: _QuoteError) -> Iterator[list[str]]:
    for row in csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True):
        # A value that has swallowed the rows after it leaves a stray quote behind.
        has_swallowed = any("\n" in cell and cell.count('"') % 2 for cell in row)
        if error.reaches_the_end or (error.spans_lines and has_swallowed):
            raise InputError(
                f"The row on line {error.line} opens a quote and does not close it. "
                'Close it, and write a quote inside a value as "".'
            )
        yield row


def _lines(text: str) -> Iterator[str]:
    """A StringIO would begin by copying all of the text, at four bytes a character."""
    return (found[0] for found in re.finditer(r".*\n|.+", text))
