"""Finds the document for a fact that is written with no source.

One document would be rewritten whole at every write, so they are filled one after another.
"""

from collections.abc import Sequence

from kg_llamaindex.claims import MANUAL_SOURCE, Chunk, Source, is_manual
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import document_key, passage_key
from kg_llamaindex.storage.lookup import find_entities

CAPACITY = 40
"""The entities, and the relations, at which one is full."""


def manual_id(number: int) -> str:
    """Return the id of one of these documents, counting from 1."""
    return MANUAL_SOURCE if number == 1 else f"{MANUAL_SOURCE}#{number}"


def blank(document: str) -> Source:
    """Return one that holds nothing. Its one chunk has its id."""
    parent = None if document == MANUAL_SOURCE else MANUAL_SOURCE
    return Source(document, "", (Chunk(document, 0, 0),), parent=parent)


def last_number(reader: Reader) -> int:
    """Return the number of one that exists while the next does not, or else 1."""

    def exists(number: int) -> bool:
        return records.HEADERS.one(reader, document_key(manual_id(number))) is not None

    low, high = 1, 2
    while exists(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if exists(middle) else (low, middle)
    return low


def naming_all(reader: Reader, names: Sequence[str], last: int) -> list[str]:
    """Return those that mention each of these names, oldest first."""
    found, shared = find_entities(reader, names), None
    for name in names:
        groups = reader.mentioning([entity.key for entity in found[name]]).values()
        own = {passage for group in groups for passage in group}
        if not (shared := own if shared is None else shared & own):
            return []
    keys = shared or set()
    if len(keys) > last:  # Much-cited names are in many passages, which need not all be read.
        keys &= {passage_key(id_, id_) for id_ in map(manual_id, range(1, last + 1))}
    ids = {p.document for p in reader.passages(keys).values() if is_manual(p.document)}
    return sorted(ids, key=lambda id_: (len(id_), id_))
