"""Multi-hop retrieval with no language model."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any

from llama_index.core import Settings
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import MetadataFilters

from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError
from kg_llamaindex.llamaindex.claim_store import ClaimStore
from kg_llamaindex.llamaindex.views import text_node
from kg_llamaindex.query.searching import Found, Searcher

RESULT_KEYS = ("document", "start", "end", "page", "pages", "facts", "path")
"""Each result's metadata. A document's own key of such a name moves to `document_<key>`."""


class GraphRetriever(BaseRetriever):
    """Returns passages, each with the facts that it states and the path that brought it.

    `embed_model` defaults to the one that the store remembers; "none" searches by keyword alone.
    `filters` is on document metadata, and a mapping asks for equal values. Without
    `include_text`, a result's text is its facts. Without `doubted`, doubted edges are left out.
    With `at`, so are facts that did not hold on that date.
    """

    def __init__(
        self,
        store: ClaimStore,
        *,
        embed_model: BaseEmbedding | str | None = None,
        similarity_top_k: int = 5,
        include_text: bool = True,
        filters: MetadataFilters | Mapping[str, Any] | None = None,
        entity_types: Collection[str] | None = None,
        relation_types: Collection[str] | None = None,
        doubted: bool = True,
        at: str | date | None = None,
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        request_timeout: float | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        if not isinstance(store, ClaimStore):
            raise InputError("GraphRetriever needs a SQLiteStore or a Neo4jStore.")
        super().__init__(callback_manager or Settings.callback_manager)
        embedders = Embedders(embed_model, None, request_timeout, callback_manager)
        limits = similarity_top_k, filters, entity_types, relation_types
        self._searcher = Searcher(
            (store.graph if doubted else store.graph.without_doubted()).at(at).backend,
            embedders,
            *limits,
        )
        self._include_text, self._postprocessors = include_text, node_postprocessors

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        found = self._searcher.find(query_bundle.query_str, query_bundle.embedding)
        nodes = list(map(self._node, found))
        for postprocessor in self._postprocessors:
            nodes = postprocessor.postprocess_nodes(nodes, query_bundle)
        return nodes

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

    def _node(self, found: Found) -> NodeWithScore:
        result, node = found.result, text_node(found.passage, found.header)
        if not self._include_text:
            node.text = "\n".join(
                "{source} -> {type} -> {target}".format(**f) for f in result["facts"]
            )
        start, end, page = result["start"], result["end"], result["page"]
        pages = [[at, n] for at, n in found.header.pages if n == page or start < at < end]
        own = {**result, "pages": pages}
        moved = {f"document_{k}": node.metadata[k] for k in RESULT_KEYS if k in node.metadata}
        node.metadata |= moved | {key: own[key] for key in RESULT_KEYS}
        node.excluded_llm_metadata_keys += [*RESULT_KEYS, *moved]
        node.excluded_embed_metadata_keys = list(node.metadata)
        return NodeWithScore(node=node, score=result["score"])
