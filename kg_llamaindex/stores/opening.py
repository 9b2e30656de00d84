"""Opens the store that a path or an address names."""

import os
from pathlib import Path

from llama_index.core.graph_stores.types import PropertyGraphStore

from kg_llamaindex.errors import InputError
from kg_llamaindex.stores.base import ClaimStore
from kg_llamaindex.stores.sqlite.store import SQLiteStore


def is_address(store: str | Path) -> bool:
    """Tell a server's address from a file's path."""
    return "://" in str(store)


def open_store(store: PropertyGraphStore | str | Path, namespace: str | None = None) -> ClaimStore:
    """Return the store itself, or the one at that path or address.

    A server's login is read from NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.
    """
    if isinstance(store, ClaimStore):
        if namespace not in (None, store.namespace):
            raise InputError(
                f"The store is already on namespace {store.namespace!r}. Set it there."
            )
        return store
    if not isinstance(store, str | Path):
        raise InputError(
            f"A {type(store).__name__} cannot hold claims. Use SQLiteStore or Neo4jStore, or use "
            "TypedPathExtractor and RuleFilter in a stock PropertyGraphIndex."
        )
    name = "default" if namespace is None else namespace
    if is_address(store):
        from kg_llamaindex.stores.neo4j.store import Neo4jStore

        username, password, database = (
            os.environ.get(f"NEO4J_{key}") or None for key in ("USERNAME", "PASSWORD", "DATABASE")
        )
        return Neo4jStore(username, password, str(store), database, namespace=name)
    return SQLiteStore(store, namespace=name)
