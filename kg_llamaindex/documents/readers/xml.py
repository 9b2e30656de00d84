"""Reads XML: prose, such as DocBook, JATS and TEI, as a page, and anything else as records."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any

from lxml import etree

from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.documents.readers.content import Content, one_line, paragraphs
from kg_llamaindex.documents.readers.html import html_content
from kg_llamaindex.errors import InputError

_AS_HTML = {"para": "p", "title": "h2", "head": "h2", "row": "tr", "entry": "td", "cell": "td"}
_AS_HTML |= {"superscript": "sup", "informaltable": "table", "footnote": "p", "listitem": "li"}
_AS_HTML |= {"break": "br", "lb": "br"}
_ENTITY = re.compile(r"&(\w+;)")
_KEPT = frozenset({"p", "table", "thead", "tr", "td", "th", "sup", "del", "strike", "caption"})


def read_xml(data: bytes) -> Content:
    """Return the text of prose, or a paragraph for each element that holds values."""
    parser = etree.XMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    try:
        root: Any = etree.fromstring(_ENTITY.sub(_numbered, decode(data).strip()).encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"It is not sound XML: {error.msg}. Correct it.") from error
    for element in root.iter():
        element.tag = etree.QName(element).localname
    if root.tag == "html":
        return html_content(decode(data))
    prose = root.xpath("//p//text() | //para//text() | //tbody//text()")
    if 2 * len("".join(prose).split()) <= len(" ".join(root.itertext()).split()):
        return Content(paragraphs(_records(root)))
    etree.strip_tags(root, "tgroup")
    for element in root.iter():
        is_inline = element.xpath("../text()[normalize-space()]")
        own = element.tag if element.tag in _KEPT else "span" if is_inline else "div"
        element.tag = (
            "del" if element.get("role") == "strikethrough" else _AS_HTML.get(element.tag, own)
        )
    return html_content(etree.tostring(root, encoding="unicode", method="html"))


def _numbered(entity: re.Match[str]) -> str:
    """A DTD that is not read may define the entities of HTML."""
    return "".join(f"&#{ord(one)};" for one in html5.get(entity[1], "")) or entity[0]


def _records(element: Any, depth: int = 0) -> Iterator[str]:
    """Yield the values in and under an element as one row, and then its repeated children."""
    cells, inner, pending = [], [], [(element, element.tag)]
    while pending:
        own, name = pending.pop()
        cells += [(f"{name} {etree.QName(key).localname}", value) for key, value in own.items()]
        if own.xpath("text()[normalize-space()]"):
            cells.append((name, " ".join(own.itertext())))
            continue
        tags = [child.tag for child in own]
        repeated = {tag for tag in set(tags) if tags.count(tag) > 1}
        inner += [c for c in own if c.tag in repeated and (len(c) or c.attrib)]
        fields = [c for c in own if not (c.tag in repeated and (len(c) or c.attrib))]
        pending += [
            (c, c.tag if own is element and depth < 2 else f"{name} {c.tag}")
            for c in reversed(fields)
        ]
    yield one_line("; ".join(f"{name}: {value}" for name, value in cells if value))
    for child in inner:
        yield from _records(child, depth + 1)
