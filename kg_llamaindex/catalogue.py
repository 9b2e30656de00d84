"""A graph in pages, for an interface that people browse."""

from collections import Counter
from collections.abc import Collection
from datetime import date

from kg_llamaindex.claims import is_manual
from kg_llamaindex.errors import InputError, NotFoundError
from kg_llamaindex.export.cards import claim_cards, entity_card, fact_cards
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.grounding.words import fold
from kg_llamaindex.periods import checked_date
from kg_llamaindex.query.directory import Directory
from kg_llamaindex.query.filters import Filters
from kg_llamaindex.query.marking import document_cards, marked_text, name_of
from kg_llamaindex.query.sifting import QUOTES, Sifting, Standpoint, questioned, sifted, unsettled
from kg_llamaindex.query.structure import Walker
from kg_llamaindex.reading import ReadableGraph
from kg_llamaindex.results import (
    DocumentCard,
    DocumentText,
    EntityCard,
    Fact,
    Facts,
    Page,
    RejectedClaim,
)
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, Entity, document_key, document_of
from kg_llamaindex.storage.lookup import best_called, require_entities

__all__ = ["Catalogue", "Standpoint"]

_QUOTES_OF_ONE = 50
_PATHS = 5


class Catalogue:
    """Each list takes an `offset` and a `limit`. An entity is given by its id, name or alias."""

    def __init__(self, graph: ReadableGraph) -> None:
        self._backend, self._directory = graph.backend, Directory(graph.backend)

    def documents(
        self, text: str = "", *, entity: str | None = None, offset: int = 0, limit: int = 50
    ) -> Page[DocumentCard]:
        """Return the documents whose id or title holds a text, or those that mention an entity."""

        def work(reader: Reader) -> Page[DocumentCard]:
            if entity is None:
                every = [header for _, header in records.HEADERS.scan(reader)]
                every.sort(key=lambda header: (not header.failures, header.id))
            else:
                mentions = _mentions(reader, _one(reader, entity))
                every = list(records.HEADERS.get(reader, mentions).values())
                every.sort(key=lambda header: (-mentions[document_key(header.id)], header.id))
            kept = [
                header
                for header in every
                if not is_manual(header.id)
                and (not text or fold(text) in fold(f"{header.id} {name_of(header)}"))
            ]
            return Page(items=document_cards(reader, kept[_window(offset, limit)]), total=len(kept))

        return self._backend.read(work)

    def document(self, document: str, *, at: int = 0, quote: str = "") -> DocumentText:
        """Return about 40,000 characters around an offset or a quote, and what they state."""
        return self._backend.read(lambda reader: marked_text(reader, document, at, quote))

    def entities(self, text: str = "", *, offset: int = 0, limit: int = 50) -> Page[EntityCard]:
        """Find entities, whatever the accents, the order of words or a slip. Commonest first."""
        keys = self._directory.listing().search(text)
        shown = keys[_window(offset, limit)]
        found = self._backend.peek(lambda reader: reader.entities(shown))
        return Page(
            items=[entity_card(found[key]) for key in shown if key in found], total=len(keys)
        )

    def entity(self, name: str) -> EntityCard:
        """Return the entity that a name most plainly stands for."""
        return entity_card(self._backend.read(lambda reader: _one(reader, name)))

    def facts(
        self,
        entity: str | None = None,
        *,
        document: str | None = None,
        relation: str | None = None,
        status: Standpoint | None = None,
        at: str | date | None = None,
        dated: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> Facts:
        """Return the facts of an entity or a document, or all that are doubted or disputed.

        With none of these, they are the facts among the commonest entities.
        """
        how = Sifting(relation, status, None if at is None else checked_date(at), dated)
        is_queue = entity is None and document is None and status in ("doubted", "disputed")
        is_overview = entity is None and document is None and not is_queue
        overview = self._directory.listing().overview if is_overview else []

        def work(reader: Reader) -> Facts:
            ids: Collection[EdgeId] = overview
            if status and is_queue:
                ids = questioned(reader, status)
            if entity is not None:
                ids = reader.edges_at([_one(reader, entity).key])
            if document is not None:
                ledger = records.LEDGERS.one(reader, document_key(document))
                stated = [edge for edge, _ in ledger.edges] if ledger else []
                ids = stated if entity is None else set(stated).intersection(ids)
            is_sifted = is_queue and status == "doubted"
            own = how._replace(status=None) if is_sifted else how
            return sifted(reader, ids, own, _window(offset, limit))

        return self._backend.read(work)

    def fact(self, source: str, id_: str) -> Fact:
        """Return one fact, by its source and its id, with up to 50 quotes."""

        def work(reader: Reader) -> Fact:
            key = _one(reader, source).key
            for edge in reader.edges_at([key]):
                if edge.source == key and edge.key == id_:
                    return fact_cards(reader, [edge], _QUOTES_OF_ONE)[edge]
            raise NotFoundError("There is no such fact any more. Look among the rejected claims.")

        return self._backend.read(work)

    def paths(self, source: str, target: str) -> list[list[Fact]]:
        """Return up to five shortest chains of up to four facts."""

        def work(reader: Reader) -> list[list[Fact]]:
            schema = records.settings_of(reader).schema
            first, last = ([_one(reader, name).key] for name in (source, target))
            walkers = (Walker(reader, schema, Filters(), "both", depth) for depth in (2, 3, 4))
            found = next(filter(None, (w.paths(first, last, _PATHS) for w in walkers)), [])
            cards = fact_cards(reader, list({edge for path in found for edge in path}), QUOTES)
            return [[cards[edge] for edge in path] for path in found]

        return self._backend.read(work)

    def rejected(
        self, entity: str | None = None, *, offset: int = 0, limit: int = 50
    ) -> Page[RejectedClaim]:
        """Return the rejected claims about an entity, or all that await a reviewer."""
        window = _window(offset, limit)

        def of_one(reader: Reader) -> Page[RejectedClaim]:
            own = _one(reader, entity or "")
            forms = set(map(lookup_key, own.forms))
            near = [
                item
                for _, listed in sorted(
                    records.REJECTIONS.get(reader, _mentions(reader, own)).items()
                )
                for item in listed
                if item.target and {lookup_key(item.source), lookup_key(item.target)} & forms
            ]
            cards = [
                c for c in claim_cards(reader, near) if own.id in (c["source_id"], c["target_id"])
            ]
            return Page(items=cards[window], total=len(cards))

        return self._backend.read(of_one if entity else lambda reader: unsettled(reader, window))


def _one(reader: Reader, name: str) -> Entity:
    found = best_called(require_entities(reader, name), name)
    assert found
    return found


def _mentions(reader: Reader, entity: Entity) -> Counter[str]:
    return Counter(map(document_of, reader.mentioning([entity.key]).get(entity.key, ())))


def _window(offset: int, limit: int) -> slice:
    if offset < 0 or limit < 0:
        raise InputError("An offset and a limit are 0 or more.")
    return slice(offset, offset + limit)
