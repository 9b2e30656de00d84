"""Reads the text layer of a PDF."""

import threading
from collections.abc import Sequence
from contextlib import closing

import pypdfium2

from kg_llamaindex.documents.readers.content import Content, check_length, real_title
from kg_llamaindex.documents.readers.pdf.flow import Paragraph, flow
from kg_llamaindex.documents.readers.pdf.hyphens import Hyphens
from kg_llamaindex.documents.readers.pdf.lines import Line, page_lines
from kg_llamaindex.documents.readers.pdf.margins import without_margins
from kg_llamaindex.errors import InputError

MAX_PAGES = 10_000

# PDFium may not be called from two threads at once, even for different files.
_PDFIUM = threading.Lock()
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_OCR = "Add a text layer with an OCR program, such as OCRmyPDF."


def read_pdf(data: bytes) -> Content:
    """Return a PDF's paragraphs, without running heads, and the offset of each page."""
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as pdf:
            title = real_title(pdf.get_metadata_value("Title"))
            pages, turned, scans = _pages(pdf)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise InputError("It is encrypted. Save a copy without the password.") from error
        raise InputError("It is damaged or is not a PDF. Export or download it again.") from error
    found = "".join(line.text for page in pages for line in page)
    if not found:
        raise InputError(f"It has no text layer, so it is probably a scan. {_OCR}")
    if sum(map(str.isprintable, found.replace("\ufffd", "\0"))) < len(found) / 2:
        raise InputError(f"Its fonts do not say which characters they draw. {_OCR}")
    text, offsets = _written(flow(without_margins(pages), turned), len(pages))
    unread = tuple(f"page {number} is an image with no text layer" for number in scans)
    return Content(text, title, offsets, unread=unread)


def _pages(pdf: pypdfium2.PdfDocument) -> tuple[list[list[Line]], list[list[Line]], list[int]]:
    if len(pdf) > MAX_PAGES:
        raise InputError(f"It has {len(pdf):,} pages, over the limit of {MAX_PAGES:,}. Split it.")
    pages, turned, scans, length = [], [], [], 0
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            length += text_page.count_chars()
            check_length(length)
            lines, others = page_lines(text_page)
            if not lines and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                scans.append(index + 1)
        pages.append(lines)
        turned.append(others)
    return pages, turned, scans


def _written(paragraphs: Sequence[Paragraph], page_count: int) -> tuple[str, tuple[int, ...]]:
    hyphens = Hyphens([line.text for paragraph in paragraphs for _, line in paragraph.lines])
    pieces: list[str] = []
    offsets: list[int] = []
    length = 0
    for paragraph in paragraphs:
        for index, (page, line) in enumerate(paragraph.lines):
            mark = "# " if paragraph.is_heading and not index else ""
            cut, joint = 0, "\n\n" if pieces else ""
            if index:
                cut, joint = hyphens.joint(paragraph.lines[index - 1][1].text, line.text)
                # A soft hyphen is gone already.
                if cut and not paragraph.lines[index - 1][1].text.endswith("\xad"):
                    pieces[-1] = pieces[-1][:-cut]
                    length -= cut
            # The rest of a footnote stays with the page on which the note begins.
            if not (paragraph.is_aside and index):
                offsets += [length + len(joint)] * (page + 1 - len(offsets))
            pieces.append(joint + mark + line.text.replace("\xad", ""))
            length += len(pieces[-1])
    return "".join(pieces), (*offsets, *[length] * (page_count - len(offsets)))
