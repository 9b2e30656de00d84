"""The reply cache of a SQLite store.

It is a file of its own, so that saving a reply never waits for a document's transaction.
"""

import logging
import secrets
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from kg_llamaindex.errors import DamagedError
from kg_llamaindex.storage.records import encode
from kg_llamaindex.storage.sqlite.database import (
    IN_MEMORY,
    REPLIES_SUFFIX,
    Database,
    is_read_only,
    read_only_error,
)

logger = logging.getLogger(__name__)

_TABLES = """
CREATE TABLE replies (
    namespace TEXT, request TEXT, document TEXT, reply TEXT, UNIQUE (namespace, request, document));
CREATE INDEX replies_of_document ON replies (namespace, document)
"""
_MOST_MISSES = 20_000
_SAVE = """INSERT OR REPLACE INTO replies
    SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
    FROM json_each(?)"""


class SQLiteReplies:
    """Creates its file when the first reply arrives, and starts another if that is damaged."""

    def __init__(self, store: str, namespace: str) -> None:
        self._path = store if store == IN_MEMORY else store + REPLIES_SUFFIX
        self._namespace = namespace
        self._database: Database | None = None
        self._waiting: list[tuple[str, str, str]] = []
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._using = threading.RLock()  # The file may be swapped for a sound one.

    def get(self, request: str, document: str) -> str | None:
        sql = """SELECT reply, document FROM replies WHERE namespace = ? AND request = ?
                 ORDER BY document != ? LIMIT 1"""
        found = self._query(sql, request, document, mend=bool(document))
        if document and not found and is_read_only(self._path):
            raise read_only_error(self._path)  # Before a reply is paid for that cannot be kept.
        if found and document and found[0][1] != document:
            self.put(request, document, found[0][0])
        return found[0][0] if found else None

    def put(self, request: str, document: str, reply: str) -> None:
        """Return once it is saved. Whichever thread has its turn saves all that are waiting."""
        row = request, document, reply
        with self._lock:
            self._waiting.append(row)
            batch = self._waiting
        with self._saving:
            if not batch:
                return
            with self._lock:
                if self._waiting is batch:
                    self._waiting = []
            self._run(_SAVE, encode(batch), write=True)
            batch.clear()

    def forget(self, documents: Collection[str]) -> None:
        if documents and self._exists():
            sql = """DELETE FROM replies
                     WHERE namespace = ? AND document IN (SELECT value FROM json_each(?))"""
            self._run(sql, encode(list(documents)), write=True)
            self._open().scrub()

    def held_for(self, documents: Collection[str]) -> list[tuple[str, str, str]]:
        sql = """SELECT request, document, reply FROM replies
                 WHERE namespace = ? AND document IN (SELECT value FROM json_each(?))"""
        return self._query(sql, encode(list(documents)))

    def documents(self) -> set[str]:
        rows = self._query("SELECT DISTINCT document FROM replies WHERE namespace = ?")
        return {row[0] for row in rows}

    def check(self) -> list[str]:
        """Say so if the file is damaged."""
        try:
            if self._exists():
                self._open().check()
        except DamagedError:
            return [f"{self._path} is damaged. A build that meets this keeps what can be read."]
        return []

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _exists(self) -> bool:
        return self._database is not None or Path(self._path).exists()

    def _open(self) -> Database:
        with self._lock:
            self._database = self._database or Database(self._path, _TABLES)
            return self._database

    def _query(self, sql: str, *values: str, mend: bool = False) -> list[Any]:
        return self._run(sql, *values, write=False, mend=mend)

    def _run(self, sql: str, *values: str, write: bool, mend: bool = True) -> list[Any]:
        bound = self._namespace, *values
        with self._using:
            try:
                return self._open().run(sql, bound, write=write) if write or self._exists() else []
            except DamagedError:
                if not mend:
                    return []
            self._start_afresh()
            return self._open().run(sql, bound, write=write)

    def _start_afresh(self) -> None:
        """Set the damaged file aside, and copy from it what can be read."""
        if is_read_only(self._path):
            raise read_only_error(self._path)
        self.close()
        self._database = None
        aside = f"{self._path}-damaged-{secrets.token_hex(4)}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(self._path + suffix).rename(aside + suffix)
        kept = 0
        with self._open().transaction(write=True) as db:
            for row in _readable_rows(aside):
                kept += db.execute(
                    "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)", row
                ).rowcount
        logger.warning(
            "The reply cache was damaged. %d replies could be read, and are in a new one. The old "
            "file is now %s, and can be deleted.",
            kept,
            aside,
        )


def _readable_rows(path: str) -> Iterator[tuple[str, ...]]:
    """Row by row, as a scan would end at the first bad page."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA writable_schema = ON")  # Or a file that was cut short would not open.
        number = misses = 0
        while misses < _MOST_MISSES:
            sql = "SELECT rowid, * FROM replies WHERE rowid > ? ORDER BY rowid LIMIT 1"
            try:
                if not (row := db.execute(sql, [number]).fetchone()):
                    return
            except sqlite3.DatabaseError:
                number, misses = number + 1, misses + 1
            else:
                number, misses = max(row[0], number + 1), 0
                yield row[1:]
