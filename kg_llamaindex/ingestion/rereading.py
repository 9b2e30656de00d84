"""Keeps a file's stored text while its bytes are unchanged, whatever today's reader would give."""

from collections.abc import Mapping
from functools import partial

from llama_index.core.schema import BaseNode, MetadataMode
from msgspec import convert
from msgspec.structs import replace

from kg_llamaindex.claims import Reading, Source, Span
from kg_llamaindex.documents.chunks import chunk_spans, chunks_at
from kg_llamaindex.documents.files import UNREAD_KEY
from kg_llamaindex.documents.readers.content import Content
from kg_llamaindex.documents.readers.suffixes import has_ocr
from kg_llamaindex.documents.sources import READING_KEY
from kg_llamaindex.keys import digest
from kg_llamaindex.storage import records
from kg_llamaindex.storage.amending import amend
from kg_llamaindex.storage.contract import Backend
from kg_llamaindex.storage.elements import document_key


def recalled(backend: Backend, document: str, file_digest: str) -> Content | None:
    """Return a document as it was read, if that was from the same bytes."""
    source = backend.peek(partial(records.SOURCES.one, key=document_key(document)))
    reading = source.reading if source else None
    if (
        not source
        or not reading
        or (reading.file, reading.text) != (file_digest, digest(source.text))
    ):
        return None
    unread = tuple(reading.metadata.get(UNREAD_KEY, ()))
    if has_ocr() and any("[ocr]" in part for part in unread):  # It has been installed since.
        return None
    pages = tuple(offset for offset, _ in source.pages)
    return Content(source.text, pages=pages, metadata=reading.metadata, unread=unread)


def without_reading(document: BaseNode) -> tuple[BaseNode, Reading | None]:
    """Take the reading out of a document's metadata. It is void if the caller changed the text."""
    if READING_KEY not in document.metadata:
        return document, None
    bare = document.model_copy()
    bare.metadata = dict(document.metadata)
    reading = convert(bare.metadata.pop(READING_KEY), Reading)
    return bare, reading if reading.text == digest(bare.get_content(MetadataMode.NONE)) else None


def save_readings(backend: Backend, readings: Mapping[str, Reading]) -> None:
    """Store the readings of documents that were otherwise unchanged, by their keys."""
    amend(
        backend,
        readings,
        lambda key, header: replace(header, file_digest=readings[key].file),
        lambda key, source: replace(source, reading=readings[key]),
    )


def around_old_chunks(source: Source, old: Source, size: int) -> Source:
    """Cut a text so that each chunk of its earlier version that still stands in it is kept."""
    text, spans, done = source.text, list[Span](), 0

    def cut_up_to(end: int) -> None:
        spans.extend((done + a, done + b) for a, b in chunk_spans(text[done:end], size))

    for chunk in old.chunks:
        own = old.text[chunk.start : chunk.end]
        # A short chunk may stand by chance far ahead, and would hide the ones before that.
        reach = len(text) if len(own) > size // 6 else done + len(own) + size
        if (start := text.find(own, done, reach)) >= 0:
            cut_up_to(start)
            spans.append((start, done := start + len(own)))
    cut_up_to(len(text))
    return replace(source, chunks=chunks_at(source.id, text, spans))
