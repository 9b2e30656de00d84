"""Reads Word documents as they look with all tracked changes accepted."""

import re
from collections.abc import Iterator

from lxml import etree

from kg_llamaindex.documents.readers.archive import Archive, Element, attribute, local_name
from kg_llamaindex.documents.readers.content import Content, heading, one_line, paragraphs
from kg_llamaindex.documents.readers.docx_numbering import Numbering, integer
from kg_llamaindex.documents.readers.tables import is_header, table_rows

_SPACING = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HEADING_STYLE = re.compile(r"heading ?(\d)|title", re.IGNORECASE)
_OFF = ("0", "false", "off")
_BODY_LEVEL = 9


def read_docx(data: bytes) -> Content:
    """Return paragraphs and table rows in order, each followed by its notes and text boxes."""
    archive = Archive(data, ".docx")
    name, root = archive.main("document")
    parts = {
        kind: archive.xml(part)
        for kind in ("styles", "numbering", "footnotes", "endnotes")
        for part in archive.related(name, kind).values()
    }
    for part in (root, *parts.values()):
        etree.strip_elements(part, "{*}moveFrom", "{*}pPrChange", "{*}rPrChange", "{*}rt")
    return Content(paragraphs(_Writer(parts).blocks(root)), archive.title())


class _Writer:
    def __init__(self, parts: dict[str, Element]) -> None:
        self._numbering = Numbering(parts.get("numbering"))
        self._styles = {attribute(style, "styleId"): style for style in parts.get("styles", ())}
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in parts.get(f"{kind}s", ())
        }
        self._note_count = 0

    def blocks(self, parent: Element) -> Iterator[str]:
        for child in parent:
            match local_name(child):
                case "p":
                    yield from self._paragraph(child)
                case "tbl":
                    yield from self._table(child)
                case _:
                    yield from self.blocks(child)

    def _paragraph(self, paragraph: Element) -> Iterator[str]:
        asides: list[str] = []
        lines = "".join(self._runs(paragraph, asides)).split("\n")
        text = "\n".join(filter(None, map(one_line, lines)))
        settings, style_name = self._settings(paragraph)
        label = ""
        if list_ := _setting(settings, "{*}numPr/{*}numId"):
            depth = integer(_setting(settings, "{*}numPr/{*}ilvl"))
            label = self._numbering.next_label(list_, depth)
        level = integer(_setting(settings, "{*}outlineLvl"), _BODY_LEVEL)
        if named := _HEADING_STYLE.fullmatch(style_name):
            level = int(named[1] or 1) - 1
        if text:
            text = f"{label} {text}".lstrip()
            # Contracts set whole clauses in heading styles, to have them numbered.
            yield heading(text, level + 1) if level < _BODY_LEVEL and len(text) < 200 else text
        yield from asides

    def _settings(self, paragraph: Element) -> tuple[list[Element], str]:
        """Return a paragraph's properties, then those that it inherits, and its style's name."""
        settings = paragraph.findall("{*}pPr")
        id_ = _setting(settings, "{*}pStyle")
        style = self._styles.get(id_) if id_ else None
        name = id_ if style is None else attribute(style.find("{*}name"))
        for _ in range(10):
            if style is None:
                break
            settings += style.findall("{*}pPr")
            style = self._styles.get(attribute(style.find("{*}basedOn")) or "\0")
        return settings, name

    def _runs(self, parent: Element, asides: list[str]) -> Iterator[str]:
        for child in parent:
            name = local_name(child)
            if name == "t":
                yield (child.text or "").replace("\n", " ")
            elif name in _SPACING:
                yield _SPACING[name]
            elif name == "txbxContent":
                asides += self.blocks(child)
            elif name.endswith("noteReference"):
                if (note := self._notes.pop((name, attribute(child, "id")), None)) is not None:
                    self._note_count += 1
                    mark = f"[{self._note_count}]"
                    asides.append(f"{mark} {' '.join(self.blocks(note))}")
                    yield mark
            elif name not in ("pPr", "rPr", "del") and not _is_on(child.find("{*}rPr/{*}vanish")):
                yield from self._runs(child, asides)

    def _table(self, table: Element) -> Iterator[str]:
        rows = [row for row in _children(table, "tr") if row.find("{*}trPr/{*}del") is None]
        cells = [list(_children(row, "tc")) for row in rows]
        if len(rows) < 2 or max(map(len, cells)) < 2:
            # A single row or column is a frame around ordinary text.
            for row in rows:
                yield from self.blocks(row)
            return
        start = next(index for index, row in enumerate(cells) if len(row) > 1)
        for row in rows[:start]:
            yield from self.blocks(row)
        grid: list[list[str]] = []
        for row in rows[start:]:
            grid.append(self._cells(row, grid[-1] if grid else []))
        # Two unmarked columns are as likely to be the labels and values of a form.
        is_named = len(cells[start]) > 2 and is_header(grid)
        has_header = is_named or _is_marked(rows[start], rows[start + 1 :])
        if has_header:
            grid[0] = self._spread(rows[start], grid[0])
        yield from table_rows(grid, has_header=has_header)

    def _cells(self, row: Element, above: list[str]) -> list[str]:
        values = [""] * _width(row.find("{*}trPr/{*}gridBefore"), 0)
        for cell in _children(row, "tc"):
            text = one_line(" ".join(re.sub("^#+ ", "", block) for block in self.blocks(cell)))
            merge = cell.find("{*}tcPr/{*}vMerge")
            if merge is not None and attribute(merge) != "restart" and len(values) < len(above):
                text = text or above[len(values)]
            values += [text, *[""] * (_width(cell.find("{*}tcPr/{*}gridSpan"), 1) - 1)]
        return values

    @staticmethod
    def _spread(row: Element, names: list[str]) -> list[str]:
        """Repeat a name over each of the columns that it spans."""
        spread = [""] * _width(row.find("{*}trPr/{*}gridBefore"), 0)
        for cell in _children(row, "tc"):
            spread += [names[len(spread)]] * _width(cell.find("{*}tcPr/{*}gridSpan"), 1)
        return spread


def _width(setting: Element | None, least: int) -> int:
    return min(max(integer(attribute(setting)), least), 64)


def _children(parent: Element, name: str) -> Iterator[Element]:
    """Yield rows or cells, including those inside content controls."""
    for child in parent:
        if local_name(child) == name:
            yield child
        elif local_name(child) in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, name)


def _setting(settings: list[Element], path: str) -> str:
    return next((value for own in settings if (value := attribute(own.find(path)))), "")


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in _OFF


def _is_marked(row: Element, below: list[Element]) -> bool:
    is_repeated = _is_on(row.find("{*}trPr/{*}tblHeader"))
    return is_repeated or (_is_bold(row) and not all(map(_is_bold, below[:1])))


def _is_bold(row: Element) -> bool:
    runs = [run for run in row.iter("{*}r") if (run.findtext("{*}t") or "").strip()]
    return bool(runs) and all(_is_on(run.find("{*}rPr/{*}b")) for run in runs)
