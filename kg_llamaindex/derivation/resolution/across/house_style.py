"""One way to write what writers vary: abbreviations, numbers, regional spellings and asides."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from kg_llamaindex.grounding.definitions import abbreviates
from kg_llamaindex.grounding.languages import is_english_word
from kg_llamaindex.grounding.values import ORDINALS

_BESIDE_THE_NAME = re.compile(
    r"['’]s$|, The$|^(?:株式会社|有限会社|[(（][주株][)）]|주식회사 |г\. ?|город )"
    r'| \((?:the )?["“][^"”]+["”]\)$| programming language$| [Nn]\.?[º°]'
    r"|(?<= )v(?:ersion |\.? ?)(?=\d)|^(?:Die|Der|Das|Het) (?=\w+ \w)"
    r"| \((?:NYSE|NASDAQ|Nasdaq|LSE|TSX|ASX|HKEX|Euronext|OTC\w*): ?[\w.]+\)$"
)
_IN_OTHER_WORDS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(short), full)
    for short, full in (
        (r"\b((?:19|20)\d\d)[-–/](?:19|20)(\d\d)\b", r"\1-\2"),
        (r" \+ ", " and "),
        (r"(?<=[a-z]{2})\+(?![+\w])", " plus"),
        (r'(?<=\d)["”″](?!\w)', " inch"),
        (r"(?<=[A-Z]{2})v(?=\d)", " "),
        (r"\bQ([1-4])\b", lambda found: f"{ORDINALS[int(found[1]) - 1]} quarter"),
        (r"\b([1-9]|1\d|20)(?:st|nd|rd|th)\b", lambda found: ORDINALS[int(found[1]) - 1]),
        (r"%", " percent"),
        (r"(?<=[a-z]{3})str\.", "strasse"),
        (r"(?<=\d)(?:ème|eme|ᵉ)\b", "e"),
        (r"(?<= )['’]([0-3]\d)$", r"20\1"),
    )
]
_BRACKETED = re.compile(r"(.+) [(\[]([^()\[\]]+)[)\]]")
# Vowel points and hamzas of Hebrew and Arabic, the nukta, and a long katakana word's last mark.
_OPTIONAL_MARKS = re.compile(
    "[\u0591-\u05c7\u064b-\u0655\u0640\u093c]|(?<=[\u3099-ー]{4})ー(?![ァ-ヶ])"
)
_HAN_ORDINAL = re.compile("(?<=第)([一二三四五六七八九]?十)?([一二三四五六七八九])?")
_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_IN_FULL = dict(
    pair.split(":")
    for pair in """mt:mount ft:fort intl:international natl:national univ:university dept:department
    assn:association inst:institute bros:brothers blvd:boulevard ave:avenue rd:road vol:volume
    govt:government mfg:manufacturing mk:mark et:and und:and y:and vs:v versus:v sta:santa sto:santo
    str:strasse ул:улица gebr:gebruder ets:etablissements co:company corp:corporation
    """.split()  # noqa: SIM905
)
_CARDINALS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBERED = ("part", "volume", "vol", "book", "phase", "mark", "mk")
_AMERICAN = [
    (re.compile(british), american)
    for british, american in (
        (r"(?<=\w{3})our(?=s?$|hood|ed$|ite)", "or"),
        (r"(?<=\w{3}[iy])s(?=ation|e[drs]?$|ing$)", "z"),
        (r"(?<=\w\w[bt])(?<!timb)re(?=s?$)", "er"),
        (r"(?<=\w{3})ence(?=s?$)", "ense"),
        (r"(?<=gram)me|(?<=log)ue|(?<=min)i(?=um)|(?<=^ag)e(?=ing)", ""),
        (r"(?<=\w\wel)l(?=ing|e[dr])|(?<=\w)[ao](?=e[a-z]{3})", ""),
        (r"(?<=sul)ph", "f"),
    )
]
_MAY_BE_BRITISH = re.compile("|".join(pattern.pattern for pattern, _ in _AMERICAN))


def plain_name(name: str) -> str:
    """Return a name without its own acronym and optional marks, and with plain digits."""
    name = _BESIDE_THE_NAME.sub("", name) or name
    if both := _BRACKETED.fullmatch(name):
        for short, long in (both.groups(), both.groups()[::-1]):
            name = long if short.isupper() and abbreviates(short, long) else name
    if not name.isascii():
        name = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", name)) or name
        name = "".join(str(unicodedata.decimal(c, c)) for c in unicodedata.normalize("NFC", name))
        name = _HAN_ORDINAL.sub(_in_digits, name)
    if not name.replace(" ", "").isalpha():
        for short, full in _IN_OTHER_WORDS:
            name = short.sub(full, name)
    return name


def _in_digits(found: re.Match[str]) -> str:
    tens = 10 * unicodedata.numeric(found[1][:-1] or "一") if found[1] else 0
    return f"{tens + unicodedata.numeric(found[2] or '0'):.0f}" if found[0] else ""


def plain_words(words: tuple[str, ...]) -> tuple[str, ...]:
    """Return the words of a thing's name in full and in American spelling, with its year last."""
    words = tuple(_in_full(words, at) for at in range(len(words)))
    if len(words) > 2 and _YEAR.fullmatch(words[0]) and not words[1].isdigit():
        return (*words[1:], words[0])
    if len(words) > 2 and words[-2] == "of" and _YEAR.fullmatch(words[-1]):
        return (*words[:-2], words[-1])
    return words


def _in_full(words: tuple[str, ...], at: int) -> str:
    word = words[at]
    if at and word in _NUMERALS and (words[at - 1] in _NUMBERED or len(word) > 1):
        return str(_NUMERALS.index(word) + 1)
    if word in _CARDINALS and len(words) > 2:
        return str(_CARDINALS.index(word) + 2)
    if word == "gen" and any(other.isdigit() or other in ORDINALS for other in words):
        return "generation"
    if word == "st" and len(words) > 1:
        return "street" if at == len(words) - 1 else "saint"
    return _IN_FULL.get(word) or _american(word)


@lru_cache(maxsize=65536)
def _american(word: str) -> str:
    if not _MAY_BE_BRITISH.search(word) or not is_english_word(word):
        return word
    spelled = (pattern.sub(american, word) for pattern, american in _AMERICAN)
    return next((other for other in spelled if other != word and is_english_word(other)), word)
