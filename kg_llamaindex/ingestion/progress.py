"""Keeps a run's report, and tells a listener of each step."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tqdm.auto import tqdm

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation.projection import REJECTED
from kg_llamaindex.documents.storable import escaped
from kg_llamaindex.ingestion.report import Event, Report

Listener = Callable[[Event], None]


class Progress:
    """Safe to call from any thread. Listeners are called by one thread at a time."""

    def __init__(self, listeners: Sequence[Listener], documents: int | None) -> None:
        self.report = Report()
        self._listeners, self._documents = listeners, documents
        self._documents_done = self._chunks_done = self._chunks = 0
        self._lock = threading.RLock()

    def emit(self, kind: Any, document: str | None = None, reason: str | None = None) -> None:
        """Tell the listeners."""
        for listener in self._listeners:
            with self._lock:
                counts = self._documents_done, self._documents, self._chunks_done, self._chunks
                listener(Event(kind, document, reason, *counts))

    def expect(self, chunks: int) -> None:
        """Note chunks that need a model."""
        with self._lock:
            self._chunks += chunks

    def chunk_done(self, document: str) -> None:
        """Note that a chunk has had its model calls."""
        with self._lock:
            self._chunks_done += 1
            self.emit("chunk_done", document)

    def unchanged(self, document: str) -> None:
        """Note a document that needed nothing."""
        with self._lock:
            self.report.unchanged += 1
            self._documents_done += 1
            self.emit("document_done", document)

    def lost(self, what: str) -> None:
        """Note something that another run would not bring back."""
        with self._lock:
            self.report.losses.append(what)

    def failed(self, failure: Failure) -> None:
        """Note a file or a chunk that failed."""
        with self._lock:
            self.report.failures.append(failure)
            self._documents_done += failure.chunk is None
            self.emit("failed", failure.document, failure.reason)

    def written(self, sources: Sequence[tuple[Source, bool]], counts: Counter[str]) -> None:
        """Note documents that were committed, each with whether it is new."""
        with self._lock:
            report = self.report
            report.chunks += counts["chunks"]
            report.claims += counts["claims"]
            report.accepted += counts["accepted"]
            report.doubted += counts["doubted"]
            report.rejected_entities += counts["rejected_entities"]
            for name, count in counts.items():
                if name.startswith(REJECTED):
                    report.rejected[name.removeprefix(REJECTED)] += count
            for source, is_new in sources:
                (report.added if is_new else report.updated).append(source.id)
                for chunk in source.chunks:
                    report.losses += [f"{source.id}: {loss}" for loss in chunk.extraction.losses]
                    if chunk.extraction.failure:
                        self.failed(Failure(source.id, chunk.extraction.failure, chunk.id))
                self._documents_done += 1
                self.emit("document_done", source.id)


def progress_bar() -> Listener:
    """Return a listener that draws the bar that LlamaIndex's `show_progress` promises."""
    bars: list[Any] = []

    def draw(event: Event) -> None:
        if event.kind == "started":
            bars.append(tqdm(total=event.documents, desc="Documents"))
        why = f". {escaped(event.reason or '', 100)}" if event.kind == "waiting" else ""
        bars[0].set_postfix_str(f"chunks {event.chunks_done}/{event.chunks}{why}", bool(why))
        bars[0].update(event.documents_done - bars[0].n)
        if event.kind == "finished":
            bars[0].close()

    return draw
