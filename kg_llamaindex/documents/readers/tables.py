"""Writes table rows so that each can be read, and cited, without the others."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest

from kg_llamaindex.documents.readers.content import check_length

Row = Sequence[str]

MAX_CELLS = 20_000_000

_FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?\(?\d[\d.,' /:-]*[%)]{0,2} ?[$€£]?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d?){0,2}")
_UNIT = re.compile(r"[$€£¥%]|\[[^\d\]]{1,10}\]|\([^\d)]{1,6}\)")
_SAMPLE = 200
_ROWS_THAT_SHOW_A_HEADER = 6
_MAX_HEADER = 100


def sheet_rows(rows: Iterable[Row], *, several: bool = False) -> Iterator[str]:
    """Yield a paragraph a row, for a grid that may have titles above its header.

    With `several`, another table may start after a blank row. Otherwise rows are read as needed.
    """
    for table in _tables(list(rows)) if several else [rows]:
        filled = filter(any, table)
        head = list(islice(filled, _SAMPLE))
        start = _first_full_row(head)
        yield from map(_unnamed, head[:start])
        remarks: list[Row] = []
        body: Iterator[Row] = chain(head[start:], filled)
        if head and _count(head[start]) > 2:
            body = _up_to_remarks(body, remarks)
        top = list(islice(body, _ROWS_THAT_SHOW_A_HEADER))
        if (has_header := is_header(top)) and start:
            top[0] = _grouped(top[0], head[start - 1])
        yield from table_rows(chain(top, body), has_header=has_header)
        yield from map(_unnamed, remarks)


def table_rows(rows: Iterable[Row], *, has_header: bool) -> Iterator[str]:
    """Yield a paragraph a row, with each value after the name of its column."""
    filled = filter(any, rows)
    top = list(islice(filled, 3))
    if not has_header or len(top) < 2:
        yield from map(_unnamed, chain(top, filled))
        return
    header, body = top[0], top[1:]
    if len(body) > 1 and _continues_header(header, body[0]):
        pairs = zip_longest(header, body.pop(0), fillvalue="")
        header = [" ".join(dict.fromkeys(filter(None, pair))) for pair in pairs]
    # Exports that were printed, or joined, repeat their header.
    yield from (named_row(header, row) for row in chain(body, filled) if row != top[0])


def named_row(header: Row, row: Row) -> str:
    """Return each value after the name of its column."""
    cells = zip_longest(header, row, fillvalue="")
    return "; ".join(
        f"{n.removesuffix(':')}: {value}" if n else value for n, value in cells if value
    )


def is_header(rows: Sequence[Row]) -> bool:
    """Say whether the first row names the columns, as far as its cells can tell."""
    if not rows:
        return False
    names = [cell for cell in rows[0] if cell]
    figures = [cell for cell in names if _FIGURE.fullmatch(cell)]
    if any(len(name) > _MAX_HEADER for name in names) and len(names) < 4:
        return False
    # A word that recurs all the way down its column is one of the values.
    below = [row for row in rows[1:_ROWS_THAT_SHOW_A_HEADER] if row != rows[0]]
    columns = zip(rows[0], *below, strict=False) if len(below) > 1 else ()
    if any(column[0] and len(set(column)) == 1 for column in columns):
        return False
    if not figures:
        return True
    # Years and months name columns, unless they stand above more of their kind.
    return all(map(_PERIOD.fullmatch, figures)) and not any(
        _PERIOD.fullmatch(name) and _PERIOD.fullmatch(value)
        for row in rows[1:2]
        for name, value in zip(rows[0], row, strict=False)
    )


def is_figure(cell: str) -> bool:
    """Say whether a cell holds a number, an amount or a date."""
    return _FIGURE.fullmatch(cell) is not None


def _unnamed(row: Row) -> str:
    cells = list(filter(None, row))
    return (" " if len(cells) == 2 and cells[0].endswith(":") else " | ").join(cells)


def _up_to_remarks(rows: Iterable[Row], remarks: list[Row]) -> Iterator[Row]:
    """Yield a table's rows, and leave in `remarks` the sentences that close it."""
    length = 0
    for row in rows:
        if _is_remark(row):
            remarks.append(row)
            check_length(length := length + len(_unnamed(row)))
        else:
            yield from (*remarks, row)
            remarks.clear()
            length = 0


def _is_remark(row: Row) -> bool:
    return _count(row) == 1 and len(_unnamed(row).split()) > 4


def _continues_header(header: Row, row: Row) -> bool:
    """Say whether a row holds units, or names the columns under a name that spans them."""
    if all(_UNIT.fullmatch(cell) for cell in row if cell):
        return True
    is_spanned = any(name and name == following for name, following in pairwise(header))
    return is_spanned and row[0] in ("", header[0]) and is_header([row])


def _grouped(header: Row, above: Row) -> Row:
    """Tell apart columns of one name by the labels above them, such as years."""
    names = list(filter(None, header))
    places = [index for index, label in enumerate(above) if label and index]
    if len(set(names)) == len(names) or len(places) < 2:
        return header
    # A label stands over the first of its columns, or over a later one if it is aligned so.
    size, rest = divmod(_count(header[1:]), len(places))
    columns = [index for index, name in enumerate(header) if name and index]
    grouped = list(header)
    for position, index in enumerate(columns):
        earlier = [place for place in places if place <= index]
        place = places[position // size] if size and not rest else (earlier or [0])[-1]
        grouped[index] = f"{header[index]} ({above[place]})" if place else header[index]
    return grouped


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _first_full_row(rows: Sequence[Row]) -> int:
    counts = Counter(count for row in rows[:_SAMPLE] if (count := _count(row)) > 1)
    if not counts:
        return 0
    usual = max(counts, key=lambda count: (counts[count] * count, count))
    for index, row in enumerate(rows[:_SAMPLE]):
        count = _count(row)
        # The corner above a column of row names is often blank.
        is_cornered = count == usual - 1 and not row[0] and count > 1
        if count >= usual or is_cornered or count > max(2, 0.6 * usual):
            return index
    return 0


def _tables(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """Cut at blank rows between a row with figures and a header that has figures below it."""
    start, has_figures = 0, False
    for index, row in enumerate(rows):
        if any(row):
            has_figures = has_figures or any(map(_FIGURE.fullmatch, row))
        elif has_figures and index + 1 < len(rows) and any(rows[index + 1]):
            ahead = [row for row in rows[index + 1 : index + 8] if _count(row) > 1]
            earlier = (row for row in rows[max(start, index - 8) : index] if _count(row) > 1)
            if ahead and is_header(ahead) and _names_figures(ahead, list(earlier)):
                yield rows[start:index]
                start, has_figures = index, False
    yield rows[start:]


def _names_figures(ahead: Sequence[Row], earlier: Sequence[Row]) -> bool:
    """Tell a header from a row of data, which has no words where its neighbours have figures."""
    return any(
        name and name.lower() not in ("-", "n/a", "na") and _FIGURE.fullmatch(value)
        for row in (*ahead[1:2], *earlier[-1:])
        for name, value in zip(ahead[0], row, strict=False)
    )
