"""Runs a build or an import on one namespace."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend, Reader, Writer
from kg_llamaindex.derivation.copying import copy_over
from kg_llamaindex.derivation.deriver import Deriver, policy_of
from kg_llamaindex.derivation.integrity import sound_records
from kg_llamaindex.derivation.records import Header, Settings
from kg_llamaindex.derivation.vectors import Vectors
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion import maintenance
from kg_llamaindex.ingestion.estimate import Estimate, Estimator
from kg_llamaindex.ingestion.intake import Sources
from kg_llamaindex.ingestion.pipeline import Pipeline
from kg_llamaindex.ingestion.planning import Planner
from kg_llamaindex.ingestion.progress import Progress
from kg_llamaindex.ingestion.pruning import Pruner
from kg_llamaindex.ingestion.report import Report
from kg_llamaindex.ingestion.review import review
from kg_llamaindex.ingestion.roots import Roots
from kg_llamaindex.ingestion.setup import Setup
from kg_llamaindex.ingestion.writing import BatchWriter
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.stores.sqlite.database import IN_MEMORY
from kg_llamaindex.stores.sqlite.store import SQLiteBackend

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
        self, backend: Backend, setup: Setup, sources: Sources, meter: Meter, options: Options
    ) -> None:
        self._backend, self._setup, self._meter, self._options = backend, setup, meter, options

        def look(reader: Reader) -> tuple[Settings, bool]:
            if options.rebuild:
                return _to_rebuild_with(setup, reader), False
            wanted = setup.settings(reader)
            return wanted, maintenance.check_compatible(reader, wanted) == wanted

        settings, self._is_settled = backend.peek(look)
        self._settings = settings
        policy_of(settings, setup.functions)
        self._work = setup.work(settings, extract=options.extract)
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
            planner = Planner(stored, self._work, reextract=self._options.reextract)
            plans = (i if isinstance(i, Failure) else planner.plan(i) for i in self._items)
            embedder, replies = self._settings.embedder, self._backend.replies
            result = Estimator(stored, replies, self._work, embedder, self._meter).run(plans)
        if self._options.rebuild:
            result.removed.extend(sorted(stored_headers(self._backend).keys() - planner.seen))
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
        if work.extractor and work.extractor._chat.is_local and work.extractor.strategy != "scored":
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
                self._ingest(self._backend, progress)
                if self._roots:
                    self._roots.save()
            if self._pruner and not report.stopped:
                gone, report.away = self._backend.read(self._pruner.judge)
                report.removed += maintenance.remove(self._backend, gone, self._setup.functions)
            totals = self._backend.peek(records.totals_of)
            report.entities, report.edges = totals.get("entities", 0), totals.get("edges", 0)
        finally:
            work.others.after_run()
            report.usage = self._meter.usage
            progress.emit("finished")
        return report

    def _ingest(self, target: Backend, progress: Progress) -> None:
        settings, setup, work, report = self._settings, self._setup, self._work, progress.report
        embedder = setup.models.embedder(settings)
        embed = setup.models.embed_names(settings)
        if not self._is_settled and (
            change := maintenance.settle(target, settings, setup.functions, embed)
        ):
            report.notes.append(
                f"The rules changed, so the stored claims were judged again: "
                f"{len(change.gained)} edges gained, {len(change.lost)} lost."
            )
        if not settings.rules_on:
            report.notes.append("The rules are off. 'kg refilter' turns them on.")
        writer = BatchWriter(target, settings, setup.functions, embedder, self._meter, work.stages)
        planner = Planner(target, work, reextract=self._options.reextract)
        pipeline = Pipeline(planner, work, writer, progress, self._meter, self._backend.replies)
        pipeline.run(self._items)
        if self._meter.stopping.is_set():
            cause = self._meter.exhausted or "It was cancelled."
            report.stopped = f"{cause} Run again to carry on; the replies received so far are kept."
        if others := pipeline.other_models.difference(work.chat.former_names if work.chat else ()):
            report.notes.append(
                f"Unchanged documents keep the claims of {min(others)}. "
                f"Add --reextract to extract them with {work.model}."
            )
        if any(relation.category for relation in (settings.schema.relations or {}).values()):
            report.review = target.read(lambda reader: review(reader, planner.seen))

    def _replace(self, progress: Progress) -> None:
        """Build beside the namespace, and swap the result in as one transaction."""
        backend, report = self._backend, progress.report
        backend.write(lambda _: None)  # The reply cache needs the namespace to exist.
        with (
            TemporaryDirectory() as folder,
            closing(SQLiteBackend(Path(folder, "staging.db"), "staging")) as staging,
        ):
            self._settings = replace(self._settings, dimensions=None, embeds_plainly=False)
            self._ingest(staging, progress)
            before = stored_headers(backend)
            if report.stopped or not report.added or _would_lose(before, report):
                cause = report.stopped or "Not every document could be built again."
                report.stopped, report.added = f"The old graph is kept. {cause}", []
                return
            self._carry_over(staging)
            size = staging.read(records.settings_of).dimensions
            backend.write(lambda writer: staging.read(lambda new: copy_over(new, writer)), size)
        report.removed = sorted(before.keys() - set(report.added))
        if report.removed:
            report.notes.append(
                "The replies for the removed documents are kept, so building them again makes no "
                "model call. 'kg remove' erases them."
            )
        backend.scrub()

    def _carry_over(self, staging: Backend) -> None:
        """Keep the decisions, and what was curated from documents that are as they were."""
        decisions = self._backend.read(lambda r: dict(records.DECISIONS.scan(sound_records(r))))
        curated = self._backend.read(lambda r: dict(records.CURATED.scan(sound_records(r))))
        vectors = Vectors(embed=self._setup.models.embed_names(self._settings), inherit=False)

        def work(writer: Writer) -> None:
            deriver = Deriver(writer, self._setup.functions, vectors)
            deriver.decide(decisions)
            deriver.curate(curated)

        staging.write(work)


def _to_rebuild_with(setup: Setup, reader: Reader) -> Settings:
    sound = sound_records(reader)
    if records.SETTINGS.one(sound) or not any(reader.scan(records.SETTINGS.name)):
        return setup.settings(sound)
    logger.warning("The stored settings are damaged, so the defaults stand in for any not given.")
    with closing(SQLiteBackend(IN_MEMORY, "empty")) as empty:
        return empty.read(setup.settings)


def stored_headers(backend: Backend) -> dict[str, Header]:
    """Return what a rebuild would replace, by id. A rebuild is the remedy for damaged records."""
    return backend.read(lambda r: {h.id: h for _, h in records.HEADERS.scan(sound_records(r))})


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
