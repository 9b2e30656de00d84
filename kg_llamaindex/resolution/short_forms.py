"""Decides whether one name is a short form of another in the same document."""

import re

from kg_llamaindex.grounding.definitions import abbreviates
from kg_llamaindex.grounding.names import TITLES, Kind, name_words
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.words import words

GENERATIONS = frozenset({"jr", "sr", "junior", "senior", "ii", "iii", "iv"})
_TRADES = frozenset(
    """group holding holdings international global worldwide enterprises industries partners systems
    technologies technology software labs laboratories solutions services communications networks
    electronics electric motors motor marine shipping lines airlines airways aerospace energy foods
    pharmaceuticals bank capital investments insurance media records studios university college
    institute foundation association""".split()  # noqa: SIM905
)
_CASE_NAME = re.compile(r"\svs?\.?\s")


def shortens(short: str, long: str, kind: Kind, text: str) -> bool:
    """Tell whether `text` may use `short` for the thing that it also calls `long`."""
    if kind is Kind.PERSON:
        return _same_person(short, long)
    if abbreviates(short, long):
        return True
    few, many = name_words(short, kind), name_words(long, kind)
    if not few or len(few) >= len(many):
        return False
    if _CASE_NAME.search(long):
        defendant = many[many.index("v") + 1 :] if "v" in many else ()
        return GENERATIONS.isdisjoint(many[len(few) :]) and few in (
            many[: len(few)],
            defendant[: len(few)],
        )
    # "Norvik" after "Norvik Marine" is that firm. "Google" is not "Google DeepMind", whose last
    # word is a name of its own, and "Norvik AS" is a whole name already.
    return (
        kind is Kind.ORGANIZATION
        and few == many[: len(few)]
        and len(few) == len(words(short.removeprefix("The ").removeprefix("the ")))
        and _TRADES.issuperset(many[len(few) :])
        and _comes_after(short, long, text)
    )


def _same_person(short: str, long: str) -> bool:
    few, many = ([w for w in name_words(n, Kind.PERSON) if w not in TITLES] for n in (short, long))
    if not few or len(few) > len(many) or (few == many and len(short) <= len(long)):
        return False
    if GENERATIONS.intersection(few) - set(many):
        return False
    if GENERATIONS.intersection(many) - set(few) and len(few) > 1:
        return False
    few, many = ([word for word in name if word not in GENERATIONS] for name in (few, many))
    if len(few) == 1:
        return len(many) > 1 and few[0] in (many[0], many[-1]) and len(few[0]) > 1
    rest = iter(many[:-1])
    return (
        bool(few)
        and few[-1] == many[-1]
        and all(any(word in (other, other[0]) for other in rest) for word in few[:-1])
    )


def _comes_after(short: str, long: str, text: str) -> bool:
    first, whole = find_name(text, short), find_name(text, long)
    return first is not None and whole is not None and whole[0] <= first[0] < whole[1]
