"""A `SchemaLLMPathExtractor` whose types hold although it runs with `strict=False`."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
from llama_index.core.llms import LLM
from llama_index.core.schema import BaseNode, MetadataMode
from llama_index.core.utils import get_tqdm_iterable
from msgspec.structs import replace
from pydantic import PrivateAttr

from kg_llamaindex.claims import Code, Extraction, Mention, Objection, Rejection
from kg_llamaindex.errors import InputError, ModelError, ReplyError
from kg_llamaindex.extraction import nodes as graph
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.extraction.listing import Listed
from kg_llamaindex.extraction.scored import Scored
from kg_llamaindex.extraction.screening import rejection, screen, unused_entities
from kg_llamaindex.extraction.strategy import Strategy
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Ask, Request
from kg_llamaindex.providers.specs import Effort, Model, Tuning
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.reply_models import reply_model

logger = logging.getLogger(__name__)

StrategyName = Literal["auto", "joint", "two-pass", "scored"]


class TypedPathExtractor(SchemaLLMPathExtractor):
    """Extracts typed, cited relations, judging each item of a reply on its own.

    Give a `schema`, or `Literal` types as `possible_entities` and `possible_relations`. Used alone,
    it passes each rejected item to `on_reject`, and marks a chunk that failed with the metadata
    `extraction_error`. It raises if every chunk fails, or with `raise_on_error` if any does.
    """

    _schema: GraphSchema = PrivateAttr()
    _strategy: Strategy = PrivateAttr()
    _chat: Chat = PrivateAttr()
    _recipe: str = PrivateAttr()
    _on_reject: Callable[[Rejection], None] | None = PrivateAttr()

    def __init__(
        self,
        llm: Model,
        schema: GraphSchema | str | Path | None = None,
        *,
        possible_entities: Any = None,
        possible_relations: Any = None,
        strategy: StrategyName = "auto",
        known_entities: Sequence[Mapping[str, Any]] | None = None,
        max_triplets_per_chunk: int | None = None,
        num_workers: int = 4,
        fallback_llm: "Model | None" = None,
        effort: Effort | None = None,
        request_timeout: float | None = None,
        on_reject: Callable[[Rejection], None] | None = None,
        raise_on_error: bool = False,
    ) -> None:
        literals = possible_entities is not None or possible_relations is not None
        if literals and schema is not None:
            raise InputError("Give either a schema or Literal types, not both.")
        if literals:
            schema = GraphSchema.from_literals(possible_entities, possible_relations)
        loaded = GraphSchema.load(schema or "general")
        limit = max_triplets_per_chunk
        limit = loaded.max_relations_per_chunk if limit is None else limit
        if num_workers < 1 or limit < 1:
            raise InputError("num_workers and max_triplets_per_chunk must be at least 1.")
        tuning = Tuning(effort, request_timeout)
        chat = Chat(llm, tuning, concurrency=num_workers, fallback=fallback_llm)
        super().__init__(
            llm=llm if isinstance(llm, LLM) else chat.transport.for_llamaindex(),
            strict=False,
            kg_schema_cls=reply_model(loaded),
            max_triplets_per_chunk=limit,
            num_workers=chat.workers,
            raise_on_error=raise_on_error,
        )
        known = None if known_entities is None else [_known(item) for item in known_entities]
        self._schema, self._on_reject = loaded, on_reject
        self._strategy = _choose(strategy, loaded, limit, known, chat.is_local)
        self._chat = chat
        asked = loaded.vocabulary, loaded.context, loaded.instructions, str(limit)
        self._recipe = digest(*asked, *map(repr, known or ()))

    @classmethod
    def class_name(cls) -> str:
        """Name the component for LlamaIndex."""
        return "TypedPathExtractor"

    @property
    def graph_schema(self) -> GraphSchema:
        """The schema in use."""
        return self._schema

    @property
    def strategy(self) -> str:
        """The strategy in use."""
        return self._strategy.name

    def __call__(
        self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any
    ) -> list[BaseNode]:
        """Add entities and relations to each node's metadata."""
        ask = self._chat.asker()
        texts = [node.get_content(MetadataMode.NONE) for node in nodes]
        pool = ThreadPoolExecutor(self.num_workers)
        try:
            results = pool.map(lambda text: self._extract(text, "", ask), texts)
            extractions = list(get_tqdm_iterable(results, show_progress, "Extracting", len(texts)))
        finally:
            pool.shutdown(cancel_futures=True)
        failures = [extraction.failure for extraction in extractions if extraction.failure]
        if failures and (self.raise_on_error or len(failures) == len(nodes)):
            raise ModelError(f"{len(failures)} of {len(nodes)} chunks failed. {failures[0]}")
        for node, text, extraction in zip(nodes, texts, extractions, strict=True):
            self._attach(node, text, screen(extraction, self._schema))
        return list(nodes)

    async def acall(
        self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any
    ) -> list[BaseNode]:
        """Like calling the extractor, without blocking the event loop."""
        return await asyncio.to_thread(self, nodes, show_progress)

    def _extract(self, text: str, title: str, ask: Ask) -> Extraction:
        if not text.strip():
            return Extraction()
        try:
            extraction = self._strategy.extract(text, title, ask)
        except ReplyError as error:
            return Extraction(failure=str(error))
        limit = self.max_triplets_per_chunk
        if len(extraction.claims) <= limit:
            return extraction
        # Neither repeats nor items that will be rejected anyway use up the allowance.
        over = Objection(Code.OVER_LIMIT, f"The chunk already gave the {limit} relations allowed.")
        claims, allowed = list(extraction.claims), set[object]()
        for position, claim in enumerate(screen(extraction, self._schema).claims):
            fact = claim.source, claim.type, claim.target
            if not claim.defect and len(allowed) < limit:
                allowed.add(fact)
            elif not claim.defect and fact not in allowed:
                claims[position] = replace(claims[position], defect=over)
        return replace(extraction, claims=tuple(claims))

    def _forecast(self, text: str, title: str) -> list[Request]:
        return self._strategy.forecast(text, title) if text.strip() else []

    def _attach(self, node: BaseNode, text: str, screened: Extraction) -> None:
        entities, relations = graph.graph_of(node)
        mentions, document = screened.mentions, node.ref_doc_id or node.node_id
        entities += [graph.entity_node(mention) for mention in mentions if not mention.defect]
        rejected = list(unused_entities(document, screened))
        for claim in screened.claims:
            if claim.defect:
                rejected.append(rejection(document, claim, mentions, claim.defect, text))
            else:
                source, target = mentions[int(claim.source)], mentions[int(claim.target)]
                relations.append(graph.relation(claim, source, target, text))
        for item in rejected:
            if self._on_reject:
                self._on_reject(item)
            else:
                logger.info("Rejected %r (%s): %r", item.source, item.code, item.reason)
        for problem in filter(None, (screened.failure, *screened.losses)):
            logger.warning("Chunk %r: %r", node.node_id, problem)
        node.metadata.pop(graph.FAILURE_KEY, None)
        if screened.failure:
            node.metadata[graph.FAILURE_KEY] = screened.failure
            node.excluded_llm_metadata_keys.append(graph.FAILURE_KEY)
            node.excluded_embed_metadata_keys.append(graph.FAILURE_KEY)


def _known(item: Mapping[str, Any]) -> Mention:
    mention = read_mention(item, needs_type=False)
    if mention.defect:
        raise InputError(f"A known entity is unusable. {mention.defect.reason}")
    return mention


def _choose(
    name: str, schema: GraphSchema, limit: int, known: list[Mention] | None, is_local: bool
) -> Strategy:
    relations = (schema.relations or {}).values()
    has_ends = bool(relations) and 2 * sum(bool(r.source or r.target) for r in relations) >= len(
        relations
    )
    if name == "auto":
        scored = is_local and has_ends
        name = "two-pass" if known is not None else "scored" if scored else schema.strategy
    if name not in ("joint", "two-pass", "scored"):
        raise InputError(f"There is no strategy {name!r}. Use auto, joint, two-pass or scored.")
    if known is not None and name != "two-pass":
        raise InputError("Known entities need the two-pass strategy. Leave the strategy out.")
    if name != "scored":
        return Listed(schema, limit, two_pass=name == "two-pass", known=known, bounded=is_local)
    if not relations:
        raise InputError("The scored strategy needs a schema that lists its relations. Use joint.")
    return Scored(schema)
