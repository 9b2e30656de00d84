"""Finds an index's store among its arguments, or in what a `StorageContext` has persisted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llama_index.core import StorageContext
from llama_index.core.data_structs.data_structs import IndexLPG
from llama_index.core.graph_stores import SimplePropertyGraphStore
from llama_index.core.graph_stores.types import PropertyGraphStore
from llama_index.core.vector_stores import SimpleVectorStore

from kg_llamaindex.errors import InputError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.llamaindex.claim_store import ClaimStore
from kg_llamaindex.llamaindex.sqlite_store import SQLiteStore
from kg_llamaindex.storage.locations import DEFAULT_PATH, is_address, open_backend
from kg_llamaindex.storage.sqlite.database import IN_MEMORY

Store = PropertyGraphStore | StoredGraph | str | Path


@dataclass
class Bookmark(IndexLPG):
    """What `storage_context.persist` keeps of an index: where its graph is. It holds no login."""

    location: str = DEFAULT_PATH
    namespace: str = "default"

    @classmethod
    def get_type(cls) -> Any:
        """LlamaIndex shows this in a KeyError where our index has not been imported."""
        return "import EvidenceGraphIndex from kg_llamaindex before loading this index"


def open_store(
    store: Store | None,
    namespace: str | None,
    context: StorageContext | None = None,
    bookmark: Bookmark | None = None,
) -> ClaimStore:
    """Return the store that is given, or else the context's, or else the bookmark's."""
    vectors = context.vector_stores.values() if context else ()
    if others := [own for own in vectors if not isinstance(own, SimpleVectorStore)]:
        raise InputError(
            f"Vectors are kept in the graph's own store, so the {type(others[0]).__name__} in the "
            "storage context would stay empty. Leave it out, or give it a VectorStoreIndex."
        )
    store = store or (context.property_graph_store if context else None)
    if bookmark and not _stands_for(store, bookmark):
        store, namespace = bookmark.location, bookmark.namespace
        if store == IN_MEMORY or not (is_address(store) or Path(store).exists()):
            raise InputError(
                f"This index's graph was in {store}, which is gone. Open it where it is now with "
                "from_existing. One in memory is saved with copy_to."
            )
    if isinstance(store, ClaimStore | StoredGraph):
        if namespace not in (None, store.namespace):
            raise InputError(
                f"The store is already on namespace {store.namespace!r}. Set it there."
            )
        return store if isinstance(store, ClaimStore) else _around(store)
    if store is None or isinstance(store, str | Path):
        name = "default" if namespace is None else namespace
        return _around(StoredGraph(open_backend(store or DEFAULT_PATH, name)))
    raise InputError(
        f"A {type(store).__name__} cannot hold claims. Use SQLiteStore or Neo4jStore, and 'kg "
        "adopt' for what it holds. Or use TypedPathExtractor in a stock PropertyGraphIndex."
    )


def _stands_for(store: Store | None, bookmark: Bookmark) -> bool:
    """A context may hold the bookmarks of several graphs, and the store of only one."""
    if not isinstance(store, ClaimStore):
        return not (store is None or isinstance(store, SimplePropertyGraphStore))
    is_same = (store.graph.location, store.namespace) == (bookmark.location, bookmark.namespace)
    return is_same or not (is_address(bookmark.location) or Path(bookmark.location).exists())


def _around(graph: StoredGraph) -> ClaimStore:
    if not is_address(graph.location):
        return SQLiteStore.around(graph)
    from kg_llamaindex.llamaindex.neo4j_store import Neo4jStore

    return Neo4jStore.around(graph)
