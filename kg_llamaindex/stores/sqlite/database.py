"""Connections to one SQLite file."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from kg_llamaindex.derivation.contract import FORMAT_VERSION
from kg_llamaindex.errors import StoreError

IN_MEMORY = ":memory:"
LOCK_PATIENCE = 600
"""Seconds to wait for another process's transaction."""

_APPLICATION_ID = 0x6B674C49
_SETTINGS = (
    "synchronous = NORMAL",
    "secure_delete = ON",
    "cache_size = -64000",
    "wal_autocheckpoint = 25000",  # At the default of 1,000 pages, every batch would end in one.
)


class Database:
    """A file in WAL mode, with a connection for each thread that is using it at the moment."""

    def __init__(self, path: str, tables: str) -> None:
        self.path = path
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
            with self._connection(write=True) as db:
                _patiently(db, "PRAGMA journal_mode = WAL")
            with self.transaction(write=True) as db:
                if self._check_format(db):
                    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                    for statement in tables.split(";"):
                        db.execute(statement)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a transaction, which commits unless the block raises."""
        with self._writing if write else self._reading, self._connection(write) as db:
            _patiently(db, "BEGIN IMMEDIATE" if write else "BEGIN")
            try:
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

    def close(self) -> None:
        """Close the idle connections."""
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sqlite3.Connection]:
        idle = self._idle[write or self.path == IN_MEMORY]
        try:
            try:
                db = idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                idle.append(db)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _connect(self) -> sqlite3.Connection:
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
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} is in format {version}, and this release reads up to format "
                f"{FORMAT_VERSION}. Upgrade kg_llamaindex."
            )
        return False

    def _explain(self, error: sqlite3.Error) -> StoreError:
        if "not a database" in str(error):
            remedy = "Choose another file."
        elif "locked" in str(error):
            remedy = "Another process has held it for too long. Let that finish, and run again."
        elif not Path(self.path).parent.is_dir():
            remedy = "Its folder does not exist. Create it."
        else:
            remedy = "Check that it is a file, its permissions and the free disk space."
        return StoreError(f"Cannot use {self.path}: {error}. {remedy}")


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
