"""Dates at the precision of their text, and the periods in which a fact held.

A date is YYYY, YYYY-MM or YYYY-MM-DD. So one date lies within another if it begins with it.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import Period
from kg_llamaindex.errors import InputError

FROM, TO, DATE = "valid_from", "valid_to", "date"
ENDED = "ended"
"""The value of `valid_to` for a fact that ended at a time that is not given."""

_ISO = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ]\d\d:.*)?)?)?")
_LONGEST_DATE = 60


def read_date(value: Any) -> str | None:
    """Return a date, or None if it has no year or could be read in two ways, as 3/4/2020 can."""
    text = str(value).strip()
    try:
        if iso := _ISO.fullmatch(text):
            date(int(iso[1]), int(iso[2] or 1), int(iso[3] or 1))
            return "-".join(filter(None, iso.groups()))
        if len(text) > _LONGEST_DATE or not re.search(r"\d{4}", text):
            return None
        from dateutil.parser import parse

        # What the text leaves out is taken from the default, and so differs between the two.
        one = parse(text, default=datetime(2000, 1, 1), ignoretz=True)
        other = parse(
            text, default=datetime(2004, 3, 2), ignoretz=True, dayfirst=not text[:4].isdigit()
        )
    except (ValueError, OverflowError):
        return None
    is_ambiguous = (one.month, one.day) == (other.day, other.month) != (other.month, other.day)
    if one.year != other.year or is_ambiguous:
        return None
    return one.date().isoformat()[
        : 4 if one.month != other.month else 7 if one.day != other.day else 10
    ]


def checked_date(value: str | date) -> str:
    """Return a date that a caller gave, or raise."""
    if found := read_date(value):
        return found
    raise InputError(f"{value!r} is not a date. Write it as 2023, 2023-06 or 2023-06-30.")


def first_day(day: str) -> str:
    """Return the first day of a year or month."""
    return f"{day}-01-01"[:10]


def last_day(day: str) -> str:
    """Return what sorts after every day of a year or month, and before the next."""
    return f"{day}-12-31"[:10] if len(day) == 4 else f"{day}-31"[:10]


def may_be_same(one: str, other: str) -> bool:
    """Tell whether one date lies within the other."""
    return one.startswith(other) or other.startswith(one)


def period_of(properties: Mapping[str, Any], has_ended: bool, written: str) -> Period | None:
    """Return a claim's period. What has ended at no given time had ended when it was `written`."""
    start, end = (read_date(properties[key]) if key in properties else None for key in (FROM, TO))
    if start and end and first_day(start) > last_day(end):
        return None
    if not end and (has_ended or str(properties.get(TO)).lower() == ENDED):
        by = read_date(written)
        is_usable = by is not None and not (start and first_day(start) > last_day(by))
        return Period(start, by, inferred=True) if is_usable else Period(start, ended=True)
    return Period(start, end) if start or end else None


def combined(stated: Iterable[Period]) -> list[Period]:
    """Return an edge's periods in order, without any that another says better.

    A bare end closes the last open period before it. No document says both, so that is `inferred`.
    """
    periods = sorted(set(stated), key=_order)
    for end in [period for period in periods if not period.start]:
        before = [
            p
            for p in periods
            if p.start and not (end.end and first_day(p.start) > last_day(end.end))
        ]
        if before and before[-1].is_open:
            closed = replace(end, start=before[-1].start, inferred=True)
            periods = [closed if p == before[-1] else p for p in periods if p != end]
        elif end.inferred and any(not p.is_open for p in periods if p != end):
            periods.remove(end)
    kept = [p for p in periods if not any(_says_better(o, p) for o in periods if o != p)]
    return sorted(set(kept), key=_order)


def ended_by(period: Period, starts: Iterable[str]) -> Period:
    """Return an open period as ended by the first of these that is surely later."""
    later = [day for day in starts if period.start and first_day(day) > last_day(period.start)]
    return replace(period, end=min(later), inferred=True) if period.is_open and later else period


def holds_at(period: Period, day: str) -> bool:
    """Tell whether a period may cover some of that year, month or day."""
    has_begun = not period.start or first_day(period.start) <= last_day(day)
    return has_begun and (not period.end or first_day(day) <= last_day(period.end))


def overlap(one: Period, other: Period) -> bool:
    """Tell whether two periods share more than the date on which one hands over to the other."""
    return not any(
        (a.end and b.start and (may_be_same(a.end, b.start) or a.end < b.start))
        or (a.ended and not b.ended)
        for a, b in ((one, other), (other, one))
    )


def _order(period: Period) -> tuple[str, str, bool, bool]:
    return period.start or period.end or "", period.end or "~", period.inferred, period.ended


def _says_better(better: Period, period: Period) -> bool:
    if period.start and better.start and not better.is_open and better.end and period.is_open:
        # "Since 2020" adds nothing to "from 2019 to 2023".
        begins_within = may_be_same(period.start, better.start) or better.start < period.start
        return begins_within and last_day(period.start) < first_day(better.end)
    bounds = ((period.start, better.start), (period.end, better.end))
    is_finer = all(own is None or (other or "").startswith(own) for own, other in bounds)
    is_same = (period.start, period.end) == (better.start, better.end)
    if is_same:
        return (period.inferred, not period.ended) > (better.inferred, not better.ended)
    return is_finer and not (period.ended and better.is_open)
