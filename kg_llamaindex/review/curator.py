"""Has a model read each entity's evidence. Each entity's results are stored as they arrive."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Rejection
from kg_llamaindex.derivation.assessment import policy_of
from kg_llamaindex.derivation.curated import PENDING_REPLIES, Item, verdict
from kg_llamaindex.errors import ReplyError, StoppedError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion.progress import Listener, Progress
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.usage import Meter, Usage
from kg_llamaindex.review.dossiers import Dossier, dossier_on
from kg_llamaindex.review.excerpts import flat
from kg_llamaindex.review.inferring import Inferrer
from kg_llamaindex.review.questions import Questions, Skip, room_in
from kg_llamaindex.storage import records
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.records import Inference, Note

logger = logging.getLogger(__name__)

_BATCH = 2000


@dataclass
class Curation:
    """What a run did. `skipped` says why items were not used. Failures are tried again."""

    described: int = 0
    labelled: int = 0
    inferred: int = 0
    rejected: int = 0
    unchanged: int = 0
    merged: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def ok(self) -> bool:
        """Whether every entity was finished."""
        return not self.failures and not self.stopped

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON data."""
        return asdict(self) | {"ok": self.ok}


class Curator:
    """One run."""

    def __init__(self, graph: StoredGraph, chat: Chat, meter: Meter) -> None:
        backend = self._backend = graph.backend
        self._graph, self._meter = graph, meter
        self._policy = policy_of(backend.read(records.settings_of), graph.rules)
        self._ask = chat.asker(meter, backend.replies, PENDING_REPLIES)
        self._room, self._bounded = room_in(chat, self._policy.schema), chat.is_local
        self._lock = threading.Lock()
        self.report = Curation()

    def run(self, min_chunks: int, workers: int, listeners: Sequence[Listener]) -> None:
        """Curate the entities that at least that many chunks mention, the commonest first.

        To the listeners, each entity is a document.
        """
        listed = self._backend.read(lambda r: [(-e.chunks, e.id, e.key) for e in r.all_entities()])
        keys = [key for chunks, _, key in sorted(listed) if -chunks >= min_chunks]
        logger.info("Entities to read: %s.", f"{len(keys):,}")
        # Whether an entity met an edge inferred during the run would depend on the threads' timing.
        edges = self._backend.read(
            lambda r: {edge for batch in batches(keys, _BATCH) for edge in r.edges_at(batch)}
        )
        pool, progress = ThreadPoolExecutor(workers), Progress(listeners, len(keys))
        self._meter.on_wait = partial(progress.emit, "waiting", None)
        progress.emit("started")
        try:
            for key, _ in zip(
                keys, pool.map(lambda key: self._curate(key, edges), keys), strict=True
            ):
                progress.unchanged(key)
        finally:
            progress.emit("finished")
            pool.shutdown(cancel_futures=True)
        if self.report.ok and not self._meter.exhausted:
            self._backend.replies.forget([PENDING_REPLIES])

    def _curate(self, key: str, edges: set[EdgeId]) -> None:
        schema, report = self._policy.schema, self.report
        if self._meter.stopping.is_set():
            return
        if not (dossier := self._backend.read(lambda r: dossier_on(r, key, schema, edges))):
            return

        def skip(reason: str) -> None:
            report.skipped.append(f"{dossier.entity.id}: {reason}")

        items: list[Item] = []
        try:
            for item in self._items(dossier, skip):
                items.append(item)
        except ReplyError as error:
            report.failures.append(f"{dossier.entity.id}: {error}")
        except StoppedError:
            pass
        if items:
            self._graph.keep_curated({item.key: item for item in items})
        with self._lock:
            report.unchanged += not dossier.basis and not dossier.facts
            for item in items:
                if isinstance(item, Inference):
                    is_rejected = isinstance(verdict(item, self._policy), Rejection)
                    report.rejected += is_rejected
                    report.inferred += not is_rejected
                elif item.properties:
                    report.described += item.subject == key
                    report.labelled += item.subject != key

    def _items(self, dossier: Dossier, skip: Skip) -> Iterator[Item]:
        """The description comes last, as its note marks the entity as read."""
        schema, entity = self._policy.schema, dossier.entity
        questions = Questions(schema, self._ask, self._room, self._bounded, skip)
        said = questions.label([(fact.statement, fact.quotes) for fact in dossier.facts])
        for fact, properties in zip(dossier.facts, said, strict=True):
            if properties:
                yield Note(fact.versions, fact.edge, fact.basis, properties)
        if dossier.basis:
            yield from Inferrer(self._backend, schema, self._ask, dossier).inferences(
                questions, skip
            )
            described = questions.describe(
                entity.id, [flat(quote.text) for quote in dossier.quotes]
            )
            yield Note(dossier.versions, entity.key, dossier.basis, described, tuple(entity.forms))
