"""Reads a pattern: triples with variables, types and conditions."""

import json
import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from kg_llamaindex.errors import InputError
from kg_llamaindex.grounding.words import fold
from kg_llamaindex.periods import may_be_same, read_date
from kg_llamaindex.query.filters import type_keys
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import type_key

MAX_TRIPLES = 8

_SHAPE = 'A pattern is like [["?x", "FOUNDED", "?y"], ["?y", "LOCATED_IN", "Bergen"]].'
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATORS = (*_ORDERS, "=", "!=", "contains")


class Triple(NamedTuple):
    """An end is a variable, which begins with "?", or a name.

    `types` gives the key of each stored relation that fits, and whether it runs the other way. With
    none, any fits, and `relation` is a variable. A condition is a variable or "" for the edge, a
    property, an operator and a value.
    """

    source: str
    relation: str
    target: str
    types: tuple[tuple[str, bool], ...]
    conditions: tuple[tuple[str, str, str, Any], ...]


def read_pattern(
    pattern: Sequence[Sequence[Any]] | str, schema: GraphSchema
) -> tuple[list[Triple], dict[str, frozenset[str]]]:
    """Return the triples, and the keys of the entity types that variables are held to."""
    try:
        given = json.loads(pattern) if isinstance(pattern, str) else pattern
    except (ValueError, RecursionError):
        raise InputError(f"The pattern is not JSON. {_SHAPE}") from None
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MAX_TRIPLES * 4:
        raise InputError(f"The pattern is no list of triples. {_SHAPE}")
    listed = [given] if isinstance(given[0], str) else given
    if len(listed) > MAX_TRIPLES:
        raise InputError(f"A pattern has at most {MAX_TRIPLES} triples. Ask in two steps.")
    kinds: dict[str, frozenset[str]] = {}
    triples = [_triple(item, schema, kinds) for item in listed]
    variables = {"", *(part for triple in triples for part in (triple.source, triple.target))}
    if stray := {c[0] for triple in triples for c in triple.conditions} - variables:
        raise InputError(f"A condition is about {min(stray)}, which is not in the pattern.")
    return triples, kinds


def holds(value: Any, how: str, wanted: Any) -> bool:
    """Compare numbers as numbers, dates as dates, and text whatever its case."""
    if value is None:
        return how == "!="
    if how == "contains":
        return fold(str(wanted)) in fold(str(value))
    if how == "!=":
        return not holds(value, "=", wanted)
    if isinstance(wanted, list):
        return any(holds(value, how, one) for one in wanted)
    if isinstance(value, list):
        return any(holds(one, how, wanted) for one in value)
    may_be_date = any(isinstance(side, str) and "-" in side for side in (value, wanted))
    if may_be_date and (day := read_date(value)) and (other := read_date(wanted)):
        return "=" in how if may_be_same(day, other) else how != "=" and _ORDERS[how](day, other)
    pair: tuple[Any, Any] = _number(value), _number(wanted)
    if None in pair:
        pair = fold(str(value)), fold(str(wanted))
        if how != "=" and not (isinstance(value, str) and isinstance(wanted, str)):
            return False
    return bool(pair[0] == pair[1]) if how == "=" else _ORDERS[how](*pair)


def _number(value: Any) -> Decimal | None:
    """A float would round a long identifier."""
    try:
        number = Decimal(str(value))
    except ArithmeticError:
        return None
    return number if number.is_finite() else None


def _triple(item: Any, schema: GraphSchema, kinds: dict[str, frozenset[str]]) -> Triple:
    is_whole = isinstance(item, list | tuple) and len(item) in (3, 4)
    if not is_whole or not all(isinstance(part, str) and part.strip() for part in item[:3]):
        raise InputError(f"{str(item)[:100]} is not a source, a relation and a target. {_SHAPE}")
    source, relation, target = (part.strip() for part in item[:3])
    ends = []
    for end in (source, target):
        name, _, kind = end.partition(":") if end.startswith("?") else (end, "", "")
        if kind:
            keys = type_keys(kind.split("|"), schema.entity_type, "entity") or frozenset()
            kinds[name] = kinds.get(name, keys) & keys
        ends.append(name)
    types = []
    for written in () if relation.startswith("?") else relation.split("|"):
        type_keys([written], schema.stored_relation, "relation")
        declared = schema.relation(schema.relation_type(written) or written)
        key = type_key(schema.stored_relation(written) or written)
        types += (
            [(key, False), (key, True)]
            if declared.symmetric
            else [(key, bool(declared.inverse_of))]
        )
    return Triple(
        ends[0], relation, ends[1], tuple(types), _conditions(item[3] if item[3:] else {})
    )


def _conditions(given: Any) -> tuple[tuple[str, str, str, Any], ...]:
    if not isinstance(given, Mapping):
        raise InputError('A triple\'s fourth part holds conditions, like {"amount": {">": 100}}.')
    found = []
    for name, test in given.items():
        variable, _, key = str(name).partition(".") if str(name).startswith("?") else ("", "", name)
        for how, value in test.items() if isinstance(test, Mapping) else [("=", test)]:
            if how not in _OPERATORS:
                raise InputError(f"There is no operator {how!r}. Use {', '.join(_OPERATORS)}.")
            found.append((variable, key, how, value))
    return tuple(found)
