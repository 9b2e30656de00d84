"""The index's methods that add, replace and remove documents."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from llama_index.core.schema import BaseNode, Document
from llama_index.core.storage.docstore.types import RefDocInfo

from kg_llamaindex.claims import MANUAL_SOURCE, Failure
from kg_llamaindex.derivation import records
from kg_llamaindex.documents.sources import with_stable_ids
from kg_llamaindex.index.core import IndexCore
from kg_llamaindex.ingestion import maintenance
from kg_llamaindex.ingestion.builder import Build, Options
from kg_llamaindex.ingestion.estimate import Estimate
from kg_llamaindex.ingestion.intake import Sources, document_sources, record_sources
from kg_llamaindex.ingestion.progress import Progress, progress_bar
from kg_llamaindex.ingestion.report import Report, away_note
from kg_llamaindex.providers.prices import Price
from kg_llamaindex.providers.usage import Meter

logger = logging.getLogger(__name__)
T = TypeVar("T")


class WritingIndex(IndexCore):
    """A document replaces the one with its id, in one transaction."""

    @classmethod
    def from_documents(  # type: ignore[override]
        cls, documents: Iterable[Document], **options: Any
    ) -> Self:
        """Open a store and insert documents. `last_report` says what happened."""
        index = cls(**options)
        index.insert_documents(documents)
        return index

    @classmethod
    async def afrom_documents(cls, documents: Iterable[Document], **options: Any) -> Self:
        """Like `from_documents`, without blocking the event loop."""
        index = await asyncio.to_thread(cls, **options)
        await index.ainsert_documents(documents)
        return index

    def insert_documents(
        self,
        documents: Iterable[BaseNode | Failure],
        *,
        prune: bool | Path = False,
        rebuild: bool = False,
        reextract: bool = False,
        root: str | Path | None = None,
        paths: Sequence[str | Path] | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
    ) -> Report:
        """Extract from documents, read as they are needed. Unchanged chunks cost nothing.

        `prune` also removes documents whose files are gone from `paths`, by default the folders
        of those given. Relative file paths count from `root`, which may be given as `prune` too.
        `rebuild` replaces the namespace, unless it fails. `reextract` sets aside the stored claims
        of these documents alone. `max_tokens` and `max_cost` stop the run cleanly. `price` is
        dollars for a million tokens of input, and of output.
        """
        meter = Meter(max_tokens=max_tokens, max_cost=max_cost, price=price)
        sources = document_sources(with_stable_ids(documents))
        options = Options(True, prune, rebuild, reextract, root, paths)
        return self._ingest(sources, documents, meter, options)

    async def ainsert_documents(
        self,
        documents: Iterable[BaseNode | Failure],
        *,
        prune: bool | Path = False,
        rebuild: bool = False,
        reextract: bool = False,
        root: str | Path | None = None,
        paths: Sequence[str | Path] | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
    ) -> Report:
        """Like `insert_documents`. Cancelling it stops the run."""
        meter = Meter(max_tokens=max_tokens, max_cost=max_cost, price=price)
        sources = document_sources(with_stable_ids(documents))
        options = Options(True, prune, rebuild, reextract, root, paths)
        run = partial(self._ingest, sources, documents, meter, options)
        return await _stoppable(run, meter)

    def estimate(
        self,
        documents: Iterable[BaseNode | Failure],
        *,
        prune: bool | Path = False,
        rebuild: bool = False,
        reextract: bool = False,
        root: str | Path | None = None,
        paths: Sequence[str | Path] | None = None,
        price: Price | None = None,
    ) -> Estimate:
        """Say what `insert_documents` would do and cost, with no model call and no write."""
        sources, meter = document_sources(with_stable_ids(documents)), Meter(price=price)
        options = Options(True, prune, rebuild, reextract, root, paths)
        return Build(self._backend, self._setup, sources, meter, options).estimate()

    def import_records(
        self, items: Iterable[Mapping[str, Any]], *, rebuild: bool = False
    ) -> Report:
        """Add documents whose facts were extracted elsewhere, as in a line of `kg import`."""
        placed = ((f"record {number}", item) for number, item in enumerate(items, 1))
        return self._ingest(
            record_sources(placed), items, Meter(), Options(extract=False, rebuild=rebuild)
        )

    def insert(self, document: Document, **insert_kwargs: Any) -> Report:  # type: ignore[override]
        """Add or replace one document."""
        return self._ingest(_one(document), [document], Meter(), Options())

    async def ainsert(self, document: Document, **insert_kwargs: Any) -> Report:  # type: ignore[override]
        """Like `insert`, without blocking the event loop."""
        meter, sources = Meter(), _one(document)
        return await _stoppable(lambda: self._ingest(sources, [document], meter, Options()), meter)

    def insert_nodes(self, nodes: Sequence[BaseNode], **insert_kwargs: Any) -> None:
        """Add nodes, each standing for a document."""
        self.insert_documents(nodes)

    async def ainsert_nodes(self, nodes: Sequence[BaseNode], **insert_kwargs: Any) -> None:
        """Like `insert_nodes`, without blocking the event loop."""
        await self.ainsert_documents(nodes)

    def update_ref_doc(self, document: Document, **update_kwargs: Any) -> None:
        """Replace a document, keeping the claims of its unchanged chunks."""
        self.insert_documents([document])

    async def aupdate_ref_doc(self, document: Document, **update_kwargs: Any) -> None:
        """Like `update_ref_doc`, without blocking the event loop."""
        await asyncio.to_thread(self.update_ref_doc, document)

    def refresh_ref_docs(self, documents: Sequence[Document], **update_kwargs: Any) -> list[bool]:
        """Insert documents, and tell which were new, changed or unfinished."""
        return _written(documents, self.insert_documents(documents))

    async def arefresh_ref_docs(
        self, documents: Sequence[Document], **update_kwargs: Any
    ) -> list[bool]:
        """Like `refresh_ref_docs`, without blocking the event loop."""
        return _written(documents, await self.ainsert_documents(documents))

    def remove_documents(self, ids: Iterable[str]) -> list[str]:
        """Remove documents in one transaction, and return the ids of those that were there."""
        listed = [ids] if isinstance(ids, str) else list(ids)
        return maintenance.remove(self._backend, listed, self._setup.functions)

    def delete_ref_doc(
        self, ref_doc_id: str, delete_from_docstore: bool = False, **delete_kwargs: Any
    ) -> None:
        """Remove a document. A fact goes with its last evidence."""
        self.remove_documents([ref_doc_id])

    async def adelete_ref_doc(
        self, ref_doc_id: str, delete_from_docstore: bool = False, **delete_kwargs: Any
    ) -> None:
        """Like `delete_ref_doc`, without blocking the event loop."""
        await asyncio.to_thread(self.delete_ref_doc, ref_doc_id)

    def delete_nodes(
        self, node_ids: list[str], delete_from_docstore: bool = False, **delete_kwargs: Any
    ) -> None:
        """Remove entities, or all the chunks of documents."""
        self._store.delete(ids=node_ids)

    async def adelete_nodes(
        self, node_ids: list[str], delete_from_docstore: bool = False, **delete_kwargs: Any
    ) -> None:
        """Like `delete_nodes`, without blocking the event loop."""
        await self._store.adelete(ids=node_ids)

    @property
    def ref_doc_info(self) -> dict[str, RefDocInfo]:
        """Each document's chunk ids and metadata."""
        headers = self._backend.read(lambda reader: [h for _, h in records.HEADERS.scan(reader)])
        return {
            header.id: RefDocInfo(list(header.chunks), header.metadata)
            for header in sorted(headers, key=lambda header: header.id)
            if header.id != MANUAL_SOURCE
        }

    def _ingest(self, sources: Sources, given: object, meter: Meter, options: Options) -> Report:
        total = len(given) if isinstance(given, Sized) else None
        listeners = [self._on_event, progress_bar() if self._show_progress else None]
        progress = Progress([listener for listener in listeners if listener], total)
        report = self.last_report = progress.report
        Build(self._backend, self._setup, sources, meter, options).run(progress)
        if report.stopped:
            logger.warning("%s", report.stopped)
        if report.removed:
            logger.warning(
                "%d documents were removed. The first: %r", len(report.removed), report.removed[0]
            )
        for folder, count in report.away.items():
            logger.warning("%s", away_note(folder, count))
        if failures := report.failures:
            first = f"{failures[0].document}: {failures[0].reason}"
            logger.warning("%d documents or chunks failed. The first: %r", len(failures), first)
        if report.why_empty:
            logger.warning("The graph has no edges. %s", report.why_empty)
        return report


def _one(document: Document) -> Sources:
    return document_sources(with_stable_ids([document], whole_files=False))


async def _stoppable(run: Callable[[], T], meter: Meter) -> T:
    try:
        return await asyncio.to_thread(run)
    except asyncio.CancelledError:
        meter.stopping.set()
        raise


def _written(documents: Sequence[Document], report: Report) -> list[bool]:
    written = {*report.added, *report.updated}
    return [document.id_ in written for document in documents]
