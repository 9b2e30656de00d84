"""The embedded store."""

import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from kg_llamaindex.derivation.contract import Reader, Replies, Writer
from kg_llamaindex.derivation.integrity import naming_damage, read_everything
from kg_llamaindex.errors import InputError
from kg_llamaindex.outputs import store_behind
from kg_llamaindex.rules.candidate import Rule
from kg_llamaindex.stores.base import ClaimStore, checked_namespace
from kg_llamaindex.stores.sqlite.database import IN_MEMORY, Database
from kg_llamaindex.stores.sqlite.replies import SQLiteReplies
from kg_llamaindex.stores.sqlite.transaction import TABLES, Transaction
from kg_llamaindex.stores.sqlite.vectors import MatrixCache

T = TypeVar("T")

DEFAULT_PATH = "kg.db"


class SQLiteBackend:
    """One namespace of a SQLite file."""

    def __init__(self, path: str | Path, namespace: str) -> None:
        self.namespace = checked_namespace(namespace)
        where = IN_MEMORY if path == IN_MEMORY else str(Path(path).expanduser().absolute())
        if where != IN_MEMORY and (owner := store_behind(Path(where))):
            raise InputError(f"{path} is part of the store {owner}. Name another file.")
        self._database = Database(where, TABLES)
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

    def read(self, work: Callable[[Reader], T]) -> T:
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


class SQLiteStore(ClaimStore):
    """A property graph store in one SQLite file, or in memory for the path `:memory:`.

    `rules` supplies the rules written in Python that the namespace was built with, if any.
    """

    def __init__(
        self,
        path: str | Path = DEFAULT_PATH,
        *,
        namespace: str = "default",
        rules: Sequence[Rule] = (),
    ) -> None:
        ClaimStore.__init__(self, SQLiteBackend(path, namespace), rules)
