"""Groups a PDF's lines into paragraphs, which may run across columns and pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from kg_llamaindex.documents.readers.pdf.lines import Line

_ENDS = re.compile(r"[.!?:。！？][\"'”’)\]]*(?:\[\d+\])?$")
_BULLET = re.compile(r"[•●▪■◦‣] ?|[-*–] ")
_NUMBERED = re.compile(r"(?:\(\w{1,4}\)|\d{1,2}(?:\.\d{1,2})*[.)]|\d{1,2}(?:\.\d{1,2})+) ")
_ITEM_ENDS = re.compile(r"(?:;|; and|; or)$")
_RULE = re.compile(r"[-—–_ ]{3,}")


@dataclass
class Paragraph:
    """Lines, each with the index of its page."""

    lines: list[tuple[int, Line]] = field(default_factory=list)
    is_heading: bool = False
    is_aside: bool = False


@dataclass(frozen=True)
class _Placed:
    line: Line
    room: float
    """The space left at the end of the line."""
    indent: float
    """How far the line starts to the right of the next."""


def flow(pages: Sequence[list[Line]], turned: Sequence[list[Line]]) -> list[Paragraph]:
    """Return paragraphs in order. Footnotes go ahead of a paragraph that runs onto another page."""
    pitches = _pitches(pages)
    body_size = _usual_size([line for page in pages for line in page if not line.is_row])
    done: list[Paragraph] = []
    body, note = _Stream(pitches), _Stream(pitches)
    waiting: list[Paragraph] = []
    for number, page in enumerate(pages):
        lines, notes = _without_notes(page, body_size)
        for index, placed in enumerate(_placed(lines)):
            if started := body.add(number, placed):
                done += [*waiting, started]
                waiting = []
            elif not index and done[-1].lines[0][0] == number - 1:
                # Ahead of the paragraph, the notes are still on the page that they are cited by.
                done[-1:-1] = waiting
                waiting = []
        for placed in _placed(notes):
            if started := note.add(number, placed):
                started.is_aside = True
                waiting.append(started)
        if not notes:
            note = _Stream(pitches)
        waiting += [Paragraph([(number, line)], is_aside=True) for line in turned[number]]
    for paragraph in done:
        text = " ".join(line.text for _, line in paragraph.lines)
        paragraph.is_heading = (
            paragraph.lines[0][1].size > 1.18 * body_size > 0
            and len(text) < 150
            and not paragraph.lines[0][1].is_row
            and not text.endswith((".", ",", ";"))
            and any(map(str.isalpha, text))
        )
    return done + waiting


class _Stream:
    def __init__(self, pitches: dict[int, float]) -> None:
        self._pitches = pitches
        self._open = Paragraph()
        self._last: _Placed | None = None

    def add(self, page: int, placed: _Placed) -> Paragraph | None:
        """Add a line, and return its paragraph if that is a new one."""
        last, self._last = self._last, placed
        if last and self._continues(last, placed, page != self._open.lines[-1][0]):
            self._open.lines.append((page, placed.line))
            return None
        self._open = Paragraph([(page, placed.line)])
        return self._open

    def _continues(self, last: _Placed, this: _Placed, is_new_page: bool) -> bool:
        above, line = last.line, this.line
        if above.is_row or line.is_row:
            return False
        has_ended = _ENDS.search(above.text[-12:]) is not None
        is_open = not has_ended and line.text[0].islower()
        has_jumped = is_new_page or line.y < above.y
        drop = line.y - above.y
        if is_open and above.text.endswith(("-", "\xad")):
            return True
        if _BULLET.match(line.text) or not _is_same_size(above, line, 0.25 if is_open else 0.08):
            return False
        if is_open:
            return has_jumped or drop < 2.6 * line.size
        if not has_jumped and drop > 1.25 * self._pitches.get(round(line.size), 1.2 * line.size):
            return False
        if _NUMBERED.match(line.text) and _ITEM_ENDS.search(above.text[-6:]):
            return False
        is_running_on = len(self._open.lines) > 1 and above.text[-1].isalpha()
        if is_running_on and last.room < (above.right - above.left) / 4 and not has_ended:
            return not _NUMBERED.match(line.text)
        word = line.text.partition(" ")[0]
        needed = (line.right - line.left) * len(word) / len(line.text) if word != line.text else 0
        if last.room > needed + 2 * line.size or above.right - above.left < 10 * above.size:
            return False
        indent = this.indent if has_jumped else line.left - above.left
        return not (has_ended and indent > line.size / 2)


def _is_same_size(one: Line, other: Line, tolerance: float) -> bool:
    return abs(one.size - other.size) <= tolerance * max(one.size, other.size)


def _placed(lines: Sequence[Line]) -> list[_Placed]:
    placed = []
    for index, line in enumerate(lines):
        near = [
            other
            for other in lines[max(index - 3, 0) : index + 4]
            if other.left < line.right and line.left < other.right
            if _is_same_size(line, other, 0.08)
        ]
        # A block quotation stops short of the column's edge by as much as it is indented.
        edge = max((other.right - max(line.left - other.left, 0) for other in near), default=0)
        after = lines[min(index + 1, len(lines) - 1)]
        placed.append(_Placed(line, edge - line.right, line.left - after.left))
    return placed


def _without_notes(page: list[Line], body_size: float) -> tuple[list[Line], list[Line]]:
    """Split off the small print at the foot of each column."""
    columns: list[list[Line]] = []
    for line in page:
        if not columns or line.y < columns[-1][-1].y - 3 * line.size:
            columns.append([])
        columns[-1].append(line)
    lines, notes = [], []
    for column in columns:
        cut = len(column)
        while cut and column[cut - 1].size < 0.92 * body_size and not column[cut - 1].is_row:
            cut -= 1
        # Small print that fills most of a column, with no rule above it, is the text itself.
        is_ruled = cut < len(column) and _RULE.fullmatch(column[cut].text)
        if not is_ruled and cut < len(column) / 2:
            cut = len(column)
        lines += [line for line in column[:cut] if line.text.strip("_")]
        notes += [line for line in column[cut:] if not _RULE.fullmatch(line.text)]
    return lines, notes


def _usual_size(lines: Sequence[Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    return sizes.most_common(1)[0][0] if sizes else 0.0


def _pitches(pages: Sequence[list[Line]]) -> dict[int, float]:
    """Return, for each type size, the usual distance between the lines of a sentence."""
    drops: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for page in pages:
        for above, line in pairwise(page):
            if line.text[0].islower() and 0 < line.y - above.y < 3 * line.size:
                drops[round(line.size)][round(line.y - above.y)] += 1
    return {size: counts.most_common(1)[0][0] for size, counts in drops.items()}
