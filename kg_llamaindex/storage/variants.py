"""The values that tell one event from another, as a relation's `distinct_by` names them."""

import json
from collections.abc import Mapping
from typing import Any

from kg_llamaindex.grounding.words import words
from kg_llamaindex.periods import DATE, FROM, may_be_same, read_date
from kg_llamaindex.schema.parts import RelationType

Values = Mapping[str, Any]

_LONGEST = 300


def values_of(properties: Values, relation: RelationType) -> dict[str, Any]:
    """Return the telling values, in a form that all spellings of each share."""
    keys = (*relation.distinct_by, *filter(None, [relation.identified_by]))
    if DATE in keys and FROM in properties:  # An event begins when it happens.
        properties = {DATE: properties[FROM], **properties}
    return {key: comparable(properties[key]) for key in sorted(keys) if key in properties}


def comparable(value: Any) -> Any:
    """Drop a text's case and punctuation, and a number's sign, which a bank statement adds."""
    if isinstance(value, str) and (day := read_date(value)) and len(day) > 4:
        return day
    try:
        number = abs(float(str(value)))
        return int(number) if number == int(number) else number
    except (ValueError, OverflowError):
        return " ".join(words(str(value)))[:_LONGEST] or str(value)[:_LONGEST]


def agree(one: Any, other: Any) -> bool:
    """Tell whether two comparable values may be the same, as a month and a day in it may."""
    first, second = str(one), str(other)
    are_dates = "-" in first + second and read_date(first) and read_date(second)
    return may_be_same(first, second) if are_dates else first == second


def may_be_one(one: Values, other: Values, relation: RelationType) -> bool:
    """Tell whether two claims may be about one event. One without values may be about any."""
    shared = one.keys() & other.keys()
    if relation.identified_by in shared:
        shared = {str(relation.identified_by)}
    return all(agree(one[key], other[key]) for key in shared) and bool(
        shared or not (one and other)
    )


def variant_of(values: Values) -> str:
    """Return values as an `EdgeId` holds them."""
    return json.dumps(values, sort_keys=True, ensure_ascii=False)
