"""Combines what a caller asks for with what a namespace remembers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from llama_index.core.schema import TransformComponent

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.extraction.extractor import StrategyName, TypedPathExtractor
from kg_llamaindex.ingestion.hooks import Hook, hook_name
from kg_llamaindex.ingestion.models import Models
from kg_llamaindex.ingestion.others import Others
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.rules.candidate import Rule
from kg_llamaindex.rules.judge import rule_name
from kg_llamaindex.rules.rule_filter import RuleFilter
from kg_llamaindex.schema.graph_schema import GraphSchema

MIN_CHUNK_SIZE = 100

Rules = bool | Sequence[Rule] | None
Schema = GraphSchema | str | Path | None


@dataclass
class Setup:
    """A caller's choices. None leaves a choice to the namespace, and then to the defaults."""

    schema: Schema = None
    rules: Rules = None
    hooks: Sequence[Hook] | None = None
    models: Models = field(default_factory=Models)
    extractors: Sequence[TransformComponent] = ()
    strategy: StrategyName = "auto"
    known_entities: Sequence[Mapping[str, Any]] | None = None
    context: str | None = None
    chunk_size: int | None = None
    stages: Stages = field(default_factory=Stages)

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
            self.schema = self.schema or self._own.graph_schema
            self.models.llm = self.models.llm or self._own._chat.transport.spec or self._own.llm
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
        is_filled = bool(records.totals_of(reader).get("documents"))
        is_used = stored.schema_json is not None or is_filled
        default = "open" if self._others and not self._own else "general"
        schema = GraphSchema.load(self.schema or (stored.schema if is_used else default))
        context = schema.context or stored.schema.context if self.context is None else self.context
        if context != schema.context:
            schema = schema.replace(context=context)
        is_remembered = self.rules is None
        inherited = Others(self._others, stored.inherited if is_used else None).inherited
        wanted = Settings(
            schema_json=schema.model_dump_json(exclude_defaults=True),
            rules_on=stored.rules_on or bool(self.schema)
            if is_remembered
            else self.rules is not False,
            functions=stored.functions if is_remembered else tuple(map(rule_name, self.functions)),
            chunk_size=self.chunk_size or stored.chunk_size,
            hooks=stored.hooks if self.hooks is None else tuple(map(hook_name, self.hooks)),
            inherited=inherited,
        )
        return self.models.with_embedder(wanted, stored, is_filled)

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
            extractor = self.models.extractor(
                schema,
                strategy=self.strategy,
                known_entities=self.known_entities,
                fallback_llm=self.models.fallback_llm,
            )
        verifier = None
        if settings.rules_on and schema.rule("verify"):
            verifier = extractor._chat if extractor else self.models.chat()
        return ChunkWork(
            schema,
            extractor,
            Others(self._others if extract else (), settings.inherited),
            verifier,
            self.hooks or (),
            self.stages,
        )
