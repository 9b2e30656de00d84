"""Finds the few names worth comparing with a name, so that no step looks at all pairs."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b

from kg_llamaindex.derivation.resolution.across.rewordings import main_words
from kg_llamaindex.derivation.resolution.across.shapes import Shape, initials
from kg_llamaindex.derivation.resolution.across.slips import full_names, sounds
from kg_llamaindex.grounding.names import Kind

BLOCK_SIZE = 12
"""A block holds the first names that fall into it, which are the most mentioned."""
_MOST_WORDS = 6


class Blocks:
    """Names under the keys that their variants would share."""

    def __init__(self) -> None:
        self._members: dict[int, list[int]] = defaultdict(list)

    def add(self, number: int, keys: list[int]) -> None:
        """File a name."""
        for key in keys:
            if len(block := self._members[key]) < BLOCK_SIZE:
                block.append(number)

    def near(self, keys: list[int]) -> list[int]:
        """Return the names that share a key."""
        return sorted({number for key in keys for number in self._members.get(key, ())})


def keys_of(shape: Shape, family: str) -> list[int]:
    """Return a name's keys. Names of other types, or with other numbers, share none."""
    return list({_number((family, shape.marks, key)) for key in _keys(shape)})


def first_name_keys(shape: Shape, family: str) -> tuple[list[int], list[int]]:
    """Return the keys to file a person under, and to seek by, so that Dan meets Daniel Okafor."""
    if shape.kind is not Kind.PERSON or not shape.words:
        return [], []
    is_lone = len(shape.words) == 1
    given = full_names(shape.words[0]) if is_lone else shape.words[:1]
    filed, sought = (
        [_number((family, name, own)) for name in given] for own in (is_lone, not is_lone)
    )
    return filed, sought


def _number(key: object) -> int:
    """Unlike `hash`, it is the same in every process."""
    return int.from_bytes(blake2b(repr(key).encode(), digest_size=8).digest())


def _keys(shape: Shape) -> Iterator[object]:
    words, letters = shape.words, shape.letters
    yield letters
    yield "latin", sounds(shape.other_letters or letters)
    if shape.kind is not Kind.PERSON:
        yield "main", *sorted(main_words(shape))
    yield "start", letters[:8]
    yield "end", letters[-8:]
    if len(letters) < 16:
        yield "start", letters[:4], len(words)
        yield "end", letters[-4:], letters[:1], len(words)
    if not 1 < len(words) <= _MOST_WORDS:
        return
    for at, word in enumerate(words):
        yield *words[:at], word[0], *words[at + 1 :]
    if shape.kind is Kind.PERSON:
        yield "sounds", sounds(letters)
        yield "names", *sorted(words)
        yield words[0][0], words[-1]
        yield from (("outer", given, words[-1]) for given in full_names(words[0]))
        return
    yield initials(shape)
    if shape.kind is Kind.ORGANIZATION:
        yield "".join(words[:-1])
