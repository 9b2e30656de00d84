"""Progress bars for a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kg_llamaindex.cli import terminal
from kg_llamaindex.ingestion.report import Event


@contextmanager
def bars(files: int | None, what: str = "Documents") -> Iterator[Callable[[Event], None]]:
    """Yield the listener that draws them, if this is a terminal."""
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[why]}", style="yellow", markup=False),
    )
    is_shown = terminal.err.is_terminal
    with Progress(*columns, console=terminal.err, transient=True, disable=not is_shown) as drawn:
        documents = drawn.add_task(what, total=files, why="")
        chunks = drawn.add_task("Chunks", visible=False, why="")

        def draw(event: Event) -> None:
            # One file may hold many documents.
            total = files if files and event.documents_done <= files else event.documents
            why = terminal.one_line(event.reason or "")[:70] if event.kind == "waiting" else ""
            drawn.update(documents, completed=event.documents_done, total=total, why=why)
            drawn.update(
                chunks, completed=event.chunks_done, total=event.chunks, visible=event.chunks > 0
            )

        yield draw
