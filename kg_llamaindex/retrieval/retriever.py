"""Multi-hop retrieval with no language model."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import MetadataFilters
from msgspec.structs import replace

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.graph import Entity, Passage, document_of
from kg_llamaindex.derivation.lookup import ends_of
from kg_llamaindex.derivation.reading import page_at
from kg_llamaindex.derivation.records import Header
from kg_llamaindex.derivation.vectors import check_size
from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.models import Models
from kg_llamaindex.providers import specs
from kg_llamaindex.providers.embedder import Vector, unit
from kg_llamaindex.providers.specs import Tuning
from kg_llamaindex.retrieval.bridging import Hit, search
from kg_llamaindex.retrieval.filters import Filters, type_keys
from kg_llamaindex.stores.base import ClaimStore
from kg_llamaindex.stores.views import text_node

MAX_QUESTION_LENGTH = 20_000
RESULT_KEYS = ("document", "start", "end", "page", "pages", "facts", "path")
"""Each result's metadata. A document's own key of such a name moves to `document_<key>`."""


class GraphRetriever(BaseRetriever):
    """Returns passages, each with the facts that it states and the path that brought it.

    `embed_model` defaults to the one that the store remembers; "none" searches by keyword alone.
    `filters` is on document metadata, and a mapping asks for equal values. Without
    `include_text`, a result's text is its facts.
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
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        request_timeout: float | None = None,
    ) -> None:
        if not isinstance(store, ClaimStore):
            raise InputError("GraphRetriever needs a SQLiteStore or a Neo4jStore.")
        if similarity_top_k < 1:
            raise InputError("The number of results must be at least 1.")
        super().__init__()
        self._backend, self._models = (
            store._backend,
            Models(embed_model=embed_model, tuning=Tuning(timeout=request_timeout)),
        )
        self._top_k, self._postprocessors = similarity_top_k, node_postprocessors
        self._include_text = include_text
        schema = self._backend.peek(records.settings_of).schema
        self._filters = Filters(
            filters,
            type_keys(entity_types, schema.entity_type, "entity"),
            type_keys(relation_types, schema.stored_relation, "relation"),
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        question = checked_question(query_bundle.query_str)
        vector = self._embed(question, query_bundle.embedding)

        def work(reader: Reader) -> list[NodeWithScore]:
            return self._results(
                reader, search(reader, question, vector, self._top_k, self._filters)
            )

        nodes = self._backend.read(work)
        for postprocessor in self._postprocessors:
            nodes = postprocessor.postprocess_nodes(nodes, query_bundle)
        return nodes

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)

    def _embed(self, question: str, given: list[float] | None = None) -> Vector | None:
        settings, name = self._backend.peek(records.settings_of), self._models.embedder_name
        if name == specs.NO_EMBEDDER or not settings.dimensions:
            return None
        if name and settings.embedder not in (None, name):
            raise InputError(
                f"This namespace was embedded with {settings.embedder}, not {name}. Leave the "
                "embedding model out, or give 'none' for keyword search alone."
            )
        if given is not None:
            vector = unit(given)
        elif embedder := self._models.embedder(
            replace(settings, embedder=name or settings.embedder)
        ):
            vector = embedder.query(question)
        else:
            return None
        check_size(len(vector), settings)
        return vector

    def _results(self, reader: Reader, hits: Sequence[Hit]) -> list[NodeWithScore]:
        passages = [p for hit in hits for p in (hit.passage, hit.partner) if p]
        headers = records.HEADERS.get(reader, {document_of(passage.key) for passage in passages})
        ends = ends_of(reader, [edge for passage in passages for edge, _, _ in passage.facts])
        results = []
        for hit in hits:
            passage, header = hit.passage, headers[document_of(hit.passage.key)]
            start, end = passage.start, passage.start + len(passage.text)
            path = None
            if hit.via and hit.partner:
                theirs = headers[document_of(hit.partner.key)]
                path = {
                    "entity": hit.via.id,
                    "name": hit.via.name,
                    "document": hit.partner.document,
                    "chunk": hit.partner.id,
                    "facts": self._facts(reader, hit.partner, theirs, ends, hit.via.key),
                }
            page = page_at(header.pages, start)
            pages = [[at, n] for at, n in header.pages if n == page or start < at < end]
            facts = self._facts(reader, passage, header, ends)
            own = passage.document, start, end, page, pages, facts, path
            node = text_node(passage, header)
            if not self._include_text:
                node.text = "\n".join("{source} -> {type} -> {target}".format(**f) for f in facts)
            moved = {f"document_{k}": node.metadata[k] for k in RESULT_KEYS if k in node.metadata}
            node.metadata |= moved | dict(zip(RESULT_KEYS, own, strict=True))
            node.excluded_llm_metadata_keys += [*RESULT_KEYS, *moved]
            node.excluded_embed_metadata_keys = list(node.metadata)
            results.append(NodeWithScore(node=node, score=round(hit.score, 5)))
        return results

    def _facts(
        self,
        reader: Reader,
        passage: Passage,
        header: Header,
        ends: Mapping[str, Entity],
        touching: str | None = None,
    ) -> list[dict[str, Any]]:
        facts = []
        for edge, start, end in passage.facts:
            source, target = ends[edge.source], ends[edge.target]
            is_allowed = self._filters.allows_entity(source) and self._filters.allows_entity(target)
            is_allowed = is_allowed and self._filters.allows_relation(edge.type)
            if is_allowed and touching in (None, edge.source, edge.target):
                quote = passage.text[start - passage.start : end - passage.start]
                if len(quote) < end - start:  # An imported quote may run past its chunk.
                    whole = records.SOURCES.one(reader, document_of(passage.key))
                    quote = whole.text[start:end] if whole else quote
                place = {"start": start, "end": end, "page": page_at(header.pages, start)}
                fact = {"source": source.id, "type": edge.type, "target": target.id}
                facts.append(fact | {"document": passage.document, **place, "text": quote})
        return facts


def checked_question(question: str) -> str:
    """Return the question, or raise if it is empty or too long."""
    if not question.strip():
        raise InputError("The question is empty. Give some words to search for.")
    if len(question) > MAX_QUESTION_LENGTH:
        raise InputError(f"The question is over {MAX_QUESTION_LENGTH:,} characters. Shorten it.")
    return storable_text(question)
