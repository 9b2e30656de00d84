"""What the spellings of one name have in common."""

import html
import re
import unicodedata
from enum import Enum
from functools import lru_cache
from itertools import pairwise

from kg_llamaindex.grounding.words import fold
from kg_llamaindex.schema.spelling import type_key


class Kind(Enum):
    """The broad sort of thing that a type names, where names of that sort have habits."""

    PERSON = "person"
    ORGANIZATION = "organization"
    THING = "thing"
    OTHER = "other"
    """Of no type, or of one that may be a firm's."""


_PERSON_TYPES = {"PERSON", "PER", "PEOPLE", "HUMAN", "INDIVIDUAL", "JUDGE", "ATTORNEY", "EMPLOYEE"}
_ORGANIZATION_TYPES = {
    *("ORGANIZATION", "ORG", "COMPANY", "CORPORATION", "BUSINESS", "FIRM", "INSTITUTION"),
    *("LAWFIRM", "FINANCIALENTITY", "BANK", "VENDOR", "SUPPLIER"),
}
_MAY_BE_A_FIRM = re.compile(
    "ORG|COMPAN|CORP|FIRM|ENTITY|PARTY|CUSTOMER|CLIENT|AGENCY|MANUFACTURER|INVESTOR|EMPLOYER|FUND"
    "|PARTNER|SUBSIDIARY|AIRLINE|PUBLISHER|OPERATOR|OWNER|CONTRACTOR|COMPETITOR|ISSUER|INSURER"
)
LEGAL_SUFFIXES = frozenset(
    """inc incorporated corp corporation co company ltd limited llc llp lp plc pty pte pvt gmbh mbh
    ag aktiengesellschaft kg kgaa se sa sas sarl srl spa nv bv ab aktiebolag as asa aps oy oyj kk
    ooo oao zao pao jsc pjsc ojsc ltda bhd sdn""".split()  # noqa: SIM905
)
TITLES = frozenset(
    """mr mrs ms miss mx dr prof professor sir dame judge justice chief president
    senator""".split()  # noqa: SIM905
)
_HONORIFICS = frozenset({"mr", "ms", "miss", "mx", "dr", "prof", "professor"})
_UNSPACED_SUFFIX = re.compile("(?<=..)(?:股份有限公司|有限责任公司|有限公司|株式会社)$")
_INITIALS = re.compile(r"\b[a-z](?:[./] ?[a-z]\b)+\.?")
# Besides letters and digits: what tells 1.5 from 15, -5 from 5, $5 from 5% and C++ from C#.
_TOKEN = re.compile(
    r"(?:^-(?=\d))?(?:[^\W_]|(?<=\d)\.(?=\d)|[\u0900-\u0dff\u0e00-\u0e7f$€£¥%])+[+#]*"
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_TRADEMARK = re.compile(r"[™®℠]|\((?:TM|R)\)$")
_MINUS = re.compile(r"−|(?<![\w.])–(?=[\d$])")
_SIGNS = re.compile(
    r"(?<=[^\W_])\*|(?<=[A-Z\d])-(?=$| (?!and|or)[A-Za-z])|(?<![\w.])\.(?=\d|[A-Z]{2})"
    r"|^-(?=[$€£¥])|(?<=[ (])-(?=[\d$€£¥]|\))|(?<![\w+])\+(?=[\d)])|[<>≤≥=±≠♭‰₠-₫₭-₿²³]"
)
_TONAL = re.compile("[\u1ea0-\u1ef9ơưƠƯǍ-ǜ]")
_LONG_FORMS = {
    **{"incorporated": "inc", "corporation": "corp", "company": "co", "limited": "ltd"},
    **{"aktiengesellschaft": "ag", "aktiebolag": "ab"},
}


@lru_cache(maxsize=4096)
def kind_of(entity_type: str | None) -> Kind:
    """Return the sort of thing that an entity type names."""
    key = type_key(entity_type or "")
    if key in _PERSON_TYPES:
        return Kind.PERSON
    if key in _ORGANIZATION_TYPES:
        return Kind.ORGANIZATION
    return Kind.OTHER if not key or _MAY_BE_A_FIRM.search(key) else Kind.THING


@lru_cache(maxsize=65536)
def name_words(name: str, kind: Kind = Kind.OTHER) -> tuple[str, ...]:
    """Return the words that identify a name: no article, honorific or legal suffix."""
    folded = _THOUSANDS.sub("", fold(name).strip()).replace("&", " and ")
    folded = _INITIALS.sub(lambda found: re.sub("[./ ]", "", found[0]) + " ", folded)
    found = _TOKEN.findall(_UNSPACED_SUFFIX.sub("", folded).replace("'", "").replace("’", ""))
    if len(found) > 1 and found[0] == "the":
        del found[0]
    if kind is Kind.PERSON:
        # Before a lone surname, the honorific is all that tells Mr Dahl from Ms Dahl.
        # Mrs always stays, as Mrs John Dahl is not John Dahl.
        return tuple(found[1:] if len(found) > 2 and found[0] in _HONORIFICS else found)
    if kind is Kind.THING:
        return tuple(found)
    # Without a type to go by, "holding company" keeps its last word and "Ford Company" does not.
    if kind is Kind.ORGANIZATION or not name.rpartition(" ")[2].islower():
        while len(found) > 1 and found[-1] in LEGAL_SUFFIXES:
            del found[-1]
            if len(found) > 1 and found[-1] == "and":
                del found[-1]
    return tuple(found)


@lru_cache(maxsize=65536)
def name_key(name: str, kind: Kind = Kind.OTHER) -> str:
    """Return the loose key of a name, with the signs and tones in it that carry meaning.

    Entities are stored under this key, so a change here needs a new format version.
    """
    name = tidied(name)
    marks = signs_in(name, kind) + tones_in(name)
    return f"{loose_key(name, kind)} ~{marks}" if marks else loose_key(name, kind)


def tidied(name: str) -> str:
    """Return a name without HTML's escapes and trademark signs, and with one minus and sharp."""
    if name.isalnum():
        return name
    plain = _TRADEMARK.sub("", html.unescape(name) if ";" in name else name)
    return _MINUS.sub("-", plain).replace("♯", "#") or name


def signs_in(name: str, kind: Kind) -> str:
    """Return what tells F* from F, .NET from NET and <5 from >5."""
    if kind in (Kind.PERSON, Kind.ORGANIZATION):
        return ""
    return "".join(
        _SIGNS.findall(name.removeprefix("*").removesuffix("*") if name[:1] == "*" else name)
    )


def tones_in(name: str) -> str:
    """Return the accents of a name in Vietnamese or pinyin, where they tell Hùng from Hưng."""
    is_tonal = not name.isascii() and _TONAL.search(unicodedata.normalize("NFC", name))
    return accents_in(name) if is_tonal else ""


def accents_in(name: str) -> str:
    """Return each word's accents, whichever of its letters they stand on."""
    parts = unicodedata.normalize("NFD", name).split()
    return "|".join("".join(sorted(filter(unicodedata.combining, part))) for part in parts).strip(
        "|"
    )


@lru_cache(maxsize=65536)
def loose_key(name: str, kind: Kind) -> str:
    """Return a name without its case, spacing, accents, punctuation and legal suffix.

    Names are looked up by it, and format 1 stored entities under it.
    """
    parts = name_words(name, kind)
    spaced = (f" {b}" if _needs_space(a, b, "(" in name) else b for a, b in pairwise(parts))
    return "".join([*parts[:1], *spaced]) or " ".join(fold(name).split())


def _needs_space(left: str, right: str, has_brackets: bool) -> bool:
    """Keep "1 5" from "15", "Li Na" from "Lina" and "2(i)(i)" from "2(ii)"."""
    if left[-1].isdigit() and right[0].isdigit():
        return True
    is_short = len(left) == len(right) == 2 or (has_brackets and len(left) == len(right) == 1)
    return is_short and (left + right).isascii() and (left + right).isalpha()


def differ_in_legal_form(one: str, other: str) -> bool:
    """Tell whether both names have a legal suffix, and not the same: "Acme AG" and "Acme Ltd"."""
    forms = []
    for name in (one, other):
        suffix = name_words(name, Kind.PERSON)[len(name_words(name, Kind.ORGANIZATION)) :]
        forms.append(_LONG_FORMS.get(suffix[-1], suffix[-1]) if suffix else None)
    return None not in forms and forms[0] != forms[1]


def lookup_key(name: str) -> str:
    """Return the key under which a name of unknown type is looked up."""
    return loose_key(name, Kind.ORGANIZATION)
