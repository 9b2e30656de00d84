"""Reads an EPUB book through the HTML reader, which keeps what its styles raise or strike."""

from urllib.parse import unquote, urljoin

from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.documents.readers.archive import Archive
from kg_llamaindex.documents.readers.content import Content, paragraphs
from kg_llamaindex.documents.readers.html import html_content


def read_epub(data: bytes) -> Content:
    """Return the chapters in the order of the book's spine."""
    book = Archive(data)
    name = book.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    package = book.xml(name)
    parts = {i.get("id"): unquote(urljoin(name, i.get("href"))) for i in package.iter("{*}item")}
    css = "".join(decode(book.read(part)) for part in book.names if part.endswith(".css"))
    spine = dict.fromkeys(parts[item.get("idref")] for item in package.iter("{*}itemref"))
    chapters = (decode(book.read(part)) for part in spine if part in book.names)
    return Content(paragraphs(html_content(text, css).text for text in chapters), book.title())
