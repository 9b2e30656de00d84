"""Combines what a caller asks for with what a namespace remembers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.schema import TransformComponent
from msgspec.structs import replace

from kg_llamaindex.claims import Rejection
from kg_llamaindex.derivation.refiltering import Rules, functions_in, ruled_by
from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError, MissingExtraError, StoreError
from kg_llamaindex.extraction.extractor import Extractor, StrategyName
from kg_llamaindex.ingestion.foreign import Foreign
from kg_llamaindex.ingestion.hooks import Hook, hook_name
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.providers.models import Models
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.records import Settings

MIN_CHUNK_SIZE = 100


@dataclass
class Setup:
    """A caller's choices. None leaves a choice to the namespace, and then to the defaults.

    `extractor` is that of a `TypedPathExtractor`, and `subclass` that one itself if it has code of
    its own. `others` are the rest of `kg_extractors`.
    """

    models: Models
    embedders: Embedders
    schema: GraphSchema | None = None
    rules: Rules = None
    hooks: Sequence[Hook] | None = None
    strategy: StrategyName = "auto"
    known_entities: Sequence[Mapping[str, Any]] | None = None
    context: str | None = None
    chunk_size: int | None = None
    stages: Stages = field(default_factory=Stages)
    extractor: Extractor | None = None
    subclass: TransformComponent | None = None
    others: Sequence[TransformComponent] = ()
    raise_on_error: bool = False
    on_reject: Callable[[Rejection], None] | None = None

    def __post_init__(self) -> None:
        if self.chunk_size is not None and self.chunk_size < MIN_CHUNK_SIZE:
            raise InputError(f"chunk_size counts characters, and is at least {MIN_CHUNK_SIZE}.")
        functions_in(self.rules)

    def settings(self, reader: Reader) -> Settings:
        """Return the settings to write with."""
        stored = records.settings_of(reader)
        is_filled = records.is_filled(reader)
        is_used = stored.schema_json is not None or is_filled
        default = "open" if self.others and not self.extractor else "general"
        wanted = replace(
            ruled_by(reader, self.schema, self.rules, default, self.context),
            chunk_size=self.chunk_size or stored.chunk_size,
            hooks=stored.hooks if self.hooks is None else tuple(map(hook_name, self.hooks)),
            inherited=Foreign(self.others, stored.inherited if is_used else None).inherited,
        )
        return self.embedders.chosen_for(wanted, stored, is_filled, self.models.llm)

    def work(self, settings: Settings, *, extract: bool, reextract: bool = False) -> ChunkWork:
        """Return the work to do on each chunk."""
        if settings.hooks and self.hooks is None:
            raise StoreError(
                f"This graph's entities pass through hooks ({', '.join(settings.hooks)}), which "
                "cannot be stored. Add documents from Python with hooks=[...], or with hooks=[] to "
                "do without."
            )
        schema = settings.schema
        extractor = self.extractor if extract else None
        if extractor and extractor.schema.vocabulary != schema.vocabulary:
            raise InputError(
                "The extractor's types are not the schema's. Give both the same schema."
            )
        if extract and not extractor and not self.others:
            chat, known = self.models.chat(with_fallback=True), self.known_entities
            extractor = Extractor(schema, chat, strategy=self.strategy, known_entities=known)
        verifier = None
        if settings.rules_on and schema.rule("verify"):
            verifier = extractor.chat if extractor else self.models.chat()
        return ChunkWork(
            schema,
            extractor,
            Foreign(self.others if extract else (), settings.inherited),
            verifier,
            self.hooks or (),
            self.stages,
            Foreign([self.subclass], None) if self.subclass and extract else None,
            self.raise_on_error,
            self.on_reject,
            may_inherit=settings.inherited is not None and not reextract,
        )


def open_stages(ray: bool | str) -> Stages:
    """Return the stages in this process, on a local Ray, or on the cluster at an address."""
    if not ray:
        return Stages()
    try:
        from kg_llamaindex.ingestion.cluster import RayStages
    except ModuleNotFoundError:
        raise MissingExtraError("Building on Ray", "ray") from None
    return RayStages(None if ray is True else ray)
