"""A name reduced to the words that tell one thing from another."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

from kg_llamaindex.derivation.resolution.across.house_style import plain_name, plain_words
from kg_llamaindex.derivation.resolution.short_forms import GENERATIONS
from kg_llamaindex.grounding.names import (
    LEGAL_SUFFIXES,
    TITLES,
    Kind,
    accents_in,
    name_words,
    signs_in,
    tidied,
    tones_in,
)
from kg_llamaindex.grounding.values import NUMBER_WORDS
from kg_llamaindex.grounding.words import STOP_WORDS, fold, is_unspaced
from kg_llamaindex.providers.usage import count_tokens

_LEGAL_PHRASES = re.compile(
    r"\b(?:(?:open |closed |public )?joint[ -]stock company|(?:public )?limited (?:liability )?"
    r"(?:company|partnership)|(?:naamloo?ze|besloten) vennootschap|soci[eé]t[eé] anonyme"
    r"|gesellschaft mit beschr\w+ haftung|kabushiki kaisha|sociedad an[oó]nima|sp\. z o\.o\.?"
    r"|s\.?a\.?(?:b\.?)? de c\.?v\.?|a\.ş\.?|tbk\b|s\.r\.o\.?|d\.o\.o\.?|kft\b\.?|a/s\b|ehf\b"
    r"|s\.l\.(?:u\.)?$)",
    re.IGNORECASE,
)
_LEADING_FORMS = frozenset(
    {
        "nv",
        "bv",
        "ooo",
        "oao",
        "zao",
        "pao",
        "jsc",
        "pjsc",
        "ojsc",
        "llc",
        "ltd",
        "pt",
        "uab",
        "sia",
    }
    | {"ооо", "оао", "зао", "пао", "ао", "тов"}
)
_CLOSING_FORMS = frozenset({"nv", "bv", "gmbh", "sarl", "srl"})
"""What follows these is an address, unless it has ordinary words as in "Acme NV Pension Fund"."""
_SPLIT_FORM = re.compile(r"\b([NB])[ .,]+(V)\b", re.IGNORECASE)
_ROMAN = re.compile(r"x{0,3}(?:ix|iv|v?i{0,3})")
_DOTTED = re.compile(r"([^\W\d_]+)\.(?!\w)")
_QUALIFIER = re.compile(r" \(([a-z ]+)\)$")
_NICKNAME = re.compile(r" [\"“'‘(](?![JS]r\b)(\w+)[\"”'’)](?= )")
_RANKS = TITLES - {"mrs"} | frozenset(
    """captain capt colonel col general gen major lieutenant lt sergeant sgt admiral rev reverend
    father fr rabbi imam hon lord sheikh shri smt herr frau mme ing eng dott detective governor
    sen rep gov pres amb adm cmdr maj mayor ambassador
    dottssa dipl mag dra sra""".split()  # noqa: SIM905
)
_GIVEN_NAMES = {"wm": "william", "chas": "charles", "thos": "thomas", "robt": "robert"}
_IN_ONE_WAY = _GIVEN_NAMES | {"junior": "jr", "senior": "sr"}
_DEGREES = re.compile(
    r"(?:,? (?:Ph\.? ?D|M\.?D|Esq|MBA|CPA|CFA|MPH|MSc|RN|[OMC]BE|[QK]C|MP)\.?)+$"
    r"|(?:さん|様|氏|先生|씨)$"
)
_GREEK_LETTER = re.compile("(?<![α-ωά-ώΑ-Ω])[α-λν-ω](?![α-ωά-ώ])")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "ō": "ou"})
_SURNAME_IN_CAPITALS = re.compile(r"([A-Z]{4,}) ([A-Z][a-z]+)")


class Shape(NamedTuple):
    """Two names can be one only if their `marks` are equal: numbers, generations and parties."""

    words: tuple[str, ...]
    kind: Kind
    marks: tuple[str, ...]
    letters: str
    """The words without spaces."""
    cut: tuple[str, ...] = ()
    """The words that were written with a full stop."""
    qualifier: tuple[str, ...] = ()
    """The last words, if they stood in brackets, as in "Emma (novel)"."""
    nickname: str = ""
    other_letters: str = ""
    """The same, with "ue" for "ü" or in Latin letters, if that differs."""
    tones: str = ""
    accents: str = ""

    def clashes_with(self, other: "Shape") -> bool:
        """Tell whether both have a nickname or both have tones, and these differ."""
        if self.nickname and other.nickname and self.nickname != other.nickname:
            return True
        is_tonal = bool(self.tones or other.tones)
        return is_tonal and bool(self.accents and other.accents) and self.accents != other.accents


def shape_of(name: str, kind: Kind) -> Shape:
    """Take away titles, legal forms and the address that follows a legal form."""
    name = plain_name(tidied(name))
    if name.isascii():
        return _shape(name, kind)
    name = _GREEK_LETTER.sub(lambda one: unicodedata.name(one[0]).split()[-1].lower(), name)
    own = _shape(name, kind)
    other = unicodedata.normalize("NFC", name.lower()).translate(_SPELLED_OUT)
    latin = _shape(other if is_unspaced(name) else anyascii(other), kind).letters
    other_letters = "" if latin == own.letters else latin
    return own._replace(other_letters=other_letters, tones=tones_in(name), accents=accents_in(name))


def _shape(name: str, kind: Kind) -> Shape:
    if kind is Kind.PERSON:
        words = _of_person(_NICKNAME.sub("", _DEGREES.sub("", name)))
    else:
        words = _of_organization(name) if kind is Kind.ORGANIZATION else name_words(name, kind)
        words = plain_words(words)
    if "v" in words[1:-1] and kind is not Kind.PERSON:
        marks = words
    else:
        marks = tuple(filter(None, (_mark(words, at, kind) for at in range(len(words)))))
    cut = tuple(map(fold, _DOTTED.findall(name))) if "." in name else ()
    last = tuple(found[1].split()) if (found := _QUALIFIER.search(name)) else ()
    qualifier = last if words[-len(last) :] == last else ()
    nickname = fold(found[1]) if kind is Kind.PERSON and (found := _NICKNAME.search(name)) else ""
    marks = (*marks, *signs_in(name, kind))
    return Shape(words, kind, marks, "".join(words), cut, qualifier, nickname)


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
    given, _, last = given.partition(",")
    if (
        comma
        and after
        and GENERATIONS.issuperset(name_words(last))
        and not GENERATIONS.issuperset(after)
    ):
        name = f"{given} {family} {last}"
    elif marked := _SURNAME_IN_CAPITALS.fullmatch(name):
        name = f"{marked[2]} {marked[1]}"
    words = name_words(name, Kind.PERSON)
    while len(words) > 2 and words[0] in _RANKS:
        words = words[1:]
    return tuple(_IN_ONE_WAY.get(word, word) for word in words)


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
    return tuple(kept)


def _mark(words: tuple[str, ...], at: int, kind: Kind) -> str | None:
    word = words[at]
    if word in GENERATIONS:
        return _IN_ONE_WAY.get(word, word)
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
