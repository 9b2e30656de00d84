"""One namespace of a Neo4j database: its lock, its indexes and its transactions.

Writers take turns on the namespace's node, and each gives it a new revision. Neo4j has no
snapshots, and applies a commit piece by piece. So a reader notes the revision while no writer is at
work, reads, and checks in the same way that it stands; if not, it reads again holding the lock.
"""

import threading
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

import neo4j

from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.storage.contract import (
    FORMAT_VERSION,
    Reader,
    Replies,
    Writer,
    checked_namespace,
)
from kg_llamaindex.storage.integrity import naming_damage, read_everything
from kg_llamaindex.storage.neo4j.connection import Connection, ServerRefusedError
from kg_llamaindex.storage.neo4j.layout import PREFIX, SHARED_SCHEMA, Space
from kg_llamaindex.storage.neo4j.reads import IN_STATE, Reading, Runner, seek
from kg_llamaindex.storage.neo4j.reply_nodes import Neo4jReplies
from kg_llamaindex.storage.neo4j.writes import Writing

T = TypeVar("T")
State = dict[str, Any]

MAX_DIMENSIONS = 4096

_FIND = seek("n", "KgNamespace", "''")
_STATE = (
    "".join(
        f"WITH * OPTIONAL {seek(name, 'KgRecord', repr(key))}" for key, name in IN_STATE.items()
    )
    + "RETURN n {.*, settings: settings.data, totals: totals.data}"
)
_LOOK = _FIND + _STATE
_LOCK = f"{_FIND}SET n.lock = true REMOVE n.lock {_STATE}"
_CLAIM = f"""MERGE (n:KgNamespace {{kg_uid: $prefix}})
    ON CREATE SET n.name = $name, n.born = $revision
    SET n.revision = $revision
    SET n.format = CASE WHEN n.format > $format THEN n.format ELSE $format END {_STATE}"""


class Neo4jBackend:
    """Opening reads one node. Constraints and indexes are made at the first write."""

    def __init__(self, connection: Connection, namespace: str) -> None:
        self.namespace = checked_namespace(namespace)
        self.connection, self.space = connection, Space.named(namespace)
        self.replies: Replies = Neo4jReplies(connection, self.space)
        self._where = f"The namespace {namespace!r} at {self.location}"
        self._indexes: set[str] = set()
        self._indexing = threading.Lock()
        self._born: str | None = None
        self._settled: str | None = None
        connection.transact(lambda tx: self._state(tx, _LOOK, dropping=True), write=False)

    @property
    def location(self) -> str:
        return self.connection.address

    def identity(self) -> object:
        return self._view(lambda _: None, _LOOK)[0].get("born") or self

    def peek(self, work: Callable[[Reader], T]) -> T:
        try:
            # Beginning and ending a transaction would take longer than the query or two in it.
            with self.connection.session(write=False) as session:
                return work(Reading(session, self.space, lambda: self._state(session, _LOOK)))
        except Exception:  # Perhaps it met half of a commit. If not, the error comes again.
            return self.read(work)

    def read(self, work: Callable[[Reader], T]) -> T:
        with naming_damage(self._where):
            return self._read(work)

    def _read(self, work: Callable[[Reader], T]) -> T:
        known = self._settled

        def settled_first(tx: neo4j.Transaction) -> T:
            nonlocal known
            state = self._state(tx, _LOOK)
            if state.get("revision") != known:
                state = self._settle()
                known = state.get("revision")
            return work(Reading(tx, self.space, lambda: state))

        try:
            result = self.connection.transact(settled_first, write=False)
        except Exception as error:
            is_ours = isinstance(error, StoreError) and not isinstance(error, ServerRefusedError)
            if is_ours or self._settle().get("revision") == known:
                raise
        else:
            if self._settle().get("revision") == known:
                return result
        return self._view(work, _LOCK)[1]

    def write(self, work: Callable[[Writer], T], dimensions: int | None = None) -> T:
        if dimensions and dimensions > MAX_DIMENSIONS:
            raise InputError(
                f"Neo4j indexes vectors of up to {MAX_DIMENSIONS} dimensions, not {dimensions}. "
                "Use a smaller embedding model."
            )

        def locked(tx: neo4j.Transaction) -> tuple[State, int | None, T]:
            own: State = {
                "name": self.namespace,
                "format": FORMAT_VERSION,
                "revision": uuid.uuid4().hex,
            }
            state = self._state(tx, _CLAIM, **own)
            writer = Writing(tx, self.space, lambda: state)
            result = work(writer)
            return state, writer.dimensions, result

        # Indexes cannot be made in a transaction that writes data.
        self._ensure(SHARED_SCHEMA | self.space.schema(dimensions))
        with naming_damage(self._where):
            state, size, result = self.connection.transact(locked, write=True)
        self._settled = state["revision"]
        if self._born not in (None, state["born"]):  # Someone dropped it, and its indexes too.
            self._indexes.clear()
        self._born = state["born"]
        self._ensure(self.space.schema(size))
        if size and size != state.get("dimensions"):
            self._drop_indexes(keep=set(self.space.schema(size)))
        return result

    def scrub(self) -> None:
        """The server alone decides when its files and logs let go of deleted text."""

    def check(self) -> list[str]:
        self.read(read_everything)
        return []

    def is_absent(self) -> bool:
        return not self.connection.run(_LOOK, write=False, prefix=self.space.prefix)

    def drop(self) -> None:
        def delete_some(tx: neo4j.Transaction) -> bool:
            state = self._state(
                tx,
                f"{_FIND}SET n.dropping = true, n.revision = randomUUID() RETURN properties(n)",
                dropping=True,
            )
            return Writing(tx, self.space, lambda: state).delete_some()

        while self.connection.transact(delete_some, write=True):
            pass
        self.replies.forget(self.replies.documents())
        self._drop_indexes(keep=set())
        self.connection.run(f"{_FIND}DETACH DELETE n", write=True, prefix=self.space.prefix)

    def close(self) -> None:
        self.connection.driver.close()

    def _view(self, work: Callable[[Reader], T], first: str) -> tuple[State, T]:
        def run(tx: neo4j.Transaction) -> tuple[State, T]:
            state = self._state(tx, first)
            return state, work(Reading(tx, self.space, lambda: state))

        try:
            return self.connection.transact(run, write=first == _LOCK, commit=False)
        except ServerRefusedError as error:
            if first != _LOCK or "Forbidden" not in error.code:
                raise
            # A user who may not write cannot wait for the lock either.
            return self._view(work, _LOOK)

    def _settle(self) -> State:
        """Wait for any writer to finish, and return the namespace's state."""
        state, _ = self._view(lambda _: None, _LOCK)
        self._settled = state.get("revision")
        return state

    def _state(self, tx: Runner, query: str, dropping: bool = False, **values: Any) -> State:
        found = tx.run(query, {"prefix": self.space.prefix, **values}).value()
        state: State = found[0] if found else {}
        if state.get("format", 0) > FORMAT_VERSION:
            raise StoreError(
                f"{self._where} is in format {state['format']}, and this release reads up to "
                f"format {FORMAT_VERSION}. Upgrade kg_llamaindex."
            )
        if state.get("dropping") and not dropping:
            raise StoreError(f"{self._where} is partly dropped. Run 'kg drop' to finish that.")
        return state

    def _listed(self) -> dict[str, str]:
        query = "SHOW INDEXES YIELD name, state WHERE name STARTS WITH $prefix RETURN name, state"
        return dict(self.connection.run(query, write=False, prefix=PREFIX))

    def _ensure(self, statements: dict[str, str]) -> None:
        with self._indexing:
            if statements.keys() <= self._indexes:
                return
            states = self._listed()
            for name, statement in statements.items():
                if name not in states:
                    self._create(statement)
            for name in statements:
                if states.get(name) != "ONLINE":
                    self.connection.run("CALL db.awaitIndex($name, 600)", write=False, name=name)
            self._indexes.update(statements)

    def _create(self, statement: str) -> None:
        try:
            self.connection.run(statement, write=True)
        except ServerRefusedError as error:
            if "AlreadyExists" not in error.code:  # Another writer was quicker.
                raise

    def _drop_indexes(self, keep: set[str]) -> None:
        with self._indexing:
            for name in self._listed().keys() - keep:
                if name.startswith(self.space.index_prefix):
                    self.connection.run("DROP INDEX $name IF EXISTS", write=True, name=name)
                    self._indexes.discard(name)


def connect(
    url: str,
    username: str | None,
    password: str | None,
    database: str | None,
    namespace: str,
    driver_options: dict[str, Any],
) -> Neo4jBackend:
    """Open a namespace on a server."""
    connection = Connection(url, username, password, database, driver_options)
    try:
        return Neo4jBackend(connection, namespace)
    except BaseException:
        connection.driver.close()
        raise
