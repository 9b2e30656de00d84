"""The embedded store."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

from kg_llamaindex.errors import InputError
from kg_llamaindex.outputs import store_behind
from kg_llamaindex.storage.contract import Reader, Replies, Wanted, Writer, checked_namespace
from kg_llamaindex.storage.integrity import naming_damage, read_everything
from kg_llamaindex.storage.sqlite.database import IN_MEMORY, Database
from kg_llamaindex.storage.sqlite.matrices import MatrixCache
from kg_llamaindex.storage.sqlite.reply_file import SQLiteReplies
from kg_llamaindex.storage.sqlite.transaction import FROM_FORMAT_1, TABLES, Transaction

T = TypeVar("T")


class SQLiteBackend:
    """One namespace of a SQLite file."""

    def __init__(self, path: str | Path, namespace: str) -> None:
        self.namespace = checked_namespace(namespace)
        where = IN_MEMORY if path == IN_MEMORY else str(Path(path).expanduser().absolute())
        if where != IN_MEMORY and (owner := store_behind(Path(where))):
            raise InputError(f"{path} is part of the store {owner}. Name another file.")
        self._database = Database(where, TABLES, FROM_FORMAT_1)
        self._replies = SQLiteReplies(where, namespace)
        self.replies: Replies = self._replies
        self._matrices = MatrixCache()

    @property
    def location(self) -> str:
        return self._database.path

    def identity(self) -> object:
        return (
            self if self.location == IN_MEMORY else (Path(self.location).resolve(), self.namespace)
        )

    def read(self, work: Callable[[Reader], T], *, may_grow: bool = False) -> T:
        with naming_damage(self.location), self._database.transaction(write=False) as db:
            return work(Transaction(db, self._space(db), self._matrices))

    peek = read

    def write(self, work: Callable[[Writer], T], dimensions: int | None = None) -> T:
        with naming_damage(self.location), self._database.transaction(write=True) as db:
            # A writer's view may be rolled back, so it must not reach the shared vectors.
            transaction = Transaction(db, space := self._space(db), MatrixCache())
            if not space:
                db.execute(
                    "INSERT INTO namespaces (name, revision) VALUES (?, 1)", [self.namespace]
                )
                transaction = Transaction(db, self._space(db), MatrixCache())
                transaction.create_index()
            return work(transaction)

    def writing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def preload(self, wanted: Callable[[], Wanted]) -> None:
        """A file has no round trips to spare."""

    def scrub(self) -> None:
        self._database.scrub()

    def check(self) -> list[str]:
        self._database.check()
        self.read(read_everything)
        return ["It is read-only."] * self._database.is_read_only + self._replies.check()

    def is_absent(self) -> bool:
        with self._database.transaction(write=False) as db:
            return not self._space(db)

    def drop(self) -> None:
        self.replies.forget(self.replies.documents())
        with self._database.transaction(write=True) as db:
            if space := self._space(db):
                transaction = Transaction(db, space, self._matrices)
                transaction.clear()
                transaction.drop_index()
                db.execute("DELETE FROM namespaces WHERE id = ?", [space])
        self.scrub()

    def close(self) -> None:
        self._replies.close()
        self._database.close()

    def _space(self, db: sqlite3.Connection) -> int:
        row = db.execute("SELECT id FROM namespaces WHERE name = ?", [self.namespace]).fetchone()
        return int(row[0]) if row else 0
