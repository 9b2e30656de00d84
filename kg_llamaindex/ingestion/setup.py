"""Combines what a caller asks for with what a namespace remembers."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from llama_index.core import Settings as Defaults
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM
from llama_index.core.schema import TransformComponent

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.extraction.extractor import StrategyName, TypedPathExtractor
from kg_llamaindex.ingestion.hooks import Hook, hook_name
from kg_llamaindex.ingestion.others import Others
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.providers import specs
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.embedder import Embedder, Vector, identify
from kg_llamaindex.rules.candidate import Rule
from kg_llamaindex.rules.judge import rule_name
from kg_llamaindex.rules.rule_filter import RuleFilter
from kg_llamaindex.schema.graph_schema import GraphSchema

logger = logging.getLogger(__name__)

MIN_CHUNK_SIZE = 100

Rules = bool | Sequence[Rule] | None
Schema = GraphSchema | str | Path | None


@dataclass
class Setup:
    """A caller's choices. None leaves a choice to the namespace, and then to the defaults.

    Models are opened when they are first needed.
    """

    schema: Schema = None
    rules: Rules = None
    hooks: Sequence[Hook] | None = None
    llm: LLM | str | None = None
    fallback_llm: LLM | str | None = None
    embed_model: BaseEmbedding | str | None = None
    extractors: Sequence[TransformComponent] = ()
    strategy: StrategyName = "auto"
    known_entities: Sequence[Mapping[str, Any]] | None = None
    context: str | None = None
    chunk_size: int | None = None
    num_workers: int = 4
    stages: Stages = field(default_factory=Stages)
    _embedders: dict[str, Embedder | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.chunk_size is not None and self.chunk_size < MIN_CHUNK_SIZE:
            raise InputError(f"chunk_size counts characters, and is at least {MIN_CHUNK_SIZE}.")
        own = [item for item in self.extractors if isinstance(item, TypedPathExtractor)]
        filters = [item._policy for item in self.extractors if isinstance(item, RuleFilter)]
        if len(own) > 1 or len(filters) > 1:
            raise InputError("Give at most one TypedPathExtractor and one RuleFilter.")
        self._own = own[0] if own else None
        self._others = [
            item
            for item in self.extractors
            if not isinstance(item, TypedPathExtractor | RuleFilter)
        ]
        if filters:
            self.schema = self.schema or filters[0].schema
            self.rules = filters[0].functions if self.rules is None else self.rules
        if self._own:
            self.schema, self.llm = self.schema or self._own.graph_schema, self.llm or self._own.llm
        self.schema = GraphSchema.load(self.schema) if self.schema else None
        if len(set(map(rule_name, self.functions))) < len(self.functions):
            raise InputError("Two rules have the same name. Rename one.")

    @property
    def functions(self) -> tuple[Rule, ...]:
        """The rules written in Python."""
        return () if self.rules is None or isinstance(self.rules, bool) else tuple(self.rules)

    def settings(self, reader: Reader) -> Settings:
        """Return the settings to write with."""
        stored = records.settings_of(reader)
        is_used = stored.schema_json is not None or records.totals_of(reader).get("documents")
        default = "open" if self._others and not self._own else "general"
        schema = GraphSchema.load(self.schema or (stored.schema if is_used else default))
        context = schema.context or stored.schema.context if self.context is None else self.context
        if context != schema.context:
            schema = schema.replace(context=context)
        is_remembered = self.rules is None
        inherited = Others(self._others, stored.inherited if is_used else None).inherited
        return Settings(
            schema_json=schema.model_dump_json(exclude_defaults=True),
            rules_on=stored.rules_on or bool(self.schema)
            if is_remembered
            else self.rules is not False,
            functions=stored.functions if is_remembered else tuple(map(rule_name, self.functions)),
            embedder=self._embedder_name(reader, stored),
            dimensions=stored.dimensions,
            chunk_size=self.chunk_size or stored.chunk_size,
            hooks=stored.hooks if self.hooks is None else tuple(map(hook_name, self.hooks)),
            inherited=inherited,
        )

    def embedder(self, name: str | None) -> Embedder | None:
        """Return the embedding model of that name."""
        if name is None or name == specs.NO_EMBEDDER:
            return None
        if name not in self._embedders:
            given = (self.embed_model, Defaults._embed_model)
            model = next(
                (m for m in given if isinstance(m, BaseEmbedding) and identify(m) == name), None
            )
            if model is None and not name.startswith(("openai:", "local:")):
                raise InputError(
                    f"This namespace was embedded with {name}, which was given as an object. "
                    "Open it from Python with the same embed_model=."
                )
            model = model or specs.open_embedder(name)
            self._embedders[name] = Embedder(model) if model else None
        return self._embedders[name]

    def embed_names(self, settings: Settings) -> Callable[[Sequence[str]], list[Vector]]:
        """Return a function that embeds names, and opens the model only if it is called."""

        def embed(names: Sequence[str]) -> list[Vector]:
            embedder = self.embedder(settings.embedder)
            return embedder.texts(names) if embedder else []

        return embed

    @cached_property
    def language_model(self) -> LLM:
        """The model that extracts and answers."""
        if isinstance(chosen := self.llm or Defaults._llm, LLM):
            return chosen
        spec = chosen or specs.default_llm()
        if not chosen:
            cause = "is not set" if spec == "local" else "is set"
            logger.info("Using the model '%s', as OPENAI_API_KEY %s.", spec, cause)
        return specs.open_llm(spec)

    def work(self, settings: Settings, *, extract: bool) -> ChunkWork:
        """Return the work to do on each chunk."""
        if settings.hooks and self.hooks is None:
            raise StoreError(
                f"This graph's entities pass through hooks ({', '.join(settings.hooks)}), which "
                "cannot be stored. Add documents from Python with hooks=[...], or with hooks=[] to "
                "do without."
            )
        schema = settings.schema
        extractor = self._own if extract else None
        if extractor and extractor.graph_schema.vocabulary != schema.vocabulary:
            raise InputError(
                "The extractor's types are not the schema's. Give both the same schema."
            )
        if extract and not extractor and not self._others:
            extractor = TypedPathExtractor(
                self.language_model,
                schema,
                strategy=self.strategy,
                known_entities=self.known_entities,
                num_workers=self.num_workers,
                fallback_llm=self.fallback_llm,
            )
        verifier = None
        if settings.rules_on and schema.rule("verify"):
            verifier = extractor._chat if extractor else Chat(self.language_model)
        return ChunkWork(
            schema,
            extractor,
            Others(self._others if extract else (), settings.inherited),
            verifier,
            self.hooks or (),
            self.stages,
        )

    def _embedder_name(self, reader: Reader, stored: Settings) -> str:
        if isinstance(self.embed_model, str):
            return specs.embedder_name(self.embed_model)
        if self.embed_model is not None:
            return identify(self.embed_model)
        is_filled = bool(records.totals_of(reader).get("documents"))
        if stored.embedder and is_filled:
            return stored.embedder
        if Defaults._embed_model is not None:
            return identify(Defaults._embed_model)
        if is_filled:
            return specs.NO_EMBEDDER
        llm = self.llm or Defaults._llm
        spec = (
            llm
            if llm is None or isinstance(llm, str)
            else "local"
            if specs.runs_locally(llm)
            else None
        )
        return specs.embedder_name(specs.default_embedder(spec))
