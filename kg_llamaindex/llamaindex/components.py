"""Sorts a caller's `kg_extractors` and `transformations` into what a build does with them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter, TextSplitter
from llama_index.core.schema import TransformComponent

from kg_llamaindex.claims import Rejection
from kg_llamaindex.documents.chunks import DEFAULT_CHUNK_SIZE, chunk_spans
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.setup import Setup
from kg_llamaindex.llamaindex.rule_filter import RuleFilter
from kg_llamaindex.llamaindex.typed_extractor import TypedPathExtractor
from kg_llamaindex.providers import internals

logger = logging.getLogger(__name__)

Steps = Sequence[TransformComponent]


class ContentSplitter(TextSplitter):
    """Cuts as the index does by default: at gaps between sentences that an edit does not move."""

    chunk_size: int = DEFAULT_CHUNK_SIZE
    """The most characters in a chunk."""

    def split_text(self, text: str) -> list[str]:
        """Return the chunks' texts."""
        return [text[start:end] for start, end in chunk_spans(text, self.chunk_size)]


def sorted_steps(transformations: Steps | None, extractors: Steps | None) -> tuple[Steps, Steps]:
    """Return what makes chunks, and what extracts from them, wherever each was given."""
    steps = list(transformations or _from_settings())
    if any(isinstance(step, BaseEmbedding) for step in transformations or ()):
        raise InputError("Give the embedding model as embed_model=, not in transformations.")
    if any(isinstance(step, BaseEmbedding) for step in steps):
        logger.warning(
            "The embedding model in Settings.transformations is not run. Give embed_model=."
        )
    ours = [step for step in steps if isinstance(step, TypedPathExtractor | RuleFilter)]
    others = TypedPathExtractor | RuleFilter | BaseEmbedding
    return [step for step in steps if not isinstance(step, others)], [*ours, *(extractors or ())]


def with_extractors(setup: Setup, extractors: Steps) -> Setup:
    """Return the setup with what these bring: a model, a schema, rules and code of their own."""
    typed = [item for item in extractors if isinstance(item, TypedPathExtractor)]
    filters = [item for item in extractors if isinstance(item, RuleFilter)]
    if len(typed) > 1 or len(filters) > 1:
        raise InputError("Give at most one TypedPathExtractor and one RuleFilter.")
    own, ruler = next(iter(typed), None), next(iter(filters), None)
    others = [item for item in extractors if item is not own and _has_own_code(item, RuleFilter)]
    setup = replace(setup, others=others)
    if ruler:
        setup.schema = setup.schema or ruler.policy.schema
        setup.rules = ruler.policy.functions if setup.rules is None else setup.rules
    if own:
        setup.schema, setup.extractor = setup.schema or own.graph_schema, own.core
        setup.subclass = own if _has_own_code(own, TypedPathExtractor) else None
        setup.raise_on_error = own.raise_on_error
        setup.models.llm = setup.models.llm or own.core.chat.transport.spec or own.llm
        own.core.chat.report_to(setup.models.callbacks)
    for_types, for_rules = own and own.on_reject, ruler and ruler.on_reject

    def on_reject(item: Rejection) -> None:
        if tell := (for_rules or for_types) if item.rule else (for_types or for_rules):
            tell(item)

    setup.on_reject = on_reject if for_types or for_rules else None
    return setup


def _has_own_code(item: TransformComponent, ours: type[TransformComponent]) -> bool:
    return (type(item).__call__, type(item).acall) != (ours.__call__, ours.acall)


def _from_settings() -> Steps:
    """Any stock index leaves its default splitter in `Settings`. That is nobody's choice."""
    steps = list(internals.chosen("transformations") or ())
    if not steps or _is_default(steps):
        steps = list(filter(None, [internals.chosen("node_parser")]))
    return () if _is_default(steps) else steps


def _is_default(steps: Steps) -> bool:
    usual = ("chunk_size", "chunk_overlap", "separator", "paragraph_separator")
    fields = SentenceSplitter.model_fields
    return [type(step) for step in steps] == [SentenceSplitter] and all(
        getattr(steps[0], name) == fields[name].default for name in usual
    )
