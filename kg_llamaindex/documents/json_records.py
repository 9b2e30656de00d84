"""Streams the values of a JSON Lines file, a JSON array or a run of pretty-printed objects."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from kg_llamaindex.documents.decoding import decode_stream
from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError

# Room for the longest document, with its escapes and facts.
MAX_RECORD_LENGTH = 2 * MAX_DOCUMENT_LENGTH
MAX_RECORD_NESTING = 64
MAX_BAD_RECORDS_IN_A_ROW = 100

_DECODER = json.JSONDecoder()
# Files that were joined end to end keep their byte order marks and end-of-file marks.
# A model's reply keeps its code fence.
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a\x1e]++|```\w*)*+")
_ARRAY_OF_RECORDS = re.compile(r"\[(?:[ \t]*\n|\s*[{\]\"])")
_AFTER_SCALAR = re.compile(r"[ \t]*(?:[\n,\]]|\Z)")
_REST_OF_LINE = re.compile(r"[^\n]*")
_SPACE = re.compile(r"\s*")
_OPENS_BLOCK = re.compile(r"[^\n]{0,1000}[{\[,][ \t]*\n")
_LOOKAHEAD = 4096
_TOO_DEEP = f"This record nests more than {MAX_RECORD_NESTING} levels. Flatten it."
_TOO_LONG = f"This record is over the limit of {MAX_RECORD_LENGTH:,} characters. Split it."


class Record(NamedTuple):
    """The value that starts on a line, or the problem with it."""

    line: int
    value: Any = None
    problem: str | None = None


def parse_records(stream: BinaryIO) -> Iterator[Record]:
    """Yield each record, going on after a bad one. Binary or empty data raises InputError."""
    text = _Window(decode_stream(stream))
    is_in_array = False
    bad = 0
    if not text.skip(_BETWEEN):
        raise InputError("It is empty. Remove it, or copy it again.")
    while text.skip(_BETWEEN):
        if not is_in_array and _ARRAY_OF_RECORDS.match(text.buffer, text.place):
            is_in_array = True
            text.move(text.place + 1)
        elif is_in_array and text.buffer[text.place] == "]":
            is_in_array = False
            text.move(text.place + 1)
        elif (record := _record(text)).problem is None:
            bad = 0
            yield record
        else:
            bad += 1
            if not _recover(text) and is_in_array:
                yield record._replace(problem=f"{record.problem} Nothing after it was read.")
                return
            yield record
            if bad == MAX_BAD_RECORDS_IN_A_ROW and text.skip(_BETWEEN):
                problem = f"Reading stopped after {bad} bad records in a row. Is this JSON Lines?"
                yield Record(text.line, problem=problem)
                return
    if is_in_array:
        yield Record(text.line, problem="The array is not closed. Check that the file is complete.")


class _Window:
    """The unread start of a text that arrives in blocks."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self.buffer = ""
        self.place = 0
        self.line = 1
        self.column = 0

    def grow(self) -> bool:
        """Double what is unread, and say whether there was more."""
        pieces = [self.buffer[self.place :]]
        added = 0
        for block in self._blocks:
            pieces.append(block)
            added += len(block)
            if added > min(len(pieces[0]), MAX_RECORD_LENGTH // 4):
                break
        if added:
            self.buffer, self.place = "".join(pieces), 0
        return added > 0

    def move(self, place: int) -> None:
        line_ends = self.buffer.count("\n", self.place, place)
        if line_ends:
            self.line += line_ends
            self.column = place - self.buffer.rfind("\n", self.place, place) - 1
        else:
            self.column += place - self.place
        self.place = place

    def skip(self, pattern: re.Pattern[str]) -> bool:
        """Move past a run of the pattern's characters, and say whether anything is left."""
        while True:
            if match := pattern.match(self.buffer, self.place):
                self.move(match.end())
            if len(self.buffer) - self.place > _LOOKAHEAD or not self.grow():
                return self.place < len(self.buffer)


def _record(text: _Window) -> Record:
    while True:
        start = text.place
        try:
            value, end = _DECODER.raw_decode(text.buffer, start)
            if not isinstance(value, dict | list) and not _AFTER_SCALAR.match(text.buffer, end):
                raise json.JSONDecodeError("Extra data", text.buffer, end)
        except json.JSONDecodeError as error:
            # No token spans lines, so only an error on the window's last line can be its own doing.
            if text.buffer.find("\n", error.pos) < 0:
                if len(text.buffer) - start > MAX_RECORD_LENGTH:
                    return Record(text.line, problem=_TOO_LONG)
                if text.grow():
                    continue
            return Record(text.line, problem=_described(error, text))
        except RecursionError:
            return Record(text.line, problem=_TOO_DEEP)
        except ValueError:
            return Record(text.line, problem="This record has too long a number. Put it in quotes.")
        if end - start > MAX_RECORD_LENGTH:
            return Record(text.line, problem=_TOO_LONG)
        brackets = text.buffer.count("{", start, end) + text.buffer.count("[", start, end)
        if brackets > MAX_RECORD_NESTING and _is_too_deep(value):
            return Record(text.line, problem=_TOO_DEEP)
        line = text.line
        text.move(end)
        return Record(line, value)


def _described(error: json.JSONDecodeError, text: _Window) -> str:
    later = text.buffer.count("\n", text.place, error.pos)
    column = error.colno if later else text.column + error.pos - text.place + 1
    return (
        f"This record is not JSON: {error.msg.removesuffix(' at')} at line {text.line + later}, "
        f"column {column}. Correct or remove it."
    )


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_RECORD_NESTING):
        inner = (x for item in level for x in (item.values() if isinstance(item, dict) else item))
        level = [item for item in inner if isinstance(item, dict | list)]
    return bool(level)


def _recover(text: _Window) -> bool:
    """Move to the next line that is not inside the bad record, and say whether there is one."""
    indent = text.column
    is_one_line = not _OPENS_BLOCK.match(text.buffer, text.place)
    while text.skip(_REST_OF_LINE) and text.skip(_SPACE):
        first = text.buffer[text.place]
        is_outside = text.column <= indent and first not in '}"' and (first != "]" or indent > 0)
        if is_outside or (is_one_line and first == "{"):
            return True
    return False
