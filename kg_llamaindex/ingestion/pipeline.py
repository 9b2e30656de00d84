"""Streams documents through extraction, embedding and writing, with bounded queues between.

Model calls are synchronous calls on threads. No event loop is involved, so a run behaves the same
in a script, a notebook and a web server.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from queue import Empty, Queue
from typing import Any, TypeVar

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Failure, Source
from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.errors import StoppedError
from kg_llamaindex.ingestion.batch import BatchWriter, Prepared
from kg_llamaindex.ingestion.hooks import hooked
from kg_llamaindex.ingestion.planning import Plan, Planner
from kg_llamaindex.ingestion.progress import Progress
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.providers.cache import ReplyCache
from kg_llamaindex.providers.usage import Meter

logger = logging.getLogger(__name__)
T = TypeVar("T")

BATCH_CHUNKS = 200
"""A transaction takes documents until it has this many chunks, or the first has waited too long."""

BATCH_SECONDS = 0.5


@dataclass
class _Job:
    plan: Plan
    order: int
    chunks: list[Chunk]
    waiting: int


class Pipeline:
    """One run."""

    def __init__(
        self,
        planner: Planner,
        work: ChunkWork,
        writer: BatchWriter,
        progress: Progress,
        meter: Meter,
        cache: ReplyCache,
    ) -> None:
        self._planner, self._work, self._writer = planner, work, writer
        self._progress, self._meter, self._cache = progress, meter, cache
        self._chunks: Queue[tuple[_Job, int] | None] = Queue(4 * work.workers)
        self._extractors: list[threading.Thread] = []
        self._extracted: Queue[_Job | None] = Queue(BATCH_CHUNKS)
        self._prepared: Queue[tuple[list[_Job], Prepared] | None] = Queue(1)
        self._latest: dict[str, int] = {}
        self._errors: list[BaseException] = []
        self._cannot_write = False
        self._lock = threading.Lock()
        self.other_models: set[str] = set()

    @seldom_collecting()
    def run(self, items: Iterable[Source | Failure]) -> None:
        """Ingest the documents. If the run has to stop, those that are finished are written."""
        stages: list[tuple[Queue[Any], list[threading.Thread]]] = [
            (self._chunks, self._extractors),
            (self._extracted, [self._start(self._prepare)]),
            (self._prepared, [self._start(self._write)]),
        ]
        try:
            self._feed(items)
        except Exception as error:  # The documents that were read are still worth finishing.
            self._errors.append(error)
        except BaseException as error:
            self._interrupt(error)
        for queue, threads in stages:
            ends = len(threads)
            while any(thread.is_alive() for thread in threads):
                try:
                    while ends:
                        queue.put(None)
                        ends -= 1
                    for thread in threads:
                        thread.join()
                except KeyboardInterrupt as error:
                    self._interrupt(error)
        if self._errors:
            raise self._errors[0]

    def _interrupt(self, error: BaseException) -> None:
        if any(isinstance(earlier, KeyboardInterrupt) for earlier in self._errors):
            raise error
        self._errors.insert(0, error)
        self._meter.stopping.set()
        logger.warning("Stopping once the requests in flight are answered. Ctrl-C stops at once.")

    def _start(self, stage: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=copy_context().run, args=[stage], daemon=True)
        thread.start()
        return thread

    def _fail(self, error: BaseException) -> None:
        if not isinstance(error, StoppedError):
            self._errors.append(error)
        self._meter.stopping.set()

    def _feed(self, items: Iterable[Source | Failure]) -> None:
        for order, item in enumerate(items):
            if self._meter.stopping.is_set():
                return
            planned = item if isinstance(item, Failure) else self._planner.plan(item)
            if isinstance(planned, Failure):
                self._progress.failed(planned)
                continue
            document = planned.source.id
            if document in self._latest and planned.source.recipe:
                self._progress.lost(f"{document}: this id was given twice, and the last was used.")
            self._latest[document] = order
            if planned.unchanged:
                if planned.source.model not in (None, self._work.model):
                    self.other_models.add(str(planned.source.model))
                self._progress.unchanged(document)
                continue
            job = _Job(planned, order, list(planned.source.chunks), len(planned.todo))
            self._progress.expect(job.waiting)
            if not planned.todo:
                self._extracted.put(job)
            for position in planned.todo:
                self._chunks.put((job, position))
                self._add_extractors()

    def _add_extractors(self) -> None:
        """Start a thread for each waiting chunk that the model has room for."""
        room = self._work.workers - len(self._extractors)
        self._extractors += [
            self._start(self._extract) for _ in range(min(room, self._chunks.qsize()))
        ]

    def _extract(self) -> None:
        for job, position in _until_end(self._chunks):
            source, extract = job.plan.source, job.plan.todo[position]
            try:
                chunk = job.chunks[position]
                job.chunks[position] = self._work.run(
                    source, chunk, extract, self._meter, self._cache
                )
                self._progress.chunk_done(source.id)
            except BaseException as error:
                self._fail(error)
                continue
            with self._lock:
                job.waiting -= 1
                is_last = not job.waiting
            if is_last:
                self._extracted.put(job)

    def _prepare(self) -> None:
        previous = None
        for jobs in self._batches():
            current = [job for job in jobs if self._latest[job.plan.source.id] == job.order]
            try:
                current = [job for job in current if not self._is_withheld(job)]
                if current and not self._cannot_write:
                    sources = [
                        replace(job.plan.source, chunks=tuple(job.chunks)) for job in current
                    ]
                    sources = [hooked(s, self._work.hooks, self._work.schema) for s in sources]
                    batch = self._writer.prepare(
                        sources, {job.plan.source.id: job.plan.parts for job in current}
                    )
                    self._prepared.put((current, batch))
                    # With a batch in reserve, the next is made while the database has its turn.
                    # Any sooner, it would only take Python's lock from the writer.
                    if previous:
                        previous.wait()
                    previous = batch.derived
            except BaseException as error:
                self._cannot_write = True
                self._fail(error)

    def _is_withheld(self, job: _Job) -> bool:
        """Keep a whole stored version in place of a new one with holes, and say so."""
        allowed, document = job.plan.may_fail, job.plan.source.id
        failed = [c for c in job.chunks if c.extraction.failure and c.id not in (allowed or ())]
        if allowed is None or not failed:
            return False
        reason = f"The stored version is kept, as a chunk failed. {failed[0].extraction.failure}"
        self._progress.failed(Failure(document, reason))
        return True

    def _batches(self) -> Iterator[list[_Job]]:
        while job := self._extracted.get():
            batch, size, due = [job], len(job.chunks), time.monotonic() + BATCH_SECONDS
            while job and size < BATCH_CHUNKS:
                try:
                    job = self._extracted.get(timeout=max(0, due - time.monotonic()))
                except Empty:
                    break
                batch += [job] if job else []
                size += len(job.chunks) or 1 if job else 0
            yield batch
            if job is None:
                return

    def _write(self) -> None:
        is_broken = False
        for jobs, batch in _until_end(self._prepared):
            try:
                if not is_broken:
                    counts = self._writer.commit(batch)
                    sources = (assessment.source for assessment in batch.assessments.values())
                    news = (job.plan.is_new for job in jobs)
                    self._progress.written(list(zip(sources, news, strict=True)), counts)
                    if self._work.on_reject:
                        for item in batch.rejections():
                            self._work.on_reject(item)
            except BaseException as error:
                is_broken = self._cannot_write = True
                self._fail(error)
            batch.derived.set()


def _until_end(queue: Queue[T | None]) -> Iterator[T]:
    while (item := queue.get()) is not None:
        yield item
