"""Puts a page's lines in reading order. Most files draw them so."""

from collections import Counter
from itertools import groupby, pairwise

from kg_llamaindex.documents.readers.pdf.lines import Line, is_prose, joined

_MOST_BLOCKS = 200


def by_column(rows: list[list[Line]]) -> list[list[Line]]:
    """Untangle columns that were drawn across the page."""
    starts = Counter(
        round(after.left)
        for row in rows
        for before, after in pairwise(row)
        if after.left - before.right > after.size
    )
    for gutter in sorted(start - 2 for start, count in starts.items() if count >= 3)[:8]:
        ordered: list[list[Line]] = []
        for is_clear, group in groupby(rows, lambda row: _is_clear(row, gutter)):  # noqa: B023
            band = list(group)
            left = [part for row in band if (part := [w for w in row if w.left < gutter])]
            right = [part for row in band if (part := [w for w in row if w.left >= gutter])]
            is_split = is_clear and all(is_prose(list(map(joined, side))) for side in (left, right))
            ordered += left + by_column(right) if is_split else band
        if ordered != rows:
            return ordered
    return rows


def _is_clear(row: list[Line], gutter: float) -> bool:
    return not any(word.left < gutter < word.right + word.size / 2 for word in row)


def downwards(lines: list[Line]) -> list[Line]:
    """Move each block that was drawn late ahead of the blocks that stand under it."""
    blocks: list[list[Line]] = []
    for before, line in pairwise([*lines[:1], *lines]):
        if not blocks or not 0 <= line.y - before.y < 2 * min(line.size, before.size):
            blocks.append([])
        blocks[-1].append(line)
    if len(blocks) > _MOST_BLOCKS:
        return lines
    placed: list[tuple[float, float, list[Line]]] = []
    for block in blocks:
        left, right = min(line.left for line in block), max(line.right for line in block)
        near = [(at, b) for at, (low, high, b) in enumerate(placed) if low < right and left < high]
        after = max((at for at, own in near if own[0].y <= block[-1].y), default=-1)
        placed.insert(
            min((at for at, _ in near if at > after), default=len(placed)), (left, right, block)
        )
    return [line for _, _, block in placed for line in block]
