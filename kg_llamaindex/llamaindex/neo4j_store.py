"""The server store."""

import logging
from collections.abc import Sequence
from typing import Any, cast

import neo4j
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore

from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.llamaindex.claim_store import ClaimStore, Properties
from kg_llamaindex.llamaindex.delegation import in_a_thread
from kg_llamaindex.storage.contract import checked_namespace
from kg_llamaindex.storage.neo4j import description
from kg_llamaindex.storage.neo4j.raw_queries import MAX_ROWS, TIMEOUT, run_confined
from kg_llamaindex.storage.neo4j.server_backend import Neo4jBackend, connect

logger = logging.getLogger(__name__)


class Neo4jStore(ClaimStore, Neo4jPropertyGraphStore):
    """A namespace in Neo4j 5.26 or later. It needs no plugin, and touches nothing else there.

    `timeout` limits `structured_query`, in seconds. Other keywords go to the Neo4j driver.
    """

    supports_structured_queries = True
    _query_timeout = TIMEOUT

    def __init__(
        self,
        username: str | None = None,
        password: str | None = None,
        url: str = "bolt://localhost:7687",
        database: str | None = None,
        *,
        namespace: str = "default",
        rules: Sequence[Rule] = (),
        timeout: float = TIMEOUT,
        **driver_options: Any,
    ) -> None:
        # The parent's constructor calls APOC and claims database-wide names, so it is not run.
        login = username, password, database
        server = connect(url, *login, checked_namespace(namespace), driver_options)
        ClaimStore.__init__(self, server, rules)
        self._query_timeout = timeout

    @property
    def _server(self) -> Neo4jBackend:
        return cast(Neo4jBackend, self._backend)

    @property
    def client(self) -> neo4j.Driver:
        """The driver. What is done with it is not confined to the namespace."""
        return self._server.connection.driver

    def structured_query(self, query: str, param_map: Properties = None) -> Any:
        """Run read-only Cypher on the namespace, and return up to 1,000 rows."""
        result = run_confined(self._server, query, param_map, timeout=self._query_timeout)
        if result.truncated:
            logger.warning("Only the first %d rows are returned. Page with SKIP.", MAX_ROWS)
        return result.rows

    def get_schema(self, refresh: bool = False) -> Any:
        """Return the namespace's labels, properties and patterns."""
        return self._backend.read(description.structured_schema)

    def get_schema_str(
        self,
        refresh: bool = False,
        exclude_types: Sequence[str] = (),
        include_types: Sequence[str] = (),
    ) -> str:
        """Return the schema as text for a prompt."""
        described = self.get_schema()

        def shown(name: str) -> bool:
            return name in include_types if include_types else name not in exclude_types

        for section in ("node_props", "rel_props"):
            described[section] = {k: v for k, v in described[section].items() if shown(k)}
        described["relationships"] = [r for r in described["relationships"] if shown(r["type"])]
        return description.in_prose(described)

    aget_schema = in_a_thread(get_schema)
    aget_schema_str = in_a_thread(get_schema_str)

    def refresh_schema(self) -> None:
        """Do nothing: `get_schema` is always current."""

    def verify_version(self) -> None:
        """Raise if the server is too old."""
        self._server.connection.check()

    def __del__(self) -> None:
        if hasattr(self, "_backend"):
            self.close()
