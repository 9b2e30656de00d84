"""Finds the passages that bear on a question, with the facts that each states."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.derivation.embeddings import check_size
from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import period_row
from kg_llamaindex.providers import specs
from kg_llamaindex.query.bridging import Hit, search
from kg_llamaindex.query.facts import Likeness
from kg_llamaindex.query.filters import Filters, Where, type_keys
from kg_llamaindex.results import FactRow, Link, SearchResult
from kg_llamaindex.schema.spelling import in_words
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, Passage, document_of
from kg_llamaindex.storage.lookup import ends_of, page_at
from kg_llamaindex.storage.records import Header
from kg_llamaindex.storage.standing import Standing, standings
from kg_llamaindex.vectors import Vector, unit

MAX_QUESTION_LENGTH = 20_000


class Found(NamedTuple):
    """A result, with what it was made from."""

    result: SearchResult
    passage: Passage
    header: Header


class Searcher:
    """Searches one namespace with the same limits each time."""

    def __init__(
        self,
        backend: Backend,
        embedders: Embedders,
        top_k: int = 5,
        where: Where = None,
        entity_types: Collection[str] | None = None,
        relation_types: Collection[str] | None = None,
    ) -> None:
        if top_k < 1:
            raise InputError("The number of results must be at least 1.")
        self.backend, self._embedders, self._top_k = backend, embedders, top_k
        has_types = entity_types is not None or relation_types is not None
        schema = backend.peek(records.settings_of).schema if has_types else records.UNCHECKED
        self.filters = Filters(
            where,
            type_keys(entity_types, schema.entity_type, "entity"),
            type_keys(relation_types, schema.stored_relation, "relation"),
        )

    @seldom_collecting()
    def find(self, question: str, embedding: list[float] | None = None) -> list[Found]:
        """Return the best passages, best first."""
        question = checked_question(question)
        vector = self.embed(question, embedding)
        return self.backend.read(
            lambda r: self._results(r, search(r, question, vector, self._top_k, self.filters)),
            may_grow=True,
        )

    def embed(self, question: str, given: list[float] | None = None) -> Vector | None:
        """Return the question's vector, unless search goes by keywords alone."""
        settings, name = self.backend.peek(records.settings_of), self._embedders.name
        if name == specs.NO_EMBEDDER or not settings.dimensions:
            return None
        if name and settings.embedder not in (None, name):
            raise InputError(
                f"This namespace was embedded with {settings.embedder}, not {name}. Leave the "
                "embedding model out, or give 'none' for keyword search alone."
            )
        if given is not None:
            vector = unit(given)
        elif embedder := self._embedders.of(replace(settings, embedder=name or settings.embedder)):
            vector = embedder.query(question)
        else:
            return None
        check_size(len(vector), settings)
        return vector

    def likeness(self, question: str) -> Likeness:
        """Return what compares relations' names with a question, by their embeddings if any."""
        settings, vector = self.backend.peek(records.settings_of), self.embed(question)

        def cosines(kinds: Collection[str]) -> dict[str, float]:
            if vector is None:
                return {}
            own = replace(settings, embedder=self._embedders.name or settings.embedder)
            found = self._embedders.remembered(own, [in_words(kind) for kind in kinds])
            return {kind: float(vector @ other) for kind, other in zip(kinds, found, strict=False)}

        return cosines

    def _results(self, reader: Reader, hits: Sequence[Hit]) -> list[Found]:
        passages = [p for hit in hits for p in (hit.passage, hit.partner) if p]
        headers = records.HEADERS.get(reader, {document_of(passage.key) for passage in passages})
        edges = reader.edges({edge for passage in passages for edge, _, _ in passage.facts})
        ends, standing = ends_of(reader, edges), standings(reader, edges.values())
        told = {id_: (edge, standing[id_]) for id_, edge in edges.items()}
        found = []
        for hit in hits:
            passage, header, path = hit.passage, headers[document_of(hit.passage.key)], None
            if hit.via and hit.partner:
                theirs = headers[document_of(hit.partner.key)]
                path = Link(
                    entity=hit.via.id,
                    name=hit.via.name,
                    document=hit.partner.document,
                    chunk=hit.partner.id,
                    facts=self._facts(reader, hit.partner, theirs, told, ends, hit.via.key),
                )
            result = SearchResult(
                document=passage.document,
                text=passage.text,
                score=round(hit.score, 5),
                start=passage.start,
                end=passage.start + len(passage.text),
                page=page_at(header.pages, passage.start),
                facts=self._facts(reader, passage, header, told, ends),
                path=path,
            )
            found.append(Found(result, passage, header))
        return found

    def _facts(
        self,
        reader: Reader,
        passage: Passage,
        header: Header,
        told: Mapping[EdgeId, tuple[Edge, Standing]],
        ends: Mapping[str, Entity],
        touching: str | None = None,
    ) -> list[FactRow]:
        facts = []
        for edge, start, end in passage.facts:
            source, target = ends[edge.source], ends[edge.target]
            is_allowed = self.filters.allows_entity(source) and self.filters.allows_entity(target)
            is_allowed = is_allowed and self.filters.allows_relation(edge.type)
            if is_allowed and touching in (None, edge.source, edge.target):
                quote = passage.text[start - passage.start : end - passage.start]
                if len(quote) < end - start:  # An imported quote may run past its chunk.
                    whole = records.SOURCES.one(reader, document_of(passage.key))
                    quote = whole.text[start:end] if whole else quote
                facts.append(
                    FactRow(
                        source=source.id,
                        type=edge.type,
                        target=target.id,
                        document=passage.document,
                        start=start,
                        end=end,
                        page=page_at(header.pages, start),
                        text=quote,
                        status=told[edge][0].status,
                        status_reason=told[edge][0].status_reason,
                        periods=cast(Any, list(map(period_row, told[edge][1].periods))),
                        disputed=told[edge][1].is_disputed,
                    )
                )
        return facts


def checked_question(question: str) -> str:
    """Return the question, or raise if it is empty or too long."""
    if not question.strip():
        raise InputError("The question is empty. Give some words to search for.")
    if len(question) > MAX_QUESTION_LENGTH:
        raise InputError(f"The question is over {MAX_QUESTION_LENGTH:,} characters. Shorten it.")
    return storable_text(question)
