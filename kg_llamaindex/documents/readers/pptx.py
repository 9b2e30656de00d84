"""Reads PowerPoint presentations, a page to a slide."""

from collections.abc import Iterator

from kg_llamaindex.documents.readers.archive import Archive, Element, attribute, local_name
from kg_llamaindex.documents.readers.content import Content, heading, one_line, paged, paragraphs
from kg_llamaindex.documents.readers.tables import table_rows

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")


def read_pptx(data: bytes) -> Content:
    """Return each slide's title, text, tables, diagrams, charts and speaker's notes."""
    archive = Archive(data, ".pptx")
    name, root = archive.main("presentation")
    parts = archive.related(name, "slide")
    ids = [attribute(slide, "id") for slide in root.iterfind("{*}sldIdLst/{*}sldId")]
    if not all(id_ in parts for id_ in ids):
        raise archive.damaged()
    return paged((paragraphs(_slide(archive, parts[id_])) for id_ in ids), archive.title())


def _slide(archive: Archive, name: str) -> Iterator[str]:
    yield from _shapes(archive.xml(name))
    for part in archive.related(name, "diagramData").values():
        yield from _paragraphs(archive.xml(part))
    for part in archive.related(name, "chart").values():
        yield from _chart(archive.xml(part))
    for part in archive.related(name, "notesSlide").values():
        yield from _shapes(archive.xml(part))


def _shapes(slide: Element) -> Iterator[str]:
    shapes = list(slide.iter("{*}sp", "{*}tbl"))
    for shape in sorted(shapes, key=lambda shape: _role(shape) not in _TITLES):
        if local_name(shape) == "tbl":
            yield from _table(shape)
        elif _role(shape) in _TITLES:
            yield heading(" ".join(_paragraphs(shape)))
        elif _role(shape) not in _FURNITURE:
            yield from _paragraphs(shape)


def _role(shape: Element) -> str:
    placeholder = shape.find("{*}nvSpPr/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", ""))


def _paragraphs(parent: Element) -> Iterator[str]:
    for paragraph in parent.iter("{*}p"):
        runs = paragraph.iter("{*}t", "{*}br")
        if text := one_line("".join(run.text or " " for run in runs)):
            yield text


def _table(table: Element) -> Iterator[str]:
    settings = table.find("{*}tblPr")
    has_header = settings is not None and settings.get("firstRow") in ("1", "true")
    grid: list[list[str]] = []
    for row in table.iterfind("{*}tr"):
        values: list[str] = []
        for cell in row.iterfind("{*}tc"):
            text = " ".join(_paragraphs(cell))
            if cell.get("vMerge") in ("1", "true") and grid and len(values) < len(grid[-1]):
                text = grid[-1][len(values)]
            elif cell.get("hMerge") in ("1", "true") and has_header and values and len(grid) < 2:
                text = values[-1]
            values.append(text)
        grid.append(values)
    return table_rows(grid, has_header=has_header)


def _chart(chart: Element) -> Iterator[str]:
    """Yield the titles, then the values that the chart keeps a copy of."""
    for title in chart.iter("{*}title"):
        yield from _paragraphs(title)
    for series in chart.iter("{*}ser"):
        name = one_line(series.findtext("{*}tx//{*}v") or "")
        categories, values = (_points(series.find(f"{{*}}{axis}")) for axis in ("cat", "val"))
        for index, value in values.items():
            cells = (categories.get(index, ""), f"{name}: {value}" if name else value)
            yield "; ".join(filter(None, cells))


def _points(axis: Element | None) -> dict[str, str]:
    points = () if axis is None else axis.iter("{*}pt")
    return {point.get("idx"): one_line(point.findtext("{*}v") or "") for point in points}
