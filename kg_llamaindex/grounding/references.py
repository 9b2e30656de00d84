"""Ways to refer to a thing without its name: pronouns, descriptions and short forms."""

import re
from functools import lru_cache
from itertools import pairwise

from kg_llamaindex.documents.citations import is_unpaged
from kg_llamaindex.grounding.names import TITLES, Kind, name_words
from kg_llamaindex.grounding.words import STOP_WORDS, terms, words
from kg_llamaindex.schema.spelling import type_key

_PEOPLE = """author founder chairman chairwoman president director executive officer singer writer
    player actor actress artist man woman judge justice witness employee"""
_THINGS = """company firm corporation business group bank organization organisation team club band
    startup subsidiary agency university school city town village country state region county
    district island river building station ship film movie book novel album song series show game
    product system service platform tool library project program programme device event war battle
    court panel majority plurality dissent concurrence opinion judgment decision case appeal act
    statute agreement contract lease amendment document report government board"""
_ROLES = """plaintiff defendant petitioner respondent appellant appellee claimant vendor supplier
    customer client buyer seller licensor licensee contractor consultant distributor reseller lender
    borrower guarantor tenant landlord purchaser lessee lessor provider recipient
    employer party parties suspect victim"""
_QUALITIES = """majority dissenting concurring plurality lower trial district appellate present
    instant parent same"""


def _any_of(listed: str) -> str:
    return "|".join(listed.split())


_NOUNS = _any_of(f"{_PEOPLE} {_THINGS} {_ROLES}")
_DESCRIPTION = re.compile(
    rf"(?:(?:the|this|that|our|said) (?:(?:{_any_of(_QUALITIES)}) )?(?:{_NOUNS})s?"
    rf"|(?:{_any_of(_QUALITIES)}) (?:opinion|court|case|company)|(?:{_any_of(_ROLES)})s?"
    r"|company|agreement|court|majority|dissent|concurrence|(?:the )?opinion of the court"
    r"|we|i|he|she|it|they)"
)
_SELF = re.compile(r"\b(?:we|our|us|i|my|hereby|herein|hereto|this \w+|the court)\b", re.IGNORECASE)
_PERSONAL = (
    rf"he|him|his|she|her|hers|they|them|their|(?:the|this) (?:{_any_of(_PEOPLE + ' ' + _ROLES)})"
)
_THING = _any_of(f"{_THINGS} {_ROLES}")
_IMPERSONAL = rf"it|its|they|them|their|there|(?:the|this|that) (?:\w+ )?(?:{_THING})s?"
_REFERENCES = {
    Kind.PERSON: re.compile(rf"\b(?:{_PERSONAL})\b|他|她", re.IGNORECASE),
    Kind.ORGANIZATION: re.compile(rf"\b(?:{_IMPERSONAL})\b|它|其|该", re.IGNORECASE),
    Kind.OTHER: re.compile(rf"\b(?:{_PERSONAL}|{_IMPERSONAL})\b|他|她|它|其|该", re.IGNORECASE),
}
_GENERIC_WORDS = frozenset(
    f"""{_PEOPLE} {_THINGS} {_ROLES} new north south east west united national international general
    american royal first great saint st san los jr sr ii iii states college institute""".split()
)
_NUMBERED_PART = re.compile(
    r"(?:section|article|clause|paragraph|exhibit|schedule|annex|appendix|table|figure)"
    r"(?: (?:\d+[a-z]?|[a-z]|[ivx]{2,}))+"
)
_LOCAL_NAME = re.compile(
    r"(?:mr|mrs|ms|miss|mx) \w+|employee|executive|bank"
    r"|(?:the )?(?:court of appeals?|(?:district|trial) court)"
)
_OWN_NAMES = ("the court", "court", "the agreement", "agreement", "the present case")
_RULING = re.compile(
    r"(?:the )?(?:opinion of the court|(?:majority|per curiam|court['’]s) opinion|per curiam)",
    re.IGNORECASE,
)
_OFFICE = re.compile(r"^(?:(?:Chief|Associate|Circuit|District) )?(?:Justice|Judge) (?=[A-Z])")
_CITED_AS = re.compile(r"(?<=[a-z.]), (?:\d+|_+) [A-Z]\w*\..*")
_LINKED = re.compile(r"['’]s [a-z]| (?:of|in|for|against|between|with|to|by) ")
_PARTIES = re.compile(r"\s+vs?\.?\s+", re.IGNORECASE)


@lru_cache(maxsize=65536)
def is_description(name: str) -> bool:
    """Tell whether a name, like "the majority opinion", means something else in each document."""
    if name.isupper() and len(name) == 2:  # IT and WE are more likely names.
        return False
    return bool(_DESCRIPTION.fullmatch(" ".join(words(name))))


@lru_cache(maxsize=65536)
def is_local(name: str, entity_type: str) -> bool:
    """Tell whether a name, like "Mr. Smith" or "Exhibit A", holds in one document only."""
    plain = " ".join(words(name))
    is_part = _NUMBERED_PART.fullmatch(plain) and type_key(entity_type) not in ("STATUTE", "LAW")
    return is_description(name) or is_unpaged(name) or bool(is_part or _LOCAL_NAME.fullmatch(plain))


def is_self_reference(name: str) -> bool:
    """Tell whether a name, like "this case" or "we", stands for the document's own subject."""
    first, _, rest = " ".join(words(name)).partition(" ")
    own = first in ("we", "i", "this", "our") or f"{first} {rest}".strip() in _OWN_NAMES
    return own and is_description(name)


def is_ruling(name: str) -> bool:
    """Tell whether a name is one by which a court's opinion calls itself."""
    return bool(_RULING.fullmatch(name))


def is_caption(name: str, caption: str) -> bool:
    """Tell whether `name` is the case in a caption, by both its parties or by its short name."""
    sides = [set(words(side)) for side in _PARTIES.split(caption.replace("\n", " "))]
    given = [_distinctive(party.partition(",")[0], Kind.OTHER) for party in _PARTIES.split(name)]
    if len(sides) < 2 or not any(given):
        return False
    if len(given) == 1:
        return len(words(name)) == 1 and any(given[0][0] in side for side in sides)
    return any(set(given[0][-1:]) <= a and set(given[1][:1]) <= b for a, b in pairwise(sides))


def untitled(name: str) -> str:
    """Return a judge without the office, or a case without its citation. "Mr Dahl" stays."""
    return _CITED_AS.sub("", _OFFICE.sub("", name))


@lru_cache(maxsize=4096)
def is_phrase(name: str) -> bool:
    """Tell whether a name was put together to describe a thing, as "the search of the car" is."""
    parts = name.split()
    common = [part for part in parts if part.islower() and len(part) > 3 and part not in STOP_WORDS]
    return len(parts) > 2 and bool(common) and bool(_LINKED.search(name))


def describes(text: str, phrase: str) -> bool:
    """Tell whether `text` has at least half the words of a phrase, in any order."""
    wanted = set(terms(phrase))
    return 2 * len(wanted.intersection(terms(text))) >= len(wanted)


def speaks_of_itself(text: str) -> bool:
    """Tell whether `text` says "we", "this Agreement" or the like."""
    return any(found != "US" for found in _SELF.findall(text))


def references(text: str, kind: Kind) -> set[int]:
    """Return the offsets of pronouns and descriptions that could stand for a thing of this kind."""
    return {
        found.start() for found in _REFERENCES.get(kind, _REFERENCES[Kind.OTHER]).finditer(text)
    }


@lru_cache(maxsize=4096)
def short_forms(name: str, kind: Kind) -> tuple[str, ...]:
    """Return the single words by which a text may go on to call a name: a surname or first word."""
    parties = _PARTIES.split(name, maxsplit=1)
    if len(parties) == 2:
        sides = (_distinctive(party.partition(",")[0], kind) for party in parties)
        return tuple(word for side in sides for word in side[:1] + side[-1:])
    parts = _distinctive(name.partition(", ")[0], kind)
    if kind is Kind.ORGANIZATION:
        return tuple(parts[:1])
    return tuple(dict.fromkeys(parts[:1] + parts[-1:]))


def _distinctive(name: str, kind: Kind) -> list[str]:
    common = _GENERIC_WORDS | STOP_WORDS | TITLES
    return [w for w in name_words(name, kind) if len(w) > 2 and w.isalpha() and w not in common]
