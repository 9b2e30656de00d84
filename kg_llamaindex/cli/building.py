"""kg build and kg import."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN
from kg_llamaindex.cli.opening import has_store, open_index, store_at
from kg_llamaindex.documents.files import (
    checked_records,
    document_id,
    find_files,
    read_files,
    read_records,
)
from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.builder import Options, stored_headers
from kg_llamaindex.ingestion.intake import record_sources
from kg_llamaindex.ingestion.progress import Listener
from kg_llamaindex.ingestion.report import Event
from kg_llamaindex.ingestion.roots import file_of
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.stores.sqlite.store import DEFAULT_PATH


def build(options: Namespace) -> int:
    """Extract from files."""
    away = _missing_folders(options) if options.prune and not options.rebuild else []
    present = [path for path in options.paths if path not in away]
    files = find_files(present, store=Path(options.store or DEFAULT_PATH).resolve())
    unread = [Failure(path, "There is no such folder. Mount it, or leave it out.") for path in away]
    if not files and not options.prune:
        raise InputError(f"There are no documents in {', '.join(options.paths)}. Check the path.")
    root = Path(options.root) if options.root else None
    if root and not root.is_dir():
        raise InputError(f"There is no folder {root}. Check --root.")
    known = options.entities and [item for _, item in checked_records(Path(options.entities))]
    run: dict[str, Any] = {
        name: getattr(options, name) for name in ("prune", "rebuild", "reextract")
    }
    run |= {"root": root, "paths": options.paths if options.prune else None}
    if isinstance(options.ray, str) and Path(options.ray).exists():
        raise InputError(f"--ray took {options.ray} for an address. Put --ray after the paths.")
    run["price"] = options.price and tuple(options.price)
    if options.dry_run:
        with open_index(options, create=True, known_entities=known) as index:
            return summary.show_estimate(
                index.estimate(chain(unread, read_files(files, root=root)), **run), options.json
            )
    given = {document_id(file, root) for file in files}
    if not _may_rebuild(options, lambda: given):
        return COULD_NOT_RUN
    with (
        redirect_stdout(sys.stderr),  # Ray prints the news of a lost worker.
        _bars(len(files)) as listener,
        open_index(
            options, create=True, known_entities=known, on_event=listener, ray=options.ray
        ) as index,
    ):
        documents = chain(unread, index._setup.stages.read_files(files, root))
        budget = {"max_tokens": options.max_tokens, "max_cost": options.max_cost}
        report = index.insert_documents(documents, **run, **budget)
    return summary.show_report(report, options.json)


def import_(options: Namespace) -> int:
    """Add facts from a JSON Lines file."""
    file = Path(options.file)
    if not file.exists() or file.is_dir():
        raise InputError(f"There is no file {file}. Check the path.")
    if not _may_rebuild(options, lambda: _ids_in(file)):
        return COULD_NOT_RUN
    with _bars(None) as listener, open_index(options, create=True, on_event=listener) as index:
        sources = record_sources(read_records(file))
        report = index._ingest(
            sources, None, Meter(), Options(extract=False, rebuild=options.rebuild)
        )
    return summary.show_report(report, options.json)


def _missing_folders(options: Namespace) -> list[str]:
    """Return the given paths that are not there, although the store has documents under them."""
    missing = [path for path in options.paths if not os.path.lexists(os.path.realpath(path))]
    if not missing or not has_store(options.store):
        return []
    with store_at(options.store, options.namespace, create=True) as store:
        headers = stored_headers(store._backend).values()
    folders = {up for header in headers if (file := file_of(header)) for up in file.parents}
    return [path for path in missing if Path(path).resolve() in folders]


def _may_rebuild(options: Namespace, given: Callable[[], set[str]]) -> bool:
    """Before anything is paid for, name the documents that are not among those given."""
    if not options.rebuild or not has_store(options.store):
        return True
    with store_at(options.store, options.namespace, create=True) as store:
        headers, staying = stored_headers(store._backend), given()
    falling = sorted(
        id_
        for id_, header in headers.items()
        if id_ not in staying and not (header.recipe and header.origin in staying)
    )
    question = f"--rebuild replaces the whole namespace. Remove these {len(falling):,} documents?"
    return summary.may_remove(falling, question, is_sure=options.yes)


def _ids_in(file: Path) -> set[str]:
    if not file.is_file():  # A pipe can be read only once.
        return set()
    sources = record_sources(read_records(file))(MAX_DOCUMENT_LENGTH)
    return {source.id for source in sources if isinstance(source, Source)}


@contextmanager
def _bars(files: int | None) -> Iterator[Listener]:
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[why]}", style="yellow", markup=False),
    )
    is_shown = terminal.err.is_terminal
    with Progress(*columns, console=terminal.err, transient=True, disable=not is_shown) as bars:
        documents = bars.add_task("Documents", total=files, why="")
        chunks = bars.add_task("Chunks", visible=False, why="")

        def draw(event: Event) -> None:
            # One file may hold many documents.
            total = files if files and event.documents_done <= files else None
            why = terminal.one_line(event.reason or "")[:70] if event.kind == "waiting" else ""
            bars.update(documents, completed=event.documents_done, total=total, why=why)
            bars.update(
                chunks, completed=event.chunks_done, total=event.chunks, visible=event.chunks > 0
            )

        yield draw
