"""kg build and kg import."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE, PARTLY_FAILED
from kg_llamaindex.cli.opening import open_index
from kg_llamaindex.documents.files import find_files, read_files, read_records
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.builder import record_sources
from kg_llamaindex.ingestion.progress import Listener
from kg_llamaindex.ingestion.report import Event, Report
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.stores.sqlite.store import DEFAULT_PATH

_LISTED = 10


def build(options: Namespace) -> int:
    """Extract from files."""
    files = find_files(options.paths, store=Path(options.store or DEFAULT_PATH).resolve())
    if not files:
        terminal.complain(f"There are no documents in {', '.join(options.paths)}. Check the path.")
        return COULD_NOT_RUN
    with (
        _bars(len(files)) as listener,
        open_index(options, create=True, on_event=listener) as index,
    ):
        report = index.insert_documents(read_files(files))
    return _summarise(report, options)


def import_(options: Namespace) -> int:
    """Add facts from a JSON Lines file."""
    file = Path(options.file)
    if not file.exists():
        raise InputError(f"There is no file {file}. Check the path.")
    with _bars(None) as listener, open_index(options, create=True, on_event=listener) as index:
        report = index._ingest(record_sources(read_records(file)), None, Meter(), extract=False)
    return _summarise(report, options)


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


def _summarise(report: Report, options: Namespace) -> int:
    if options.json:
        terminal.emit(report.to_dict())
    unread = sum(failure.chunk is None for failure in report.failures)
    documents = {"added": len(report.added), "updated": len(report.updated)}
    documents |= {"unchanged": report.unchanged, "removed": len(report.removed), "failed": unread}
    listed = ", ".join(f"{count:,} {what}" for what, count in documents.items() if count)
    terminal.note(f"Documents: {listed or 'none'}")
    if report.chunks:
        terminal.note(f"Chunks:    {report.chunks:,}, {len(report.failures) - unread:,} failed")
        codes = ", ".join(f"{count:,} {code}" for code, count in report.rejected.most_common())
        terminal.note(
            f"Claims:    {report.accepted:,} kept, {report.merged:,} merged as duplicates, "
            f"{report.rejected.total():,} rejected{f' ({codes})' if codes else ''}"
        )
    if report.rejected_entities:
        terminal.note(f"Entities:  {report.rejected_entities:,} rejected that no claim used")
    if (usage := report.usage).calls or usage.cached:
        terminal.note(
            f"Model:     {usage.calls:,} calls, {usage.input_tokens:,} tokens in, "
            f"{usage.output_tokens:,} out; {usage.cached:,} replies from the cache"
        )
    terminal.note(f"Graph:     {report.entities:,} entities, {report.edges:,} edges", "bold")
    failures = [f"{terminal.short(f.document)}: {f.reason}" for f in report.failures]
    for heading, lines, style in (("Failed", failures, "red"), ("Lost", report.losses, "yellow")):
        for line in lines[:_LISTED]:
            terminal.note(f"{heading}: {terminal.short(line)}", style)
        if len(lines) > _LISTED:
            terminal.note(f"{heading}: {len(lines) - _LISTED} more; --json lists all.", style)
    if len(report.failures) > unread:
        terminal.note("Run the command again to retry only the chunks that failed.")
    for line in report.notes:
        terminal.note(line)
    if report.why_empty:
        terminal.note(f"The graph has no edges. {report.why_empty}", "yellow")
    return DONE if report.ok else PARTLY_FAILED
