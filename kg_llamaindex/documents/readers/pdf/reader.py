"""Reads PDF files and pictures of pages.

Converters that were tried glue words at line ends, keep running heads and miss unruled tables.
"""

import io
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pypdfium2
from PIL import Image, ImageOps, ImageSequence

from kg_llamaindex.documents.readers.content import Content, check_length, real_title
from kg_llamaindex.documents.readers.pdf.flow import Paragraph, flow
from kg_llamaindex.documents.readers.pdf.grids import Tables
from kg_llamaindex.documents.readers.pdf.hyphens import Hyphens
from kg_llamaindex.documents.readers.pdf.lines import (
    Line,
    Rule,
    joined,
    page_rows,
    page_rules,
    page_words,
)
from kg_llamaindex.documents.readers.pdf.margins import without_margins
from kg_llamaindex.documents.readers.pdf.ocr import recognised
from kg_llamaindex.documents.readers.pdf.order import by_column, downwards
from kg_llamaindex.errors import InputError, MissingExtraError

MAX_PAGES = 10_000

# PDFium may not be called from two threads at once, even for different files.
_PDFIUM = threading.Lock()
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_MOST_PIXELS = 2400


@dataclass
class _Pages:
    """A document's lines, gathered a page at a time."""

    lines: list[list[Line]] = field(default_factory=list)
    turned: list[list[Line]] = field(default_factory=list)
    tables: Tables = field(default_factory=Tables)
    recognised: list[int] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def add(self, words: list[Line], rules: Sequence[Rule] = ()) -> None:
        rows, turned = page_rows(words, rules)
        self.lines.append([joined(row) for row in by_column(self.tables.taken(rows, rules))])
        self.turned.append(turned)

    def add_picture(self, picture: Any, scale: float) -> None:
        self.add(recognised(picture, scale))
        if self.lines[-1]:
            self.recognised.append(len(self.lines))
        else:
            self.unread.append(f"page {len(self.lines)} is a picture with no words in it")

    def content(self, title: str = "") -> Content:
        pages = [downwards(page) for page in without_margins(self.lines)]
        text, offsets = _written(flow(pages, self.turned), len(pages))
        return Content(text, title, offsets, {}, None, (*self.unread,), (*self.recognised,))


def read_pdf(data: bytes) -> Content:
    """Return a PDF's paragraphs and table rows, without running heads, and each page's offset."""
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as pdf:
            return _pages(pdf).content(real_title(pdf.get_metadata_value("Title")))
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise InputError("It is encrypted. Save a copy without the password.") from error
        raise InputError("It is damaged or is not a PDF. Export or download it again.") from error


def read_image(data: bytes) -> Content:
    """Return the text that is recognised in a picture, or in each page of a TIFF file."""
    pages, image = _Pages(), Image.open(io.BytesIO(data))
    for frame in islice(ImageSequence.Iterator(image), MAX_PAGES if image.format == "TIFF" else 1):
        upright = ImageOps.exif_transpose(frame).convert("RGBA")
        paper = Image.new("RGBA", upright.size, "white")
        pages.add_picture(Image.alpha_composite(paper, upright), max(frame.size) / 800)
    return pages.content()


def _pages(pdf: pypdfium2.PdfDocument) -> _Pages:
    if len(pdf) > MAX_PAGES:
        raise InputError(f"It has {len(pdf):,} pages, over the limit of {MAX_PAGES:,}. Split it.")
    pages, length, missing = _Pages(), 0, None
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            check_length(length := length + text_page.count_chars())
            words = list(page_words(text_page))
            if not _needs_eyes(page, "".join(word.text for word in words)):
                pages.add(words, [] if words and words[0].turn else page_rules(page))
                continue
            scale = _MOST_PIXELS / max(page.get_size())
            try:
                pages.add_picture(page.render(scale).to_pil(), scale)
            except MissingExtraError as error:
                missing = error
                pages.unread.append(f"page {index + 1} has no text layer. {error}")
                pages.add(
                    [word for word in words if word.text.replace("\ufffd", "\0").isprintable()]
                )
    if missing and not any(pages.lines):
        raise InputError(f"It has no text layer, so it is probably a scan. {missing}")
    return pages


def _needs_eyes(page: Any, text: str) -> bool:
    """Say whether a page is a picture, at most stamped, or has fonts that name no characters."""
    if sum(map(str.isprintable, text.replace("\ufffd", "\0"))) < len(text) / 2:
        return True
    images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]) if len(text) < 100 else ()
    area = sum((r - x) * (t - y) for x, y, r, t in (image.get_bounds() for image in images))
    return bool(area > (page.get_width() * page.get_height() * 0.8 if text else 0))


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
