"""Tells text from binary data, and decodes it whatever program saved it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from io import IncrementalNewlineDecoder
from typing import BinaryIO

from kg_llamaindex.documents.code_pages import guess_code_page
from kg_llamaindex.errors import InputError

_BLOCK = 1 << 16
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SIGNATURES = {
    b"%PDF-1": "a PDF. Give it the suffix .pdf",
    b"%PDF-2": "a PDF. Give it the suffix .pdf",
    b"PK\x03\x04": "a ZIP archive or an Office file. Unpack it, or give it its proper suffix",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"\xd0\xcf\x11\xe0": "an old Office file. Save it as .docx, .pptx or .xlsx",
    b"{\\rtf": "Rich Text. Save it as .docx or as plain text",
    b"SQLite format 3\0": "a database. Export its tables as CSV",
    b"\x89PNG": "an image. Extract its text with an OCR program",
    b"\xff\xd8\xff": "an image. Extract its text with an OCR program",
}
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c\x1d\x1f]")
_HIGH = re.compile(rb"[\x80-\xff]")
_WESTERN = frozenset({"ascii", "iso8859-1", "cp1252"})
_STRAY_BYTES = "kg_llamaindex.stray_bytes"


def decode(data: bytes, declared: str | None = None) -> str:
    """Return text with \\n line ends and no byte order mark or NUL, or raise InputError."""
    encoding = _unicode_form(data[:_BLOCK]) or _narrow_encoding(data, declared)
    text = data.decode(encoding, _errors(encoding)).lstrip("\ufeff")
    _check_is_text(text)
    text = text.replace("\0", "").removesuffix("\x1a")
    return re.sub(r"\r\r?\n?", _line_end, text) if "\r" in text else text


def decode_stream(stream: BinaryIO) -> Iterator[str]:
    """Decode as `decode` does, a block at a time."""
    block = stream.read(_BLOCK)
    encoding = _unicode_form(block)
    decoder = codecs.getincrementaldecoder(encoding)(_errors(encoding)) if encoding else None
    line_ends = IncrementalNewlineDecoder(None, translate=True)
    is_first = True
    while block:
        # ASCII reads the same in every encoding that is left, so the choice can wait.
        if decoder is None and not block.isascii():
            block += stream.read(_BLOCK)
            encoding = _narrow_encoding(block, None)
            decoder = codecs.getincrementaldecoder(encoding)(_errors(encoding))
        text = decoder.decode(block) if decoder else block.decode("ascii")
        if is_first:
            _check_is_text(text)
            text, is_first = text.lstrip("\ufeff"), False
        yield line_ends.decode(text.replace("\0", ""))
        block = stream.read(_BLOCK)
    yield line_ends.decode(decoder.decode(b"", True) if decoder else "", True)


def _line_end(match: re.Match[str]) -> str:
    # \r\r\n is one line end that Windows translated twice.
    return "\n\n" if match[0] == "\r\r" else "\n"


def _unicode_form(head: bytes) -> str | None:
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            raise InputError(f"It is not text but {kind}.")
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    head = head[: len(head.rstrip(b"\0")) + 1]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if min(even, odd) > len(head) / 5:
        for encoding in ("utf-32-le", "utf-32-be"):
            with suppress(UnicodeDecodeError):
                head[: len(head) // 4 * 4].decode(encoding)
                return encoding
    orders = ("utf-16-le", "utf-16-be") if odd >= even else ("utf-16-be", "utf-16-le")
    if abs(even - odd) > len(head) / 8:
        return orders[0]
    # In other scripts than Latin, only spaces, digits and line ends have a zero byte.
    for encoding in orders if even or odd else ():
        text = head.decode(encoding, "replace")[:-1]
        is_clean = "\ufffd" not in text and "".join(text.split()).isprintable()
        narrow = head.decode("utf-8", "replace").replace("\0", "")
        if is_clean and ("\ufffd" in narrow or _CONTROL.search(narrow)):
            return encoding
    return None


def _narrow_encoding(data: bytes, declared: str | None) -> str:
    high = _HIGH.search(data)
    if not high:
        return "iso2022_jp" if b"\x1b$B" in data or b"\x1b$@" in data else "utf-8"
    sample = data[max(high.start() - 40, 0) : high.start() + _BLOCK]
    _check_is_text(data[:_BLOCK].decode("latin-1"))
    as_utf8 = codecs.getincrementaldecoder("utf-8")("replace").decode(sample, len(sample) < _BLOCK)
    invalid = as_utf8.count("\ufffd") - sample.count("\ufffd".encode())
    valid = sum(character > "\x7f" for character in as_utf8) - invalid
    # Other encodings are seldom valid UTF-8 by chance, whereas declarations are often wrong.
    if not invalid or valid >= 2 * invalid:
        return "utf-8"
    with suppress(LookupError, ValueError):
        name = codecs.lookup(declared or "unknown").name
        name = "cp1252" if name in _WESTERN else {"gb2312": "gb18030"}.get(name, name)
        if not name.startswith("utf") and declared != "us-ascii":
            data.decode(name)
            return name
    return guess_code_page(sample)


def _check_is_text(text: str) -> None:
    head = text[:_BLOCK]
    written = head.rstrip("\0")
    if (head and not written) or len(_CONTROL.findall(written)) > max(2, len(written) / 100):
        raise InputError(
            "It holds binary data, not text. Export it as text, or correct its suffix."
        )


def _errors(encoding: str) -> str:
    return _STRAY_BYTES if encoding == "utf-8" else "replace"


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Read what a Windows program appended to a UTF-8 file."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_western)
