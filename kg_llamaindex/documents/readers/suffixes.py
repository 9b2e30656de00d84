"""Chooses the reader for a suffix. A reader's libraries are loaded when it is first needed."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from kg_llamaindex.documents.readers.content import Content, check_length
from kg_llamaindex.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_TEXT_FILE_BYTES = 80_000_000
MAX_MAIL_DEPTH = 5

JSON_LINES = (".jsonl", ".ndjson")

_TEXT = ("text", "read_text")
_FORMATS = {
    _TEXT: (".txt", ".text", ".rst"),
    ("text", "read_markdown"): (".md", ".markdown"),
    ("html", "read_html"): (".html", ".htm", ".xhtml"),
    ("delimited", "read_delimited"): (".csv", ".tsv"),
    ("mail", "read_mail"): (".eml",),
    ("pdf.reader", "read_pdf"): (".pdf",),
    ("docx", "read_docx"): (".docx", ".docm"),
    ("pptx", "read_pptx"): (".pptx", ".pptm", ".ppsx"),
    ("sheets", "read_sheets"): (".xlsx", ".xlsm", ".xls", ".ods"),
}
_READERS = {suffix: reader for reader, suffixes in _FORMATS.items() for suffix in suffixes}
_TO_CONVERT = {
    ".doc": ("an old Word file", ".docx"),
    ".ppt": ("an old PowerPoint file", ".pptx"),
    ".msg": ("an Outlook message", ".eml"),
    ".rtf": ("a Rich Text file", ".docx"),
    ".odt": ("an OpenDocument text", ".docx"),
    ".odp": ("an OpenDocument presentation", ".pptx"),
}

SUFFIXES = frozenset({*_READERS, *JSON_LINES, *_TO_CONVERT})
"""The kinds of file that are taken from a folder: to be read, or refused with a remedy."""


def check_size(size: int, suffix: str) -> None:
    """Refuse a file that is too big to be read in one piece."""
    is_text = _READERS.get(suffix.lower(), _TEXT)[0] in ("text", "html", "delimited")
    limit = MAX_TEXT_FILE_BYTES if is_text else MAX_FILE_BYTES
    if size > limit:
        raise InputError(
            f"It has {size:,} bytes, over the limit of {limit // 10**6} MB. "
            "Split it into several files."
        )


def read_content(data: bytes, suffix: str, depth: int = 0) -> Content:
    """Return the text of a file, or raise InputError. An unknown suffix is read as plain text."""
    suffix = suffix.lower()
    if not data:
        raise InputError("It is empty. Remove it, or copy it again.")
    if suffix in _TO_CONVERT:
        kind, better = _TO_CONVERT[suffix]
        raise InputError(f"It is {kind}, which cannot be read. Save it as {better}.")
    check_size(len(data), suffix)
    module, function = _READERS.get(suffix, _TEXT)
    read: Callable[..., Content] = getattr(import_module(f"{__package__}.{module}"), function)
    if module == "mail":
        read = partial(read, read_attachment=partial(_read_attachment, depth=depth + 1))
    try:
        content = read(data)
    except InputError:
        raise
    except RecursionError as error:
        raise InputError("Its parts nest too deeply to be read. Save it again.") from error
    except Exception as error:
        # Parsers fail on damaged files in more ways than they document.
        cause = f"{type(error).__name__}: {error}"[:200]
        raise InputError(f"It seems damaged ({cause}). Save or export it again.") from error
    check_length(len(content.text))
    if not content.text.strip():
        notes = "".join(f"; {note}" for note in content.unread[:3])
        raise InputError(f"It has no text{notes}. Remove it, or export it with its text.")
    return content


def _read_attachment(data: bytes, suffix: str, depth: int) -> Content:
    if depth > MAX_MAIL_DEPTH:
        raise InputError(f"It is attached more than {MAX_MAIL_DEPTH} levels deep. Save it apart.")
    if suffix.lower() not in SUFFIXES:
        raise InputError("Its format is not supported.")
    return read_content(data, suffix, depth)
