"""The models that a caller chose, each opened when it is first needed."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from llama_index.core import Settings as Defaults
from llama_index.core.base.embeddings.base import BaseEmbedding
from msgspec.structs import replace

from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.extractor import TypedPathExtractor
from kg_llamaindex.providers import specs
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.defaults import default_embedder, default_llm
from kg_llamaindex.providers.embedder import Embedder, Opening, Vector, identify
from kg_llamaindex.providers.specs import DEFAULT_TUNING, Model, Tuning
from kg_llamaindex.schema.graph_schema import GraphSchema

logger = logging.getLogger(__name__)


@dataclass
class Models:
    """None leaves a choice to the namespace, then to LlamaIndex's `Settings`, then to us."""

    llm: "Model | None" = None
    fallback_llm: "Model | None" = None
    embed_model: BaseEmbedding | str | None = None
    dimensions: int | None = None
    tuning: Tuning = DEFAULT_TUNING
    workers: int = 4
    _embedders: dict[object, Embedder] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.dimensions is not None and self.dimensions < 1:
            raise InputError("dimensions must be at least 1.")

    @cached_property
    def language_model(self) -> Model:
        """The model that extracts and answers."""
        if chosen := self.llm or Defaults._llm:
            return chosen
        spec = default_llm()
        name, cause = ("local", "is not") if spec.provider == "local" else (spec.name, "is")
        logger.info("Using the model '%s', as OPENAI_API_KEY %s set.", name, cause)
        return spec

    def chat(self, llm: "Model | None" = None) -> Chat:
        """Return a way to ask the language model, or another one with the same settings."""
        return Chat(llm or self.language_model, self.tuning, concurrency=self.workers)

    def extractor(
        self, schema: GraphSchema | str, llm: "Model | None" = None, **options: Any
    ) -> TypedPathExtractor:
        """Return an extractor on the language model, or on another one with the same settings."""
        return TypedPathExtractor(
            llm or self.language_model,
            schema,
            num_workers=self.workers,
            effort=self.tuning.effort,
            request_timeout=self.tuning.timeout,
            **options,
        )

    @property
    def embedder_name(self) -> str | None:
        """The name of the embedding model that was given, as a store would remember it."""
        given = self.embed_model
        if given is None:
            return None
        return specs.embedder_spec(given).name if isinstance(given, str) else identify(given)

    def with_embedder(self, wanted: Settings, stored: Settings, is_filled: bool) -> Settings:
        """Return `wanted` with the embedding model to write with."""
        name = self.embedder_name or (is_filled and stored.embedder) or self._default(is_filled)
        if self.dimensions and not specs.is_spec(name):
            raise InputError(
                "dimensions= is for an embedder that is given by name. Set it on the object."
            )
        is_same = is_filled and name == stored.embedder
        return replace(
            wanted,
            embedder=name,
            dimensions=stored.dimensions,
            asked_dimensions=self.dimensions or (stored.asked_dimensions if is_same else None),
            embeds_plainly=is_same and stored.embeds_plainly,
        )

    def embedder(self, settings: Settings) -> Embedder | None:
        """Return the embedding model of a namespace with these settings."""
        name = settings.embedder
        if name is None or name == specs.NO_EMBEDDER:
            return None
        key = name, settings.asked_dimensions, settings.embeds_plainly
        if key not in self._embedders:
            self._embedders[key] = Embedder(self._to_open(name, settings))
        return self._embedders[key]

    def embed_names(self, settings: Settings) -> Callable[[Sequence[str]], list[Vector]]:
        """Return a function that embeds names, and opens the model only if it is called."""

        def embed(names: Sequence[str]) -> list[Vector]:
            embedder = self.embedder(settings)
            return embedder.texts(names) if embedder else []

        return embed

    def _to_open(self, name: str, settings: Settings) -> BaseEmbedding | Opening:
        for model in (self.embed_model, Defaults._embed_model):
            if isinstance(model, BaseEmbedding) and identify(model) == name:
                return model
        if not specs.is_spec(name):
            raise InputError(
                f"This namespace was embedded with {name}, which was given as an object. "
                "Open it from Python with the same embed_model=."
            )
        spec = specs.embedder_spec(str(self.embed_model) if self.embedder_name == name else name)
        return Opening(
            spec, settings.asked_dimensions, settings.embeds_plainly, self.tuning.timeout
        )

    def _default(self, is_filled: bool) -> str:
        if Defaults._embed_model is not None:
            return identify(Defaults._embed_model)
        return specs.NO_EMBEDDER if is_filled else default_embedder(self.llm or Defaults._llm).name
