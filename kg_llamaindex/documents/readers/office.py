"""Reads Word, PowerPoint, OpenDocument and Rich Text files, which anydoc parses."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from html import escape

import anydoc

from kg_llamaindex.documents.readers.archive import ENCRYPTED, Archive, check_not_encrypted
from kg_llamaindex.documents.readers.content import Content, one_line, paged
from kg_llamaindex.documents.readers.html import html_content
from kg_llamaindex.documents.readers.office_marks import HEADER, SLIDE, marked_archive, marked_rtf
from kg_llamaindex.errors import InputError

_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def read_office(data: bytes) -> Content:
    """Return headings, paragraphs and table rows, each followed by its notes. A slide is a page."""
    title = ""
    check_not_encrypted(data)
    try:
        if data.startswith(b"PK"):
            archive = Archive(data)
            title, data = archive.title(), marked_archive(archive)
        document = anydoc.to_document(marked_rtf(data) if data.startswith(b"{") else data)
    except anydoc.EncryptedError as error:
        raise InputError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise InputError(f"It is too big or too deep ({error}). Split it.") from error
    except (anydoc.ConvertError, zipfile.BadZipFile) as error:
        raise InputError(f"It is damaged, or of another kind ({error}). Save it again.") from error
    markup = "".join(_Writer(document).blocks(document.blocks)).replace(HEADER, "")
    first, *slides = (html_content(part).text for part in re.split(f"<h.>{SLIDE}</h.>", markup))
    return paged(slides, title) if slides else Content(first, title)


class _Writer:
    """Writes HTML, so that one reader lays out the tables of every format."""

    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note for note in document.notes}
        self._count = 0

    def blocks(self, blocks: Iterable[anydoc.Block], label: str = "") -> Iterator[str]:
        for block in blocks:
            if block.list:
                yield from self._list(block.list)
            elif block.table:
                yield from self._table(block.table)
            elif block.blocks:
                yield from self.blocks(block.blocks)
            else:
                notes: list[str] = []
                text = "".join(self._inlines(block.content or (), notes)) + escape(block.text or "")
                # Contracts set whole clauses in heading styles, to have them numbered.
                tag = f"h{block.level}" if block.level and len(text) < 200 else "p"
                label, text = ("", escape(label) + text) if one_line(text) else (label, "")
                yield from (f"<{tag}>{text}</{tag}>", *notes)

    def _inlines(self, inlines: Iterable[anydoc.Inline], notes: list[str]) -> Iterator[str]:
        for inline in inlines:
            if note := self._notes.pop(inline.note_id or "", None):
                self._count += 1
                yield (mark := f"[{self._count}]")
                notes += self.blocks(note.blocks, f"{mark} ")
            elif inline.kind == "line_break":
                yield "<br>"
            elif not (inline.style and inline.style.strike):
                yield from (escape(inline.text or ""), *self._inlines(inline.content or (), notes))

    def _list(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            mark = str(number)
            if items.marker.endswith("alpha"):
                mark = chr(ord("a") + (number - 1) % 26) * min((number + 25) // 26, 9)
            elif items.marker.endswith("roman") and number < 40:
                mark = "x" * (number // 10) + _ROMAN[number % 10]
            mark = mark.upper() if items.marker.startswith("upper") else mark
            label = "-" if items.marker == "bullet" else item.marker_label or f"{mark}."
            yield from self.blocks(item.blocks, f"{label} ")

    def _table(self, table: anydoc.Table) -> Iterator[str]:
        yield "<table>"
        rows = [[slot.cell for slot in row if slot.cell] for row in table.grid]
        for index, row in enumerate(rows):
            cells = ["".join(self.blocks(cell.blocks)) for cell in row]
            # The library takes any first row of words for a header, also that of a form.
            is_bold = not index and _is_bold(row) and not all(map(_is_bold, rows[1:2]))
            tag = "th" if is_bold or HEADER in "".join(cells) else "td"
            yield "<tr>"
            for cell, text in zip(row, cells, strict=True):
                yield f"<{tag} colspan={cell.col_span} rowspan={cell.row_span}>{text}</{tag}>"
        yield "</table>"


def _is_bold(row: list[anydoc.Cell]) -> bool:
    runs = [run for cell in row for block in cell.blocks for run in block.content or ()]
    return all(run.style.bold for run in runs if run.style and (run.text or "").strip())
