"""How far two names' spelling says that they are one."""

import re
from bisect import bisect_right
from collections import Counter
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple

from nicknames import NickNamer
from rapidfuzz.distance import OSA, Levenshtein

from kg_llamaindex.derivation.resolution.across.rewordings import may_narrow, rewording
from kg_llamaindex.derivation.resolution.across.shapes import Shape, initials, is_common
from kg_llamaindex.grounding.languages import is_english_word
from kg_llamaindex.grounding.names import Kind
from kg_llamaindex.grounding.words import is_unspaced, stem
from kg_llamaindex.plurals import counted

WEAK = 0.8
"""A score that only two shared neighbours can lift to a merge."""
# Spellings of one sound, as names are carried from one alphabet into another.
_SOUNDS = [
    (re.compile(pattern), same)
    for pattern, same in (
        ("ph", "f"),
        ("ck|q|kh", "k"),
        ("ou|oo", "u"),
        ("[yj]", "i"),
        ("ie(?=.)", "i"),
        ("^ie", "e"),
        ("tz", "z"),
        ("x", "ks"),
        ("w", "v"),
        (r"(.)\1+", r"\1"),
    )
]


class Likeness(NamedTuple):
    """A score from 0 to 1 with its reason. A `partial` name may fit several longer ones.

    One that `needs_judge` is at most doubtful, whatever else speaks for it.
    """

    score: float
    reason: str
    partial: bool = False
    is_slip: bool = False
    needs_judge: bool = False


def likeness(one: Shape, other: Shape) -> Likeness | None:
    """Compare a name with an established one. None means that they are two things."""
    if one.marks != other.marks or not one.words or not other.words or one.clashes_with(other):
        return None
    if bool(one.other_letters) != bool(other.other_letters) and len(one.letters) > 5:
        latin = [shape.other_letters or shape.letters for shape in (one, other)]
        if one.letters != other.letters and sounds(latin[0]) == sounds(latin[1]):
            return Likeness(0.93, "the same in other letters")
    if one.letters == other.letters:
        # Li Na is not Lina.
        is_short = len(one.letters) < 6 and one.words != other.words and not one.marks
        is_short = is_short and not is_unspaced(one.letters)
        return Likeness(WEAK if is_short else 1, "the same but for titles, legal form or address")
    if "v" in one.marks and one.kind is not Kind.PERSON:
        return None
    found = _as_people(one, other) if one.kind is Kind.PERSON else _as_things(one, other)
    slip = _slip(one, other)
    return max(found, slip) if found and slip else found or slip


@lru_cache(maxsize=65536)
def sounds(word: str) -> str:
    """Return a word with the usual variants of transliteration made one."""
    for pattern, same in _SOUNDS:
        word = pattern.sub(same, word)
    return word


def _as_people(one: Shape, other: Shape) -> Likeness | None:
    is_fuller = (len(one.words), len(one.letters)) > (len(other.words), len(other.letters))
    few, many = (other.words, one.words) if is_fuller else (one.words, other.words)
    if len(few) < 2:
        is_first = len(many) > 1 and many[0] in full_names(few[0])
        reason = "one may be the other's first name"
        return Likeness(0.76, reason, partial=True, needs_judge=True) if is_first else None
    if len(few) == len(many) and few in (many[1:] + many[:1], many[-1:] + many[:-1]):
        return Likeness(0.92 if len(few) > 2 else WEAK, "the same names in another order")
    if len(one.letters) > 8 and sounds(one.letters) == sounds(other.letters):
        return Likeness(0.93, "they sound alike", is_slip=True)
    rest = iter(many[1:-1])
    middles = (any(word in (full, full[0]) for full in rest) for word in few[1:-1])
    if few[-1] != many[-1] or not all(middles):
        return None
    if few[0] == many[0] and len(few[0]) > 1:
        # Two names alone are shared by many people, and a middle initial narrows them little.
        is_rare = len(few[-1]) > 7 and not _is_known(few[-1]) and len(many[1]) == 1
        score = 0.92 if len(few) > 2 or is_rare else WEAK
        return Likeness(score, "one has more of the middle names", partial=True)
    if few[0] in full_names(many[0]) or many[0] in full_names(few[0]):
        return Likeness(WEAK, "one may be a nickname", needs_judge=True)
    return Likeness(WEAK, "one has an initial", partial=True) if few[0] == many[0][0] else None


@lru_cache(maxsize=16384)
def full_names(given: str) -> frozenset[str]:
    """Return a given name, with those that it may be short for."""
    return frozenset({given, *_nicknames().canonicals_of(given)})


@cache
def _nicknames() -> NickNamer:
    return NickNamer()


def _as_things(one: Shape, other: Shape) -> Likeness | None:
    few, many = (other, one) if len(one.words) > len(other.words) else (one, other)
    if (
        len(few.words) == 1
        and len(many.words) > 1
        and len(few.letters) > 1
        and few.letters == initials(many)
    ):
        return Likeness(WEAK, "one is the other's initials", partial=True)
    if reason := rewording(one, other):
        return Likeness(0.92, reason, partial=True, needs_judge=may_narrow(one, other))
    if few.letters[0] != many.letters[0]:
        return None
    if len(few.words) > 1 and len(few.words) == len(many.words):
        changed = [pair for pair in zip(few.words, many.words, strict=True) if pair[0] != pair[1]]
        if len(changed) == 1 and _is_misspelt(*changed[0]):
            return Likeness(0.92, "a common word is misspelt", is_slip=True)
        pairs = [sorted(pair, key=len) for pair in zip(few.words, many.words, strict=True)]
        if all(a == b or (len(a) > 3 and b.endswith("s") and stem(a) == stem(b)) for a, b in pairs):
            return Likeness(0.92, "singular and plural")
        is_cut = all(a == b or (b.startswith(a) and 4 <= len(a) <= len(b) - 3) for a, b in pairs)
        is_cut = is_cut and not all(_is_known(a) for a, b in pairs if a != b)
        if is_cut and len(few.words) > 2 and one.kind is Kind.ORGANIZATION:
            return Likeness(0.92, "one has words cut short")
    if one.kind is Kind.ORGANIZATION and few.words == many.words[: len(few.words)]:
        return Likeness(0.75, "one begins the other", partial=True)
    return None


def _slip(one: Shape, other: Shape) -> Likeness | None:
    """Allow each word slips by its length, so that a long shared part cannot hide another word."""
    distance = OSA.distance(other.letters, one.letters, score_cutoff=4)
    if distance > 4:
        return None
    ends = list(accumulate(map(len, other.words)))
    slips: Counter[int] = Counter()
    edits = Levenshtein.editops(other.letters, one.letters)
    lengths, is_another = [len(word) for word in other.words], False
    for edit in edits:
        at = edit.src_pos
        is_added = edit.tag == "insert"
        word = min(bisect_right(ends, at - is_added), len(ends) - 1)
        start, length = ends[word] - len(other.words[word]), len(other.words[word])
        if at == start and length < 9:
            return None
        slips[word] += 1
        lengths[word] -= edit.tag == "delete"
        changed = other.letters[at : at + 1], one.letters[edit.dest_pos : edit.dest_pos + 1]
        is_another |= at >= ends[word] - 1 and not {"a", "s"}.isdisjoint(changed)
    swaps = len(edits) - distance
    if any(count - swaps > _allowed(lengths[word]) for word, count in slips.items()):
        return None
    score = 1 - distance / max(len(one.letters), len(other.letters))
    # Maria is not Mario, Iceland is not Ireland, and sulfate is not sulfite.
    pairs = zip(one.words, other.words, strict=False)
    are_words = any(_are_two_words(a, b) for a, b in pairs if a != b)
    are_words = are_words and len(one.words) == len(other.words)
    is_person = one.kind is Kind.PERSON
    # Xiaoming is not Xiaoling.
    is_another |= any(
        edit.tag == "replace"
        and {other.letters[edit.src_pos], one.letters[edit.dest_pos]} <= {*"bdlmnrt"}
        for edit in edits
        if not swaps
    )
    needs_judge = are_words or (is_person and is_another) or one.kind in (Kind.THING, Kind.OTHER)
    if needs_judge or len(other.words) == 1 or (is_person and min(lengths[w] for w in slips) < 7):
        score = min(score, WEAK)
    reason = f"{counted(distance, 'letter')} apart"
    return Likeness(score, reason, is_slip=True, needs_judge=needs_judge)


def _is_misspelt(one: str, other: str) -> bool:
    """A long word with a letter dropped, added or swapped, which makes no other word."""
    is_replaced = len(one) == len(other) and sorted(one) != sorted(other)  # Sulfate, sulfite.
    is_slip = OSA.distance(one, other) == 1 and not is_replaced
    if not is_slip or max(len(one), len(other)) < 7 or not (one + other).isascii():
        return False
    return is_english_word(one) != is_english_word(other)


def _are_two_words(one: str, other: str) -> bool:
    """Both are real words, and not variants such as Philips and Phillips, or a plural."""
    is_variant = sounds(one).removesuffix("s") == sounds(other).removesuffix("s")
    return not is_variant and all(_is_known(w) or is_english_word(w) for w in (one, other))


def _is_known(word: str) -> bool:
    return is_common(word) or is_common(word.title())


def _allowed(length: int) -> int:
    return (length - 1) // 4
