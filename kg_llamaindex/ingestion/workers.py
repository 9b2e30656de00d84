"""The work that a model does on one chunk."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Extraction, Source
from kg_llamaindex.derivation.graph import document_key
from kg_llamaindex.documents.sources import title_of
from kg_llamaindex.extraction.extractor import TypedPathExtractor
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.ingestion.hooks import Hook
from kg_llamaindex.ingestion.others import Others
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat, ReplyCache
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.rules.verification import questions, verified
from kg_llamaindex.schema.graph_schema import GraphSchema


@dataclass(frozen=True)
class ChunkWork:
    """Extracts with our extractor and any `others`, then scores claims for the verify rule.

    With no extractor at all, chunks come with their claims.
    """

    schema: GraphSchema
    extractor: TypedPathExtractor | None = None
    others: Others = field(default_factory=lambda: Others((), None))
    verifier: Chat | None = None
    hooks: Sequence[Hook] = ()
    stages: Stages = field(default_factory=Stages)

    @property
    def recipe(self) -> str | None:
        """Identifies what is asked of a model, or is None if nothing is extracted."""
        parts = list(self.others.identity)
        if self.extractor:
            parts.append(self.extractor._recipe)
        return digest(*parts) if parts else None

    @property
    def model(self) -> str | None:
        """The name of the model that extracts."""
        return self.extractor._chat.transport.name if self.extractor else None

    @property
    def chat(self) -> Chat | None:
        """The model that we ask ourselves, if any."""
        return self.extractor._chat if self.extractor else self.verifier

    @property
    def workers(self) -> int:
        """How many chunks to work on at once."""
        if not self.extractor:
            return 4
        return (
            self.extractor._chat.concurrency
            if self.stages.is_remote
            else self.extractor.num_workers
        )

    def needs_scores(self, source: Source, chunk: Chunk) -> bool:
        """Tell whether the verify rule still needs a model for this chunk."""
        return bool(questions(source, chunk, self.schema))

    def forecast(self, source: Source, chunk: Chunk, extract: bool) -> list[Request]:
        """Return the requests that `run` is known to send."""
        if extract and self.extractor:
            return self.extractor._forecast(source.text[chunk.start : chunk.end], title_of(source))
        return list(questions(source, chunk, self.schema).values())

    def run(
        self, source: Source, chunk: Chunk, extract: bool, meter: Meter, cache: ReplyCache
    ) -> Chunk:
        """Return the chunk with its claims."""
        meter.check()
        document, text = document_key(source.id), source.text[chunk.start : chunk.end]
        if extract:
            said = Extraction()
            if self.extractor:
                ask = self.extractor._chat.asker(meter, cache, document, self.stages.send)
                said = self.extractor._extract(text, title_of(source), ask)
            if self.others and not said.failure:
                more = self.others.extract(chunk.id, text, cache, document)
                said = more if more.failure else joined([said, more])
            chunk = replace(chunk, extraction=said)
        if self.verifier:
            ask = self.verifier.asker(meter, cache, document, self.stages.send)
            chunk = replace(chunk, extraction=verified(source, chunk, self.schema, ask))
        return chunk
