"""Turns what a caller gives into sources. One that is unusable fails alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from llama_index.core.schema import BaseNode, Document, MetadataMode
from msgspec.structs import replace

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.documents.sources import new_source
from kg_llamaindex.documents.storable import escaped
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.handover import brought_by
from kg_llamaindex.extraction.nodes import GRAPH_KEYS
from kg_llamaindex.ingestion.imports import imported_source
from kg_llamaindex.ingestion.rereading import without_reading
from kg_llamaindex.ingestion.splitting import Piece, cut_into, reassembled
from kg_llamaindex.ingestion.transforming import Transformer
from kg_llamaindex.keys import digest
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend
from kg_llamaindex.storage.elements import document_key

T = TypeVar("T")
Sources = Callable[[int], Iterable[Source | Failure]]
"""Yields the documents of a run, cut into chunks of the given size."""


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


def document_sources(
    documents: Iterable[BaseNode | Failure], transformer: Transformer | None = None
) -> Sources:
    """Return LlamaIndex documents as sources. One that is past a limit fails alone."""

    def sources(chunk_size: int) -> Iterator[Source | Failure]:
        for document in documents:
            if isinstance(document, Failure):
                yield document
            elif not isinstance(document, BaseNode):
                raise InputError(
                    f"Expected a LlamaIndex Document, not {type(document).__name__}. "
                    "Wrap text as Document(text=..., id_=...)."
                )
            else:
                yield _or_failure(
                    document.node_id, partial(_source_of, document, chunk_size, transformer)
                )

    return sources


def node_sources(nodes: Iterable[BaseNode], backend: Backend) -> Sources:
    """Return the documents that nodes were cut from. Any other node stands for a document."""
    groups, loose = defaultdict[str, list[BaseNode]](list), []
    for node in with_stable_ids(nodes):
        origin = node.source_node if isinstance(node, BaseNode) else None
        if origin and origin.hash:
            groups[origin.node_id].append(node)
        elif origin and "id_" not in node.model_fields_set:
            name = f"{origin.node_id}#node={digest(node.get_content(MetadataMode.NONE))[:12]}"
            loose.append(node.model_copy(update={"id_": name}))
        else:
            loose.append(node)

    def sources(chunk_size: int) -> Iterator[Source | Failure]:
        for id_, own in groups.items():
            stored = backend.peek(partial(records.SOURCES.one, key=document_key(id_)))
            yield _or_failure(id_, partial(reassembled, own, stored))
        yield from document_sources(loose)(chunk_size)

    return sources


def _source_of(document: BaseNode, chunk_size: int, transformer: Transformer | None) -> Source:
    document, reading = without_reading(document)
    text, hidden = document.get_content(MetadataMode.NONE), document.excluded_llm_metadata_keys
    said = brought_by(document)
    metadata = {k: v for k, v in document.metadata.items() if not (said and k in GRAPH_KEYS)}
    source = new_source(document.node_id, text, metadata, chunk_size, hidden=hidden)
    source = replace(source, parent=document.ref_doc_id, reading=reading)
    if said:
        return cut_into(source, [Piece(source.text, said=said)], document.hash)
    return transformer.source(document, source, chunk_size) if transformer else source


def _or_failure(document: str, make: Callable[[], Source]) -> Source | Failure:
    try:
        return make()
    except InputError as error:
        return Failure(escaped(document, 200), str(error))


def numbered(items: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Give each record its place, for messages."""
    return ((f"record {number}", item) for number, item in enumerate(items, 1))


def record_sources(placed: Iterable[tuple[str, Any] | Failure]) -> Sources:
    """Return import records, each with its place for messages, as sources."""

    def sources(chunk_size: int) -> Iterator[Source | Failure]:
        places: dict[str, str] = {}
        for item in placed:
            if isinstance(item, Failure):
                yield item
                continue
            try:
                source = imported_source(item[1], chunk_size)
            except InputError as error:
                yield Failure(item[0], str(error))
                continue
            if source.id in places:
                reason = f"The id {source.id!r} is repeated at {item[0]}, which takes its place."
                yield Failure(places[source.id], f"{reason} Join the two, or change one id.")
            places[source.id] = item[0]
            yield source

    return sources
