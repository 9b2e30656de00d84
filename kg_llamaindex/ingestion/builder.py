"""Runs a build or an import on one namespace."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation.assessment import policy_of
from kg_llamaindex.derivation.refiltering import check_compatible
from kg_llamaindex.derivation.upgrading import is_outdated
from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion.batch import BatchWriter
from kg_llamaindex.ingestion.category_report import review
from kg_llamaindex.ingestion.estimate import Estimator
from kg_llamaindex.ingestion.intake import Sources
from kg_llamaindex.ingestion.pipeline import Pipeline
from kg_llamaindex.ingestion.planning import Planner
from kg_llamaindex.ingestion.progress import Progress
from kg_llamaindex.ingestion.pruning import Pruner
from kg_llamaindex.ingestion.report import Estimate, Report
from kg_llamaindex.ingestion.rereading import save_readings
from kg_llamaindex.ingestion.roots import Roots
from kg_llamaindex.ingestion.setup import Setup
from kg_llamaindex.plurals import counted
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.integrity import sound_records
from kg_llamaindex.storage.lookup import stored_headers
from kg_llamaindex.storage.records import Header, Settings
from kg_llamaindex.storage.sqlite.database import IN_MEMORY
from kg_llamaindex.storage.sqlite.file_backend import SQLiteBackend

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """What a run does beyond adding documents. Without `extract`, they come with their claims."""

    extract: bool = True
    prune: bool | Path = False
    rebuild: bool = False
    reextract: bool = False
    root: str | Path | None = None
    paths: Sequence[str | Path] | None = None

    def __post_init__(self) -> None:
        if self.rebuild and self.reextract:
            raise InputError("--rebuild extracts everything again already. Leave out --reextract.")
        if self.paths is not None and not self.prune:
            raise InputError("paths= says where to prune. Add prune=True, or leave it out.")


class Build:
    """One run."""

    def __init__(
        self, graph: StoredGraph, setup: Setup, sources: Sources, meter: Meter, options: Options
    ) -> None:
        self._graph, self._setup, self._meter, self._options = graph, setup, meter, options
        backend = self._backend = graph.backend

        def look(reader: Reader) -> tuple[Settings, bool]:
            self._is_outdated = is_outdated(records.totals_of(sound_records(reader)))
            if options.rebuild:
                return _to_rebuild_with(setup, reader), False
            wanted = setup.settings(reader)
            return wanted, check_compatible(reader, wanted) == wanted

        settings, self._is_settled = backend.peek(look)
        self._settings = settings
        self._is_resized = setup.chunk_size is not None and settings.chunk_size != backend.peek(
            lambda reader: records.settings_of(sound_records(reader)).chunk_size
        )
        policy_of(settings, graph.rules)
        self._work = setup.work(settings, extract=options.extract, reextract=options.reextract)
        self._items: Iterable[Source | Failure] = sources(settings.chunk_size)
        root = options.root or (options.prune if isinstance(options.prune, Path) else None)
        self._roots = Roots(backend, Path(root)) if root else None
        if self._roots:
            self._items = self._roots.marking(self._items)
        is_pruned = options.prune and not options.rebuild  # A rebuild keeps only what it is given.
        self._pruner = Pruner(options.paths, self._roots) if is_pruned else None
        if self._pruner:
            self._items = self._pruner.watching(self._items)

    def estimate(self) -> Estimate:
        """Say what `run` would do."""
        with closing(SQLiteBackend(IN_MEMORY, "empty")) as empty:
            stored = empty if self._options.rebuild else self._backend
            planner = self._planner(stored)
            plans = (i if isinstance(i, Failure) else planner.plan(i) for i in self._items)
            embedder, replies = self._settings.embedder, self._backend.replies
            result = Estimator(stored, replies, self._work, embedder, self._meter).run(plans)
        result.notes.extend(planner.notes())
        if self._options.rebuild:
            result.removed.extend(sorted(self._backend.read(stored_headers).keys() - planner.seen))
        if self._pruner:
            gone, away = self._backend.read(self._pruner.judge)
            result.removed.extend(gone)
            result.away.update(away)
        return result

    def run(self, progress: Progress) -> Report:
        """Add or replace the documents."""
        if self._meter.has_budget and (names := self._work.others.unmetered):
            raise InputError(
                f"The calls of {', '.join(names)} cannot be counted, so a budget cannot be kept. "
                "Leave out max_tokens and max_cost, or use TypedPathExtractor alone."
            )
        for model in self._work.chat.transports if self._work.chat else ():
            if self._meter.max_cost is not None:
                self._meter.require_price(model.name, model.price)
        settings, work, report = self._settings, self._work, progress.report
        how = (
            f"Extracting with {work.model} ({work.extractor.strategy}). " if work.extractor else ""
        )
        logger.info("%sSchema: %s. Embeddings: %s.", how, settings.schema.name, settings.embedder)
        if work.extractor and work.extractor.chat.is_local and work.extractor.strategy != "scored":
            logger.warning(
                "A small local model writes relations badly. It does better on a schema whose "
                "relations have source and target types, such as general."
            )
        progress.emit("started")
        self._meter.on_wait = partial(progress.emit, "waiting", None)
        try:
            if self._options.rebuild:
                self._replace(progress)
            else:
                self._ingest(self._graph, progress)
                if self._roots:
                    self._roots.save()
            if self._pruner and not report.stopped:
                gone, report.away = self._backend.read(self._pruner.judge)
                report.removed += self._graph.remove_documents(gone)
            totals = self._backend.peek(records.totals_of)
            report.entities, report.edges = totals.get("entities", 0), totals.get("edges", 0)
        finally:
            for foreign in filter(None, (work.others, work.subclass)):
                foreign.after_run()
            report.usage = self._meter.usage
            progress.emit("finished")
        return report

    def _planner(self, stored: Backend) -> Planner:
        return Planner(
            stored,
            self._work,
            reextract=self._options.reextract,
            former=self._backend if self._options.rebuild else None,
            is_resized=self._is_resized,
            chunk_size=self._settings.chunk_size,
        )

    def _ingest(self, target: StoredGraph, progress: Progress) -> None:
        settings, work, report = self._settings, self._work, progress.report
        target.embedders.of(settings)  # A model that cannot be opened is never remembered.
        if self._is_outdated:
            target.upgrade()
        if not self._is_settled and (change := target.settle(settings)):
            report.notes.append(
                f"The rules changed, so the stored claims were judged again: "
                f"{counted(len(change.gained), 'edge')} gained, {len(change.lost)} lost."
            )
        if not settings.rules_on:
            report.notes.append("The rules are off. 'kg refilter' turns them on.")
        writer = BatchWriter(target, settings, self._meter, work.stages)
        planner = self._planner(target.backend)
        pipeline = Pipeline(planner, work, writer, progress, self._meter, self._backend.replies)
        with closing(writer):
            pipeline.run(self._items)
        if self._meter.stopping.is_set():
            cause = self._meter.exhausted or "It was cancelled."
            report.stopped = f"{cause} Run again to carry on; the replies received so far are kept."
        save_readings(target.backend, planner.readings)
        report.notes += planner.notes()
        if others := pipeline.other_models.difference(work.chat.former_names if work.chat else ()):
            report.notes.append(
                f"Unchanged documents keep the claims of {min(others)}. "
                f"Add --reextract to extract them with {work.model}."
            )
        if any(relation.category for relation in (settings.schema.relations or {}).values()):
            report.review = target.backend.read(lambda reader: review(reader, planner.seen))

    def _replace(self, progress: Progress) -> None:
        """Build beside the namespace, and swap the result in as one transaction."""
        backend, report = self._backend, progress.report
        backend.write(lambda _: None)  # The reply cache needs the namespace to exist.
        with (
            TemporaryDirectory() as folder,
            StoredGraph(Path(folder, "staging.db"), rules=self._graph.rules) as staging,
        ):
            staging.embedders = self._graph.embedders
            self._settings = replace(self._settings, dimensions=None, embeds_plainly=False)
            self._ingest(staging, progress)
            before = backend.read(stored_headers)
            if report.stopped or not report.added or _would_lose(before, report):
                cause = report.stopped or "Not every document could be built again."
                report.stopped, report.added = f"The old graph is kept. {cause}", []
                return
            self._carry_over(staging)
            self._graph.overwrite_with(staging)
        report.removed = sorted(before.keys() - set(report.added))
        if report.removed:
            report.notes.append(
                "The replies for the removed documents are kept, so building them again makes no "
                "model call. 'kg remove' erases them."
            )
        backend.scrub()

    def _carry_over(self, staging: StoredGraph) -> None:
        """Keep the decisions, and what was curated from documents that are as they were."""
        if self._is_outdated:
            with suppress(StoreError):  # A damaged graph is rebuilt with its decisions as they are.
                self._graph.upgrade()
        decisions = self._backend.read(lambda r: dict(records.DECISIONS.scan(sound_records(r))))
        curated = self._backend.read(lambda r: dict(records.CURATED.scan(sound_records(r))))
        staging.decide(lambda _: {**decisions})
        staging.keep_curated(curated)


def _to_rebuild_with(setup: Setup, reader: Reader) -> Settings:
    sound = sound_records(reader)
    if records.SETTINGS.one(sound) or not any(reader.scan(records.SETTINGS.name)):
        return setup.settings(sound)
    logger.warning("The stored settings are damaged, so the defaults stand in for any not given.")
    with closing(SQLiteBackend(IN_MEMORY, "empty")) as empty:
        return empty.read(setup.settings)


def _would_lose(headers: Mapping[str, Header], report: Report) -> bool:
    """Tell whether something failed that the old graph has whole, or every chunk did."""
    if sum(failure.chunk is not None for failure in report.failures) >= max(1, report.chunks):
        return True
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
