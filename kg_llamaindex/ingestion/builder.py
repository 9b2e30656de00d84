"""Runs a build or an import on one namespace."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from llama_index.core.schema import BaseNode

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend
from kg_llamaindex.derivation.deriver import policy_of
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.documents.sources import source_of
from kg_llamaindex.documents.storable import escaped
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion import maintenance
from kg_llamaindex.ingestion.imports import imported_source
from kg_llamaindex.ingestion.pipeline import Pipeline
from kg_llamaindex.ingestion.progress import Progress
from kg_llamaindex.ingestion.report import Report
from kg_llamaindex.ingestion.setup import Setup
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.ingestion.writing import BatchWriter
from kg_llamaindex.providers.embedder import Vector
from kg_llamaindex.providers.usage import Meter

logger = logging.getLogger(__name__)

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
        for item in placed:
            if isinstance(item, Failure):
                yield item
                continue
            try:
                yield imported_source(item[1], chunk_size)
            except InputError as error:
                yield Failure(item[0], str(error))

    return sources


def name_embedder(setup: Setup, settings: Settings) -> maintenance.Embed:
    """Return a function that embeds names, and opens the model only if it is called."""

    def embed(names: Sequence[str]) -> list[Vector]:
        embedder = setup.embedder(settings.embedder)
        return embedder.texts(names) if embedder else []

    return embed


def ingest(
    backend: Backend,
    setup: Setup,
    sources: Sources,
    *,
    extract: bool,
    progress: Progress,
    meter: Meter,
) -> Report:
    """Add or replace documents. Without `extract`, they come with their claims."""
    settings = backend.read(setup.settings)
    backend.read(lambda reader: maintenance.check_compatible(reader, settings))
    policy_of(settings, setup.functions)
    work, embedder = setup.work(settings, extract=extract), setup.embedder(settings.embedder)
    _announce(settings, work)
    report = progress.report
    embed = name_embedder(setup, settings)
    if change := maintenance.settle(backend, settings, setup.functions, embed):
        report.notes.append(
            f"The rules changed, so the stored claims were judged again: "
            f"{len(change.gained)} edges gained, {len(change.lost)} lost."
        )
    if not settings.rules_on:
        report.notes.append("The rules are off. 'kg refilter' turns them on.")
    writer = BatchWriter(backend, settings, setup.functions, embedder)
    pipeline = Pipeline(backend, work, writer, progress, meter, backend.replies)
    progress.emit("started")
    try:
        pipeline.run(sources(settings.chunk_size))
        totals = backend.read(records.totals_of)
        report.entities, report.edges = totals.get("entities", 0), totals.get("edges", 0)
    finally:
        report.usage = meter.usage
        progress.emit("finished")
    if pipeline.other_models:
        report.notes.append(
            f"Unchanged documents keep the claims of {', '.join(sorted(pipeline.other_models))}. "
            f"Add --rebuild to extract them with {work.model}."
        )
    return report


def _announce(settings: Settings, work: ChunkWork) -> None:
    how = f"Extracting with {work.model} ({work.extractor.strategy}). " if work.extractor else ""
    logger.info("%sSchema: %s. Embeddings: %s.", how, settings.schema.name, settings.embedder)
