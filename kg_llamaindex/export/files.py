"""Writes the graph to a file."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, BinaryIO

from kg_llamaindex.derivation.contract import Backend, Reader
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import Row, json_line, rows


def _jsonl(items: Iterable[Row], file: IO[bytes]) -> None:
    file.writelines(json_line(row).encode() for row in items)


FORMATS: dict[str, Callable[[Iterable[Row], IO[bytes]], None]] = {"jsonl": _jsonl}


def export(backend: Backend, target: str | Path | BinaryIO, file_format: str) -> None:
    """Write one consistent state of the graph. A path is not touched until all of it is read."""
    if file_format not in FORMATS:
        raise InputError(f"There is no format {file_format!r}. Use {', '.join(FORMATS)}.")
    if (
        isinstance(target, str | Path)
        and Path(target).resolve() == Path(backend.location).resolve()
    ):
        raise InputError(f"{target} is the store itself. Export to another file.")
    with TemporaryFile() as spool:

        def work(reader: Reader) -> None:
            spool.seek(0)
            spool.truncate()
            FORMATS[file_format](rows(reader), spool)

        backend.read(work)
        spool.seek(0)
        if not isinstance(target, str | Path):
            shutil.copyfileobj(spool, target)
            return
        with Path(target).open("wb") as file:
            shutil.copyfileobj(spool, file)
