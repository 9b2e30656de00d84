"""Opening an index: its store, its schema and its models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from llama_index.core import PropertyGraphIndex, StorageContext
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.graph_stores.types import PropertyGraphStore
from llama_index.core.indices.property_graph import ImplicitPathExtractor
from llama_index.core.llms import LLM
from llama_index.core.schema import BaseNode, TransformComponent

from kg_llamaindex.derivation import records
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.extractor import StrategyName
from kg_llamaindex.ingestion.hooks import Hook
from kg_llamaindex.ingestion.models import Models
from kg_llamaindex.ingestion.progress import Listener
from kg_llamaindex.ingestion.report import Report
from kg_llamaindex.ingestion.setup import Rules, Schema, Setup
from kg_llamaindex.ingestion.stages import open_stages
from kg_llamaindex.providers.specs import NO_EMBEDDER, Effort, Tuning
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.stores.opening import open_store
from kg_llamaindex.stores.sqlite.store import DEFAULT_PATH

_CHARACTERS_IN_A_TOKEN = 4


class IndexCore(PropertyGraphIndex):
    """Holds what the other parts of the index share. Opening writes nothing and calls no model."""

    def __init__(
        self,
        nodes: Sequence[BaseNode] | None = None,
        *,
        schema: Schema = None,
        rules: Rules = None,
        hooks: Sequence[Hook] | None = None,
        llm: LLM | str | None = None,
        embed_model: BaseEmbedding | str | None = None,
        property_graph_store: PropertyGraphStore | str | Path | None = None,
        namespace: str | None = None,
        kg_extractors: Sequence[TransformComponent] | None = None,
        strategy: StrategyName = "auto",
        known_entities: Sequence[Mapping[str, Any]] | None = None,
        context: str | None = None,
        chunk_size: int | None = None,
        num_workers: int = 4,
        ray: bool | str = False,
        fallback_llm: LLM | str | None = None,
        effort: Effort | None = None,
        request_timeout: float | None = None,
        dimensions: int | None = None,
        on_event: Listener | None = None,
        show_progress: bool = False,
        embed_kg_nodes: bool = True,
        transformations: Sequence[TransformComponent] | None = None,
        storage_context: StorageContext | None = None,
        callback_manager: CallbackManager | None = None,
        use_async: bool = True,
        vector_store: None = None,
    ) -> None:
        if vector_store is not None:
            raise InputError("Vectors are kept in the graph's own store. Leave out vector_store.")
        embedder = embed_model if embed_kg_nodes else NO_EMBEDDER
        tuning = Tuning(effort, request_timeout)
        self._models = Models(llm, fallback_llm, embedder, dimensions, tuning, num_workers)
        self._setup = Setup(
            schema=schema,
            rules=rules,
            hooks=hooks,
            models=self._models,
            extractors=kg_extractors or (),
            strategy=strategy,
            known_entities=known_entities,
            context=context,
            chunk_size=chunk_size or _size_of_splitter(transformations),
        )
        held = storage_context.property_graph_store if storage_context else None
        self._store = open_store(property_graph_store or held or DEFAULT_PATH, namespace)
        if rules is None and self._store._rules and not self._setup.functions:
            self._setup.rules = self._store._rules
        self._store._rules = self._setup.functions or self._store._rules
        self._backend, self._on_event = self._store._backend, on_event
        self.last_report: Report | None = None
        self._setup.stages = open_stages(ray)
        # The stand-ins keep LlamaIndex from opening its default models and its nltk splitter.
        unused: list[TransformComponent] = [ImplicitPathExtractor()]
        super().__init__(
            nodes=[],
            kg_extractors=unused,
            transformations=unused,
            embed_kg_nodes=False,
            property_graph_store=self._store,
            storage_context=storage_context,
            callback_manager=callback_manager,
            show_progress=show_progress,
            use_async=False,
        )
        if nodes:
            self.insert_nodes(nodes)

    @classmethod
    def from_existing(  # type: ignore[override]
        cls, property_graph_store: PropertyGraphStore | str | Path = DEFAULT_PATH, **options: Any
    ) -> Self:
        """Open a store, which remembers its schema, rules and embedding model."""
        return cls(property_graph_store=property_graph_store, **options)

    @property
    def schema(self) -> GraphSchema:
        """The schema that the stored graph follows."""
        return self._backend.read(records.settings_of).schema

    def close(self) -> None:
        """Release the store's connections, and Ray if this index started it."""
        self._setup.stages.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _size_of_splitter(transformations: Sequence[TransformComponent] | None) -> int | None:
    if not transformations:
        return None
    size = getattr(transformations[0], "chunk_size", None)
    if len(transformations) > 1 or not isinstance(size, int):
        raise InputError(
            "This index cuts its own chunks, so that evidence has offsets in the document. Apply "
            "other transformations to the documents first, and set chunk_size= in characters."
        )
    return size * _CHARACTERS_IN_A_TOKEN
