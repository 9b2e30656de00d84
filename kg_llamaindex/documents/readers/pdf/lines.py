"""Reads the lines of a PDF page with their places, in reading order."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median_high
from typing import Any

import pypdfium2.raw as pdfium

# PDFium marks a hyphen at a line end with one of these, and leaves out the line break.
_HYPHEN_MARKS = "\x02\ufffe"
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_NOTE_MARK = re.compile(r"(?<=[.,;:?!”’\")])\d{1,3}$")
_LABEL = re.compile(r"[•●▪■◦‣]|\(?\w{1,4}[.)]|\d{1,3}(?:\.\d{1,3})+\.?|st|nd|rd|th")
_MAX_COMPARISONS = 100_000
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


def page_lines(text_page: Any) -> tuple[list[Line], list[Line]]:
    """Return a page's lines, and apart from them those that run in another direction."""
    words = list(_words(text_page))
    if not words:
        return [], []
    turn = Counter(word.turn for word in words).most_common(1)[0][0]
    rows = _with_labels(_rows([word for word in words if word.turn == turn]))
    turned = _rows([word for word in words if word.turn != turn])
    return [_joined(row) for row in _by_column(rows)], [_joined(row) for row in turned]


def _words(text_page: Any) -> Iterator[Line]:
    handle, count = text_page.raw, text_page.count_chars()
    text = text_page.get_text_range()
    if len(text) != count:
        # Places are asked for by character index, so the two have to agree.
        codes = (pdfium.FPDFText_GetUnicode(handle, index) for index in range(count))
        text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    for match in _WORD.finditer(text):
        word = match[0]
        first = _glyph(handle, match.start())
        last = _glyph(handle, match.end() - 1) if len(word) > 1 else first
        if last.size < 0.85 * first.size and last.y < first.y - 0.15 * first.size:
            # "law.1 Although" would hide the end of a sentence.
            word = _NOTE_MARK.sub(r"[\g<0>]", word)
        main = last if last.size > first.size else first
        left, right = min(first.left, last.left), max(first.right, last.right)
        if word := _plain(word):
            yield Line(word, left, right, main.y, main.size, main.turn)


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


def _glyph(handle: Any, index: int) -> Line:
    box, matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetLooseCharBox(handle, index, box)
    pdfium.FPDFText_GetMatrix(handle, index, matrix)
    pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
    size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
    turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
    left, right, down = (
        (box.left, box.right, -y.value),
        (box.bottom, box.top, x.value),
        (-box.right, -box.left, y.value),
        (-box.top, -box.bottom, -x.value),
    )[turn]
    return Line("", left, right, down, max(size, 1.0), turn)


def _rows(words: Sequence[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    # Raised and lowered words are measured from the last word of full size.
    base: Line | None = None
    for word in words:
        if base and _is_level(word, base):
            rows[-1].append(word)
            base = word if word.size > 0.85 * base.size else base
        else:
            rows.append([word])
            base = word
    return rows


def _is_level(one: Line, other: Line) -> bool:
    return one.turn == other.turn and abs(one.y - other.y) < max(one.size, other.size) / 2


def _with_labels(rows: list[list[Line]]) -> list[list[Line]]:
    """Put back the clause numbers, bullets and superscripts that were drawn apart from a line."""
    hosts = [row for row in rows if len(row) > 1 or not _LABEL.fullmatch(row[0].text)]
    if (len(rows) - len(hosts)) * len(hosts) > _MAX_COMPARISONS:
        return rows
    kept = []
    for row in rows:
        label = row[0]
        beside = [
            host
            for host in (hosts if len(row) == 1 and _LABEL.fullmatch(label.text) else ())
            if _is_level(label, host[0])
            and host[0].left - 5 * label.size < label.right
            and label.left < host[-1].right
        ]
        if beside:
            host = min(beside, key=lambda host: host[0].left)
            host.insert(sum(word.left < label.left for word in host), label)
        else:
            kept.append(row)
    return kept


def _joined(words: Sequence[Line]) -> Line:
    return Line(
        " ".join(word.text for word in words),
        min(word.left for word in words),
        max(word.right for word in words),
        median_high(word.y for word in words),
        median_high(word.size for word in words),
        words[0].turn,
    )


def _by_column(rows: list[list[Line]]) -> list[list[Line]]:
    """Untangle columns that were drawn across the page. Most files draw them in reading order."""
    starts = Counter(
        round(after.left)
        for row in rows
        for place, (before, after) in enumerate(pairwise(row), 1)
        if after.left - before.right > after.size and 3 <= place <= len(row) - 3
    )
    gutters = sorted(start - 2 for start, count in starts.items() if count >= 3)
    for gutter in gutters[:8]:
        ordered: list[list[Line]] = []
        is_changed = False
        for is_clear, group in groupby(rows, lambda row: _is_clear(row, gutter)):  # noqa: B023
            band = list(group)
            left = [part for row in band if (part := [w for w in row if w.left < gutter])]
            right = [part for row in band if (part := [w for w in row if w.left >= gutter])]
            if is_clear and _is_prose(left) and _is_prose(right):
                ordered += left + _by_column(right)
                is_changed = True
            else:
                ordered += band
        if is_changed:
            return ordered
    return rows


def _is_clear(row: Sequence[Line], gutter: float) -> bool:
    return not any(word.left < gutter < word.right + word.size / 2 for word in row)


def _is_prose(rows: Sequence[Sequence[Line]]) -> bool:
    """Tell a column of wrapped text from the column of a table, which is read across."""
    wrapped = sum(len(row) >= 4 and after[0].text[0].islower() for row, after in pairwise(rows))
    return len(rows) >= 3 and wrapped >= len(rows) / 3
