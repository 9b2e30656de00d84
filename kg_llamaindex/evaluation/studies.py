"""Compares configurations and proposes schemas. Neither changes a graph.

What a model says here is kept in the reply cache, so a repeat costs nothing.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from llama_index.core.schema import BaseNode

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.documents.files import checked_records
from kg_llamaindex.errors import InputError, ModelError
from kg_llamaindex.evaluation.comparer import Comparer, Live, chosen_sources, stored_ids
from kg_llamaindex.evaluation.comparison import Comparison
from kg_llamaindex.evaluation.configuration import Configuration, with_standard
from kg_llamaindex.evaluation.gold import read_gold
from kg_llamaindex.evaluation.live import Method, OurMethod, extract_again
from kg_llamaindex.evaluation.recall import read_questions, retrieval_recall
from kg_llamaindex.evaluation.sketching import Sketch, spread
from kg_llamaindex.evaluation.suggestion import suggest
from kg_llamaindex.extraction.extractor import Extractor
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion.intake import document_sources, numbered, with_stable_ids
from kg_llamaindex.ingestion.setup import Setup
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.query.searching import Searcher
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records

logger = logging.getLogger(__name__)

Records = str | Path | Iterable[Mapping[str, Any]]


def compare(
    graph: StoredGraph,
    setup: Setup,
    configurations: Sequence[Configuration],
    live: Live | None,
    gold: Records | None,
    questions: Records | None,
    sample: int | None,
    top_k: int,
) -> Comparison:
    """Compare the standard configurations and these."""
    if top_k < 1 or (sample is not None and sample < 1):
        raise InputError("sample and top_k must be at least 1.")
    backend = graph.backend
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
        embed = Searcher(backend, graph.embedders).embed
        retrieval = retrieval_recall(backend, asked, embed, top_k)
    comparer = Comparer(backend, schema, sources, live)
    columns = with_standard(configurations, graph.rules)
    return Comparison(comparer.run(columns, facts, retrieval))


def suggest_schema(
    graph: StoredGraph,
    setup: Setup,
    documents: Iterable[BaseNode | Failure] | None,
    max_chunks: int,
    min_count: int | None,
) -> str:
    """Return a schema as YAML, drafted from documents or else from the stored claims."""
    given = setup.schema
    if documents is not None:
        return suggest(_read_openly(graph, setup, documents, max_chunks), given, min_count)
    base = given or graph.schema
    return graph.backend.read(
        lambda reader: suggest((s for _, s in records.SOURCES.scan(reader)), base, min_count)
    )


def _read_openly(
    graph: StoredGraph, setup: Setup, documents: Iterable[BaseNode | Failure], most: int
) -> list[Source]:
    size = setup.chunk_size or graph.backend.peek(records.settings_of).chunk_size
    items = list(islice(document_sources(with_stable_ids(documents))(size), most))
    sources = [item for item in items if isinstance(item, Source) and item.chunks]
    if not sources:
        cause = next((f" {i.document}: {i.reason}" for i in items if isinstance(i, Failure)), "")
        raise InputError(f"There is no text to draft a schema from. Check the paths.{cause}")
    chat = setup.models.chat()
    method: Method = (
        Sketch(chat) if chat.is_local else OurMethod(Extractor(GraphSchema.load("open"), chat))
    )
    graph.backend.write(lambda _: None)  # The reply cache needs the namespace to exist.
    read, _ = extract_again(
        spread(sources, most), method, graph.backend.replies, Meter(), chat.workers
    )
    failures = [chunk.extraction.failure for source in read for chunk in source.chunks]
    if all(failures):
        raise ModelError(f"No chunk could be read. {failures[0]}")
    if lost := [*filter(None, failures), *(i.reason for i in items if isinstance(i, Failure))]:
        logger.warning("%d files or chunks could not be read. The first: %r", len(lost), lost[0])
    return read


def _placed(given: Records) -> Iterator[tuple[str, Any]]:
    if isinstance(given, str | Path):
        return checked_records(Path(given))
    return numbered(given)
