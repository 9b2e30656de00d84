"""The work that a model does on one chunk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Extraction, Rejection, Source
from kg_llamaindex.derivation.rules.verification import questions, verified
from kg_llamaindex.errors import ModelError
from kg_llamaindex.extraction.briefing import Briefing, briefing
from kg_llamaindex.extraction.extractor import Errand, Extractor, errand
from kg_llamaindex.extraction.screening import screen
from kg_llamaindex.ingestion.foreign import Foreign
from kg_llamaindex.ingestion.hooks import Hook
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.cache import ReplyCache
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.elements import document_key


@dataclass(frozen=True)
class ChunkWork:
    """Extracts with our extractor and any `others`, then scores claims for the verify rule.

    With no extractor at all, chunks come with their claims. A caller's `subclass` of our extractor
    is called in its place.
    """

    schema: GraphSchema
    extractor: Extractor | None = None
    others: Foreign = field(default_factory=lambda: Foreign((), None))
    verifier: Chat | None = None
    hooks: Sequence[Hook] = ()
    stages: Stages = field(default_factory=Stages)
    subclass: Foreign | None = None
    raise_on_error: bool = False
    on_reject: Callable[[Rejection], None] | None = None
    may_inherit: bool = False

    @property
    def recipe(self) -> str | None:
        """Identifies what is asked of a model, or is None if nothing is extracted."""
        return self._recipe(self.extractor.recipe if self.extractor else None)

    @property
    def former_recipe(self) -> str | None:
        """What `recipe` was while the built-in schema had the types of format 1."""
        return self._recipe(self.extractor.former_recipe if self.extractor else None)

    def _recipe(self, own: str | None) -> str | None:
        parts = [*self.others.identity, *(self.subclass.identity if self.subclass else ())]
        return digest(*parts, *filter(None, [own])) if parts or own else None

    @property
    def model(self) -> str | None:
        """The name of the model that extracts."""
        return self.extractor.chat.transport.name if self.extractor else None

    @property
    def chat(self) -> Chat | None:
        """The model that we ask ourselves, if any."""
        return self.extractor.chat if self.extractor else self.verifier

    @property
    def workers(self) -> int:
        """How many chunks to work on at once, for now."""
        if not self.extractor:
            return 4
        chat = self.extractor.chat
        if chat.is_local and not self.stages.is_remote:
            return 1
        # A few more than the limit have their prompts ready. A caller's own calls have no limit.
        return chat.at_once + (0 if self.others or self.subclass else chat.at_once // 5)

    def needs_scores(self, source: Source, chunk: Chunk) -> bool:
        """Tell whether the verify rule still needs a model for this chunk."""
        return bool(questions(source, chunk, self.schema))

    def forecast(self, source: Source, chunk: Chunk, extract: bool) -> list[Request]:
        """Return the requests that `run` is known to send."""
        if extract and self.extractor:
            return self.extractor.forecast(
                source.text[chunk.start : chunk.end], self._about(source, chunk)
            )
        return list(questions(source, chunk, self.schema).values())

    def run(
        self, source: Source, chunk: Chunk, extract: bool, meter: Meter, cache: ReplyCache
    ) -> Chunk:
        """Return the chunk with its claims."""
        meter.check()
        document = document_key(source.id)
        if extract:
            said = Extraction()
            if self.extractor:
                ask = self.extractor.chat.asker(meter, cache, document, self.stages.send)
                said = self._own(
                    self.extractor, Errand(self._about(source, chunk), ask), source, chunk
                )
                if said.failure and self.raise_on_error:
                    raise ModelError(f"A chunk of {source.id} failed. {said.failure}")
            if self.others and not said.failure:
                said = screen(said, self.schema)
                said = self.others.extract(source, chunk, said, cache)
            chunk = replace(chunk, extraction=said)
        if self.verifier:
            ask = self.verifier.asker(meter, cache, document, self.stages.send)
            chunk = replace(chunk, extraction=verified(source, chunk, self.schema, ask))
        return chunk

    def _about(self, source: Source, chunk: Chunk) -> Briefing:
        return briefing(source, chunk)._replace(may_inherit=self.may_inherit)

    def _own(self, extractor: Extractor, lent: Errand, source: Source, chunk: Chunk) -> Extraction:
        if not self.subclass:
            return extractor.extract(source.text[chunk.start : chunk.end], lent.about, lent.ask)
        token = errand.set(lent)
        try:
            return self.subclass.run(source, chunk)
        finally:
            errand.reset(token)
