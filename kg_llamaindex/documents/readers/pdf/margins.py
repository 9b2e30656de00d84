"""Finds running heads, running feet and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from kg_llamaindex.documents.readers.pdf.lines import Line

_DEPTH = 6
_NUMBER = re.compile(r"\d{1,6}")
_COUNTED = re.compile(r"(?i)\b(?:page|seite) \d|\d ?(?:/|of) ?\d+$|^\d{1,3} | \d{1,2}$")
_PAGE_NUMBER = re.compile(
    r"[-–—\[( ]*(?:(?:[Pp]age|PAGE|Seite|p\.) )?(?:\d{1,3}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?: ?(?:of|von|/) ?\d{1,4})?[-–—\]) ]*"
)


def without_margins(pages: Sequence[list[Line]]) -> list[list[Line]]:
    """Drop lines at the top and foot of pages that stand apart and repeat, or count pages."""
    edges = [_edges(page) for page in pages]
    running = _running([{*top[:_DEPTH], *foot[:_DEPTH]} for top, foot in edges])
    kept = _without(running, pages, edges)
    if not any(page[0].is_row or page[0].text[0].islower() for page in kept[1:] if page):
        # No text runs on. These may be invoices, each of which needs the lines that all have.
        kept = _without({line for line in running if _COUNTED.search(line.text)}, pages, edges)
    return kept if any(kept) else list(pages)


def _without(
    running: set[Line], pages: Sequence[list[Line]], edges: Sequence[tuple[list[Line], list[Line]]]
) -> list[list[Line]]:
    kept = []
    for page, (top, foot) in zip(pages, edges, strict=True):
        dropped = {*_margin(top, running), *_margin(foot, running)}
        kept.append([line for line in page if line not in dropped])
    return kept


def _edges(page: list[Line]) -> tuple[list[Line], list[Line]]:
    downwards = sorted(page, key=lambda line: line.y)
    return downwards[: _DEPTH + 1], downwards[::-1][: _DEPTH + 1]


def _running(edges: Sequence[set[Line]]) -> set[Line]:
    seen: defaultdict[str, list[tuple[int, Line]]] = defaultdict(list)
    for number, lines in enumerate(edges):
        for line in lines:
            for form in _forms(line.text, number):
                seen[form].append((number, line))
    shapes: set[tuple[str, int]] = set()
    for places in seen.values():
        is_everywhere = len({number for number, _ in places}) >= max(3, len(edges) / 2)
        for index, (number, line) in enumerate(places):
            # Left and right pages often have different heads.
            if is_everywhere or any(
                0 < later - number <= 2 and abs(line.y - other.y) < 2
                for later, other in places[index + 1 : index + 5]
            ):
                shapes.update(_shape(line, shift) for shift in (-2, -1, 0, 1, 2))
    return {line for lines in edges for line in lines if _shape(line) in shapes}


def _forms(text: str, page: int) -> Iterator[str]:
    """Yield the text as it is, and with each number counted from the page that it is on."""
    yield text
    for found in _NUMBER.finditer(text):
        yield f"{text[: found.start()]}\0{int(found[0]) - page}\0{text[found.end() :]}"


def _shape(line: Line, shift: int = 0) -> tuple[str, int]:
    return _NUMBER.sub("0", line.text), round(line.y) + shift


def _margin(inwards: Sequence[Line], running: set[Line]) -> Sequence[Line]:
    end = 0
    for index, line in enumerate(inwards[:_DEPTH]):
        is_number = _PAGE_NUMBER.fullmatch(line.text) is not None
        if line.is_row or not (is_number or line in running):
            break
        if index + 1 == len(inwards):
            # What fills a page is its body, however often it repeats.
            return inwards if is_number and not index else inwards[:end]
        inner = inwards[index + 1]
        is_heading = line.size > 1.25 * inner.size and inner not in running and not is_number
        if abs(inner.y - line.y) > 1.6 * min(line.size, inner.size) and not is_heading:
            end = index + 1
    return inwards[:end]
