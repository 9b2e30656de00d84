"""kg build and kg import."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.opening import open_index
from kg_llamaindex.documents.files import checked_records, find_files, read_files, read_records
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.intake import record_sources
from kg_llamaindex.ingestion.progress import Listener
from kg_llamaindex.ingestion.report import Event
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.stores.sqlite.store import DEFAULT_PATH


def build(options: Namespace) -> int:
    """Extract from files."""
    files = find_files(options.paths, store=Path(options.store or DEFAULT_PATH).resolve())
    if not files and not options.prune:
        raise InputError(f"There are no documents in {', '.join(options.paths)}. Check the path.")
    root = Path(options.root) if options.root else None
    if root and not root.is_dir():
        raise InputError(f"There is no folder {root}. Check --root.")
    known = options.entities and [item for _, item in checked_records(Path(options.entities))]
    run: dict[str, Any] = {"prune": options.prune and (root or True), "rebuild": options.rebuild}
    if isinstance(options.ray, str) and Path(options.ray).exists():
        raise InputError(f"--ray took {options.ray} for an address. Put --ray after the paths.")
    run["price"] = options.price and tuple(options.price)
    if options.dry_run:
        with open_index(options, create=True, known_entities=known) as index:
            return summary.show_estimate(
                index.estimate(read_files(files, root=root), **run), options.json
            )
    with (
        redirect_stdout(sys.stderr),  # Ray prints the news of a lost worker.
        _bars(len(files)) as listener,
        open_index(
            options, create=True, known_entities=known, on_event=listener, ray=options.ray
        ) as index,
    ):
        documents = index._setup.stages.read_files(files, root)
        budget = {"max_tokens": options.max_tokens, "max_cost": options.max_cost}
        report = index.insert_documents(documents, **run, **budget)
    return summary.show_report(report, options.json)


def import_(options: Namespace) -> int:
    """Add facts from a JSON Lines file."""
    file = Path(options.file)
    if not file.exists() or file.is_dir():
        raise InputError(f"There is no file {file}. Check the path.")
    with _bars(None) as listener, open_index(options, create=True, on_event=listener) as index:
        sources = record_sources(read_records(file))
        report = index._ingest(sources, None, Meter(), extract=False, rebuild=options.rebuild)
    return summary.show_report(report, options.json)


@contextmanager
def _bars(files: int | None) -> Iterator[Listener]:
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    is_shown = terminal.err.is_terminal
    with Progress(*columns, console=terminal.err, transient=True, disable=not is_shown) as bars:
        documents = bars.add_task("Documents", total=files)
        chunks = bars.add_task("Chunks", visible=False)

        def draw(event: Event) -> None:
            # One file may hold many documents.
            total = files if files and event.documents_done <= files else None
            bars.update(documents, completed=event.documents_done, total=total)
            bars.update(
                chunks, completed=event.chunks_done, total=event.chunks, visible=event.chunks > 0
            )

        yield draw
