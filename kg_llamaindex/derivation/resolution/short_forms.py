"""Decides whether one name is a short form of another in the same document."""

import re
from collections.abc import Iterator

from kg_llamaindex.grounding.definitions import abbreviates
from kg_llamaindex.grounding.names import TITLES, Kind, name_words
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.words import STOP_WORDS, words

GENERATIONS = frozenset({"jr", "sr", "junior", "senior", "ii", "iii", "iv"})
_TRADES = frozenset(
    """group holding holdings international global worldwide enterprises industries partners systems
    technologies technology software labs laboratories solutions services communications networks
    electronics electric motors motor marine shipping lines airlines airways aerospace energy foods
    pharmaceuticals bank capital investments insurance media records studios university college
    institute foundation association""".split()  # noqa: SIM905
)
_PARTICLES = frozenset({"da", "de", "del", "di", "dos", "du", "van", "von", "y"})
_KIN = "(?:daughter|son|wife|husband|widow|brother|sister|mother|father|niece|nephew)"
_CASE_NAME = re.compile(r"\svs?\.?\s")


def shortens(short: str, long: str, kind: Kind, text: str) -> bool:
    """Tell whether `text` may use `short` for the thing that it also calls `long`."""
    if kind is Kind.PERSON:
        return _same_person(short, long) and not _may_be_a_relative(short, long, text)
    if abbreviates(short, long):
        return True
    few, many = name_words(short, kind), name_words(long, kind)
    if not few or len(few) >= len(many):
        return False
    if _CASE_NAME.search(long) and _CASE_NAME.search(short):
        sides = zip(_CASE_NAME.split(short, 1), _CASE_NAME.split(long, 1), strict=True)
        is_later = GENERATIONS.intersection(many) - set(few)
        return not is_later and all(set(words(own)) <= set(words(other)) for own, other in sides)
    if _CASE_NAME.search(long):
        defendant = many[many.index("v") + 1 :] if "v" in many else ()
        return GENERATIONS.isdisjoint(many[len(few) :]) and few in (
            many[: len(few)],
            defendant[: len(few)],
        )
    # "Norvik AS" is a whole name already.
    is_bare = len(few) == len(words(short.removeprefix("The ").removeprefix("the ")))
    if kind is not Kind.ORGANIZATION or not is_bare:
        return False
    if few == many[: len(few)]:
        # "Norvik" after "Norvik Marine" is that firm, and "Supreme Court" after "Supreme Court of
        # Norway" that court. "Google" is not "Google DeepMind", whose last word is its own name.
        rest = many[len(few) :]
        is_short = _TRADES.issuperset(rest) or (len(few) > 1 and rest[0] in ("of", "and"))
        return is_short and _comes_after(short, long, text)
    # "The Vikings" after "the Minnesota Vikings", but not "Oslo" after "University of Oslo".
    is_head = few == many[-1:] and STOP_WORDS.isdisjoint(many)
    befores = (text[max(0, at - 4) : at].lower() for at in _alone(short, long, text))
    return (
        is_head and _comes_after(short, long, text) and all(before == "the " for before in befores)
    )


def _alone(short: str, long: str, text: str) -> Iterator[int]:
    """Yield where the short name stands outside the long one."""
    text, at = text.replace(long, "#" * len(long)), 0
    while place := find_name(text, short, at):
        yield place[0]
        at = place[1]


def _may_be_a_relative(short: str, long: str, text: str) -> bool:
    """A writer gives the whole name first, so a Freud before any Anna Freud is another."""
    if words(short) != words(long)[-1:] or not (whole := find_name(text, long)):
        return False
    first, surname = next(_alone(short, long, text), None), re.escape(short)
    if first is None:
        return False
    is_prose = text[first : first + 2000].partition("\n")[0].rstrip().endswith(".")
    kin = rf"\b{surname}['’]s (?:\w+ )?{_KIN},? {re.escape(long.split()[0])}|{_KIN} of {surname}\b"
    return (first < whole[0] and is_prose) or bool(re.search(kin, text))


def _same_person(short: str, long: str) -> bool:
    few, many = ([w for w in name_words(n, Kind.PERSON) if w not in TITLES] for n in (short, long))
    if len(few) > 1 and ("mrs" in words(short)) != ("mrs" in words(long)):
        return False  # Mrs John Dahl is not John Dahl.
    if not few or len(few) > len(many) or (few == many and len(short) <= len(long)):
        return False
    if GENERATIONS.intersection(few) - set(many):
        return False
    if GENERATIONS.intersection(many) - set(few) and len(few) > 1:
        return False
    few, many = ([word for word in name if word not in GENERATIONS] for name in (few, many))
    if len(few) == 1:
        # With two surnames, as in Spanish, the first is the one in use.
        usual = (many[0], *many[max(1, len(many) - 2) :]) if len(many) > 1 else ()
        return few[0] in usual and len(few[0]) > 2 - (few[0] in (many[0], many[-1]))
    if len(few) < len(many) and few == many[: len(few)] and many[len(few)] in _PARTICLES:
        return True
    rest = iter(many[:-1])
    return (
        bool(few)
        and few[-1] == many[-1]
        and all(any(word in (other, other[0]) for other in rest) for word in few[:-1])
    )


def _comes_after(short: str, long: str, text: str) -> bool:
    first, whole = find_name(text, short), find_name(text, long)
    return first is not None and whole is not None and whole[0] <= first[0] < whole[1]
