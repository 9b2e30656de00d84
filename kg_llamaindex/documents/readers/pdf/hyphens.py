"""Joins wrapped lines, deciding from a document's own words which hyphens are part of a word."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"([^\W\d_]{1,40})[-‐]$")
_TAIL = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_PREFIXES = frozenset({"self", "well", "quasi", "cross", "half", "ill", "high", "low", "long"})
_JOINING = re.compile(r"(?:over|under|with|there|where|here|counter|some|every|inter|after)$")
_ENDINGS = re.compile(r"(?:able|ably|less|ness|ments?|ships?|ward|wise|fully?|hood|like|ally)$")
_SUSPENDED = frozenset({"and", "or", "und", "oder"})
_STEM = 3


class Hyphens:
    """The spellings that a document uses away from its line ends."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._words: Counter[str] = Counter()
        self._pairs: Counter[tuple[str, str]] = Counter()
        broken = []
        for before, line in pairwise(["", *lines]):
            words = _WORD.findall(line.lower())
            if (head := _HEAD.search(before[-41:])) and (tail := _TAIL.match(line)):
                broken.append((head[1].lower(), tail[0].lower()))
                words = words[1:]
            for word in words[:-1] if line.endswith(("-", "‐", "\xad")) else words:
                parts = word.split("-")
                self._words.update(parts)
                self._pairs.update(pairwise(parts))
        self._stems = {word[:-cut] for word in self._words for cut in range(1, _STEM + 1)}
        closed = sum(head + tail in self._words for head, tail in broken)
        # Word processors break lines only at hyphens that the author typed.
        self._only_true = not closed and sum(pair in self._pairs for pair in broken) >= 3

    def joint(self, before: str, after: str) -> tuple[int, str]:
        """Return how many characters to take off `before`, and what to put ahead of `after`."""
        if before.endswith("\xad"):
            return 1, ""
        if (head := _HEAD.search(before[-41:])) and (tail := _TAIL.match(after)):
            if tail[0] in _SUSPENDED and (head[1] + tail[0]).lower() not in self._words:
                return 0, " "
            is_compound = before[: -len(head[0])].endswith("-") or after[tail.end() :][:1] == "-"
            return (0 if self._is_true(head[1], tail[0], is_compound) else 1), ""
        is_tight = before[-1] in "-‐–—/" and before[-2:-1].strip() != ""
        is_unspaced = _UNSPACED.match(before[-1]) and _UNSPACED.match(after)
        return 0, "" if is_tight or is_unspaced or after.startswith("—") else " "

    def _is_true(self, head: str, tail: str, is_compound: bool) -> bool:
        starts_name = tail[0].isupper() and not (head.isupper() and tail.isupper())
        head, tail = head.lower(), tail.lower()
        open_, closed = self._pairs[head, tail], self._words[head + tail]
        if open_ or closed:
            return open_ > closed
        if starts_name or self._only_true or len(head) == 1:
            return True
        if head + tail in self._stems or _JOINING.match(head) or _ENDINGS.match(tail):
            return False
        are_words = head in self._words and tail in self._words
        if head in _PREFIXES and len(tail) >= 4:
            return True
        return are_words and (is_compound or min(len(head), len(tail)) >= 4)
