"""Tells when two names of a thing are the same words, put another way."""

from kg_llamaindex.derivation.resolution.across.shapes import Shape, is_common
from kg_llamaindex.grounding.names import Kind
from kg_llamaindex.grounding.words import stem

_LINKS = frozenset({"of", "for", "at", "the", "de", "del", "du", "des", "la", "di", "da", "do"})
_PLACE_WORDS = frozenset({"river", "lake"})
_MUNICIPAL = (("city", "of"), ("town", "of"), ("village", "of"), ("municipality", "of"))
_SORTS = frozenset(
    """novel book film album song play opera series game magazine newspaper company band software
    language protocol framework""".split()  # noqa: SIM905
)
_COMPASS = frozenset({"north", "south", "east", "west"})


def main_words(shape: Shape) -> tuple[str, ...]:
    """Return the words without those that only link, qualify or say that a town is one."""
    words = shape.words[: len(shape.words) - len(shape.qualifier)]
    is_town = shape.kind is Kind.THING and words[:2] in _MUNICIPAL
    return tuple(word for word in words[2 * is_town :] if word not in _LINKS)


def may_narrow(one: Shape, other: Shape) -> bool:
    """Tell whether a rewording may name another thing: "City of Mexico", "Tarn FC (women)"."""
    if any(shape.qualifier and shape.qualifier[-1] not in _SORTS for shape in (one, other)):
        return True
    if (one.words[:2] in _MUNICIPAL) != (other.words[:2] in _MUNICIPAL):
        return True
    # "Miss." begins more than one proper name, and "Co." could be squeezed from many words.
    pairs = zip(main_words(one), main_words(other), strict=True)
    cut = (sorted((a, b), key=len) for a, b in pairs if a != b and (a in one.cut or b in other.cut))
    return any(
        long.isascii() and not (is_common(long) and (long.startswith(short) or len(short) > 3))
        for short, long in cut
    )


def rewording(one: Shape, other: Shape) -> str | None:
    """Say how two names differ, if that seems to leave the meaning alone."""
    ours, theirs = main_words(one), main_words(other)
    if len(ours) != len(theirs) or not ours or (one.qualifier and other.qualifier):
        return None
    if ours == theirs:
        # Bank of Tarn is not Bank for Tarn, but in a longer name the link carries little.
        is_linked = any(word in _LINKS for word in one.words) and any(
            word in _LINKS for word in other.words
        )
        is_safe = len(ours) > 2 or (one.kind is Kind.THING and not is_linked)
        is_safe |= [w for w in one.words if w != "the"] == [w for w in other.words if w != "the"]
        return "the same but for small words or a qualifier" if is_safe else None
    if _is_turned(one, other) or _is_turned(other, one):
        return "the same words in another order"
    changed = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    if len(ours) > 1 and all(stem(a, "russian") == stem(b, "russian") for a, b in changed):
        return "the same in another case"
    is_anchored = len(changed) < len(ours) or min(len(one.letters), len(other.letters)) > 9
    is_cut = all(
        _stands_for(a, b, one, len(changed)) or _stands_for(b, a, other, len(changed))
        for a, b in changed
    )
    return "one has abbreviations" if is_anchored and is_cut else None


def _is_turned(shape: Shape, other: Shape) -> bool:
    """Treaty of Oslo is Oslo Treaty. University of Miami is not Miami University."""
    own, words, is_thing = main_words(shape), shape.words, shape.kind is Kind.THING
    heads = [1] if is_thing and own[0] in _PLACE_WORDS else []
    if words.count("of") > other.words.count("of"):
        ofs = (at for at, word in enumerate(words) if word == "of")
        sizes = (sum(word not in _LINKS for word in words[:at]) for at in ofs)
        heads += [size for size in sizes if size > 1 or (size and is_thing)]
    return any(main_words(other) == own[head:] + own[:head] for head in heads)


def _stands_for(short: str, long: str, shape: Shape, changed: int) -> bool:
    letters = iter(long)
    is_told = len(short) > 1 or long in _COMPASS or changed > 1  # J. Smith may be any Smith.
    is_shorter = short in shape.cut and short[0] == long[0] and len(long) > len(short) + 1
    return is_shorter and is_told and all(letter in letters for letter in short)
