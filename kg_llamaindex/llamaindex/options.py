"""The keyword options that the index passes on, for type checkers."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from llama_index.core import StorageContext
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM
from llama_index.core.schema import TransformComponent

from kg_llamaindex.derivation.refiltering import Rules, Schema
from kg_llamaindex.extraction.extractor import StrategyName
from kg_llamaindex.ingestion.hooks import Hook
from kg_llamaindex.ingestion.progress import Listener
from kg_llamaindex.llamaindex.opening_stores import Store
from kg_llamaindex.providers.specs import Effort


class OpenOptions(TypedDict, total=False):
    """Those of `EvidenceGraphIndex`, apart from its store."""

    schema: Schema
    rules: Rules
    hooks: Sequence[Hook] | None
    llm: LLM | str | None
    embed_model: BaseEmbedding | str | None
    namespace: str | None
    kg_extractors: Sequence[TransformComponent] | None
    strategy: StrategyName
    known_entities: Sequence[Mapping[str, Any]] | None
    context: str | None
    chunk_size: int | None
    num_workers: int | None
    ray: bool | str
    fallback_llm: LLM | str | None
    effort: Effort | None
    request_timeout: float | None
    dimensions: int | None
    on_event: Listener | None
    show_progress: bool
    embed_kg_nodes: bool
    transformations: Sequence[TransformComponent] | None
    storage_context: StorageContext | None
    callback_manager: CallbackManager | None
    use_async: bool
    vector_store: None


class IndexOptions(OpenOptions, total=False):
    """Those of `EvidenceGraphIndex`."""

    property_graph_store: Store | None
