"""Reads the lines of a PDF page with their places."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from kg_llamaindex.documents.readers.content import LOWER, RAISE, one_line

# PDFium marks a hyphen at a line end with one of these, and leaves out the line break.
_HYPHEN_MARKS = "\x02\ufffe"
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_MAY_BE_RAISED = re.compile(r"[^\d][\d*†‡]|\d[^\W\d]|\d\d|\d[-−]")
LABEL = re.compile(r"[•●▪■◦‣]|\(?\w{1,4}[.)]|\d{1,3}(?:\.\d{1,3})+\.?|st|nd|rd|th")
_MAX_COMPARISONS = 100_000
_MAX_RULES = 3000
_LOOSE_ACCENT = re.compile("([¨´ˆ˜ˇ¸])([aeiouyAEIOUYcnszCNSZı])")
_ACCENTS = dict(zip("¨´ˆ˜ˇ¸", "\u0308\u0301\u0302\u0303\u030c\u0327", strict=True))
_PLAIN = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_PLAIN |= dict.fromkeys(range(0x20), "") | dict.fromkeys(map(ord, _HYPHEN_MARKS), "-")
# Word writes its bullets in a symbol font, whose codes are private.
_PLAIN |= dict.fromkeys((0xF0B7, 0xF0A7, 0xF0D8), "•")


@dataclass(frozen=True, slots=True)
class Line:
    """Words on one baseline. `y` grows down the page, as seen with the text upright."""

    text: str
    left: float
    right: float
    y: float
    size: float
    turn: int
    """The direction of writing, in quarter turns."""
    font: bytes = b""
    is_row: bool = False
    """Whether it is a table's row, already written out."""


class Rule(NamedTuple):
    """The box around a drawn line or shape."""

    left: float
    top: float
    right: float
    foot: float


def page_rules(page: Any) -> list[Rule]:
    """Return a page's straight lines, and the sides of its boxes. A drawing has too many."""
    rules = []
    for shape in page.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, low, right, high = shape.get_bounds()
        if min(right - left, high - low) < 3:
            rules.append(Rule(left, -high, right, -low))
        elif pdfium.FPDFPath_CountSegments(shape.raw) < 6 and _is_stroked(shape):
            rules += [Rule(left, -y, right, -y) for y in (low, high)]
            rules += [Rule(x, -high, x, -low) for x in (left, right)]
    return rules if len(rules) < _MAX_RULES else []


def _is_stroked(shape: Any) -> bool:
    stroked = ctypes.c_int()
    return bool(pdfium.FPDFPath_GetDrawMode(shape.raw, ctypes.c_int(), stroked) and stroked.value)


def page_rows(words: list[Line], rules: Sequence[Rule]) -> tuple[list[list[Line]], list[Line]]:
    """Return a page's rows of words, and the lines that run in another direction."""
    turn = max((counts := Counter(word.turn for word in words)), key=counts.__getitem__, default=0)
    rows = [_unstruck(row, rules) for row in _rows([word for word in words if word.turn == turn])]
    turned = _rows([word for word in words if word.turn != turn])
    return _with_labels([row for row in rows if row]), [joined(row) for row in turned]


def _unstruck(row: list[Line], rules: Sequence[Rule]) -> list[Line]:
    """Drop the words that a line of their own length runs through."""
    y, size = row[len(row) // 2].y, row[len(row) // 2].size
    for rule in (r for r in rules if y - size / 2 < r.top and r.foot < y - size / 8):
        struck = [word for word in row if rule.left < (word.left + word.right) / 2 < rule.right]
        if struck and rule.right - rule.left < struck[-1].right - struck[0].left + size:
            rest = row[row.index(struck[-1]) + 1 :]
            rest[:1] = [replace(word, left=struck[0].left) for word in rest[:1]]
            row = row[: row.index(struck[0])] + rest
    return row


def page_words(text_page: Any) -> Iterator[Line]:
    """Yield a page's words as they were drawn. A raised or lowered end is a word of its own."""
    handle, count = text_page.raw, text_page.count_chars()
    text = text_page.get_text_range()
    if len(text) != count:
        # Places are asked for by character index, so the two have to agree.
        codes = (pdfium.FPDFText_GetUnicode(handle, index) for index in range(count))
        text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    box, font = pdfium.FS_RECTF(), ctypes.create_string_buffer(64)
    for match in _WORD.finditer(text):
        places = range(*match.span())
        cuts = [places[0], places[-1] + 1]
        if _MAY_BE_RAISED.search(match[0]):
            sizes = [round(_glyph(handle, at)[1]) for at in places]
            cuts[1:1] = [at for at, (a, b) in enumerate(pairwise(sizes), cuts[0] + 1) if a != b]
        for start, end in pairwise(cuts):
            y, size, turn = _glyph(handle, start)
            edges: list[float] = []
            for at in (start, end - 1):
                pdfium.FPDFText_GetLooseCharBox(handle, at, box)
                edges += (box.bottom, box.top) if turn % 2 else (box.left, box.right)
            edges = edges if turn < 2 else [-edge for edge in edges]
            pdfium.FPDFText_GetFontInfo(handle, start, font, 64, None)
            if word := _plain(text[start:end]):
                yield Line(word, min(edges), max(edges), y, size, turn, font.value)


def _plain(word: str) -> str:
    word = word.translate(_PLAIN)
    if word.isascii():
        return word
    word = word.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    # TeX draws an accent as a character of its own, before the letter.
    word = _LOOSE_ACCENT.sub(_accented, word)
    return unicodedata.normalize("NFC", word)


def _accented(match: re.Match[str]) -> str:
    is_apostrophe = match[1] == "´" and match[2] in "scnz"
    return match[0] if is_apostrophe else match[2].replace("ı", "i") + _ACCENTS[match[1]]


def _glyph(handle: Any, index: int) -> tuple[float, float, int]:
    """Return a character's baseline, size and direction."""
    matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetMatrix(handle, index, matrix)
    pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
    size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
    turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
    return (-y.value, x.value, y.value, -x.value)[turn], max(size, 1.0), turn


def _rows(words: Sequence[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    # Raised and lowered words are measured from the last word of full size.
    base: Line | None = None
    for word in words:
        if base and is_level(word, base):
            rows[-1].append(word)
            base = word if word.size > 0.85 * base.size else base
        else:
            rows.append([base := word])
    return rows


def is_level(one: Line, other: Line, tolerance: float = 0.5) -> bool:
    """Say whether two pieces share a baseline, to within a share of their size."""
    return one.turn == other.turn and abs(one.y - other.y) < max(one.size, other.size) * tolerance


def _with_labels(rows: list[list[Line]]) -> list[list[Line]]:
    """Put back the clause numbers, bullets and superscripts that were drawn apart from a line."""
    hosts = [row for row in rows if len(row) > 1 or not LABEL.fullmatch(row[0].text)]
    if (len(rows) - len(hosts)) * len(hosts) > _MAX_COMPARISONS:
        return rows
    kept = []
    for row in rows:
        label = row[0]
        beside = [
            host
            for host in (hosts if len(row) == 1 and LABEL.fullmatch(label.text) else ())
            if is_level(label, host[0])
            and host[0].left - 5 * label.size < label.right
            and label.left < host[-1].right
        ]
        if beside:
            host = min(beside, key=lambda host: host[0].left)
            host.insert(sum(word.left < label.left for word in host), label)
        else:
            kept.append(row)
    return kept


def joined(words: Sequence[Line]) -> Line:
    """Return words as one line, with its raised parts spelled."""
    y, size = (median_high(getattr(w, key) for w in words for _ in w.text) for key in ("y", "size"))
    text, was_small = "", False
    for before, word in pairwise([words[0], *words]):
        is_small = word.size < 0.87 * size and abs(word.y - y) > 0.1 * size
        is_close = abs(word.left - before.right) < 0.15 * size
        text += (
            ""
            if is_close
            and (
                is_small
                or was_small
                or abs(word.size - before.size) > 0.4
                or before.text[-1] in "(["
            )
            else " "
        )
        text += RAISE + word.text + LOWER if is_small and word.y < y else word.text
        was_small = is_small
    left, right = min(word.left for word in words), max(word.right for word in words)
    text = one_line(text) + "\xad" * text.endswith("\xad")
    return Line(text or " ", left, right, y, size, words[0].turn, words[0].font, words[0].is_row)


def is_prose(lines: Sequence[Line]) -> bool:
    """Tell a column of wrapped text from the column of a table, which is read across."""
    wrapped = sum(a.text.count(" ") > 2 and b.text[0].islower() for a, b in pairwise(lines))
    return len(lines) >= 3 and wrapped >= len(lines) / 3
