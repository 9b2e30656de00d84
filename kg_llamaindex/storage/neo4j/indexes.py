"""Makes and drops constraints and indexes, which cannot share a transaction with data."""

import threading
from collections.abc import Collection, Mapping

from kg_llamaindex.storage.neo4j.connection import Connection, ServerRefusedError
from kg_llamaindex.storage.neo4j.layout import PREFIX, Space


class Indexes:
    """Remembers which are online, so that a write need not ask."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self._online: set[str] = set()

    def ensure(self, statements: Mapping[str, str]) -> None:
        """Create those that are missing, and wait until all can be used."""
        with self._lock:
            if statements.keys() <= self._online:
                return
            states = self._listed()
            for name, statement in statements.items():
                if name not in states:
                    self._create(statement)
            for name in statements:
                if states.get(name) != "ONLINE":
                    self._connection.run("CALL db.awaitIndex($name, 600)", {"name": name})
            self._online.update(statements)

    def drop(self, space: Space, keep: Collection[str] = ()) -> None:
        """Drop a space's indexes."""
        with self._lock:
            for name in self._listed().keys() - keep:
                if name.startswith(space.index_prefix):
                    self._connection.write("DROP INDEX $name IF EXISTS", {"name": name})
                    self._online.discard(name)

    def forget(self) -> None:
        """Look again next time, as another process may have dropped some."""
        self._online.clear()

    def _listed(self) -> dict[str, str]:
        query = "SHOW INDEXES YIELD name, state WHERE name STARTS WITH $prefix RETURN name, state"
        return dict(self._connection.run(query, {"prefix": PREFIX}))

    def _create(self, statement: str) -> None:
        try:
            self._connection.write(statement, {})
        except ServerRefusedError as error:
            if "AlreadyExists" not in error.code:  # Another writer was quicker.
                raise
