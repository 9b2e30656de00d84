"""Finds a relation's cue words in a passage, in any inflection."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kg_llamaindex.claims import Span
from kg_llamaindex.grounding.words import fold, is_unspaced, stem

_WORD = re.compile(r"[^\W_]+|§")
_IRREGULAR = {
    **{"brought": "bring", "bought": "buy", "sold": "sell", "wrote": "write", "written": "write"},
    **{"built": "build", "made": "make", "led": "lead", "won": "win", "held": "hold"},
    **{"struck": "strike", "paid": "pay", "ran": "run", "took": "take", "taken": "take"},
    **{"sent": "send", "began": "begin", "begun": "begin", "died": "die", "sued": "sue"},
    **{"taught": "teach", "fought": "fight", "spoke": "speak", "grew": "grow", "came": "come"},
    **{"run": "run", "set": "set", "put": "put", "gave": "give", "left": "leave", "sat": "sit"},
}
_ByStem = dict[str, list[tuple[int, str, tuple[str, ...]]]]
_GAP = 3
"""Words that may stand between those of a cue, as in "relied heavily on"."""


def find_cues(text: str, cues: Sequence[str], unless: Sequence[str] = ()) -> list[tuple[str, Span]]:
    """Return each occurrence of a cue with its place, unless it is within one of those phrases."""
    if unless:
        void = [span for _, span in find_cues(text, unless)]
        kept = find_cues(text, cues)
        return [(cue, at) for cue, at in kept if not any(a <= at[0] < b for a, b in void)]
    if not cues:
        return []
    stems, places = _stems(text)
    by_stem, unspaced = _filed(tuple(cues))
    found = [
        (number, cue, (places[first][0], places[last][1]))
        for first, word in enumerate(stems)
        if word in by_stem
        for number, cue, rest in by_stem[word]
        if (last := _follow(stems, first, rest)) is not None
    ]
    found += [(n, cue, m.span()) for n, cue in unspaced for m in re.finditer(re.escape(cue), text)]
    return [(cue, place) for _, cue, place in sorted(found)]


@lru_cache(maxsize=1024)
def _filed(cues: tuple[str, ...]) -> tuple[_ByStem, list[tuple[int, str]]]:
    """Number the cues, and file them by their first stem, apart from those without spaces."""
    by_stem: _ByStem = {}
    for number, cue in enumerate(cues):
        if not is_unspaced(cue) and (stems := _stems(cue)[0]):
            by_stem.setdefault(stems[0], []).append((number, cue, stems[1:]))
    return by_stem, [(number, cue) for number, cue in enumerate(cues) if is_unspaced(cue)]


def _follow(stems: tuple[str, ...], at: int, rest: tuple[str, ...]) -> int | None:
    for word in rest:
        ahead = stems[at + 1 : at + 2 + _GAP]
        if word not in ahead:
            return None
        at += 1 + ahead.index(word)
    return at


@lru_cache(maxsize=2048)
def _stems(text: str) -> tuple[tuple[str, ...], tuple[Span, ...]]:
    matches = list(_WORD.finditer(text))
    return tuple([_stem(match[0]) for match in matches]), tuple([m.span() for m in matches])


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    return stem(_IRREGULAR.get(folded := fold(word), folded))


def is_irregular(word: str) -> bool:
    """Tell whether a word is a past form that does not end in "ed"."""
    return word in _IRREGULAR
