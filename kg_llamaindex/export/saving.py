"""Writes the graph to a file."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, BinaryIO

from kg_llamaindex.errors import InputError
from kg_llamaindex.export import formats
from kg_llamaindex.export.rows import Row, rows
from kg_llamaindex.outputs import replacing
from kg_llamaindex.storage.contract import Backend, Reader


def export(
    backend: Backend, target: str | Path | BinaryIO, file_format: str, kind: str | None
) -> None:
    """Write one consistent state of the graph. A path is replaced whole or not at all."""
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
    opened = replacing(target) if isinstance(target, str | Path) else nullcontext(target)
    # A read may be run again, and a stream cannot take back what it was given.
    with opened as file, TemporaryFile() as spool:

        def work(reader: Reader) -> None:
            spool.seek(0)
            spool.truncate()
            writers[file_format](
                (
                    row
                    for row in rows(reader)
                    if kind in (None, row["kind"]) or file_format == "csv"
                ),
                spool,
            )

        backend.read(work)
        spool.seek(0)
        shutil.copyfileobj(spool, file)
