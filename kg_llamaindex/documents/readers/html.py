"""Reads the content of a web page or a Confluence export, without the site around it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from lxml import etree

from kg_llamaindex.documents.encodings import decode
from kg_llamaindex.documents.readers.content import (
    Content,
    check_length,
    heading,
    one_line,
    paragraphs,
)
from kg_llamaindex.documents.readers.tables import is_header, table_rows
from kg_llamaindex.errors import InputError

# lxml's stubs leave out most of what is used here.
Element = Any

_CHARSET = re.compile(
    rb"<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)\s*=\s*[\"']?([\w-]+)", re.I
)
_NOT_CONTENT = frozenset(
    "head title script style noscript template nav svg canvas iframe object audio video "  # noqa: SIM905
    "button select textarea dialog annotation rt rp".split()
)
_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"})
_FURNITURE = re.compile(
    r"nav|navbar|navigation|navbox|breadcrumbs?(?:-section)?|toc|toc-macro|skip-link|headerlink"
    r"|cookie-(?:banner|consent|notice)|noprint|catlinks|printfooter|page-metadata"
    r"|mw-(?:portlet|editsection|jump-link|cite-backlink|indicators)"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLOCKS = frozenset(
    "address article aside blockquote body caption center dd details div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p pre section "
    "summary table td th tr ul".split()
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_MAIN = "//main | //*[@role='main']"
_BREAK = "\0"
_MAX_SPAN = 100


def read_html(data: bytes) -> Content:
    """Return a page's headings, paragraphs, lists and table rows."""
    declared = _CHARSET.search(data[:4096])
    return html_content(decode(data, declared[1].decode() if declared else None))


def html_content(markup: str) -> Content:
    """Do as `read_html` does, for markup that is already decoded."""
    # The parser drops what follows these tags, although browsers show it.
    markup = re.sub(r"</(?:body|html)\s*>", "", markup, flags=re.IGNORECASE)
    # XHTML may close these in one tag, which in HTML would swallow the rest of the page.
    markup = re.sub(r"(?i)<(?:script|title|iframe|textarea|style)\b[^<>]*/>", "", markup)
    options: dict[str, Any] = {"remove_comments": True, "remove_pis": True, "huge_tree": True}
    parser: Any = etree.HTMLParser(encoding="utf-8", **options)
    root: Element = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise InputError("Its elements nest too deeply to be read. Close its tags.")
    if root is None:
        return Content("")
    title = one_line(root.findtext("head/title") or "")
    is_confluence = bool(root.xpath("//*[@id='main-header']//*[@id='title-text']"))
    _prune(root, is_confluence)
    mains = root.xpath(_MAIN)
    text = paragraphs(_blocks(mains[0])) if len(mains) == 1 else ""
    if not text:
        text = paragraphs(_blocks(root))
    elif (first := root.find(".//h1")) is not None and mains[0].find(".//h1") is None:
        text = paragraphs([heading(_flat(first)), text])
    return Content(text, title)


def _prune(root: Element, is_confluence: bool) -> None:
    """Empty what is not content, and refuse the page as soon as the rest is too long."""
    mains, length = root.xpath(_MAIN), 0
    # Each level holds the children left to visit, and whether their text is sure to be read.
    levels = [(root.iterchildren(etree.Element), not mains)]
    while levels:
        children, is_read = levels[-1]
        if (element := next(children, None)) is None:
            levels.pop()
            continue
        if _is_furniture(element) or (is_confluence and element.get("id") == "footer"):
            element.clear(keep_tail=True)
            element.tag = "div" if element.tag in (*_BLOCKS, "nav") else "span"
        elif len(element):
            levels.append((element.iterchildren(etree.Element), is_read or element in mains))
        if is_read:
            length += len(one_line(f"{element.text or ''}{element.tail or ''}"))
            check_length(length)


def _is_furniture(element: Element) -> bool:
    if element.tag in _NOT_CONTENT or element.get("role", "").lower() in _ROLES:
        return True
    if element.tag in ("body", "main", "td", "th"):
        return False
    if element.get("hidden") not in (None, "until-found") or _HIDDEN.search(
        element.get("style", "")
    ):
        return True
    names = (
        f"{element.get('class', '')} {'' if element.tag in _HEADINGS else element.get('id', '')}"
    )
    if element.tag in ("header", "footer"):
        is_outside = next(element.iterancestors("article", "main", "section", "blockquote"), None)
        if is_outside is None and element.find(".//h1") is None:
            return True
    return any(map(_FURNITURE.fullmatch, names.lower().split())) and not element.xpath(".//main")


def _blocks(root: Element) -> Iterator[str]:
    """Walk without recursion, as unclosed tags can nest very deeply."""
    pieces: list[str] = []
    marker = ""
    numbers: dict[Element, int] = {}
    walk: Any = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag = element.tag
        if tag in _BLOCKS:
            for block in _paragraphs("".join(pieces)):
                yield marker + block
                marker = ""
            pieces = []
        if event == "end":
            marker = "" if tag == "li" else marker
            pieces.append("" if element is root else element.tail or "")
        elif (whole := _whole(element)) is not None:
            yield from whole
            walk.skip_subtree()
        else:
            marker = _marker(element, numbers) if tag == "li" else marker
            pieces.append(_BREAK if tag == "br" else element.text or "")
    yield from _paragraphs("".join(pieces))


def _paragraphs(text: str) -> Iterator[str]:
    lines = "\n".join(map(one_line, text.split(_BREAK)))
    return filter(None, (block.strip() for block in re.split(r"\n{2,}", lines)))


def _marker(item: Element, numbers: dict[Element, int]) -> str:
    parent = item.getparent()
    if parent.tag != "ol":
        return "- "
    numbers[parent] = numbers.get(parent, _number(parent, "start", 10**6) - 1) + 1
    return f"{numbers[parent]}. "


def _whole(element: Element) -> Iterable[str] | None:
    """Return the blocks of an element that is written in one piece."""
    if element.tag in _HEADINGS and next(element.iterdescendants("p", "table"), None) is None:
        return [heading(_flat(element), int(element.tag[1]))]
    if element.tag == "pre":
        for line_break in element.iter("br"):
            line_break.text = "\n"
        return ["".join(element.itertext()).strip("\n").rstrip()]
    return _table(element) if element.tag == "table" else None


def _flat(element: Element) -> str:
    pieces = []
    for event, inner in etree.iterwalk(element, events=("start", "end")):
        pieces.append(" " if inner.tag in _BLOCKS or inner.tag == "br" else "")
        if event == "start" or inner is not element:
            pieces.append((inner.text if event == "start" else inner.tail) or "")
    return one_line("".join(pieces))


def _table(table: Element) -> Iterable[str] | None:
    """Return the rows of a table of data, or None for one that only lays out the page."""
    inner = next(table.iterdescendants("table", *_HEADINGS), None)
    if table.get("role") == "presentation" or (inner is not None and inner.tag == "table"):
        return None
    rows = [cells for row in table.iter("tr") if (cells := list(row.iterchildren("td", "th")))]
    if len(rows) < 2 or max(map(len, rows)) < 2 or (inner is not None and not table.xpath(".//th")):
        return None
    grid = _grid(rows)
    blocks = [_flat(caption) for caption in table.iterchildren("caption")]
    start = next(index for index, cells in enumerate(rows) if len(cells) > 1)
    blocks += [row[0] for row in grid[:start]]
    marked = 0
    while start + marked < len(rows) - 1 and _is_marked(rows[start + marked]):
        marked += 1
    if marked:
        columns = zip(*grid[start : start + marked], strict=True)
        header = [" ".join(dict.fromkeys(filter(None, column))) for column in columns]
        return chain(blocks, table_rows([header, *grid[start + marked :]], has_header=True))
    is_named = len(rows[start]) > 2 and rows[start][0].tag != "th" and is_header(grid[start:])
    return chain(blocks, table_rows(grid[start:], has_header=is_named))


def _is_marked(cells: list[Element]) -> bool:
    is_in_head = cells[0].getparent().getparent().tag == "thead"
    return is_in_head or (
        len(cells) > 1 and all(cell.tag == "th" or not _flat(cell) for cell in cells)
    )


def _grid(rows: list[list[Element]]) -> list[list[str]]:
    """Place each cell in its columns, repeating one that spans rows or heads several columns."""
    placed: list[dict[int, str]] = [{} for _ in rows]
    for index, cells in enumerate(rows):
        column, is_head = 0, _is_marked(cells)
        for cell in cells:
            while column in placed[index]:
                column += 1
            text, width = _flat(cell), _number(cell, "colspan", _MAX_SPAN)
            for row in placed[index : index + _number(cell, "rowspan", _MAX_SPAN * 10)]:
                row.update({column + n: text if is_head or not n else "" for n in range(width)})
            column += width
    width = max(max(row) for row in placed) + 1
    if width * len(placed) > 20_000_000:
        raise InputError("One of its tables has over 20,000,000 cells. Split the table.")
    return [[row.get(column, "") for column in range(width)] for row in placed]


def _number(element: Element, attribute: str, limit: int) -> int:
    value = element.get(attribute, "").strip()[:9]
    return min(max(int(value), 1), limit) if value.isdecimal() else 1
