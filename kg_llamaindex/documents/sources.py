"""Turns documents into sources that have chunks and, as yet, no claims."""

from collections.abc import Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, Protocol

from kg_llamaindex.claims import Chunk, Source, is_manual
from kg_llamaindex.documents.chunks import split_document
from kg_llamaindex.documents.storable import (
    MAX_DOCUMENT_LENGTH,
    MAX_ID_LENGTH,
    escaped,
    plain,
    storable_text,
    unstorable,
)
from kg_llamaindex.errors import InputError
from kg_llamaindex.periods import read_date

PAGES_KEY = "page_offsets"
"""Metadata that gives the offset at which each page of a document starts."""

RECOGNISED_KEY = "recognised_pages"
"""Metadata that lists the pages whose text was recognised in a picture."""

READING_KEY = "file_reading"
"""Metadata that carries a `Reading` to the build, which stores it apart."""

_PAGE_NUMBER_KEYS = ("page_number", "page", "page_label")


def new_source(
    document: str,
    text: str,
    metadata: Mapping[str, Any],
    chunk_size: int,
    hidden: list[str] | None = None,
) -> Source:
    """Check a document against the limits, and cut it into chunks."""
    problem = unstorable(document, MAX_ID_LENGTH)
    if problem or not document or is_manual(document):
        cause = problem or "is empty or reserved"
        raise InputError(f"The document id {escaped(document, 80)!r} {cause}. Choose another.")
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise InputError(
            f"{document} has {len(text):,} characters, over the limit of "
            f"{MAX_DOCUMENT_LENGTH:,}. Split it into several documents."
        )
    text = storable_text(text)
    kept = plain({key: value for key, value in metadata.items() if key != PAGES_KEY})
    private = {key for key, value in kept.items() if key in (hidden or ()) or _is_path(value)}
    origin = kept.get("file_path")
    return Source(
        id=document,
        text=text,
        chunks=split_document(document, text, chunk_size),
        metadata=kept,
        hidden_keys=tuple(sorted(private)),
        pages=_pages(metadata),
        origin=origin if isinstance(origin, str) else None,
    )


class Described(Protocol):
    """A source, or the header that is stored beside it."""

    @property
    def id(self) -> str: ...

    @property
    def metadata(self) -> dict[str, Any]: ...

    @property
    def hidden_keys(self) -> tuple[str, ...]: ...


def file_name_of(source: Described) -> str:
    """Return the name of a document's file, unless it is hidden from models."""
    name = "" if "file_name" in source.hidden_keys else source.metadata.get("file_name", "")
    return " ".join(str(name).split())[:140]


def label_of(source: Described) -> str:
    """Return what a model is told a source is: its title or file, and its date."""
    name, date = " ".join(title_of(source).split()) or file_name_of(source), date_of(source)
    return ", ".join(filter(None, (name, read_date(date) or date)))


def title_of(source: Described) -> str:
    """Return the title, the only metadata of a whole document that extraction shows to a model."""
    title = source.metadata.get("title")
    return title[:200] if isinstance(title, str) and "title" not in source.hidden_keys else ""


def heading_of(source: Source, chunk: Chunk) -> str:
    """Return what a model is told of a chunk: the title, and what transformations added."""
    shown = ((k, v) for k, v in chunk.metadata.items() if k not in source.hidden_keys and v != "/")
    added = " ".join("; ".join(f"{key}: {value}" for key, value in shown).split())[:600]
    return "; ".join(filter(None, (title_of(source), added)))


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and (
        PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()
    )


def _pages(metadata: Mapping[str, Any]) -> tuple[tuple[int, int], ...]:
    offsets = metadata.get(PAGES_KEY)
    if isinstance(offsets, list) and all(isinstance(offset, int) for offset in offsets):
        return tuple((offset, number) for number, offset in enumerate(sorted(offsets), 1))
    # LlamaIndex's PDF readers make one document of each page.
    labels = (str(metadata.get(key)) for key in _PAGE_NUMBER_KEYS)
    return next((((0, int(n)),) for n in labels if n.isdecimal() and len(n) < 9), ())


def date_of(source: Described) -> str:
    """Return the date in a document's metadata. The dates of its file say nothing of its text."""
    shown = {k.lower(): v for k, v in source.metadata.items() if k not in source.hidden_keys}
    given = (shown.get(key) for key in ("date", "published", "sent", "issued", "filed"))
    return next((" ".join(str(value).split())[:60] for value in given if value), "")
