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
_GAP = 3
"""Words that may stand between those of a cue, as in "relied heavily on"."""


def find_cues(text: str, cues: Sequence[str], unless: Sequence[str] = ()) -> list[tuple[str, Span]]:
    """Return each occurrence of a cue with its place, unless it is within one of those phrases."""
    if unless:
        void = [span for _, span in find_cues(text, unless)]
        kept = find_cues(text, cues)
        return [(cue, at) for cue, at in kept if not any(a <= at[0] < b for a, b in void)]
    stems, places = _stems(text)
    found = []
    for cue in cues:
        if is_unspaced(cue):
            found += [(cue, match.span()) for match in re.finditer(re.escape(cue), text)]
            continue
        wanted = _stems(cue)[0]
        if not wanted or wanted[0] not in stems:
            continue
        for first in (at for at, word in enumerate(stems) if word == wanted[0]):
            if (last := _follow(stems, first, wanted[1:])) is not None:
                found.append((cue, (places[first][0], places[last][1])))
    return found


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
    folded = (fold(match[0]) for match in matches)
    stems = tuple(stem(_IRREGULAR.get(word, word)) for word in folded)
    return stems, tuple(match.span() for match in matches)


def is_irregular(word: str) -> bool:
    """Tell whether a word is a past form that does not end in "ed"."""
    return word in _IRREGULAR
