"""Reads plain text and Markdown, which are kept as they are because offsets count in them."""

import re

from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.documents.readers.content import Content, one_line

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title:[ \t]*([^>|\s].*)$", re.MULTILINE | re.IGNORECASE)
_FIRST_HEADING = re.compile(r"# (.+)")


def read_text(data: bytes) -> Content:
    """Return the file's characters."""
    return Content(decode(data))


def read_markdown(data: bytes) -> Content:
    """Return the file's characters, titled by its front matter or its opening heading."""
    text = decode(data)
    front = _FRONT_MATTER.match(text)
    if front and (field := _TITLE_FIELD.search(front[1])):
        return Content(text, one_line(field[1]).strip("\"'"))
    first = _FIRST_HEADING.match(text[front.end() if front else 0 :].lstrip())
    return Content(text, one_line(first[1]) if first else "")
