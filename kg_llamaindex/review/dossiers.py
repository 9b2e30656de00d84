"""What there is for a model to read on one entity, and whether it has read that before."""

from collections.abc import Sequence
from typing import NamedTuple

from kg_llamaindex.claims import Evidence, Mention
from kg_llamaindex.keys import digest
from kg_llamaindex.review.excerpts import flat, quotes_on, versions_of
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, Entity
from kg_llamaindex.storage.lookup import all_evidence, ends_of
from kg_llamaindex.storage.records import Note

_QUOTES_OF_AN_EDGE = 3
_LONGEST_QUOTE = 500


class Fact(NamedTuple):
    """An edge in words, with its best quotes and the documents that they come from."""

    edge: EdgeId
    statement: str
    quotes: str
    versions: dict[str, str]

    @property
    def basis(self) -> str:
        """Identifies what a model is shown of it."""
        return digest(self.statement, self.quotes)


class Neighbour(NamedTuple):
    """An entity with its ref in each quoted document, and what that document alone says of it."""

    entity: Entity
    anchors: dict[str, tuple[str, Mention]]


class Dossier(NamedTuple):
    """With no `basis`, the quotes have been read before. The entity is its own first neighbour."""

    entity: Entity
    quotes: list[Evidence]
    versions: dict[str, str]
    basis: str | None
    facts: list[Fact]
    neighbours: list[Neighbour]


def dossier_on(reader: Reader, key: str, schema: GraphSchema, among: set[EdgeId]) -> Dossier | None:
    """Gather the quotes about an entity, and those of its outgoing edges that have no note yet.

    Only edges `among` those given count.
    """
    if not (entity := reader.entities([key]).get(key)):
        return None
    quotes, edges = quotes_on(reader, entity), sorted(reader.edges_at([key]) & among)
    versions, ends = versions_of(reader, quotes), ends_of(reader, edges) | {key: entity}
    own = reader.edges([edge for edge in edges if edge.source == key])
    notes = records.CURATED.get(reader, [key, *(edge.key for edge in own)])
    known = {subject: note.basis for subject, note in notes.items() if isinstance(note, Note)}
    facts = []
    for edge, stored in sorted(own.items()):
        cited = [item for item in all_evidence(reader, stored) if item.text][:_QUOTES_OF_AN_EDGE]
        statement = schema.statement(entity.name, edge.type, ends[edge.target].name)
        quoted = " | ".join(flat(item.text)[:_LONGEST_QUOTE] for item in cited)
        fact = Fact(edge, statement, quoted, {})
        if cited and known.get(edge.key) != fact.basis:
            facts.append(fact._replace(versions=versions_of(reader, cited)))
    basis = digest(*sorted(entity.forms), *(quote.text for quote in quotes))
    if not quotes or known.get(key) == basis:
        return Dossier(entity, quotes, versions, None, facts, [])
    near = sorted(ends.values(), key=lambda one: (one.key != key, one.id))
    neighbours = _anchored(reader, near, list(versions)) if len(versions) > 1 else []
    return Dossier(entity, quotes, versions, basis, facts, neighbours)


def _anchored(reader: Reader, entities: Sequence[Entity], documents: list[str]) -> list[Neighbour]:
    found = {entity.key: Neighbour(entity, {}) for entity in entities}
    for document, ledger in sorted(records.LEDGERS.get(reader, documents).items()):
        for ref, key in sorted(ledger.refs.items(), reverse=True):
            if key in found:
                entity, share = found[key].entity, ledger.shares[key]
                name, *aliases = sorted(share.forms, key=lambda form: (form != entity.name, form))
                properties = share.trait.properties if share.trait else {}
                found[key].anchors[document] = (
                    ref,
                    Mention(name, entity.type, tuple(aliases), properties),
                )
    return [neighbour for neighbour in found.values() if neighbour.anchors]
