"""Aligns a quote with the text that it was taken from."""

import re
from bisect import bisect_left
from functools import cached_property

from kg_llamaindex.claims import Span
from kg_llamaindex.grounding.words import fold

_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")


class QuoteFinder:
    """Finds quotes in one text, whatever their spacing, quote marks, ligatures and hyphenation."""

    def __init__(self, text: str) -> None:
        self._text = text

    def occurrences(self, quote: str, limit: int = 20) -> list[Span]:
        """Return the first few places where the quote stands."""
        quote = quote.strip()
        if exact := _find_all(self._text, quote, limit):
            return [(at, at + len(quote)) for at in exact]
        letters, offsets = self._letters
        wanted, _ = _letters_of(quote)
        return [
            self._with_punctuation(offsets[at], offsets[at + len(wanted) - 1] + 1, quote)
            for at in _find_all(letters, wanted, limit)
            if _starts_word(self._text, offsets, at)
        ]

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        return _letters_of(self._text)

    def _with_punctuation(self, start: int, end: int, quote: str) -> Span:
        """Take in the marks at either end that the quote has too."""
        text = self._text
        lead = next(i for i, char in enumerate(quote) if _letters_of(char)[0])
        trail = next(i for i, char in enumerate(reversed(quote)) if _letters_of(char)[0])
        while lead and start and _is_mark(text[start - 1]):
            start, lead = start - 1, lead - 1
        while trail and end < len(text) and _is_mark(text[end]):
            end, trail = end + 1, trail - 1
        return start, end


def _is_mark(char: str) -> bool:
    return not char.isalnum() and not char.isspace()


def _starts_word(text: str, offsets: list[int], at: int) -> bool:
    offset = offsets[at]
    before = text[offset - 1 : offset] if offset else ""
    return not (before.isascii() and before.isalnum()) and bisect_left(offsets, offset) == at


def _letters_of(text: str) -> tuple[str, list[int]]:
    """Return the folded letters and digits, and the offset that each came from."""
    pairs = [(c, at) for at, char in enumerate(text) for c in fold(char) if c.isalnum()]
    if points := [(".", found.start()) for found in _DECIMAL_POINT.finditer(text)]:
        pairs = sorted(pairs + points, key=lambda pair: pair[1])
    return "".join(char for char, _ in pairs), [at for _, at in pairs]


def _find_all(text: str, wanted: str, limit: int) -> list[int]:
    found: list[int] = []
    at = text.find(wanted) if wanted else -1
    while at >= 0 and len(found) < limit:
        found.append(at)
        at = text.find(wanted, at + 1)
    return found
