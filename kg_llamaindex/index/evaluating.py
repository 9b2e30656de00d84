"""The index's methods that compare configurations and propose schemas. They change no graph."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from llama_index.core.schema import BaseNode

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.documents.files import checked_records
from kg_llamaindex.documents.sources import with_stable_ids
from kg_llamaindex.errors import InputError, ModelError
from kg_llamaindex.evaluation.comparing import Comparer, Live, chosen_sources, stored_ids
from kg_llamaindex.evaluation.comparison import Comparison
from kg_llamaindex.evaluation.configuration import Configuration, with_standard
from kg_llamaindex.evaluation.gold import read_gold
from kg_llamaindex.evaluation.live import Method, OurMethod, extract_again
from kg_llamaindex.evaluation.recall import read_questions, retrieval_recall
from kg_llamaindex.evaluation.sketching import Sketch, spread
from kg_llamaindex.evaluation.suggestion import suggest
from kg_llamaindex.index.core import IndexCore
from kg_llamaindex.ingestion.intake import document_sources
from kg_llamaindex.providers.prices import Price
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.retrieval.retriever import GraphRetriever
from kg_llamaindex.schema.graph_schema import GraphSchema

logger = logging.getLogger(__name__)

Records = str | Path | Iterable[Mapping[str, Any]]


class EvaluatingIndex(IndexCore):
    """What a model says here is kept in the reply cache, so a repeat costs nothing."""

    def compare(
        self,
        configurations: Sequence[Configuration] = (),
        *,
        live: bool = False,
        gold: Records | None = None,
        questions: Records | None = None,
        sample: int | None = None,
        top_k: int = 5,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
    ) -> Comparison:
        """Compare strict, loose, typed and typed+rules, and any further `configurations`.

        The stored claims are replayed, unless `live` extracts again. `gold` and `questions` are
        records or a JSON Lines file. `sample` is a number of documents, those with gold first.
        """
        if top_k < 1 or (sample is not None and sample < 1):
            raise InputError("sample and top_k must be at least 1.")
        backend, setup = self._backend, self._setup
        schema = backend.read(setup.settings).schema
        facts = None if gold is None else read_gold(_placed(gold), schema)
        asked = None if questions is None else read_questions(_placed(questions))
        if facts:
            ids = backend.read(partial(stored_ids, ids=facts, what="gold records"))
            facts = {ids[id_]: own for id_, own in facts.items()}
        sources = backend.read(partial(chosen_sources, sample=sample, first=facts or ()))
        retrieval = None
        if asked:
            named = {id_ for _, own in asked for id_ in own}
            ids = backend.read(partial(stored_ids, ids=named, what="questions"))
            asked = [(question, [ids[id_] for id_ in own]) for question, own in asked]
            retriever = GraphRetriever(self._store, embed_model=self._models.embed_model)
            retrieval = retrieval_recall(backend, asked, retriever._embed, top_k)
        meter = Meter(max_tokens=max_tokens, max_cost=max_cost, price=price)
        again = Live(self._models, setup.strategy, meter)
        comparer = Comparer(backend, schema, sources, again if live else None)
        columns = with_standard(configurations, setup.functions)
        return Comparison(comparer.run(columns, facts, retrieval))

    def suggest_schema(
        self,
        documents: Iterable[BaseNode | Failure] | None = None,
        *,
        max_chunks: int = 40,
        min_count: int | None = None,
    ) -> str:
        """Return a schema as YAML to review.

        With `documents`, a model reads up to `max_chunks` of them for a draft, or for additions to
        the schema that the index was opened with. Without, the stored claims propose additions.
        """
        given = GraphSchema.load(self._setup.schema) if self._setup.schema else None
        if documents is not None:
            return suggest(self._read_openly(documents, max_chunks), given, min_count)
        base = given or self.schema
        return self._backend.read(
            lambda reader: suggest((s for _, s in records.SOURCES.scan(reader)), base, min_count)
        )

    def _read_openly(self, documents: Iterable[BaseNode | Failure], most: int) -> list[Source]:
        size = self._setup.chunk_size or self._backend.peek(records.settings_of).chunk_size
        items = list(islice(document_sources(with_stable_ids(documents))(size), most))
        sources = [item for item in items if isinstance(item, Source) and item.chunks]
        if not sources:
            cause = next(
                (f" {i.document}: {i.reason}" for i in items if isinstance(i, Failure)), ""
            )
            raise InputError(f"There is no text to draft a schema from. Check the paths.{cause}")
        chat = self._models.chat()
        method: Method = (
            Sketch(chat) if chat.is_local else OurMethod(self._models.extractor("open"))
        )
        self._backend.write(lambda _: None)  # The reply cache needs the namespace to exist.
        read, _ = extract_again(
            spread(sources, most), method, self._backend.replies, Meter(), chat.workers
        )
        failures = [chunk.extraction.failure for source in read for chunk in source.chunks]
        if all(failures):
            raise ModelError(f"No chunk could be read. {failures[0]}")
        if lost := [*filter(None, failures), *(i.reason for i in items if isinstance(i, Failure))]:
            logger.warning(
                "%d files or chunks could not be read. The first: %r", len(lost), lost[0]
            )
        return read


def _placed(given: Records) -> Iterator[tuple[str, Any]]:
    if isinstance(given, str | Path):
        return checked_records(Path(given))
    return ((f"record {number}", item) for number, item in enumerate(given, 1))
