"""Reads a table that was laid out for the eye: spans, spacers, sections and split figures."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kg_llamaindex.documents.readers.tables import is_figure, is_header, named_row, table_rows

_PREFIXES = frozenset({"$", "€", "£", "¥", "US$", "(", "$("})
_SUFFIXES = frozenset({")", "%", ")%", "%)"})
_MOST_HEADER_ROWS = 4


class Cell(NamedTuple):
    """Text that reaches from the column `start` up to `end`, and may be marked as a header."""

    start: int
    end: int
    text: str
    is_marked: bool = False


def shown_rows(table: Iterable[Sequence[Cell]]) -> Iterator[str]:
    """Yield a paragraph a row, in which each value follows the names of the cells above it."""
    rows = [whole for row in table if (whole := _whole_figures(row))]
    first = min((row[0].start for row in rows), default=0)
    while rows and len(rows[0]) == 1 and rows[0][0].start == first:
        yield rows.pop(0)[0].text
    if not (depth := header_depth(rows)):
        yield from table_rows(([cell.text for cell in row] for row in rows), has_header=False)
        return
    head, body = rows[:depth], rows[depth:]
    # Over the labels of a statement stands its first section or its unit, and no column's name.
    is_statement = all(_is_amount(cell) for row in body for cell in row if cell.start > first)
    is_statement &= any(len(row) == 1 and row[0].start == first for row in body)
    section, repeated = "", [[cell.text for cell in row] for row in head]
    if is_statement:
        yield " ".join(dict.fromkeys(row[0].text for row in head if row[0].start == first))
    for row in (row for row in body if [cell.text for cell in row] not in repeated):
        names, values = [_name(cell, head) for cell in row], [cell.text for cell in row]
        if is_statement and row[0].start == first:
            if len(row) == 1:
                section = values[0].removesuffix(":")
                continue
            names[0] = section
            section = "" if values[0].lower().startswith("total") else section
        yield named_row(names, values)
    if is_statement and len(body[-1]) == 1:
        yield section


def _whole_figures(row: Sequence[Cell]) -> list[Cell]:
    """Drop the blank cells, and join "$" and ")" to their figures."""
    cells: list[Cell] = []
    for cell in sorted(cell for cell in row if cell.text):
        if cells and cells[-1].text in _PREFIXES and _is_amount(cell):
            cell = cell._replace(text=cells.pop().text + cell.text)
        elif cells and cell.text in _SUFFIXES and _is_amount(cells[-1]):
            cell = cells[-1]._replace(text=cells.pop().text + cell.text)
        cells.append(cell)
    return cells


def _is_amount(cell: Cell) -> bool:
    return is_figure(cell.text.partition("[")[0]) or not any(map(str.isalnum, cell.text))


def header_depth(rows: Sequence[list[Cell]]) -> int:
    """Count the rows that are marked, that look like names, or that a name above them spans."""
    depth, first = 0, min((row[0].start for row in rows), default=0)
    for row, below in pairwise(rows[: _MOST_HEADER_ROWS + 1]):
        is_named = is_header([[cell.text for cell in row]])
        if depth:
            is_open = len(rows[depth - 1]) == 1 or any(
                sum(_is_under(cell, above) for cell in row) > 1 for above in rows[depth - 1]
            )
            over = rows[depth - 1]
            is_cornered = over[0].start > first and (depth == 1 or len(over) == 1)
            is_open &= (
                row[0].start > first or row[0] == over[0] or is_cornered or "(" in row[0].text
            )
            is_named &= is_open and row[-1].start > first and len(row) > 1
        elif row[0].start == first:
            # Two unmarked columns are as likely to be the labels and values of a form.
            is_named = is_header([[cell.text for cell in own] for own in rows[:6]])
            is_counted = len(rows) > 3 and all(_is_amount(own[-1]) for own in rows[1:])
            is_named &= len(row) > 2 or (is_counted and not _is_amount(row[-1]))
            is_named &= not (row[0].is_marked and below[0].is_marked)
        if not is_named and not (len(row) > 1 and all(cell.is_marked for cell in row)):
            break
        depth += 1
    return depth


def _is_under(cell: Cell, above: Cell) -> bool:
    return above.start < cell.end and cell.start < above.end


def _name(cell: Cell, head: Sequence[list[Cell]]) -> str:
    above = (next((name.text for name in row if _is_under(cell, name)), "") for row in head)
    return " ".join(dict.fromkeys(filter(None, above)))
