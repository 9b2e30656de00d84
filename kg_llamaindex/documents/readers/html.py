"""Reads the content of a web page or a Confluence export, without the site around it.

Converters to Markdown lose superscripts and the spans of cells, which say whose a figure is.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from lxml import etree

from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.documents.readers.content import (
    LOWER,
    RAISE,
    Content,
    check_length,
    heading,
    one_line,
    paragraphs,
)
from kg_llamaindex.documents.readers.layouts import Cell, shown_rows
from kg_llamaindex.documents.readers.tables import MAX_CELLS
from kg_llamaindex.errors import InputError

# lxml's stubs leave out most of what is used here.
Element = Any

_NOT_CONTENT = frozenset(
    "head title script style noscript template nav svg canvas iframe object audio video "  # noqa: SIM905
    "select textarea dialog annotation rt rp del s strike".split()
)
_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"})
_FURNITURE = re.compile(
    r"nav|navbar|navigation|navbox|breadcrumbs?(?:-section)?|toc|toc-macro|skip-link|headerlink"
    r"|cookie-(?:banner|consent|notice)|noprint|catlinks|printfooter|page-metadata"
    r"|mw-(?:portlet|editsection|jump-link|cite-backlink|indicators)"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE)
_UNDISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*super|relative;\s*top\s*:\s*-|noteref", re.IGNORECASE)
_CLASS_RULE = re.compile(r"(?:^|(?<=[}{]))\s*+(?:span)?\.([\w-]++)\s*+\{([^{}]*+)")
_BLOCKS = frozenset(
    "address article aside blockquote body caption center dd details div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p pre section "
    "summary table td th tr ul".split()
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NAME = re.compile(r"[^\Wa-z\d].{0,60} [^\Wa-z\d][\w-]*")
_MAIN = "//main | //*[@role='main']"
_BREAK = "\0"
_MAX_SPAN = 100


def read_html(data: bytes) -> Content:
    """Return a page's headings, paragraphs, lists and table rows."""
    return html_content(decode(data))


def html_content(markup: str, css: str = "") -> Content:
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
    styles = dict(_CLASS_RULE.findall(css + "".join(root.xpath("//style/text()"))))
    for span in root.iter("span", "a") if styles or css else ():
        own = "".join(styles.get(name, "") for name in span.get("class", "").split())
        span.set("style", f"{span.get('style', '')};{own};{span.get('epub:type', '')}")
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
        elif element.tag == "sup" or (
            element.tag in ("span", "font", "a") and _RAISED.search(element.get("style", ""))
        ):
            element.text, element.tail = RAISE + (element.text or ""), LOWER + (element.tail or "")
        if len(element):
            levels.append((element.iterchildren(etree.Element), is_read or element in mains))
        if is_read:
            length += len(one_line(f"{element.text or ''}{element.tail or ''}"))
            check_length(length)


def _is_furniture(element: Element) -> bool:
    if element.tag == "button":  # One that unfolds a section is its heading.
        return element.get("aria-expanded") is None and element.getparent().tag not in _HEADINGS
    if element.tag in _NOT_CONTENT or element.get("role", "").lower() in _ROLES:
        return True
    if element.tag in ("td", "th"):
        return "hidden" in element.attrib or bool(_UNDISPLAYED.search(element.get("style", "")))
    if element.tag in ("body", "main"):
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
        pieces.append(_BREAK if inner.tag in _BLOCKS or inner.tag == "br" else "")
        if event == "start" or inner is not element:
            pieces.append((inner.text if event == "start" else inner.tail) or "")
    lines = list(filter(None, map(one_line, "".join(pieces).split(_BREAK))))
    # Lines that each look like a name are a list. Others are one text that was wrapped.
    is_list = element.tag == "td" and all(_NAME.fullmatch(line) for line in lines)
    return (", " if is_list or element.find(".//li") is not None else " ").join(lines)


def _table(table: Element) -> Iterable[str] | None:
    """Return the rows of a table of data, or None for one that only lays out the page."""
    inner = next(table.iterdescendants("table", *_HEADINGS), None)
    if table.get("role") == "presentation" or (inner is not None and inner.tag == "table"):
        return None
    rows = [cells for row in table.iter("tr") if (cells := list(row.iterchildren("td", "th")))]
    if len(rows) < 2 or max(map(len, rows)) < 2 or (inner is not None and not table.xpath(".//th")):
        return None
    placed: list[list[Cell]] = [[] for _ in rows]
    for index, cells in enumerate(rows):
        column, taken = 0, {cell.start: cell.end for cell in placed[index]}
        for cell in cells:
            while column in taken:
                column = taken[column]
            end = column + _number(cell, "colspan", _MAX_SPAN)
            is_marked = cell.tag == "th" or cell.getparent().getparent().tag == "thead"
            made = Cell(column, column := end, _flat(cell), is_marked)
            for row in placed[index : index + _number(cell, "rowspan", _MAX_SPAN * 10)]:
                row.append(made)
        if column * len(rows) > MAX_CELLS:
            raise InputError(f"One of its tables has over {MAX_CELLS:,} cells. Split the table.")
    return chain(map(_flat, table.iterchildren("caption")), shown_rows(placed))


def _number(element: Element, attribute: str, limit: int) -> int:
    value = element.get(attribute, "").strip()[:9]
    return min(max(int(value), 1), limit) if value.isdecimal() else 1
