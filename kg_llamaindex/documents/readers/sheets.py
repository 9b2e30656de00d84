"""Reads Excel and OpenDocument workbooks, whose cells calamine gives as values."""

import datetime
import io
import re
from collections.abc import Iterator

import python_calamine as calamine

from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.documents.readers.archive import (
    ENCRYPTED,
    OLE_SIGNATURE,
    Archive,
    attribute,
    check_not_encrypted,
)
from kg_llamaindex.documents.readers.content import Content, heading, one_line, paragraphs
from kg_llamaindex.documents.readers.delimited import read_delimited
from kg_llamaindex.documents.readers.html import read_html
from kg_llamaindex.documents.readers.tables import MAX_CELLS, sheet_rows
from kg_llamaindex.errors import InputError

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Z]{1,3})(\d{1,9})["\'][^>]*(?<!/)>')
_DAMAGED = "It is damaged or is not a workbook. Save it again as .xlsx."


def read_sheets(data: bytes) -> Content:
    """Return each visible sheet under its name, with a paragraph for each row."""
    title = ""
    if data.startswith(OLE_SIGNATURE):
        check_not_encrypted(data)
    elif data.startswith(b"PK"):
        archive = Archive(data)
        _check_extent(archive)
        title = archive.title()
    else:
        return _disguised(data)
    unread: list[str] = []
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            text = paragraphs(_blocks(book, unread))
    except calamine.PasswordError as error:
        raise InputError(ENCRYPTED) from error
    except BaseException as error:
        # A panic in the library's Rust code is not an Exception, and has no importable class.
        if isinstance(error, calamine.CalamineError) or type(error).__name__ == "PanicException":
            raise InputError(_DAMAGED) from error
        raise
    return Content(text, title, unread=tuple(unread))


def _disguised(data: bytes) -> Content:
    """Read the HTML or tab-separated text that web applications export under the name .xls."""
    head = decode(data)[:10_000].lower()
    if "<table" in head and "<workbook" not in head:
        return read_html(data)
    if "\t" in head and not head.lstrip().startswith("<"):
        return read_delimited(data)
    raise InputError(_DAMAGED)


def _blocks(book: calamine.CalamineWorkbook, unread: list[str]) -> Iterator[str]:
    for sheet in book.sheets_metadata:
        if sheet.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        if sheet.visible != calamine.SheetVisibleEnum.Visible:
            unread.append(f"the sheet {sheet.name} is hidden")
            continue
        rows = [list(map(_cell, row)) for row in book.get_sheet_by_name(sheet.name).to_python()]
        if any(map(any, rows)):
            yield heading(sheet.name)
            yield from sheet_rows(rows, several=True)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Spreadsheets show 15 digits, which hides the noise of binary fractions.
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return one_line(str(value))


def _check_extent(archive: Archive) -> None:
    """Refuse a sheet with a far-off cell: the library allocates the whole rectangle, or aborts."""
    for name in archive.names:
        if name == "content.xml":
            extents = list(_open_document_extents(archive))
        elif name.endswith(".xml") and "sheet" in name:
            extents = [_excel_extent(archive.read(name))]
        else:
            continue
        for rows, columns in extents:
            if rows * columns > MAX_CELLS:
                raise InputError(
                    f"A sheet spans {rows:,} rows and {columns:,} columns, over the limit of "
                    f"{MAX_CELLS:,} cells. Clear stray cells, or split the sheet."
                )


def _excel_extent(sheet: bytes) -> tuple[int, int]:
    rows, letters = 0, set()
    for cell in _FILLED_CELL.finditer(sheet):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    columns = (sum((c - 64) * 26**n for n, c in enumerate(reversed(name))) for name in letters)
    return rows, max(columns, default=0)


def _open_document_extents(archive: Archive) -> Iterator[tuple[int, int]]:
    for table in archive.xml("content.xml").iter("{*}table"):
        rows = columns = row_number = 0
        for row in table.iter("{*}table-row"):
            row_number += int(attribute(row, "number-rows-repeated") or 1)
            column_number = 0
            for cell in row:
                column_number += int(attribute(cell, "number-columns-repeated") or 1)
                if len(cell) or attribute(cell, "value-type"):
                    rows, columns = row_number, max(columns, column_number)
        yield rows, columns
