"""Multi-hop retrieval with no language model."""

import asyncio
import copy
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

from llama_index.core import Settings
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.types import MetadataFilters

from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError
from kg_llamaindex.llamaindex.claim_store import ClaimStore
from kg_llamaindex.llamaindex.views import text_node
from kg_llamaindex.query.context import MAX_CHARACTERS, Gathered, gather, laid_out
from kg_llamaindex.query.room import Room
from kg_llamaindex.query.searching import Found, Searcher

RESULT_KEYS = ("document", "start", "end", "page", "pages", "facts", "path")
"""Each result's metadata. A document's own key of such a name moves to `document_<key>`."""


class GraphRetriever(BaseRetriever):
    """Returns passages, each with the facts that it states and the path that brought it.

    `embed_model` defaults to the one that the store remembers; "none" searches by keyword alone.
    `filters` is on document metadata, and a mapping asks for equal values. Without
    `include_text`, a result's text is its facts. Without `doubted`, doubted edges are left out.
    With `at`, so are facts that did not hold on that date. With `include_facts`, the results
    are all that `context` gives within `max_characters`: one node of facts, then the passages.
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
        include_facts: bool = False,
        max_characters: int = MAX_CHARACTERS,
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        request_timeout: float | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        if not isinstance(store, ClaimStore):
            raise InputError("GraphRetriever needs a SQLiteStore or a Neo4jStore.")
        super().__init__(callback_manager or Settings.callback_manager)
        self._embedders = Embedders(embed_model, None, request_timeout, callback_manager)
        self._graph = copy.copy((store.graph if doubted else store.graph.without_doubted()).at(at))
        self._graph.embedders, self._filters = self._embedders, filters
        self._limits = similarity_top_k, None, entity_types, relation_types
        Searcher(self._graph.backend, self._embedders, *self._limits)  # It refuses unknown types.
        self._include_text, self._postprocessors = include_text, node_postprocessors
        self._include_facts, self._room = include_facts, Room(max_characters)
        self._searchers = threading.local()

    def gather(
        self, query: QueryBundle, tokens: int | None = None
    ) -> tuple[list[NodeWithScore], Gathered]:
        """Return the results, and all that an answer would be given."""
        nodes = self.retrieve(query)
        passages = [node for node in nodes if "start" in node.metadata or not self._include_facts]
        return nodes, self._gathered(query, passages, tokens)

    def _gathered(
        self, query: QueryBundle, nodes: Sequence[NodeWithScore], tokens: int | None
    ) -> Gathered:
        retrieved = [(node.node_id, node.get_content()) for node in nodes]
        room = Room(self._room.characters, tokens)
        return gather(self._searchers.last, query.query_str, retrieved, room)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        question = query_bundle.query_str
        graph = self._graph.about(question, self._filters, self._limits[0])
        searcher = self._searchers.last = Searcher(graph.backend, self._embedders, *self._limits)
        nodes = list(map(self._node, searcher.find(question, query_bundle.embedding)))
        for postprocessor in self._postprocessors:
            nodes = postprocessor.postprocess_nodes(nodes, query_bundle)
        return self._with_facts(query_bundle, nodes) if self._include_facts else nodes

    def _with_facts(self, query: QueryBundle, nodes: list[NodeWithScore]) -> list[NodeWithScore]:
        gathered = self._gathered(query, nodes, None)
        facts = [source for source in gathered.sources if source.fact]
        shown = []
        for result in nodes:
            place = result.metadata
            own = [
                source
                for source in gathered.sources
                if not source.fact
                and source.document == place["document"]
                and place["start"] <= source.start < place["end"]
            ]
            if own:
                result.node.set_content(laid_out(own, None))
                shown.append(result)
        metadata = {"sources": [asdict(source) for source in facts]}
        node = TextNode(text=gathered.background + laid_out(facts, None), metadata=metadata)
        node.excluded_llm_metadata_keys = node.excluded_embed_metadata_keys = ["sources"]
        best = max((result.score or 0 for result in nodes), default=1.0)
        return [NodeWithScore(node=node, score=best)] * bool(facts) + shown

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
