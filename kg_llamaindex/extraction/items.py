"""Reads single entities and relations from untrusted JSON. A bad one is kept, with its defect."""

import json
import math
from collections.abc import Mapping
from typing import Any

from kg_llamaindex.claims import Claim, Code, Mention, Objection, Span
from kg_llamaindex.documents.storable import escaped, plain, unstorable
from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.consistency import MAX_TYPE_LENGTH

_SHOWN = 200


def read_mention(item: Any, *, needs_type: bool) -> Mention:
    """Read `{"name", "type", "aliases", "properties", "confidence"}`, or a bare name."""
    if isinstance(item, str):
        item = {"name": item}
    if not isinstance(item, Mapping):
        return Mention(shown(item), defect=malformed("An entity must be an object with a name."))
    name, kind = text_of(item.get("name")), text_of(item.get("type") or item.get("type_id"))
    aliases, given = item.get("aliases") or [], item.get("properties")
    is_plain = not aliases and not given and "confidence" not in item and (kind or not needs_type)
    if is_plain and name and not unstorable(name + kind, MAX_TYPE_LENGTH):
        return Mention(name, kind or None)
    forms = (text_of(alias) for alias in (aliases if isinstance(aliases, list) else [aliases]))
    properties, bad_properties = read_properties(given)
    confidence, _ = read_confidence(item.get("confidence", properties.pop("confidence", None)))
    if not name:
        defect: Objection | None = malformed("The entity has no name.")
    elif needs_type and not kind:
        defect = malformed(f"The entity {escaped(name, 80)!r} has no type.")
    else:
        defect = _unstorable("name", name) or _unstorable("type", kind) or bad_properties
    return Mention(
        name=escaped(name),
        type=escaped(kind, MAX_TYPE_LENGTH) or None,
        aliases=tuple(dict.fromkeys(f for f in forms if f and f != name and not unstorable(f))),
        properties=properties,
        confidence=confidence,
        defect=defect,
    )


def new_claim(
    source: int | str,
    label: Any,
    target: int | str,
    *,
    spans: tuple[Span, ...] = (),
    confidence: Any = None,
    properties: Any = None,
    quote: str | None = None,
    defect: Objection | None = None,
) -> Claim:
    """Return a claim from values as they were written. An end that is text points at nothing."""
    kind = text_of(label)
    probability, bad_confidence = read_confidence(confidence)
    values, bad_properties = read_properties(properties)
    if "" in (source, kind, target):
        parts = {"source": source, "type": kind, "target": target}
        missing = " and no ".join(part for part, value in parts.items() if value == "")
        defect = malformed(f"The relation has no {missing}.")
    elif lost := [end for end in (source, target) if isinstance(end, str)]:
        defect = Objection(Code.MISSING_ENTITY, f"{lost[0]!r} is not among the entities.")
    return Claim(
        source=source,
        type=escaped(kind, MAX_TYPE_LENGTH),
        target=target,
        spans=spans,
        confidence=probability,
        properties=values,
        quote=quote and escaped(quote),
        defect=defect or _unstorable("type", kind) or bad_confidence or bad_properties,
    )


def malformed_claim(item: Any) -> Claim:
    """Return the record of a relation that is not an object at all."""
    reason = f"A relation must have a source, a type and a target, not {shown(item)}."
    return Claim("", "", "", defect=malformed(reason))


def read_confidence(value: Any) -> tuple[float | None, Objection | None]:
    """Read a share from 0 to 1, or a percentage."""
    if value is None or value == "":
        return None, None
    if type(value) is int and 2 <= value <= 100:
        return value / 100, None
    written = str(value).strip() if isinstance(value, str | int | float) else ""
    try:
        number = float(written.removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    # Just above 1 is a share gone wrong, not a percentage.
    if not 0 <= number <= 100 or (1 < number < 2 and not written.endswith("%")):
        return None, malformed(f"The confidence {shown(value)} is not from 0 to 1, or 0 to 100.")
    return round(number / 100, 6) if number > 1 or written.endswith("%") else number, None


def read_properties(value: Any) -> tuple[dict[str, Any], Objection | None]:
    """Read a mapping, or a list of `{"name", "value"}`. Empty values are left out."""
    if not value:
        return {}, None
    if isinstance(value, list):
        pairs = (pair for pair in value if isinstance(pair, Mapping))
        value = {text_of(pair.get("name")): pair.get("value") for pair in pairs}
    if not isinstance(value, Mapping):
        return {}, malformed(f"Properties must be an object, not {shown(value)}.")
    try:
        values = plain(value)
    except InputError as error:
        return {}, Objection(Code.UNSTORABLE, str(error))
    return {key: item for key, item in values.items() if key and item not in (None, "")}, None


def text_of(value: Any) -> str:
    """Return a string or number as text with single spaces, and anything else as nothing."""
    if isinstance(value, str):
        return " ".join(value.split())
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else ""


def number_of(value: Any) -> int | None:
    """Return a whole number, also one written as `"3"` or `3.0`."""
    if type(value) is int:
        return value if 0 <= value < 10**9 else None
    digits = text_of(value).removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def shown(value: Any) -> str:
    """Return a short, storable likeness of any value."""
    if value is None:
        return ""
    try:
        text = value if isinstance(value, str) else json.dumps(value, default=str)
    except (RecursionError, TypeError, ValueError):
        text = type(value).__name__
    return escaped(text.strip(), _SHOWN)


def malformed(reason: str) -> Objection:
    """Return the objection to an item of the wrong shape."""
    return Objection(Code.MALFORMED_ITEM, reason)


def _unstorable(what: str, text: str) -> Objection | None:
    problem = unstorable(text, MAX_TYPE_LENGTH) if what == "type" else unstorable(text)
    return Objection(Code.UNSTORABLE, f"The {what} {problem}.") if problem else None
