"""The reply cache of a SQLite store.

It is a file of its own, so that saving a reply never waits for a document's transaction.
"""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

from kg_llamaindex.derivation.records import encode
from kg_llamaindex.stores.sqlite.database import IN_MEMORY, Database

SUFFIX = "-replies"

_TABLES = """
CREATE TABLE replies (
    namespace TEXT, request TEXT, document TEXT, reply TEXT, UNIQUE (namespace, request, document));
CREATE INDEX replies_of_document ON replies (namespace, document)
"""
_SAVE = """INSERT OR REPLACE INTO replies
    SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
    FROM json_each(?)"""


class SQLiteReplies:
    """Creates its file when the first reply arrives."""

    def __init__(self, store: str, namespace: str) -> None:
        self._path = store if store == IN_MEMORY else store + SUFFIX
        self._namespace = namespace
        self._database: Database | None = None
        self._waiting: list[tuple[str, str, str]] = []
        self._lock, self._saving = threading.Lock(), threading.Lock()

    def get(self, request: str, document: str) -> str | None:
        sql = """SELECT reply, document FROM replies WHERE namespace = ? AND request = ?
                 ORDER BY document != ? LIMIT 1"""
        found = self._query(sql, request, document)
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
            self._open().run(_SAVE, (self._namespace, encode(batch)), write=True)
            batch.clear()

    def forget(self, documents: Collection[str]) -> None:
        if documents and self._exists():
            sql = """DELETE FROM replies
                     WHERE namespace = ? AND document IN (SELECT value FROM json_each(?))"""
            self._open().run(sql, (self._namespace, encode(list(documents))), write=True)
            self._open().scrub()

    def held_for(self, documents: Collection[str]) -> list[tuple[str, str, str]]:
        sql = """SELECT request, document, reply FROM replies
                 WHERE namespace = ? AND document IN (SELECT value FROM json_each(?))"""
        return self._query(sql, encode(list(documents)))

    def documents(self) -> set[str]:
        rows = self._query("SELECT DISTINCT document FROM replies WHERE namespace = ?")
        return {row[0] for row in rows}

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _exists(self) -> bool:
        return self._database is not None or Path(self._path).exists()

    def _open(self) -> Database:
        with self._lock:
            self._database = self._database or Database(self._path, _TABLES)
            return self._database

    def _query(self, sql: str, *values: str) -> list[Any]:
        if not self._exists():
            return []
        return self._open().run(sql, (self._namespace, *values), write=False)
