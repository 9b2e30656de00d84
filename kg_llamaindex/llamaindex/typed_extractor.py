"""A `SchemaLLMPathExtractor` whose types hold although it runs with `strict=False`."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Any

from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
from llama_index.core.llms import LLM
from llama_index.core.prompts import BasePromptTemplate, PromptTemplate
from llama_index.core.schema import BaseNode, MetadataMode
from llama_index.core.utils import get_tqdm_iterable
from msgspec.structs import replace
from pydantic import PrivateAttr

from kg_llamaindex.claims import Extraction, Rejection
from kg_llamaindex.derivation.rules.builtin import outside_patterns
from kg_llamaindex.errors import InputError, ModelError
from kg_llamaindex.extraction import handover
from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.extraction.extractor import Extractor, StrategyName, errand
from kg_llamaindex.extraction.nodes import attach
from kg_llamaindex.extraction.screening import rejection, screen, unused_entities
from kg_llamaindex.keys import digest
from kg_llamaindex.llamaindex.stock_arguments import Patterns, Props, frame_from, schema_from
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.specs import Effort, Model, Tuning
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.reply_models import reply_model

logger = logging.getLogger(__name__)

_STOCK_STEPS = ("_aextract", "_prune_invalid_triplets")


class TypedPathExtractor(SchemaLLMPathExtractor):
    """Extracts typed, cited relations, judging each item of a reply on its own.

    Give a `schema`, or any of the stock extractor's arguments. It passes each rejected item to
    `on_reject`. Used alone, it marks a chunk that failed with the metadata `extraction_error`, and
    raises if every chunk fails. With `raise_on_error` it raises if any does.
    """

    _core: Extractor = PrivateAttr()
    _on_reject: Callable[[Rejection], None] | None = PrivateAttr()
    _is_strict: bool = PrivateAttr()

    def __init__(
        self,
        llm: Model,
        schema: GraphSchema | str | Path | None = None,
        *,
        extract_prompt: BasePromptTemplate | str | None = None,
        possible_entities: Any = None,
        possible_entity_props: Props = None,
        possible_relations: Any = None,
        possible_relation_props: Props = None,
        strict: bool = False,
        kg_schema_cls: Any = None,
        kg_validation_schema: Patterns = None,
        allow_additional_properties: bool = True,
        strategy: StrategyName = "auto",
        known_entities: Sequence[Mapping[str, Any]] | None = None,
        max_triplets_per_chunk: int | None = None,
        num_workers: int | None = None,
        fallback_llm: "Model | None" = None,
        effort: Effort | None = None,
        request_timeout: float | None = None,
        on_reject: Callable[[Rejection], None] | None = None,
        raise_on_error: bool = False,
    ) -> None:
        own = (kind for kind in type(self).__mro__ if issubclass(kind, TypedPathExtractor))
        if unused := [name for kind in own for name in vars(kind) if name in _STOCK_STEPS]:
            raise InputError(f"{unused[0]} would never be called. Override __call__ or acall.")
        # The stock extractor takes its prompt in the second place.
        if isinstance(schema, BasePromptTemplate) or (
            isinstance(schema, str) and "{text}" in schema
        ):
            extract_prompt, schema = schema, None
        types, props = (
            (possible_entities, possible_relations),
            (possible_entity_props, possible_relation_props),
        )
        loaded = schema_from(schema, types, props, kg_schema_cls, kg_validation_schema, strict)
        limit = max_triplets_per_chunk
        most = limit or loaded.max_relations_per_chunk
        frame = frame_from(extract_prompt, most) if extract_prompt else None
        tuning = Tuning(effort, request_timeout)
        chat = Chat(llm, tuning, concurrency=num_workers, fallback=fallback_llm)
        core = Extractor(
            loaded, chat, strategy=strategy, known_entities=known_entities, limit=limit, frame=frame
        )
        super().__init__(
            llm=llm if isinstance(llm, LLM) else chat.transport.for_llamaindex(),
            extract_prompt=PromptTemplate(frame or "{text}"),
            strict=False,
            kg_schema_cls=reply_model(loaded),
            max_triplets_per_chunk=core.limit,
            num_workers=chat.workers,
            allow_additional_properties=allow_additional_properties,
            raise_on_error=raise_on_error,
        )
        self._core, self._on_reject, self._is_strict = core, on_reject, strict

    def __setattr__(self, name: str, value: Any) -> None:
        if name in SchemaLLMPathExtractor.model_fields and name != "raise_on_error":
            raise InputError(f"{name} is fixed once the extractor is made. Make another.")
        super().__setattr__(name, value)

    @classmethod
    def class_name(cls) -> str:
        """Name the component for LlamaIndex."""
        return "TypedPathExtractor"

    @property
    def core(self) -> Extractor:
        """What does the work on one chunk."""
        return self._core

    @property
    def on_reject(self) -> Callable[[Rejection], None] | None:
        """What is told of each rejected item."""
        return self._on_reject

    @property
    def graph_schema(self) -> GraphSchema:
        """The schema in use."""
        return self._core.schema

    @property
    def strategy(self) -> str:
        """The strategy in use."""
        return self._core.strategy

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """An `IngestionPipeline` caches results under this, so it has to tell what is asked."""
        model = self._core.chat.transport.key
        return {"class_name": type(self).__name__, "model": model, "recipe": self._recipe}

    def __call__(
        self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any
    ) -> list[BaseNode]:
        """Add entities and relations to the metadata of each node that lacks them."""
        if lent := errand.get():
            for node in nodes:
                said = self._core.extract(node.get_content(MetadataMode.NONE), lent.about, lent.ask)
                lent.said = screen(said, self._core.schema)
                attach(node, lent.said)
            return list(nodes)
        ask = self._core.chat.asker()
        new = [node for node in nodes if not handover.is_signed(node, self._recipe)]
        texts = (node.get_content(MetadataMode.NONE) for node in new)
        pool = ThreadPoolExecutor(self.num_workers)
        try:
            jobs = [
                pool.submit(copy_context().run, self._core.extract, t, Briefing(), ask)
                for t in texts
            ]
            results = [job.result() for job in get_tqdm_iterable(jobs, show_progress, "Extracting")]
        finally:
            pool.shutdown(cancel_futures=True)
        failures = [extraction.failure for extraction in results if extraction.failure]
        if failures and (self.raise_on_error or len(failures) == len(nodes)):
            raise ModelError(f"{len(failures)} of {len(nodes)} chunks failed. {failures[0]}")
        for node, extraction in zip(new, results, strict=True):
            self._hand_over(node, self._screened(extraction))
        return list(nodes)

    async def acall(
        self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any
    ) -> list[BaseNode]:
        """Like calling the extractor, without blocking the event loop."""
        # A subclass that has both may run this one from its __call__, as LlamaIndex's own do.
        has_both = type(self).acall is not TypedPathExtractor.acall
        call = TypedPathExtractor.__call__ if has_both else type(self).__call__
        return await asyncio.to_thread(
            call, self, nodes, **{"show_progress": True} if show_progress else {}
        )

    @property
    def _recipe(self) -> str:
        return digest(self._core.recipe, str(self._is_strict and self._core.schema.patterns))

    def _screened(self, extraction: Extraction) -> Extraction:
        schema = self._core.schema
        screened = screen(extraction, schema)
        if not (self._is_strict and schema.patterns):
            return screened
        claims = list(screened.claims)
        for position, claim in enumerate(claims):
            if not claim.defect:
                first, last = (screened.mentions[int(e)].type for e in (claim.source, claim.target))
                objection = outside_patterns(schema, first, claim.type, last)
                claims[position] = replace(claim, defect=objection)
        return replace(screened, claims=tuple(claims))

    def _hand_over(self, node: BaseNode, screened: Extraction) -> None:
        attach(node, screened)
        handover.sign(node, self._recipe, screened)
        document, text = node.ref_doc_id or node.node_id, node.get_content(MetadataMode.NONE)
        rejected = [
            rejection(document, claim, screened.mentions, claim.defect, text)
            for claim in screened.claims
            if claim.defect
        ]
        for item in (*unused_entities(document, screened), *rejected):
            (self._on_reject or log_rejection)(item)
        for problem in filter(None, (screened.failure, *screened.losses)):
            logger.warning("Chunk %r: %r", node.node_id, problem)


def log_rejection(item: Rejection) -> None:
    """Stands in for an `on_reject` that was not given."""
    logger.info("Rejected %r (%s): %r", item.source, item.code, item.reason)
