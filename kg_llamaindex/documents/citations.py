"""Finds citations of court cases, by the reporters that the Free Law Project lists."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from kg_llamaindex.claims import Span

_SHAPE = re.compile(
    r"\b(\d{1,4}) ((?:(?:[A-Z][A-Za-z'’]*\.?|&|\d(?:d|th|st|nd|rd)) ?){1,6}?),? (?:at )?(\d+\b|_+)"
    r"(?:, \d+(?:[-–]\d+)?\b(?! [A-Z]))*(?: \([^()]{0,40}\d{4}\))?"
)
_SHORT = re.compile(r"([^\d,]+), (\d{1,4} (?:\D|\d[a-z])+?)(?:,? at [\d_].*)?")


class Citation(NamedTuple):
    """`key` is the same for each way to write it. One with "___" for a page has none."""

    span: Span
    key: str | None
    volume: str


def citations_in(text: str) -> Iterator[Citation]:
    """Yield each citation such as "974 So. 2d 1238 (La. 2008)"."""
    for found in _SHAPE.finditer(text):
        if reporter := _reporters().get(_plain(found[2])):
            is_first_page = (
                found[3].isdigit() and " at " not in found[0][: found.start(3) - found.start()]
            )
            volume = f"{found[1]} {reporter}"
            yield Citation(found.span(), f"{volume} {found[3]}" if is_first_page else None, volume)


def short_citation(name: str) -> tuple[str, str] | None:
    """Return the party and the volume of a name like "Pell, 12 F.3d, at 36" or "Pell, 12 F.3d"."""
    if found := _SHORT.fullmatch(name):
        volumes = (citation.volume for citation in citations_in(f"{found[2]}, at 1"))
        return next(((found[1], volume) for volume in volumes), None)
    return None


def _plain(reporter: str) -> str:
    return re.sub(r"[ .'’]", "", reporter)


@cache
def _reporters() -> dict[str, str]:
    from reporters_db import EDITIONS, VARIATIONS_ONLY

    variations = {_plain(name): own[0] for name, own in VARIATIONS_ONLY.items()}
    return variations | {_plain(name): name for name in EDITIONS}


def is_citation(name: str) -> bool:
    """Tell whether a name is a bare citation."""
    return name[:1].isdigit() and any(citations_in(name))


def is_unpaged(name: str) -> bool:
    """Tell whether a name is like "569 U. S. ___", which every case of that volume shares."""
    return "__" in name and is_citation(name)
