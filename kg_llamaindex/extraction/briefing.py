"""What a model is told of a chunk's document, so that it can resolve "we" and "the Company"."""

import re
from functools import lru_cache
from typing import NamedTuple

from kg_llamaindex.claims import Chunk, Source
from kg_llamaindex.documents.sources import date_of, file_name_of, heading_of
from kg_llamaindex.grounding.naming import find_name

MOST_CHARACTERS = 1200
"""About 300 tokens."""

_HEADING = re.compile(r"^(#{1,6}) (.{1,120})$", re.MULTILINE)
_CAPTION = re.compile(r"^(?:# )?([A-Z][^a-z\n]{1,150} v\. [^a-z\n]{2,150})$", re.MULTILINE)
_OPINION = re.compile(
    r"^(?:# )?((?:(?:CHIEF )?JUSTICE [A-Z]{3}[^.\n]{0,200}?(?:delivered the opinion[^.\n]{0,20}"
    r"|(?:dissenting|concurring)[^.\n]{0,60})|[A-Z][A-Za-z' ]{2,30}, (?:Circuit |Chief )?"
    r"(?:J\.|Judge), (?:dissenting|concurring)[^.\n]{0,60}|PER CURIAM))[.:]?$",
    re.MULTILINE,
)
_TABLE = re.compile(r"^(?=.*\|)(.++)\n(?=.*--)[-:| ]++(?:\n(?=.*\|).++)++", re.MULTILINE)
_TERM = r"[\"“'‘]([A-Z][^\"“”()]{1,50}?),?[\"”'’]"
_DEFINED_AFTER = re.compile(rf"\((?:[a-z ,]{{0,40}}){_TERM}[^()]{{0,60}}\)")
_DEFINED_BEFORE = re.compile(rf"{_TERM} (?:shall )?means? ([^;\n]{{3,140}})")
_PHRASE_START = re.compile(r"\)[,;]? (?:and )?|\b(?:between|among) |\n\n|(?<=[a-z]{4}\. )")
_LOOK_BACK, _SHOWN, _CAPTION_WITHIN = 300, 140, 3000


class Briefing(NamedTuple):
    """The `file` is told to the model, but a request is the same whatever the file is called.

    With `may_inherit`, a reply that format 1 got for the chunk serves, though it was asked less.
    """

    title: str = ""
    file: str = ""
    lines: tuple[str, ...] = ()
    may_inherit: bool = False


def briefing(source: Source, chunk: Chunk) -> Briefing:
    """Return the date, the headings above the chunk and the terms that it uses, within a budget."""
    text, date = source.text, date_of(source)
    lines = [f"Dated: {date}"] if date else []
    if chunk.start:
        shown = headings_above(text, chunk.start)
        lines += [f"Under: {' > '.join(shown)}"] if shown else []
        tables = (names for start, end, names in _tables(text) if start < chunk.start < end)
        lines += [f"Columns of the table that this text starts in: {names}" for names in tables]
    if chunk.start or chunk.end < len(text.rstrip()):
        terms = _outline(text)[1]
        own = text[chunk.start : chunk.end]
        lines += [
            f'Defined: "{term}" is {meaning}'
            for term, (at, meaning) in terms.items()
            if not chunk.start <= at < chunk.end and find_name(own, term)
        ]
    kept, room = [], MOST_CHARACTERS
    for line in lines:
        if len(line) <= room:
            kept.append(line)
            room -= len(line)
    return Briefing(heading_of(source, chunk), file_name_of(source), tuple(kept))


def headings_above(text: str, offset: int) -> list[str]:
    """Return the headings that an offset stands under, the highest first."""
    last = {level: (at, title) for at, level, title in _outline(text)[0] if at < offset}
    # A heading ends the reach of the lower ones before it.
    return [
        title
        for level, (at, title) in sorted(last.items())
        if all(at > last[higher][0] for higher in last if 0 < higher < level)
    ]


@lru_cache(maxsize=16)
def _tables(text: str) -> list[tuple[int, int, str]]:
    """Return where each Markdown table starts and ends, with its header."""
    return (
        [(*one.span(), _flat(one[1])[:900]) for one in _TABLE.finditer(text)] if "|" in text else []
    )


@lru_cache(maxsize=16)
def _outline(text: str) -> tuple[list[tuple[int, int, str]], dict[str, tuple[int, str]]]:
    """Return the headings as (offset, level, title), and each term's offset and meaning.

    A case's caption, and the line that says whose opinion follows, rank above all headings.
    """
    headings = [(one.start(), len(one[1]), _flat(one[2])) for one in _HEADING.finditer(text)]
    if caption := _CAPTION.search(text, 0, _CAPTION_WITHIN):
        headings.append((caption.start(), -1, _flat(caption[1])))
    headings += [(one.start(), 0, _flat(one[1])) for one in _OPINION.finditer(text)]
    terms: dict[str, tuple[int, str]] = {}
    for found in _DEFINED_AFTER.finditer(text):
        before = text[max(0, found.start() - _LOOK_BACK) : found.start()]
        phrase = _flat(_PHRASE_START.split(before)[-1])
        if phrase:
            terms.setdefault(_flat(found[1]), (found.start(), _shortened(phrase)))
    for found in _DEFINED_BEFORE.finditer(text):
        terms.setdefault(_flat(found[1]), (found.start(), _flat(found[2])))
    return sorted(headings), terms


def _shortened(phrase: str) -> str:
    """A party's name begins a long phrase, and any other thing that is defined ends it."""
    if len(phrase) <= _SHOWN:
        return phrase
    first, last = phrase[: _SHOWN // 2].rpartition(" ")[0], phrase[-_SHOWN // 2 :].partition(" ")[2]
    return f"{first} … {last}"


def _flat(text: str) -> str:
    return " ".join(text.split())
