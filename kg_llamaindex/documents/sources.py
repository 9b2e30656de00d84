"""Turns documents into sources that have chunks and, as yet, no claims."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, TypeVar

from llama_index.core.schema import BaseNode, Document, MetadataMode
from msgspec.structs import replace

from kg_llamaindex.claims import MANUAL_SOURCE, Source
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

T = TypeVar("T")

PAGES_KEY = "page_offsets"
"""Metadata that gives the offset at which each page of a document starts."""

_PAGE_NUMBER_KEYS = ("page_number", "page", "page_label")


def with_stable_ids(documents: Iterable[T], *, whole_files: bool = True) -> Iterator[T]:
    """Name each document from LlamaIndex's directory reader after its file, in place.

    That reader draws new ids on every read, which would make each run add copies. Unless the
    documents are `whole_files`, one that may be a nameless part of its file keeps its random id.
    """
    parts: Counter[str] = Counter()
    for document in documents:
        if isinstance(document, Document) and "id_" not in document.model_fields_set:
            path, size, page = map(document.metadata.get, ("file_path", "file_size", "page_label"))
            is_whole = len(document.text.encode(errors="replace")) == size
            if isinstance(path, str) and size is not None and (whole_files or is_whole or page):
                name = path if page is None else f"{path}#page={page}"
                parts[name] += 1
                document.id_ = name if parts[name] == 1 else f"{name}#part={parts[name]}"
        yield document


def source_of(document: BaseNode, chunk_size: int) -> Source:
    """Return a LlamaIndex document as a source."""
    if not isinstance(document, BaseNode):
        raise InputError(
            f"Expected a LlamaIndex Document, not {type(document).__name__}. "
            "Wrap text as Document(text=..., id_=...)."
        )
    text = document.get_content(MetadataMode.NONE)
    hidden = document.excluded_llm_metadata_keys
    source = new_source(document.node_id, text, document.metadata, chunk_size, hidden=hidden)
    return replace(source, parent=document.ref_doc_id)


def new_source(
    document: str,
    text: str,
    metadata: Mapping[str, Any],
    chunk_size: int,
    hidden: list[str] | None = None,
) -> Source:
    """Check a document against the limits, and cut it into chunks."""
    problem = unstorable(document, MAX_ID_LENGTH)
    if problem or not document or document == MANUAL_SOURCE:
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


def title_of(source: Source) -> str:
    """Return the title, which is the only metadata that extraction shows to a model."""
    title = source.metadata.get("title")
    return title[:200] if isinstance(title, str) and "title" not in source.hidden_keys else ""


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
