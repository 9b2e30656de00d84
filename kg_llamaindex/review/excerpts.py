"""Collects what documents say of entities, for a model to read."""

from collections.abc import Sequence

from kg_llamaindex.claims import Evidence
from kg_llamaindex.derivation.assessment import CONTEXT
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Entity, document_key, document_of
from kg_llamaindex.storage.lookup import page_at

MAX_PASSAGES = 200
"""For one entity. Beyond that, passages are taken evenly from all that mention it."""


def quotes_on(reader: Reader, entity: Entity, most: int = MAX_PASSAGES) -> list[Evidence]:
    """Return the sentences that name an entity or state an edge of it, in the documents' order."""
    keys = reader.mentioning([entity.key]).get(entity.key, [])
    keys = keys[:: -(-len(keys) // most) or 1]
    headers = records.HEADERS.get(reader, set(map(document_of, keys)))
    found = []
    for passage in sorted(reader.passages(keys).values(), key=lambda p: (p.document, p.start)):
        stated = [
            (a, b) for edge, a, b in passage.facts if entity.key in (edge.source, edge.target)
        ]
        pages, text = headers[document_of(passage.key)].pages, passage.text
        for low, high in sentence_spans(text):
            start, end = passage.start + low, passage.start + high
            is_evidence = any(a < end and start < b for a, b in stated)
            if is_evidence or any(find_name(text[low:high], form) for form in entity.forms):
                around = text[max(0, low - CONTEXT) : low], text[high : high + CONTEXT]
                place = passage.document, passage.id, start, end
                found.append(Evidence(*place, text[low:high], *around, page_at(pages, start)))
    return found


def versions_of(reader: Reader, quotes: Sequence[Evidence]) -> dict[str, str]:
    """Identify the documents that quotes come from."""
    headers = records.HEADERS.get(reader, {document_key(quote.document) for quote in quotes})
    return {key: header.version for key, header in sorted(headers.items())}


def flat(text: str) -> str:
    """Return a text on one line."""
    return " ".join(text.split())
