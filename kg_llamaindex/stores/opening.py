"""Opens the store that a path or an address names."""

from pathlib import Path
from typing import Any

from llama_index.core.graph_stores.types import PropertyGraphStore

from kg_llamaindex.errors import InputError
from kg_llamaindex.stores.base import ClaimStore
from kg_llamaindex.stores.sqlite.store import SQLiteStore


def is_address(store: str | Path) -> bool:
    """Tell a server's address from a file's path."""
    return "://" in str(store)


def open_store(
    store: PropertyGraphStore | str | Path, namespace: str | None = None, **login: str | None
) -> ClaimStore:
    """Return the store itself, or the one at that path or address."""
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

        given: dict[str, Any] = {key: value for key, value in login.items() if value}
        return Neo4jStore(url=str(store), namespace=name, **given)
    return SQLiteStore(store, namespace=name)
