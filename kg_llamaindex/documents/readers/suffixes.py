"""Chooses the reader for a suffix. A reader's libraries are loaded when it is first needed."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from kg_llamaindex.documents.readers.content import Content, check_length
from kg_llamaindex.errors import InputError, MissingExtraError

MAX_FILE_BYTES = 500_000_000
MAX_TEXT_FILE_BYTES = 80_000_000
MAX_MAIL_DEPTH = 5

JSON = (".jsonl", ".ndjson", ".json")
MAILBOX = (".mbox",)
IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")

_FORMATS = {
    "text:read_text": ".txt .text .rst",
    "text:read_markdown": ".md .markdown",
    "html:read_html": ".html .htm .xhtml",
    "xml:read_xml": ".xml",
    "delimited:read_delimited": ".csv .tsv",
    "mail:read_mail": ".eml",
    "outlook:read_outlook": ".msg",
    "pdf.reader:read_pdf": ".pdf",
    "pdf.reader:read_image": " ".join(IMAGES),
    "office:read_office": ".docx .docm .doc .odt .rtf .pptx .pptm .ppsx .ppt .odp",
    "epub:read_epub": ".epub",
    "sheets:read_sheets": ".xlsx .xlsm .xls .ods",
}
_READERS = {suffix: reader for reader, suffixes in _FORMATS.items() for suffix in suffixes.split()}


def has_ocr() -> bool:
    """Tell whether the extra for scans is installed."""
    return find_spec("rapidocr") is not None


SUFFIXES = frozenset({*_READERS, *JSON, *MAILBOX}) - set(() if has_ocr() else IMAGES)
"""The kinds of file that are taken from a folder."""


def check_size(size: int, suffix: str) -> None:
    """Refuse a file that is too big to be read in one piece."""
    is_text = _READERS.get(suffix.lower(), "text").startswith(("text", "html", "xml", "delimited"))
    limit = MAX_TEXT_FILE_BYTES if is_text else MAX_FILE_BYTES
    if size > limit:
        raise InputError(
            f"It has {size:,} bytes, over the limit of {limit // 10**6} MB. "
            "Split it into several files."
        )


def read_content(data: bytes, suffix: str, depth: int = 0) -> Content:
    """Return the text of a file, or raise InputError. An unknown suffix is read as plain text."""
    if not data:
        raise InputError("It is empty. Remove it, or copy it again.")
    check_size(len(data), suffix)
    module, function = _READERS.get(suffix.lower(), "text:read_text").split(":")
    read: Callable[..., Content] = getattr(import_module(f"{__package__}.{module}"), function)
    if module in ("mail", "outlook"):
        read = partial(read, read_attachment=partial(_read_attachment, depth=depth + 1))
    try:
        content = read(data)
    except (InputError, MissingExtraError) as error:
        raise InputError(str(error)) from error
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
    if suffix.lower() not in _READERS:
        raise InputError("Its format is not supported.")
    return read_content(data, suffix, depth)
