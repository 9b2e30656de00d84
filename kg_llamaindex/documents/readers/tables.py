"""Writes table rows so that each can be read, and cited, without the others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

Row = Sequence[str]

_FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?\d[\d.,' /:-]*[%)]? ?[$€£]?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d?){0,2}")
_SAMPLE = 200
_MAX_HEADER = 100


def sheet_rows(rows: Sequence[Row], *, several: bool = False) -> Iterator[str]:
    """Yield a paragraph a row, for a grid that may have titles above its header.

    With `several`, another table may start after a blank row.
    """
    for table in _tables(rows) if several else [rows]:
        filled = [row for row in table if any(row)]
        start = _first_full_row(filled)
        yield from (_unnamed(row) for row in filled[:start])
        yield from table_rows(filled[start:], has_header=is_header(filled[start:]))


def table_rows(rows: Sequence[Row], *, has_header: bool) -> Iterator[str]:
    """Yield a paragraph a row, with each value after the name of its column."""
    rows = [row for row in rows if any(row)]
    if not has_header or len(rows) < 2:
        yield from map(_unnamed, rows)
        return
    header = rows[0]
    for row in rows[1:]:
        # Exports that were printed, or joined, repeat their header.
        if row != header:
            cells = zip_longest(header, row, fillvalue="")
            yield "; ".join(
                f"{name.removesuffix(':')}: {value}" if name else value
                for name, value in cells
                if value
            )


def is_header(rows: Sequence[Row]) -> bool:
    """Say whether the first row names the columns, as far as its cells can tell."""
    if not rows:
        return False
    names = [cell for cell in rows[0] if cell]
    figures = [cell for cell in names if _FIGURE.fullmatch(cell)]
    if any(len(name) > _MAX_HEADER for name in names) and len(names) < 4:
        return False
    if not figures:
        return True
    # Years and months name columns, unless they stand above more of their kind.
    return all(map(_PERIOD.fullmatch, figures)) and not any(
        _PERIOD.fullmatch(name) and _PERIOD.fullmatch(value)
        for row in rows[1:2]
        for name, value in zip(rows[0], row, strict=False)
    )


def _unnamed(row: Row) -> str:
    return " | ".join(filter(None, row))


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
            has_figures = has_figures or not is_header([row])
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
