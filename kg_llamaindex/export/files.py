"""Writes the graph to a file."""

import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, BinaryIO

from kg_llamaindex.derivation.contract import Backend, Reader
from kg_llamaindex.errors import InputError
from kg_llamaindex.export import formats
from kg_llamaindex.export.rows import Row, rows


def export(
    backend: Backend, target: str | Path | BinaryIO, file_format: str, kind: str | None
) -> None:
    """Write one consistent state of the graph. A path is not touched until all of it is read."""
    writers: dict[str, Callable[[Iterable[Row], IO[bytes]], None]] = {
        "jsonl": formats.write_jsonl,
        "csv": partial(formats.write_csv, kind=kind or "edge"),
        "graphml": formats.write_graphml,
    }
    if file_format not in writers:
        raise InputError(f"There is no format {file_format!r}. Use {', '.join(writers)}.")
    if kind and (kind not in formats.COLUMNS or file_format == "graphml"):
        raise InputError(
            f"The kind is one of {', '.join(formats.COLUMNS)}, and GraphML takes none."
        )
    if (
        isinstance(target, str | Path)
        and Path(target).resolve() == Path(backend.location).resolve()
    ):
        raise InputError(f"{target} is the store itself. Export to another file.")
    with TemporaryFile() as spool:

        def work(reader: Reader) -> None:
            spool.seek(0)
            spool.truncate()
            writers[file_format](
                (row for row in rows(reader) if kind in (None, row["kind"])), spool
            )

        backend.read(work)
        spool.seek(0)
        if not isinstance(target, str | Path):
            shutil.copyfileobj(spool, target)
            return
        with Path(target).open("wb") as file:
            shutil.copyfileobj(spool, file)
