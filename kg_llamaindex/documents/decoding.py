"""Turns bytes into text with \\n line ends."""

import codecs
import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder
from itertools import chain
from typing import BinaryIO

import chardet

from kg_llamaindex.errors import InputError

_BLOCK = 1 << 20


def decode(data: bytes) -> str:
    """Return text without a byte order mark or NUL, or raise InputError."""
    text = data.decode(_encoding(data), "replace").lstrip("\ufeff").replace("\0", "")
    return re.sub(r"\r\r\n|\r\n?", "\n", text.removesuffix("\x1a"))


def decode_stream(stream: BinaryIO) -> Iterator[str]:
    """Decode a block at a time, in the encoding of the first block."""
    first, line_ends = stream.read(_BLOCK), IncrementalNewlineDecoder(None, translate=True)
    blocks = chain([first], iter(lambda: stream.read(_BLOCK), b""))
    try:
        yield from map(line_ends.decode, codecs.iterdecode(blocks, _encoding(first)))
    except UnicodeDecodeError as error:
        raise InputError("Its encoding changes part of the way. Save it as UTF-8.") from error


def _encoding(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=("hz", "utf-7"))
    if not found["encoding"]:
        raise InputError(
            f"It is binary data ({found['mime_type']}), not text. "
            "Give it its proper suffix, or export its text."
        )
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]
