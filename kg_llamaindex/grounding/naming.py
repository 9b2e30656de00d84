"""Decides whether a passage spells out a name, in any of the ways that writers vary one."""

import re
from functools import cached_property, lru_cache

from rapidfuzz.distance import OSA

from kg_llamaindex.claims import Span
from kg_llamaindex.grounding.languages import inflects
from kg_llamaindex.grounding.names import LEGAL_SUFFIXES, Kind, name_words
from kg_llamaindex.grounding.values import NUMBER_WORDS, SCALES, readings, states_values
from kg_llamaindex.grounding.words import (
    SIGN,
    STOP_WORDS,
    fold,
    is_unspaced,
    signs_in_words,
    stem,
    words,
)

_QUALIFIER = re.compile(r"\s*\([^()]*\)")
_ACRONYM = re.compile(r"\b(?:[A-Z][.&]? ?){2,6}(?![a-z])")
_NUMERIC = re.compile(r"\d+(?:st|nd|rd|th|s|m|k|bn|e\d*)?")
_LINE_END_HYPHEN = re.compile(r"(?<=[a-z])[-\u00ad]\s*\n\s*(?=[a-z])")
_FOOTNOTE = re.compile("(?<=[^\\W\\d]{3})[¹²³⁰⁴-⁹]+")
_TOKEN = re.compile(r"[^\W_]+|[,;:()]|\.(?= [A-Z])")
_SPACED_INITIALS = re.compile(r"(?<=\b[A-Z]\.) (?=[A-Z]\.)")
_SECTION = re.compile(r"(?<=C\. )§ ?\d+[a-z]?")
_APART = ("", " ")
_SHARE_OF_WORDS = 0.6
_GAP = 3
# Peoples whose adjective does not show their country's name.
_PEOPLES = {
    "united states": "american",
    "united kingdom": "british",
    "great britain": "british",
    "england": "english",
    "france": "french",
    "spain": "spanish",
    "netherlands": "dutch",
    "denmark": "danish",
    "norway": "norwegian",
    "switzerland": "swiss",
    "greece": "greek",
    "poland": "polish",
    "finland": "finnish",
    "ireland": "irish",
    "scotland": "scottish",
    "wales": "welsh",
    "germany": "german",
    "portugal": "portuguese",
    "philippines": "filipino",
    "thailand": "thai",
}


def find_name(text: str, name: str, start: int = 0) -> Span | None:
    """Return where `name` first stands in `text` as whole words, spelled exactly so."""
    at = text.find(name, start) if name else -1
    while at >= 0:
        end = at + len(name)
        if text[at - 1 : at] in _APART and text[end : end + 1] in _APART:
            return at, end
        joined = _joins(text[at - 1 : at], name[0]) or _joins(name[-1], text[end : end + 1])
        # "5" does not stand in "5.2" or "1,5".
        decimal = name[-1].isdigit() and re.match(r"[.,]\d", text[end : end + 2])
        decimal = decimal or (name[0].isdigit() and re.fullmatch(r"\d[.,]", text[at - 2 : at]))
        is_signed = SIGN.match(text, end) or (
            name[0].isdigit() and re.fullmatch(r"\W?[-−]", text[max(0, at - 2) : at])
        )
        if not joined and not decimal and not is_signed:
            return at, end
        at = text.find(name, at + 1)
    return None


def names(text: str, name: str) -> bool:
    """Tell whether `text` holds `name`, allowing for case, accents, inflection and abbreviation."""
    if find_name(text, name):
        return True
    if name.count("(") != name.count(")"):  # A piece cut from something longer names nothing.
        return False
    if (section := _SECTION.search(name)) and re.search(rf"{re.escape(section[0])}\b", text):
        return True  # "§101" for "35 U.S.C. §101"
    passage = _passage(text)
    return any(passage.holds(form) for form in _forms(name)) and not passage.has_another(name)


def _joins(left: str, right: str) -> bool:
    is_word = left.isalnum() and (right.isalpha() or right.isdecimal())
    return is_word and not is_unspaced(left + right)


@lru_cache(maxsize=4096)
def _forms(name: str) -> tuple[str, ...]:
    """Return the name, the name without a qualifier as in "Java (island)", and its adjective."""
    spaced = signs_in_words(name.replace("_", " ").strip(" \"'"))
    bare = _QUALIFIER.sub("", spaced).strip()
    forms = _closed_up(spaced), _closed_up(bare), _PEOPLES.get(fold(bare).removeprefix("the "))
    return tuple(dict.fromkeys(filter(None, forms)))


def _closed_up(text: str) -> str:
    """Write "U. S. C." as "U.S.C."."""
    return _SPACED_INITIALS.sub("", text)


class _Passage:
    def __init__(self, text: str) -> None:
        self._text = _closed_up(signs_in_words(_FOOTNOTE.sub("", _LINE_END_HYPHEN.sub("", text))))
        self._words = words(self._text)
        self._vocabulary = frozenset(self._words)

    def holds(self, name: str) -> bool:
        parts = words(name)
        if not parts:
            return False
        if is_unspaced(name):
            return "".join(name_words(name)) in "".join(self._words)
        has_digits = any(c.isdigit() for c in name)
        if has_digits and parts[-1] in LEGAL_SUFFIXES and len(parts) > 1:
            return names(self._text, name.rpartition(" ")[0])
        is_value = has_digits and _NUMERIC.fullmatch(parts[0]) and "§" not in name
        if self._has_run("".join(parts)) and not is_value:
            return True
        if has_digits and not states_values(self._text, name):
            return False
        if readings(name) and (has_digits or len(parts) == 1):
            rest = [p for p in parts if not (_NUMERIC.fullmatch(p) or p in NUMBER_WORDS)]
            if not set(rest) - SCALES.keys() - STOP_WORDS:
                return states_values(self._text, name)
        return self._has_most_words(name) or (not has_digits and self._has_acronym(name, parts))

    def has_another(self, name: str) -> bool:
        """Tell whether the name is only begun, and goes on as another: Pike Sr. for Pike Jr."""
        own = re.findall(r"[^\W_]+", _QUALIFIER.sub("", name.replace("_", " ")))
        parts, folded = list(map(fold, own)), [fold(token) for token in self._tokens]
        if len(own) < 2 or self._has_run("".join(parts)):
            return False
        for at in range(1, len(own)):
            begun, word = parts[max(0, at - 2) : at], parts[at]
            if own[at].islower() or word in LEGAL_SUFFIXES or (word[1:] and self._places(word)):
                continue
            for place in range(len(begun), len(folded)):
                other = folded[place]
                if (
                    folded[place - len(begun) : place] == begun
                    and self._tokens[place][0].isupper()
                    and not self._tokens[place - 1].isdigit()
                    and other not in (*parts, *LEGAL_SUFFIXES)
                    and not (other.startswith(word) or word.startswith(other))
                ):
                    return True
        return False

    @cached_property
    def _tokens(self) -> list[str]:
        return _TOKEN.findall(self._text)

    def _has_run(self, joined: str) -> bool:
        """Tell whether some consecutive words spell `joined`, however they are spaced."""
        squashed, edges = self._squashed
        at = squashed.find(joined)
        while at >= 0 and not (at in edges and at + len(joined) in edges):
            at = squashed.find(joined, at + 1)
        return at >= 0

    def _has_most_words(self, name: str) -> bool:
        """Tell whether most of the name's words stand close together and in order."""
        parts = words(" ".join(name_words(name, Kind.OTHER)))
        content = [part for part in parts if part not in STOP_WORDS and len(part) > 1] or parts
        content = [part for part in content if not _NUMERIC.fullmatch(part)]
        # The kind of thing may go unsaid, as in "English language", and so may a unit.
        *before, last = name.split()
        if len(content) > 1 and last.islower() and not any(map(str.islower, before)):
            content.pop()
        if name[:1].isdigit() and not any(map(str.isupper, name)):
            return True
        # A list of names is no name, so across a comma no word may be missing.
        share = 1 if ", " in name else _SHARE_OF_WORDS
        chains: dict[int, int] = {}
        for word in content:
            chains |= {
                at: 1 + max((n for p, n in chains.items() if 0 < at - p <= _GAP), default=0)
                for at in self._places(word)
            }
        return bool(chains) and max(chains.values()) >= share * len(content)

    def _places(self, word: str) -> list[int]:
        root = stem(word)
        same = {
            w
            for w in self._vocabulary
            if (w[0] == word[0] and (stem(w) == root or _alike(word, w)))
            or ((w[0] == word[0] or not w.isascii()) and inflects(word, w, self._text))
        }
        return [at for at, other in enumerate(self._words) if other in same] if same else []

    def _has_acronym(self, name: str, parts: list[str]) -> bool:
        initials = "".join(part[0] for part in parts if part not in STOP_WORDS)
        if len(initials) > 1 and any(
            # "USA" abbreviates "United States" too.
            short == initials or short[:-1] == initials
            for short in self._acronyms
        ):
            return True
        letters = "".join(parts)
        return (
            name.isupper()
            and 1 < len(letters) < 7
            and any(run in (letters, letters[:-1]) for run in self._initials)
        )

    @cached_property
    def _squashed(self) -> tuple[str, set[int]]:
        edges, length = {0}, 0
        for word in self._words:
            length += len(word)
            edges.add(length)
        return "".join(self._words), edges

    @cached_property
    def _acronyms(self) -> set[str]:
        return {"".join(words(found)) for found in _ACRONYM.findall(self._text)}

    @cached_property
    def _initials(self) -> set[str]:
        runs = re.findall(r"[A-Z]\w+(?:[ -](?:(?:of|and|for|the) )*[A-Z]\w+)+", self._text)
        return {fold("".join(re.findall(r"\b[A-Z]", run.removeprefix("The ")))) for run in runs}


_passage = lru_cache(maxsize=512)(_Passage)

_ADJECTIVE = re.compile(r"(?:ians?|ans?|ns?|ese|ish|ist|ic|i)$")


def _alike(word: str, other: str) -> bool:
    """Allow for a slip of one letter in a long word, and for "Italy" beside "Italian"."""
    if word[:3] != other[:3]:
        return False
    if min(len(word), len(other)) > 6 and OSA.distance(word, other, score_cutoff=1) <= 1:
        return True
    return any(
        len(root := _ADJECTIVE.sub("", adjective)) > 3
        and root != adjective
        and noun.startswith(root)
        and len(noun) - len(root) < 3
        for adjective, noun in ((word, other), (other, word))
    )
