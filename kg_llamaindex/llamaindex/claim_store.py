"""LlamaIndex's `PropertyGraphStore`, written once for every backend."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from llama_index.core.graph_stores.types import (
    LabelledNode,
    PropertyGraphStore,
    Relation,
    Triplet,
)
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import VectorStoreQuery

from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.errors import InputError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.llamaindex import stock_reads, views
from kg_llamaindex.llamaindex.delegation import in_a_thread
from kg_llamaindex.llamaindex.stock_writes import Edit, apply_edit, chunk_source, split_nodes
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.lookup import find_entities, find_passages, with_headers
from kg_llamaindex.storage.records import totals_of
from kg_llamaindex.storage.sqlite.database import IN_MEMORY

logger = logging.getLogger(__name__)

Properties = dict[str, Any] | None
Names = list[str] | None


class ClaimStore(PropertyGraphStore):
    """Keeps what is written as claims, and the graph that follows from them. Each call is atomic.

    A filter that is None is not applied, and an empty list matches nothing.
    """

    supports_vector_queries = True

    def __init__(self, backend: Backend, rules: Sequence[Rule]) -> None:
        self._backend, self.graph = backend, StoredGraph(backend, rules=rules)

    @classmethod
    def around(cls, graph: StoredGraph) -> Self:
        """Return a store for a graph that is already open."""
        store = cls.__new__(cls)
        ClaimStore.__init__(store, graph.backend, graph.rules)
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._backend.location!r}, namespace={self.namespace!r})"

    @property
    def namespace(self) -> str:
        """The part of the database that this store reads and writes."""
        return self._backend.namespace

    def close(self) -> None:
        """Release connections."""
        self._backend.close()

    def drop(self) -> None:
        """Remove the namespace with everything in it."""
        self._backend.drop()

    def get(self, properties: Properties = None, ids: Names = None) -> list[LabelledNode]:
        """Return entities and chunks. `ids` also finds names and aliases, in any letter case."""
        return self._backend.read(lambda reader: stock_reads.nodes(reader, properties, ids))

    def get_triplets(
        self,
        entity_names: Names = None,
        relation_names: Names = None,
        properties: Properties = None,
        ids: Names = None,
    ) -> list[Triplet]:
        """Return the triplets that pass every filter."""
        filters = entity_names, relation_names, properties, ids
        return self._backend.read(lambda reader: stock_reads.triplets(reader, *filters))

    def get_rel_map(
        self,
        graph_nodes: list[LabelledNode],
        depth: int = 2,
        limit: int = 30,
        ignore_rels: Names = None,
    ) -> list[Triplet]:
        """Return the triplets around some entities, with a warning if `limit` cuts them short."""
        arguments = [node.id for node in graph_nodes], depth, limit, ignore_rels or ()
        return self._backend.read(lambda reader: stock_reads.neighbourhood(reader, *arguments))

    def get_llama_nodes(self, node_ids: list[str]) -> list[BaseNode]:
        """Return chunks as text nodes."""

        def work(reader: Reader) -> list[BaseNode]:
            found = find_passages(reader, node_ids)
            ordered = (found[id_] for id_ in dict.fromkeys(node_ids) if id_ in found)
            return [views.text_node(*pair) for pair in with_headers(reader, ordered)]

        return self._backend.read(work)

    def vector_query(
        self, /, query: VectorStoreQuery, **kwargs: Any
    ) -> tuple[list[LabelledNode], list[float]]:
        """Return the nearest entities, with their cosine similarities."""
        return self._backend.read(lambda reader: stock_reads.nearest(reader, query))

    def structured_query(self, query: str, param_map: Properties = None) -> Any:
        """Refuse: this store has no query language."""
        raise InputError("Cypher needs a Neo4j store. Use get_triplets or get_rel_map here.")

    def upsert_llama_nodes(self, llama_nodes: list[BaseNode]) -> None:
        """Store chunks, each standing for a document."""
        chunks = [(chunk_source(node), node.embedding) for node in llama_nodes]
        self._edit(lambda edit, _: edit.put_chunks(chunks), llama_nodes)

    def upsert_nodes(self, nodes: Sequence[LabelledNode]) -> None:
        """Store chunks, and entities as mentions."""
        chunks, entities = split_nodes(nodes)

        def work(edit: Edit, _: Reader) -> None:
            edit.put_chunks([(chunk_source(node), node.embedding) for node in chunks])
            edit.put_entities(entities)

        self._edit(work, nodes)

    def upsert_relations(self, relations: list[Relation]) -> None:
        """Store relations as claims of the chunk in `triplet_source_id`, or as manual ones."""
        self._edit(lambda edit, _: edit.put_relations(relations))

    def delete(
        self,
        entity_names: Names = None,
        relation_names: Names = None,
        properties: Properties = None,
        ids: Names = None,
    ) -> None:
        """Remove the claims behind everything that matches any one of the filters.

        `ids` takes entities, chunks, and edges by the `id` that `why` and exports give them.
        """

        def work(edit: Edit, reader: Reader) -> None:
            matched = stock_reads.nodes(reader, properties, None) if properties else []
            chosen = [*(ids or ()), *(node.id for node in matched)]
            edit.delete_edges(_edges_among(reader, ids or ()))
            edit.delete_entities(
                stock_reads.entities_named(reader, [*(entity_names or ()), *chosen])
            )
            if relation_names or properties:
                edit.delete_claims(relation_names or (), properties)
            edit.delete_chunks(chosen)

        self._delete(work)

    def delete_llama_nodes(self, node_ids: Names = None, ref_doc_ids: Names = None) -> None:
        """Remove chunks or documents. An entity that others mention stays."""
        self._delete(lambda edit, _: edit.delete_chunks(node_ids or (), set(ref_doc_ids or ())))

    def persist(self, persist_path: str, fs: Any = None) -> None:
        """Do nothing for a file or a server, where every write is already saved."""
        if self._backend.location == IN_MEMORY:
            logger.warning("A graph in memory is not persisted. Save it with copy_to.")

    aget = in_a_thread(get)
    aget_triplets = in_a_thread(get_triplets)
    aget_rel_map = in_a_thread(get_rel_map)
    aget_llama_nodes = in_a_thread(get_llama_nodes)
    avector_query = in_a_thread(vector_query)
    astructured_query = in_a_thread(structured_query)
    aupsert_llama_nodes = in_a_thread(upsert_llama_nodes)
    aupsert_nodes = in_a_thread(upsert_nodes)
    aupsert_relations = in_a_thread(upsert_relations)
    adelete = in_a_thread(delete)
    adelete_llama_nodes = in_a_thread(delete_llama_nodes)

    def _delete(self, change: Callable[[Edit, Reader], None]) -> None:
        before = self._backend.peek(totals_of)
        self._edit(change)
        taken = Counter(before) - Counter(self._backend.peek(totals_of))
        counts = (taken[name] for name in ("documents", "entities", "edges"))
        logger.info("Removed %d documents, %d entities and %d edges.", *counts)

    def _edit(
        self, change: Callable[[Edit, Reader], None], nodes: Iterable[BaseNode | LabelledNode] = ()
    ) -> None:
        apply_edit(self.graph, change, next((len(n.embedding) for n in nodes if n.embedding), None))


def _edges_among(reader: Reader, ids: Sequence[str]) -> set[EdgeId]:
    """Return the edges that ids name, and speak up about any id that names nothing."""
    unknown = {name for name, found in find_entities(reader, ids).items() if not found}
    unknown -= find_passages(reader, unknown).keys()
    edges = [edge.id for edge in reader.all_edges()] if unknown else []
    if labels := unknown.intersection(edge.type for edge in edges):
        raise InputError(
            f"{min(labels)!r} is a type of relation, which LlamaIndex gives as the id of every "
            "Relation of that type. For one edge, give the 'id' from index.why(source, target). "
            "For all of them, use relation_names=."
        )
    named = {edge for edge in edges if edge.key in unknown}
    if unknown := unknown.difference(edge.key for edge in named):
        logger.warning(
            "No entity, chunk or edge has the id %r, so it was not deleted.", min(unknown)
        )
    return named
