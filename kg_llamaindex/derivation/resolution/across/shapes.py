"""A name reduced to the words that tell one thing from another."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from kg_llamaindex.derivation.resolution.short_forms import GENERATIONS
from kg_llamaindex.grounding.names import LEGAL_SUFFIXES, TITLES, Kind, name_words
from kg_llamaindex.grounding.values import NUMBER_WORDS
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.providers.usage import count_tokens

_LEGAL_PHRASES = re.compile(
    r"\b(?:(?:open |closed |public )?joint[ -]stock company|(?:public )?limited (?:liability )?"
    r"(?:company|partnership)|(?:naamloo?ze|besloten) vennootschap|soci[eé]t[eé] anonyme"
    r"|gesellschaft mit beschr\w+ haftung|kabushiki kaisha|sociedad an[oó]nima|sp\. z o\.o\.?)",
    re.IGNORECASE,
)
_LEADING_FORMS = frozenset(
    {"nv", "bv", "ooo", "oao", "zao", "pao", "jsc", "pjsc", "ojsc", "llc", "ltd"}
)
_CLOSING_FORMS = frozenset({"nv", "bv", "gmbh", "sarl", "srl"})
"""What follows these is an address, unless it has ordinary words as in "Acme NV Pension Fund"."""
_SPLIT_FORM = re.compile(r"\b([NB])[ .,]+(V)\b", re.IGNORECASE)
_ROMAN = re.compile(r"x{0,3}(?:ix|iv|v?i{0,3})")
_VERSUS = ("v", "vs", "versus")
_RANKS = TITLES - {"mrs"}


class Shape(NamedTuple):
    """Two names can be one only if their `marks` are equal: numbers, generations and parties."""

    words: tuple[str, ...]
    kind: Kind
    marks: tuple[str, ...]
    letters: str
    """The words without spaces."""


def shape_of(name: str, kind: Kind) -> Shape:
    """Take away titles, legal forms and the address that follows a legal form."""
    if kind is Kind.PERSON:
        words = _of_person(name)
    elif kind is Kind.ORGANIZATION:
        words = _of_organization(name)
    else:
        words = name_words(name, kind)
    if any(word in _VERSUS for word in words[1:-1]) and kind is not Kind.PERSON:
        marks = tuple("v" if word in _VERSUS else word for word in words)
    else:
        marks = tuple(filter(None, (_mark(words, at, kind) for at in range(len(words)))))
    return Shape(words, kind, marks, "".join(words))


@lru_cache(maxsize=65536)
def is_common(word: str) -> bool:
    """Tell a real word from a slip. The tokenizer has one token for each of the common words."""
    return count_tokens(f" {word}") == 1


def plainest(names: Iterable[str], kind: Kind) -> str:
    """Of some spellings that are one name, return the first that has the least besides it."""
    return min(names, key=lambda name: len(shape_of(name, kind).letters))


def _of_person(name: str) -> tuple[str, ...]:
    family, comma, given = name.partition(",")
    after = name_words(given, Kind.PERSON)
    if comma and after and "," not in given and not GENERATIONS.issuperset(after):
        name = f"{given} {family}"
    words = name_words(name, Kind.PERSON)
    while len(words) > 2 and words[0] in _RANKS:
        words = words[1:]
    return words


def _of_organization(name: str) -> tuple[str, ...]:
    spelled = _SPLIT_FORM.sub(r"\1\2 ", _LEGAL_PHRASES.sub(" Ltd ", name))
    parts = [name_words(part, Kind.PERSON) for part in spelled.split(",")]
    kept: list[str] = []
    for part in parts:
        kept += part
        # "Norvik AS, Bergen" is Norvik. "University of California, Davis" keeps its place.
        if len(kept) > 1 and (kept[-1] in LEGAL_SUFFIXES or kept[0] in _LEADING_FORMS):
            break
    while len(kept) > 1 and kept[0] in _LEADING_FORMS:
        del kept[0]
    closing = next((at for at, word in enumerate(kept) if at and word in _CLOSING_FORMS), len(kept))
    if not any(len(word) > 3 and is_common(word) for word in kept[closing + 1 :]):
        del kept[closing:]
    while len(kept) > 1 and (kept[-1] in LEGAL_SUFFIXES or kept[-1] == "and"):
        del kept[-1]
    return tuple(word.replace("isation", "ization") for word in kept)


def _mark(words: tuple[str, ...], at: int, kind: Kind) -> str | None:
    word = words[at]
    if word in GENERATIONS:
        return {"junior": "jr", "senior": "sr"}.get(word, word)
    if any(map(str.isdigit, word)):
        return word
    if kind is Kind.PERSON:
        return (
            word
            if word == "mrs" or (at and at == len(words) - 1 and _ROMAN.fullmatch(word))
            else None
        )
    if word in NUMBER_WORDS:
        return word
    return word if at and _ROMAN.fullmatch(word) else None


def initials(shape: Shape) -> str:
    """Return the first letters of the main words."""
    return "".join(word[0] for word in shape.words if word not in STOP_WORDS)
