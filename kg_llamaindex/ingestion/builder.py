"""Runs a build or an import on one namespace."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend, Reader, Writer
from kg_llamaindex.derivation.copying import copy_over
from kg_llamaindex.derivation.deriver import Deriver, policy_of
from kg_llamaindex.derivation.graph import document_key
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.derivation.vectors import Vectors
from kg_llamaindex.ingestion import maintenance
from kg_llamaindex.ingestion.estimate import Estimate, Estimator
from kg_llamaindex.ingestion.intake import Sources
from kg_llamaindex.ingestion.pipeline import Pipeline
from kg_llamaindex.ingestion.progress import Progress
from kg_llamaindex.ingestion.pruning import Pruner
from kg_llamaindex.ingestion.report import Report
from kg_llamaindex.ingestion.review import review
from kg_llamaindex.ingestion.setup import Setup
from kg_llamaindex.ingestion.writing import BatchWriter
from kg_llamaindex.providers.specs import runs_locally
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.stores.sqlite.database import IN_MEMORY
from kg_llamaindex.stores.sqlite.store import SQLiteBackend

logger = logging.getLogger(__name__)


class Build:
    """One run. Without `extract`, documents come with their claims.

    `prune` is True, or the folder that relative file paths count from.
    """

    def __init__(
        self,
        backend: Backend,
        setup: Setup,
        sources: Sources,
        meter: Meter,
        *,
        extract: bool = True,
        prune: bool | Path = False,
        rebuild: bool = False,
    ) -> None:
        self._backend, self._setup, self._meter, self._rebuild = backend, setup, meter, rebuild

        def look(reader: Reader) -> tuple[Settings, bool]:
            wanted = setup.settings(reader)
            return wanted, not rebuild and maintenance.check_compatible(reader, wanted) == wanted

        settings, self._is_settled = backend.peek(look)
        self._settings = settings
        policy_of(settings, setup.functions)
        self._work = setup.work(settings, extract=extract)
        self._items: Iterable[Source | Failure] = sources(settings.chunk_size)
        self._pruner = Pruner(prune if isinstance(prune, Path) else None) if prune else None
        if self._pruner:
            self._items = self._pruner.watching(self._items)

    def estimate(self) -> Estimate:
        """Say what `run` would do."""
        with closing(SQLiteBackend(IN_MEMORY, "empty")) as empty:
            stored = empty if self._rebuild else self._backend
            embedder = self._settings.embedder
            result = Estimator(stored, self._backend, self._work, embedder, self._meter).run(
                self._items
            )
        if self._pruner:
            result.removed.extend(self._backend.read(self._pruner.gone))
        return result

    def run(self, progress: Progress) -> Report:
        """Add or replace the documents."""
        for model in self._work.chat.transports if self._work.chat else ():
            self._meter.require_price(model.name, model.price)
        settings, work, report = self._settings, self._work, progress.report
        how = (
            f"Extracting with {work.model} ({work.extractor.strategy}). " if work.extractor else ""
        )
        logger.info("%sSchema: %s. Embeddings: %s.", how, settings.schema.name, settings.embedder)
        if (
            work.extractor
            and runs_locally(work.extractor.llm)
            and work.extractor.strategy != "scored"
        ):
            logger.warning(
                "A small local model writes relations badly. It does better on a schema whose "
                "relations have source and target types, such as general."
            )
        progress.emit("started")
        try:
            if self._rebuild:
                self._replace(progress)
            else:
                self._ingest(self._backend, progress)
            if self._pruner and not report.stopped:
                gone = self._backend.read(self._pruner.gone)
                report.removed += maintenance.remove(self._backend, gone, self._setup.functions)
            totals = self._backend.peek(records.totals_of)
            report.entities, report.edges = totals.get("entities", 0), totals.get("edges", 0)
        finally:
            report.usage = self._meter.usage
            progress.emit("finished")
        return report

    def _ingest(self, target: Backend, progress: Progress) -> None:
        settings, setup, work, report = self._settings, self._setup, self._work, progress.report
        embedder = setup.embedder(settings.embedder)
        embed = setup.embed_names(settings)
        if not self._is_settled and (
            change := maintenance.settle(target, settings, setup.functions, embed)
        ):
            report.notes.append(
                f"The rules changed, so the stored claims were judged again: "
                f"{len(change.gained)} edges gained, {len(change.lost)} lost."
            )
        if not settings.rules_on:
            report.notes.append("The rules are off. 'kg refilter' turns them on.")
        can_lend = target is not self._backend and (
            self._backend.peek(records.settings_of).embedder == settings.embedder
        )
        donor = self._backend if can_lend else None
        writer = BatchWriter(
            target, settings, setup.functions, embedder, self._meter, work.stages, donor
        )
        pipeline = Pipeline(target, work, writer, progress, self._meter, self._backend.replies)
        pipeline.run(self._items)
        if self._meter.stopping.is_set():
            cause = self._meter.exhausted or "It was cancelled."
            report.stopped = f"{cause} Run again to carry on; the replies received so far are kept."
        if pipeline.other_models:
            report.notes.append(
                f"Unchanged documents keep the claims of {min(pipeline.other_models)}. "
                f"Add --rebuild to extract them with {work.model}."
            )
        if any(relation.category for relation in (settings.schema.relations or {}).values()):
            report.review = target.read(lambda reader: review(reader, pipeline.seen))

    def _replace(self, progress: Progress) -> None:
        """Build beside the namespace, and swap the result in as one transaction."""
        backend, report = self._backend, progress.report
        backend.write(lambda _: None)  # The reply cache needs the namespace to exist.
        with (
            TemporaryDirectory() as folder,
            closing(SQLiteBackend(Path(folder, "staging.db"), "staging")) as staging,
        ):
            self._settings = replace(self._settings, dimensions=None)
            self._ingest(staging, progress)
            if report.stopped or not report.added or backend.read(lambda r: _would_lose(r, report)):
                cause = report.stopped or "Not every document could be built again."
                report.stopped, report.added = f"The old graph is kept. {cause}", []
                return
            before = backend.read(lambda r: {header.id for _, header in records.HEADERS.scan(r)})
            self._carry_over(staging)
            size = staging.read(records.settings_of).dimensions
            backend.write(lambda writer: staging.read(lambda new: copy_over(new, writer)), size)
        report.removed = sorted(before.difference(report.added))
        backend.replies.forget(backend.replies.documents() - set(map(document_key, report.added)))
        backend.scrub()

    def _carry_over(self, staging: Backend) -> None:
        """Keep the decisions, and what was curated from documents that are as they were."""
        decisions = self._backend.read(lambda reader: dict(records.DECISIONS.scan(reader)))
        curated = self._backend.read(lambda reader: dict(records.CURATED.scan(reader)))
        vectors = Vectors(embed=self._setup.embed_names(self._settings), inherit=False)

        def work(writer: Writer) -> None:
            deriver = Deriver(writer, self._setup.functions, vectors)
            deriver.decide(decisions)
            deriver.curate(curated)

        staging.write(work)


def _would_lose(reader: Reader, report: Report) -> bool:
    """Tell whether something failed that the old graph has whole, or every chunk did."""
    if sum(failure.chunk is not None for failure in report.failures) >= max(1, report.chunks):
        return True
    headers = {header.id: header for _, header in records.HEADERS.scan(reader)}
    files = {header.origin for header in headers.values()}
    imported = {header.id for header in headers.values() if not header.recipe}
    # A line that cannot be read does not say which document it was.
    if imported.difference(report.added) and any(not f.chunk for f in report.failures):
        return True
    for failure in report.failures:
        old = headers.get(failure.document)
        if failure.chunk is None and (
            old or {failure.document, failure.document.rpartition(":")[0]} & files
        ):
            return True
        if old and failure.chunk and failure.chunk not in old.failures:
            return True
    return False
