"""Reads entities by name, chunks by id and edges with their evidence."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from kg_llamaindex.claims import ADDED, Evidence
from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.errors import NotFoundError
from kg_llamaindex.grounding.names import kind_of, lookup_key, name_key
from kg_llamaindex.keys import digest
from kg_llamaindex.schema.spelling import nearest
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.decisions import FACTS, Decision
from kg_llamaindex.storage.elements import (
    Edge,
    EdgeId,
    Entity,
    Passage,
    document_of,
    passage_key,
    rank,
)
from kg_llamaindex.storage.integrity import sound_records
from kg_llamaindex.storage.name_entries import Entry
from kg_llamaindex.storage.records import Header

_SUGGEST_AMONG = 20_000


def find_entities(reader: Reader, names: Iterable[str]) -> dict[str, list[Entity]]:
    """Return the entity with each id or, failing that, all that have it as a name or alias."""
    spellings = {name: _possible_names(storable_text(name)) for name in names}
    entries = name_entries(reader, {key for keys in spellings.values() for key in keys})
    entities = reader.entities({key for entry in entries.values() for key in entry.entities})
    found = {}
    for name, keys in spellings.items():
        called = [[entities[e] for e in entries[k].entities] if k in entries else [] for k in keys]
        by_id = {
            entity.key: entity
            for group in called
            for entity in group
            if entity.id != entity.name and entity.id.casefold() == name.casefold()
        }
        exact = [e for e in called[0] if _is_called(e, name)] if len(called[0]) > 1 else []
        found[name] = sorted(by_id.values() or exact or called[0], key=lambda entity: entity.id)
    return found


def _is_called(entity: Entity, name: str) -> bool:
    kind = kind_of(entity.type)
    return any(name_key(form, kind) == name_key(name, kind) for form in entity.forms)


def best_called(found: Sequence[Entity], name: str) -> Entity | None:
    """Choose among entities of one name: by id, then a name before an alias, then the commonest."""
    key = lookup_key(name)
    return min(
        found,
        key=lambda e: (e.id != name, e.name != name, lookup_key(e.name) != key, -e.chunks, e.id),
        default=None,
    )


def require_entities(reader: Reader, name: str) -> list[Entity]:
    """Return the entities of that name, or raise with the nearest name that exists."""
    if found := find_entities(reader, [name])[name]:
        return found
    some = zip(range(_SUGGEST_AMONG), reader.all_entities(), strict=False)
    raise NotFoundError(f"No entity is called {name!r}.{nearest(name, (e.name for _, e in some))}")


def find_passages(reader: Reader, ids: Iterable[str]) -> dict[str, Passage]:
    """Return chunks by id. An id is its document's, or that followed by `#` and more."""
    keys = {passage_key(doc, id_) for id_ in ids for doc in (id_, id_.rpartition("#")[0]) if doc}
    return {passage.id: passage for passage in reader.passages(keys).values()}


def parts_of(reader: Reader, parents: Collection[str]) -> dict[str, str]:
    """Return the nodes that stand for documents and came from these LlamaIndex ones, by key."""
    if not parents or not records.totals_of(reader).get("parts"):
        return {}
    return {key: h.id for key, h in records.HEADERS.scan(reader) if h.parent in parents}


def ends_of(reader: Reader, edges: Collection[EdgeId]) -> dict[str, Entity]:
    """Return the entities at the ends of these edges, by key."""
    return reader.entities({key for edge in edges for key in (edge.source, edge.target)})


def all_evidence(reader: Reader, edge: Edge, most: int | None = None) -> list[Evidence]:
    """Return every position that states an edge, best first, or the leads and `most` documents'."""
    if edge.lone:
        return [edge.lead]
    rows = records.EVIDENCE.scan(reader, f"{edge.id.key}/")
    found = [item for _, items in islice(rows, most) for item in items]
    return sorted(found + [lead for lead in edge.leads if most and lead not in found], key=rank)


def _possible_names(name: str) -> list[str]:
    """The name itself, then what it would be if it were an id with a type in brackets."""
    cuts = [found.start() for found in re.finditer(r" \(", name)][:8] if name.endswith(")") else []
    return [lookup_key(name), *(lookup_key(name[:cut]) for cut in cuts)]


def name_entries(reader: Reader, keys: Collection[str]) -> dict[str, Entry]:
    """Return the registry's entries for these name keys."""
    digests = {digest(key): key for key in keys}
    return {digests[key]: entry for key, entry in records.NAMES.get(reader, digests).items()}


def with_headers(reader: Reader, passages: Iterable[Passage]) -> list[tuple[Passage, Header]]:
    """Pair each passage with its document's header."""
    listed = list(passages)
    headers = records.HEADERS.get(reader, {document_of(passage.key) for passage in listed})
    return [(passage, headers[document_of(passage.key)]) for passage in listed]


def page_at(pages: Sequence[tuple[int, int]], offset: int) -> int | None:
    """Return the number of the page that holds an offset."""
    position = bisect_right(pages, offset, key=lambda page: page[0])
    return pages[position - 1][1] if position else None


def stored_headers(reader: Reader) -> dict[str, Header]:
    """Return the documents by id, apart from added facts and any whose record is damaged."""
    headers = (header for _, header in records.HEADERS.scan(sound_records(reader)))
    return {header.id: header for header in headers if not header.id.startswith(ADDED)}


def fact_decisions(reader: Reader) -> list[Decision]:
    """Return the facts that a user has accepted, rejected or added."""
    return [decision for _, decision in records.DECISIONS.scan(reader, FACTS)]
