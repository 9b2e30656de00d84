"""What a reader returns, and the pieces from which readers write it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError

# Terminal colour codes, then control characters and others that take no space.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")

RAISE, LOWER = "\ufdd0", "\ufdd1"
"""Readers put raised text between these noncharacters, and `one_line` spells it."""

_RAISED = re.compile(f"{RAISE}([^{RAISE}{LOWER}]*){LOWER}")
_UNMARKED = str.maketrans("", "", RAISE + LOWER)
_POWER = re.compile(r"[-+−–]?(?:\d{1,6}|n)|\d?[-+−]")
_BASE = re.compile(
    r"(?<![\w,.])(?:\d{1,2}(?:\.\d+)?|[\d.,]*(?:[cdkmµμ]?m|ft|yd|mi|kg|mol|[b-zR]))$"
    r"|[+−*] ?[\w.]{1,4}\)$"
)
_NOTE_MARK = re.compile(r"\(?(?:(?:\d{1,3}|[a-z]|[ivx]{2,4}|[*†‡§]+)(?:[,–-] ?(?!$)|\)?$))+")
_SUPERSCRIPTS = str.maketrans("0123456789+-−–n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻ⁿ")


@dataclass(frozen=True)
class Content:
    """The text of one document. `key` tells it from the others in a file that holds several."""

    text: str
    title: str = ""
    pages: tuple[int, ...] = ()
    metadata: Mapping[str, object] = field(default_factory=dict)
    key: str | None = None
    unread: tuple[str, ...] = ()
    """The parts that were left out, each with its cause."""
    recognised: tuple[int, ...] = ()
    """The pages whose text was recognised in a picture."""


def one_line(text: str) -> str:
    """Return text without invisible characters and with single spaces between its words."""
    text = _INVISIBLE.sub("", text)
    if RAISE in text or LOWER in text:
        text = _RAISED.sub(_raised, text.replace(LOWER + RAISE, "")).translate(_UNMARKED)
    return " ".join(text.split())


def _raised(match: re.Match[str]) -> str:
    """Write a power as 10⁶ and a note mark as [1], which leaves the word before it alone."""
    mark, before = match[1].strip(), match.string[max(0, match.start() - 12) : match.start()]
    if _POWER.fullmatch(mark) and (_BASE.search(before) or mark[-1] in "+-−"):
        return match[1].translate(_SUPERSCRIPTS)
    is_note = _NOTE_MARK.fullmatch(mark) and not (mark in "aeo" and before[-1:].isdigit())
    # A mark with nothing before it opens its note.
    spelled = f"[{mark.strip('()')}]" + " " * (not before.strip())
    is_exponent = before[-1:].isdigit() and any(map(str.isdigit, mark)) and mark[0] != "["
    return match[1].replace(mark, spelled if is_note else "^" * is_exponent + mark)


def heading(text: str, level: int = 1) -> str:
    """Return a Markdown heading, or nothing for blank text."""
    text = one_line(text)
    return f"{'#' * min(max(level, 1), 6)} {text}" if text else ""


def paragraphs(blocks: Iterable[str]) -> str:
    """Join blocks with blank lines, stopping as soon as they are too long for one document."""
    kept, length = [], -2
    for block in filter(None, blocks):
        length += len(block) + 2
        check_length(length)
        kept.append(block)
    return "\n\n".join(kept)


def paged(pages: Iterable[str], title: str = "") -> Content:
    """Join pages, noting where each starts. A blank page starts where the next one does."""
    texts = list(pages)
    text = paragraphs(texts)
    offsets, offset = [], 0
    for page in texts:
        offsets.append(min(offset, len(text)))
        offset += len(page) + 2 if page else 0
    return Content(text, title, tuple(offsets))


def check_length(length: int) -> None:
    """Refuse text that is too long for one document."""
    if length > MAX_DOCUMENT_LENGTH:
        raise InputError(
            f"Its text is over the limit of {MAX_DOCUMENT_LENGTH:,} characters. "
            "Split it into several files."
        )


def real_title(title: str) -> str:
    """Return a title property, unless it is a file name or an authoring program's default."""
    title = one_line(title)
    return "" if _PLACEHOLDER.search(title) else title


_PLACEHOLDER = re.compile(
    r"^Microsoft \w+ - |\.(?:docx?|pdf|pptx?|xlsx?|rtf|txt|indd|dvi|tex|qxd|html?)$"
    r"|^\(?(?:untitled|anonymous|unspecified|title|(?:word |untitled )?document|slide"
    r"|(?:powerpoint[ -])?pr[eäé]sentation)\)? ?\d*$",
    re.IGNORECASE,
)
