"""Connections to one SQLite file."""

import logging
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from kg_llamaindex.errors import DamagedError, ReadOnlyError, StoreError
from kg_llamaindex.storage.contract import FORMAT_VERSION

logger = logging.getLogger(__name__)

IN_MEMORY = ":memory:"
REPLIES_SUFFIX = "-replies"
LOCK_PATIENCE = 600
"""Seconds to wait for another process's transaction."""
FLUSH_PATIENCE = 10
"""Seconds to wait, on closing, for readers that keep a write out of the main file."""

_APPLICATION_ID = 0x6B674C49
_DAMAGE = ("malformed", "corrupt", "Could not decode", "no such table", "vtable constructor")
_SETTINGS = (
    "synchronous = NORMAL",
    "secure_delete = ON",
    "cache_size = -64000",
    "wal_autocheckpoint = 25000",  # At the default of 1,000 pages, every batch would end in one.
)


class Database:
    """A file in WAL mode, with a connection for each thread that is using it at the moment."""

    def __init__(self, path: str, tables: str, from_format_1: str = "") -> None:
        self.path, self._from_format_1 = path, from_format_1
        self.is_read_only = is_read_only(path)
        self._flush: Callable[[], object] | None = None
        # A connection loses its page cache when another writes, so writing has its own.
        self._idle: dict[bool, list[sqlite3.Connection]] = {False: [], True: []}
        self._writing = threading.RLock()
        # A database in memory exists in its one connection only.
        self._reading: AbstractContextManager[object] = (
            self._writing if path == IN_MEMORY else nullcontext()
        )
        with self.transaction(write=False) as db:
            is_new = self._check_format(db)
        if is_new:
            with self._writing, self._connection(write=True) as db:
                _patiently(db, "PRAGMA journal_mode = WAL")
            with self.transaction(write=True) as db:
                if self._check_format(db):
                    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    for statement in tables.split(";"):
                        db.execute(statement)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a transaction, which commits unless the block raises."""
        with self._writing if write else self._reading, self._connection(write) as db:
            _patiently(db, "BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                if write and (version := self._format(db)) < FORMAT_VERSION:
                    for statement in self._from_format_1.split(";") if version else ():
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield db
                db.execute("COMMIT")
            finally:
                db.rollback()

    def run(self, sql: str, values: Sequence[Any], *, write: bool) -> list[Any]:
        """Run one statement as a transaction of its own, and return its rows."""
        with self._writing if write else self._reading, self._connection(write) as db:
            return _patiently(db, sql, values).fetchall()

    def scrub(self) -> None:
        """Empty the write-ahead log, which may still hold deleted text, unless it is in use."""
        with self._writing, self._connection(write=True) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self) -> None:
        """Raise if a page or an index is damaged."""
        [(finding,)] = self.run("PRAGMA integrity_check(1)", (), write=False)
        if finding != "ok":
            raise self._damaged(finding.splitlines()[-1])

    def close(self) -> None:
        """Bring what was written into the main file, and close the idle connections."""
        flush, self._flush = self._flush, None
        if flush:
            flush()
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sqlite3.Connection]:
        if write and self.is_read_only:
            raise read_only_error(self.path)
        if write and not self._flush and self.path != IN_MEMORY:
            self._flush = weakref.finalize(self, _flush, self.path)
        idle = self._idle[write or self.path == IN_MEMORY]
        try:
            try:
                db = idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                # Such a connection takes no locks, and would not see its owner's later writes.
                if self.is_read_only:
                    db.close()
                else:
                    idle.append(db)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _connect(self) -> sqlite3.Connection:
        if self.is_read_only:
            return _connect_read_only(self.path)
        db = sqlite3.connect(self.path, timeout=1, isolation_level=None, check_same_thread=False)
        for setting in _SETTINGS:
            _patiently(db, f"PRAGMA {setting}")
        return db

    def _check_format(self, db: sqlite3.Connection) -> bool:
        """Tell whether the file is still empty."""
        if not _patiently(db, "SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return True
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self.path} is another application's database. Choose another file.")
        self._format(db)
        return False

    def _format(self, db: sqlite3.Connection) -> int:
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} is in format {version}, and this release reads up to format "
                f"{FORMAT_VERSION}. Upgrade kg_llamaindex."
            )
        return int(version)

    def _damaged(self, cause: str) -> DamagedError:
        remedy = "move this one file away and run 'kg build' again"
        return DamagedError(self.path, cause, remedy)

    def _explain(self, error: sqlite3.Error) -> StoreError:
        is_foreign = "not a database" in str(error)
        if any(sign in str(error) for sign in _DAMAGE) or (is_foreign and self._is_ours()):
            return self._damaged(str(error).partition(" column ")[0])
        if is_foreign:
            remedy = "Choose another file."
        elif "locked" in str(error):
            remedy = "Another process has held it for too long. Let that finish, and run again."
        elif not Path(self.path).parent.is_dir():
            remedy = "Its folder does not exist. Create it."
        else:
            remedy = "Check that it is a file, its permissions and the free disk space."
        return StoreError(f"Cannot use {self.path}: {error}. {remedy}")

    def _is_ours(self) -> bool:
        return self.path.endswith(REPLIES_SUFFIX) or Path(self.path + REPLIES_SUFFIX).exists()


def is_read_only(path: str) -> bool:
    """Tell whether a file, or the folder that its log would go in, cannot be written."""
    places = () if path == IN_MEMORY else (path, _folder_of(path))
    barred = (place for place in places if not os.access(place, os.W_OK))
    # Another thread may be making the file just now, so it is asked about twice.
    return any(os.access(place, os.F_OK) and not os.access(place, os.W_OK) for place in barred)


@lru_cache(maxsize=64)
def _folder_of(path: str) -> Path:
    return Path(path).resolve().parent


def read_only_error(path: str) -> ReadOnlyError:
    """Return the error for a write to such a file."""
    return ReadOnlyError(
        f"Cannot write {path}: it or its folder is read-only. Change the permissions, or work on "
        "a copy made with 'kg copy'."
    )


def _connect_read_only(path: str) -> sqlite3.Connection:
    """Even to read in WAL mode, SQLite wants to make a log and its index beside the file."""
    file = Path(path).resolve()
    has_log, has_index = (Path(f"{file}{suffix}").exists() for suffix in ("-wal", "-shm"))
    how = "immutable=1" if not has_log else "mode=ro" if has_index else "mode=ro&vfs=unix-none"
    db = sqlite3.connect(f"{file.as_uri()}?{how}", timeout=1, isolation_level=None, uri=True)
    if has_log and not has_index:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # The index is then kept in memory.
    return db


def _flush(path: str) -> None:
    """SQLite does this by itself only when the last process closes the file."""
    deadline, own = time.monotonic() + FLUSH_PATIENCE, 0
    uri = f"{Path(path).as_uri()}?mode=rw"
    # An error means that the file is gone or damaged, which whoever used it has been told.
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as db:
        while time.monotonic() < deadline:
            is_busy, logged, copied = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            own = own or (0 if is_busy else logged)
            if not is_busy and copied >= min(own, logged):
                return
            time.sleep(0.02)
        logger.warning(
            "Another process is reading %s, so the latest changes are still in its -wal file. "
            "Copy both files, or use 'kg copy'.",
            path,
        )


def _patiently(
    db: sqlite3.Connection, statement: str, values: Sequence[Any] = ()
) -> sqlite3.Cursor:
    """Wait for a lock in short steps, so that Ctrl-C is heard."""
    deadline = time.monotonic() + LOCK_PATIENCE
    while True:
        try:
            return db.execute(statement, values)
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
