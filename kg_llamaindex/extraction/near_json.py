"""Reads what a model meant as JSON: Python's notation, stray commas, LaTeX, an end cut off.

Nothing is completed. An object that was cut off is marked, and a cut string or number is dropped.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MAX_DEPTH = 40
_MAX_FALSE_STARTS = 500

_START = re.compile(r"""\[\s*(?=\{)|\{\s*(?=["'“]|//|/\*|\w+\s*:)""")
_GAP = re.compile(r"(?:[\s,]+|(?://|#)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_AFTER = (
    r"""(?=\s*(?:[:\]}\n]|,(?:\s*(?:[\[\]{}\n"'“/#\d-]|\w+\s*[:,\]}]|\Z))|//|/\*|\Z)|\s+["'#])"""
)
# A quote ends a string only where JSON could go on, so that quotes inside need no escape.
_STRING = re.compile(rf"""(?:(["'])((?:[^\\]|\\.)*?)\1|“(.*?)”){_AFTER}""", re.DOTALL)
_WORD = re.compile(r"""[^\s,:\[\]{}"'][^\n,:\[\]{}"/#]*""")
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_LATEX = re.compile(r"\$[^$]*\\[ntr][a-z][^$]*\$|\\(?:times|theta|tau|text|rho|right|nabla|neq?)\b")


class Unfinished(dict[str, Any]):
    """An object whose end is missing."""


class UnfinishedList(list[Any]):
    """A list whose end is missing."""


class Found(NamedTuple):
    """A value, and the text between it and the one before. None stands for one that is broken."""

    value: Any
    lead: str


class _BrokenError(Exception):
    pass


class _EndedError(Exception):
    pass


def values_in(text: str) -> Iterator[Found]:
    """Yield each object, or list of objects, that stands in a text."""
    position = last = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _START.search(text, position)):
        reader = _Reader(text, start.start())
        try:
            value = reader.value(0)
        except _BrokenError:
            false_starts, position = false_starts + 1, start.start() + 1
            yield Found(None, text[start.start() : reader.at])
            continue
        yield Found(value, text[last : start.start()])
        position = last = reader.at


class _Reader:
    def __init__(self, text: str, at: int) -> None:
        self._text, self.at = text, at

    def value(self, depth: int) -> Any:
        first = self._next()
        if depth > MAX_DEPTH:
            raise _BrokenError
        if first in "{[":
            self.at += 1
            return self._object(depth) if first == "{" else self._list(depth)
        if first in "\"'“":
            return self._string()
        word = self._word()
        try:
            return _WORDS[word.lower()] if word.lower() in _WORDS else json.loads(word)
        except ValueError:
            return word

    def _object(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        try:
            while (first := self._next()) != "}":
                key = self._string() if first in "\"'“" else self._word()
                if self._next() != ":":
                    raise _BrokenError
                self.at += 1
                value, earlier = self.value(depth + 1), found.get(key)
                if isinstance(earlier, list) and isinstance(value, list):
                    value[:0] = earlier
                found[key] = value
        except _EndedError:
            self.at = len(self._text)
            return Unfinished(found)
        self.at += 1
        return found

    def _list(self, depth: int) -> list[Any]:
        found = []
        try:
            while self._next() != "]":
                found.append(self.value(depth + 1))
        except _EndedError:
            self.at = len(self._text)
            return UnfinishedList(found)
        self.at += 1
        return found

    def _next(self) -> str:
        gap = _GAP.match(self._text, self.at)
        self.at = gap.end() if gap else self.at
        if self.at >= len(self._text) or self._text.startswith("```", self.at):
            raise _EndedError
        return self._text[self.at]

    def _string(self) -> str:
        if not (found := _STRING.match(self._text, self.at)):
            raise _EndedError
        self.at = found.end()
        return _unescaped(found[2] or found[3] or "")

    def _word(self) -> str:
        if not (found := _WORD.match(self._text, self.at)):
            raise _BrokenError
        if found.end() == len(self._text):
            raise _EndedError
        self.at = found.end()
        return found[0].strip()


def _unescaped(written: str) -> str:
    """In LaTeX or a Windows path, a backslash stands for itself."""
    if "\\" not in written:
        return written
    escapes = _ESCAPE.findall(written)
    is_literal = _LATEX.search(written) or any(
        len(escape) == 2 and escape[1] not in "\"'\\/ntr" for escape in escapes
    )

    def meaning(escape: re.Match[str]) -> str:
        if len(escape[0]) > 2:
            return str(json.loads(f'"{escape[0]}"'))
        if (mark := escape[0][1]) in "\"'\\/":
            return mark
        return escape[0] if is_literal else _CONTROLS[mark]

    return _ESCAPE.sub(meaning, written)
