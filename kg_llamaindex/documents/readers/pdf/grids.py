"""Finds the tables on a page from where its words stand, in whatever order they were drawn."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

from kg_llamaindex.documents.readers.layouts import Cell, header_depth, shown_rows
from kg_llamaindex.documents.readers.pdf.lines import LABEL, Line, Rule, is_level, is_prose, joined
from kg_llamaindex.documents.readers.tables import is_figure

Band = list[Line]
"""The pieces of text on one baseline, from the left."""
Columns = list[tuple[float, float]]

_SIGN = re.compile(r"[$€£¥]")


@dataclass
class Tables:
    """Reads a document's tables in turn. One that runs onto another page takes its header along."""

    columns: int = 0
    head: tuple[list[Cell], ...] = ()

    def taken(self, rows: list[list[Line]], rules: Sequence[Rule]) -> list[list[Line]]:
        """Return a page's rows of words, with each table's replaced by one line for each row."""
        parts = [list(_parts(row, rules)) for row in rows]
        if not any(own[1:] for own in parts) and not any(
            is_level(a[0], b[0]) for a, b in pairwise(sorted(rows, key=lambda row: row[0].y))
        ):
            self.columns = 0
            return rows
        order = {joined(part): at for at, part in enumerate(chain(*parts))}
        bands, written = _bands(list(order)), dict[Line, list[Line]]()
        former, self.columns = self.columns, 0
        for run in _runs(bands, order):
            if len(columns := _columns(run)) < 2:
                continue
            cells = _cells(run, columns, rules)
            is_continued = len(columns) == former and sum(b[0].y < run[0][0].y for b in bands) < 4
            if is_continued and not cells[0][0].is_marked:
                cells = [*self.head, *cells]
            if not (is_continued and len(columns) > 2) and not _is_table(run, columns, cells):
                continue
            self.head = tuple(cells[: header_depth(cells)])
            self.columns = len(columns) * (sum(b[0].y > run[-1][0].y for b in bands) < 6)
            pieces = [piece for band in run for piece in band]
            whole = replace(joined(pieces), y=run[0][0].y, is_row=True)
            written |= {piece: [] for piece in pieces}
            written[min(pieces, key=order.__getitem__)] = [
                replace(whole, text=text) for text in shown_rows(cells) if text
            ]
        kept: list[list[Line]] = []
        for own in parts:
            kept.append([word for part in own if joined(part) not in written for word in part])
            kept += (
                [[line] for part in own for line in written.pop(joined(part), ())]
                if written
                else []
            )
        return [row for row in kept if row]


def _parts(row: list[Line], rules: Sequence[Rule]) -> Iterator[list[Line]]:
    """Cut a row at wide gaps and at upright rules."""
    part = [row[0]]
    for before, word in pairwise(row):
        gap = word.left - before.right
        is_apart = not -word.size < gap < 0.9 * word.size or any(
            before.right <= rule.left and rule.right <= word.left and rule.top < word.y < rule.foot
            for rule in rules
        )
        if is_apart and not (_SIGN.fullmatch(before.text) or word.text in (")", "%")):
            yield part
            part = []
        part.append(word)
    yield part


def _bands(pieces: list[Line]) -> list[Band]:
    bands: list[Band] = []
    for piece in sorted(pieces, key=lambda piece: piece.y):
        if not bands or not is_level(piece, bands[-1][0], 0.35):
            bands.append([])
        bands[-1].append(piece)
    return [sorted(band, key=lambda piece: piece.left) for band in bands]


def _runs(bands: list[Band], order: dict[Line, int]) -> Iterator[list[Band]]:
    """Yield the stretches of bands whose pieces leave the same gutters clear."""
    run: list[Band] = []
    for band in (*bands, []):
        if run and band and _continues(run, band):
            run.append(band)
            continue
        while len(run) > 1 and len(run[-1]) == 1 and _gap(*run[-2:]) > _reach(run):
            run.pop()
        if run and (beside := _text_beside(run, order)):
            yield from _runs(_bands([p for own in run for p in own if p not in beside]), order)
        elif run:
            yield run
        run = [band] if len(band) > 1 else []


def _reach(run: list[Band]) -> float:
    """Say how far under a table a lone piece may stand, and still be the end of a cell."""
    return 1.7 if run[-1][0].left > max(run, key=len)[0].right else 1.3


def _continues(run: list[Band], band: Band) -> bool:
    widest, piece = max(run[-30:], key=len), band[0]
    if _gap(run[-1], band) > 3.6 or not 0.87 < piece.size / run[-1][0].size < 1.15:
        return False
    return len(band) > 1 or sum(_overlaps(piece, own.left, own.right) for own in widest) < 2


def _gap(above: Band, below: Band) -> float:
    return (below[0].y - above[0].y) / below[0].size


def _overlaps(piece: Line, left: float, right: float) -> bool:
    return piece.left < right and left < piece.right


def _columns(run: list[Band]) -> Columns:
    widest = max(reversed(run), key=len)
    columns: Columns = []
    for piece in sorted((p for band in run if band[1:] for p in band), key=lambda p: p.left):
        if sum(_overlaps(piece, own.left, own.right) for own in widest) > 1:
            continue
        if columns and piece.left < columns[-1][1]:
            columns[-1] = (columns[-1][0], max(columns[-1][1], piece.right))
        else:
            columns.append((piece.left, piece.right))
    # A centred name need not stand over any of its values.
    for at in range(len(columns) - 2, -1, -1):
        pair = columns[at : at + 2]
        if not any(all(any(_overlaps(p, *own) for p in band) for own in pair) for band in run):
            columns[at : at + 2] = [(pair[0][0], pair[-1][1])]
    return columns


def _pieces_in(run: list[Band], column: tuple[float, float]) -> list[Line]:
    return [piece for band in run for piece in band if _overlaps(piece, *column)]


def _text_beside(run: list[Band], order: dict[Line, int]) -> set[Line]:
    """Return a column of the page's running text, which was drawn in one go."""
    columns = _columns(run)
    # Two blocks of words side by side, such as signatures, are no table either.
    is_pair = len(columns) == 2 and not any(is_figure(p.text) for band in run for p in band)
    for column in columns:
        pieces = _pieces_in(run, column)
        drawn = [order[piece] for piece in pieces]
        others = (order[p] for band in run for p in band if not _overlaps(p, *column))
        if (is_pair or is_prose(pieces)) and not any(
            min(drawn) <= at <= max(drawn) for at in others
        ):
            return set(pieces)
    return set()


def _cells(run: list[Band], columns: Columns, rules: Sequence[Rule]) -> list[list[Cell]]:
    """Join the bands of each row. Rules part rows, or else wider gaps, or else the cells do."""
    across = [rule.top for rule in rules if rule.left < sum(columns[0]) / 2 < rule.right]
    ruled = [any(a[0].y < y < b[0].y for y in across) for a, b in pairwise(run)]
    is_boxed = sum(r.top < run[-1][0].y < r.foot for r in rules) > 1
    is_grid = sum(ruled) > (1 if is_boxed else max(2, len(run) / 2))
    gaps = [_gap(*pair) for pair in pairwise(run)]
    tight = min(1.6, 1.15 * min((gap for gap in gaps if gap > 0.95), default=1))
    last_fonts = {piece.font for piece in max(reversed(run), key=len)}
    rows: list[dict[int, Cell]] = []
    for band, gap, is_ruled in zip(run, (9, *gaps), (True, *ruled), strict=True):
        is_marked = last_fonts.isdisjoint(piece.font for piece in band)
        cells = [_placed(piece, columns, is_marked) for piece in band]
        if is_ruled or (not is_grid and (gap > tight or _starts_row(cells, rows[-1], columns))):
            rows.append({})
        for cell in cells:
            above = rows[-1].get(cell.start)
            rows[-1][cell.start] = (
                above._replace(text=f"{above.text} {cell.text}") if above else cell
            )
    return [sorted(row.values()) for row in rows]


def _starts_row(cells: list[Cell], row: dict[int, Cell], columns: Columns) -> bool:
    met = [(row[cell.start], cell) for cell in cells if cell.start in row]
    if any(a.end != b.end or (is_figure(a.text) and is_figure(b.text)) for a, b in met):
        return True
    label = cells[0].text
    if cells[0].start or 0 not in row or label[0].islower():
        return False
    is_section = label.endswith(":") or label.isupper() or row[0].text.endswith(":")
    return (
        is_section or len(cells) > max(1, len(columns) / 2) or any(is_figure(c.text) for c in cells)
    )


def _placed(piece: Line, columns: Columns, is_marked: bool) -> Cell:
    under = [at for at, column in enumerate(columns) if _overlaps(piece, *column)] or [
        min(range(len(columns)), key=lambda at: abs(sum(columns[at]) - piece.left - piece.right))
    ]
    return Cell(under[0], under[-1] + 1, piece.text, is_marked)


def _is_table(run: list[Band], columns: Columns, cells: list[list[Cell]]) -> bool:
    """Tell a table from a list, from columns of prose and from gaps in justified lines."""
    kinds = [_pieces_in(run, column) for column in columns]
    full = sum(len(row) > max(1, len(columns) / 2) for row in cells)
    return (
        full >= (2 if len(columns) > 2 else 3)
        and full >= len(cells) / 2
        and sum(map(is_prose, kinds)) < (len(columns) + cells[0][0].is_marked) / 2
        and (len(columns) > 2 or not all(LABEL.fullmatch(piece.text) for piece in kinds[0]))
    )
