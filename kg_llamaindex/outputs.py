"""Writes output files whole, and never over a store."""

import os
import re
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from kg_llamaindex.errors import InputError

_COMPANION = re.compile(r"(?:-replies(?:-damaged-\w+)?)?(?:-wal|-shm|-journal)?$", re.IGNORECASE)
_SMALLEST_DATABASE = 512


def owner_of(file: Path) -> Path:
    """Return the SQLite store that a file of this name would belong to. It may be the file."""
    return file.with_name(_COMPANION.sub("", file.name, count=1) or file.name)


def store_behind(file: Path) -> Path | None:
    """Return the existing store of which a file is the reply cache, a log or the like."""
    owner = owner_of(file) if file.name else file
    return owner if owner != file and _is_database(owner) else None


def _is_database(file: Path) -> bool:
    """Ask SQLite: closing a file of our own would release this process's locks on the store."""
    if not file.is_file() or file.stat().st_size < _SMALLEST_DATABASE:
        return False
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return True


def checked_output(path: str | Path) -> Path:
    """Return the file that a path leads to, or raise if it cannot take an output."""
    given = Path(path).expanduser()
    file = given.resolve() if given.is_file() or not given.exists() else given
    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
    if owner := store_behind(file):
        raise InputError(f"{path} is part of the store {owner}. Write to another file.")
    if _is_database(file):
        raise InputError(f"{path} is the store itself, or another database. Write to another file.")
    return file


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error."""
    file = checked_output(path)
    if file.exists() and not file.is_file():  # A pipe or a device, such as /dev/stdout.
        with file.open("wb") as stream:
            yield stream
        return
    if not os.access(file if file.exists() else file.parent, os.W_OK):
        raise InputError(f"Cannot write {path}. Check the permissions, or name another file.")
    draft = file.with_name(f".kg-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
