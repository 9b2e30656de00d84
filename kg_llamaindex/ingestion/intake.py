"""Turns what a caller gives into sources. One that is unusable fails alone."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llama_index.core.schema import BaseNode

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.documents.sources import source_of
from kg_llamaindex.documents.storable import escaped
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.imports import imported_source

Sources = Callable[[int], Iterable[Source | Failure]]
"""Yields the documents of a run, cut into chunks of the given size."""


def document_sources(documents: Iterable[BaseNode | Failure]) -> Sources:
    """Return LlamaIndex documents as sources. One that is past a limit fails alone."""

    def sources(chunk_size: int) -> Iterator[Source | Failure]:
        for document in documents:
            try:
                yield document if isinstance(document, Failure) else source_of(document, chunk_size)
            except InputError as error:
                if not isinstance(document, BaseNode):
                    raise
                yield Failure(escaped(document.node_id, 200), str(error))

    return sources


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
