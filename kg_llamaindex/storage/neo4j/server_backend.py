"""One namespace of a Neo4j database, and how its readers and writers keep out of each other's way.

Neo4j has no snapshots, and applies a commit piece by piece. But each query here carries the
bookmark of the one before, so it starts only when every commit begun by then is whole. A reader
notes the revision, reads, and finds the revision unchanged; or else it reads again.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from kg_llamaindex.errors import InputError, ReadOnlyError, StoreError
from kg_llamaindex.storage.contract import Reader, Replies, Wanted, Writer, checked_namespace
from kg_llamaindex.storage.integrity import naming_damage, read_everything
from kg_llamaindex.storage.neo4j import connection as connecting
from kg_llamaindex.storage.neo4j.connection import Connection, TooLargeError, running_in
from kg_llamaindex.storage.neo4j.indexes import Indexes
from kg_llamaindex.storage.neo4j.known import Known, Remembering
from kg_llamaindex.storage.neo4j.layout import SHARED_SCHEMA, Space
from kg_llamaindex.storage.neo4j.namespace_node import NamespaceNode
from kg_llamaindex.storage.neo4j.reads import Reading, Run, State, Values, space_of
from kg_llamaindex.storage.neo4j.reply_nodes import Neo4jReplies
from kg_llamaindex.storage.neo4j.searches import Searching
from kg_llamaindex.storage.neo4j.writers import (
    BesideTheGraph,
    InOneStatement,
    InOneTransaction,
    OutgrownError,
)
from kg_llamaindex.storage.neo4j.writes import Writing

T = TypeVar("T")

MAX_DIMENSIONS = 4096

_TRIES = 3
_writing: ContextVar[object] = ContextVar("writing", default=None)


class Neo4jBackend:
    """Opening reads one node. Constraints and indexes are made at the first write."""

    def __init__(self, connection: Connection, namespace: str) -> None:
        self.namespace, self.connection = checked_namespace(namespace), connection
        self._where = f"The namespace {namespace!r} at {self.location}"
        self._node, self._indexes = NamespaceNode(namespace, self._where), Indexes(connection)
        self.replies: Replies = Neo4jReplies(connection, self._node.home)
        self._last = self._node.look(connection.run, is_dropping=True)
        self._read_before = Known({})
        # Whoever holds the lock may use what writers know. A write that fails leaves nothing.
        self._written, self._lock = Known({}), threading.Lock()
        self._is_preloaded = False

    @property
    def location(self) -> str:
        return self.connection.address

    @property
    def space(self) -> Space:
        """Where the graph is at present."""
        return space_of(self._look())

    def identity(self) -> object:
        return self._look().get("born") or self

    def peek(self, work: Callable[[Reader], T]) -> T:
        try:
            with self._known_to_writers() as known:
                if known:
                    return work(Remembering(self.connection.run, known))
                state = self._last if _writing.get() is self else self._look()
                return work(Reading(self.connection.run, state))
        except Exception:  # Perhaps it met half of a commit. If not, the error comes again.
            return self.read(work)

    def read(self, work: Callable[[Reader], T], *, may_grow: bool = False) -> T:
        mark, deadline = (
            "shaken" if may_grow else "revision",
            time.monotonic() + connecting.PATIENCE,
        )
        tries, after = 0, self._look()
        with naming_damage(self._where):
            while (tries := tries + 1) <= _TRIES or time.monotonic() < deadline:
                before, known = after, self._read_before.at(after)
                self._read_before = known
                try:
                    result = work(Searching(self.connection.run, known))
                except Exception:
                    if (after := self._look()).get("revision") == before.get("revision"):
                        raise
                else:
                    after = self._look()
                    if all(after.get(key) == before.get(key) for key in (mark, "born")):
                        return result
                if tries == _TRIES:
                    # A long read would never fit between the commits of a long build.
                    with suppress(ReadOnlyError):
                        return self._read_holding_writers(work)
        raise StoreError(
            f"{self._where} changed each time that it was read, and this login cannot make "
            "writers wait. Try again when the build has ended."
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        state = self._look()
        with self._lock:
            self._written = self._written.at(state)
        token = _writing.set(self)
        try:
            yield
        finally:
            _writing.reset(token)

    def preload(self, wanted: Callable[[], Wanted]) -> None:
        with self._known_to_writers() as known:
            if known:
                Remembering(self.connection.run, known).preload(wanted())
                self._is_preloaded = True

    def write(self, work: Callable[[Writer], T], dimensions: int | None = None) -> T:
        if dimensions and dimensions > MAX_DIMENSIONS:
            raise InputError(
                f"Neo4j indexes vectors of up to {MAX_DIMENSIONS} dimensions, not {dimensions}. "
                "Use a smaller embedding model."
            )
        before = self._last
        self._indexes.ensure(SHARED_SCHEMA | space_of(before).schema(dimensions))
        with naming_damage(self._where):
            result, state = self._write(work, dimensions)
        if any(before.get(key) != state.get(key) for key in ("born", "space", "dimensions")):
            self._indexes.forget()
            wanted = space_of(state).schema(state.get("dimensions"))
            self._indexes.ensure(wanted)
            if before.get("dimensions") and state.get("dimensions"):
                self._indexes.drop(space_of(state), keep=wanted)
        return result

    def scrub(self) -> None:
        """The server alone decides when its files and logs let go of deleted text."""
        if self._look().get("has_spare"):
            self._clear_spare()

    def check(self) -> list[str]:
        self.read(read_everything)
        return []

    def is_absent(self) -> bool:
        return "born" not in self._node.look(self.connection.run, is_dropping=True)

    def drop(self) -> None:
        self._node.begin_dropping(self.connection.write)
        for space in (self._node.home, self._node.home.spare):
            self._empty(space, self.connection.write)
            self._indexes.drop(space)
        self.replies.forget(self.replies.documents())
        self._node.delete(self.connection.write)

    def close(self) -> None:
        self.connection.driver.close()

    def _look(self) -> State:
        state = self._node.look(self.connection.run)
        if any(self._last.get(key) != state.get(key) for key in ("born", "space")):
            self._indexes.forget()
        self._last = dict(state)
        return state

    @contextmanager
    def _known_to_writers(self) -> Iterator[Known | None]:
        is_free = _writing.get() is self and self._lock.acquire(blocking=False)
        try:
            yield self._written if is_free and "revision" in self._written.state else None
        finally:
            if is_free:
                self._lock.release()

    def _read_holding_writers(self, work: Callable[[Reader], T]) -> T:
        def held(run: Run) -> T:
            return work(Reading(run, self._node.hold(run)))

        return self.connection.transact(lambda tx: held(running_in(tx)), write=True, commit=False)

    def _write(self, work: Callable[[Writer], T], dimensions: int | None) -> tuple[T, State]:
        with self._lock:
            known, self._written = [self._written], Known({})
            is_small, self._is_preloaded = self._is_preloaded and _writing.get() is self, False
        done: tuple[T, Known] | None = None
        if is_small and "revision" in known[0].state:
            with suppress(OutgrownError):
                done = self._in_one_statement(work, known.pop())
        try:
            done = done or self._locked(partial(self._in_one_transaction, work, known))
        except (OutgrownError, TooLargeError):
            done = self._beside_the_graph(work, dimensions)
        self._written, self._last = done[1], dict(done[1].state)
        return done[0], self._last

    def _locked(self, work: Callable[[Run, State], T]) -> T:
        def claimed(run: Run) -> T:
            return work(run, self._node.claim(run))

        return self.connection.transact(lambda tx: claimed(running_in(tx)), write=True)

    def _in_one_statement(self, work: Callable[[Writer], T], known: Known) -> tuple[T, Known]:
        writer, revision = InOneStatement(self.connection.run, known), known.state["revision"]
        try:
            result = work(writer)
        except Exception:
            if self._look().get("revision") == revision:
                raise
            raise OutgrownError from None  # It may have read parts of two revisions.
        self._node.advance(writer.state, writer.is_additive)
        clauses, values = writer.in_one(writer.page)
        if not self._node.mark_if(self.connection.write, revision, writer.state, clauses, **values):
            raise OutgrownError
        return result, known

    def _in_one_transaction(
        self, work: Callable[[Writer], T], known: list[Known], run: Run, state: State
    ) -> tuple[T, Known]:
        """What is `known` serves the first try alone."""
        writer = InOneTransaction(run, known.pop().at(state) if known else Known(state))
        writer.state.update(state)
        return self._finished(work, writer, run)

    def _finished(self, work: Callable[[Writer], T], writer: Writing, run: Run) -> tuple[T, Known]:
        result = work(writer)
        self._node.advance(writer.state, writer.is_additive)
        self._node.mark(run, writer.state)
        return result, writer.known

    def _beside_the_graph(self, work: Callable[[Writer], T], size: int | None) -> tuple[T, Known]:
        """The transaction that holds the lock only points the namespace at the finished copy."""

        def beside(run: Run, state: State) -> tuple[T, Known]:
            writer = BesideTheGraph(
                partial(self._apart_from, run), Known(state), space_of(state).spare
            )
            return self._finished(work, writer, run)

        # Committed first, so that what a crash leaves there is found by a drop or a removal.
        self._locked(lambda run, _: self._node.mark_spare(run, True))
        state = self._look()
        self._indexes.forget()
        self._indexes.ensure(space_of(state).spare.schema(size or state.get("dimensions")))
        try:
            return self._locked(beside)
        finally:
            with suppress(StoreError):
                self._clear_spare()

    def _clear_spare(self) -> None:
        def clear(run: Run, state: State) -> Space:
            self._empty(spare := space_of(state).spare, partial(self._apart_from, run))
            self._node.mark_spare(run, False)
            return spare

        self._indexes.drop(self._locked(clear))
        # Another writer may have switched to that space meanwhile.
        state = self._look()
        self._indexes.forget()
        self._indexes.ensure(space_of(state).schema(state.get("dimensions")))

    def _apart_from(self, lock: Run, query: str, values: Values) -> list[Any]:
        """Commit a statement by itself, having made sure that the lock is still held."""
        lock("RETURN 1", {})
        return self.connection.write(query, values, is_retried=False)

    def _empty(self, space: Space, run: Run) -> None:
        Writing(run, Known({"name": space.name, "space": space.key})).clear()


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
