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


class Citation(NamedTuple):
    """`key` is the same for each way to write it. One with "___" for a page has none."""

    span: Span
    key: str | None


def citations_in(text: str) -> Iterator[Citation]:
    """Yield each citation such as "974 So. 2d 1238 (La. 2008)"."""
    for found in _SHAPE.finditer(text):
        if reporter := _reporters().get(_plain(found[2])):
            is_first_page = (
                found[3].isdigit() and " at " not in found[0][: found.start(3) - found.start()]
            )
            yield Citation(
                found.span(), f"{found[1]} {reporter} {found[3]}" if is_first_page else None
            )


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
