"""Documents as a reader sees them: listed, and with their claims marked in place."""

from collections.abc import Sequence

from kg_llamaindex.derivation.projection import REJECTED
from kg_llamaindex.documents.sources import file_name_of, title_of
from kg_llamaindex.errors import NotFoundError
from kg_llamaindex.export.cards import claim_cards, fact_cards
from kg_llamaindex.results import DocumentCard, DocumentText, Mark
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import document_key, passage_key
from kg_llamaindex.storage.records import Header

WINDOW = 40_000
"""About how many characters of a document are given at a time."""


def name_of(header: Header) -> str:
    """Return what people call a document."""
    return title_of(header) or file_name_of(header) or header.id


def document_cards(reader: Reader, headers: Sequence[Header]) -> list[DocumentCard]:
    """Return documents with their counts."""
    keys = [document_key(header.id) for header in headers]
    ledgers = records.LEDGERS.get(reader, keys)
    return [
        DocumentCard(
            id=header.id,
            title=name_of(header),
            chunks=len(header.chunks),
            facts=len(ledgers[key].edges),
            rejected=sum(n for name, n in ledgers[key].counts.items() if name.startswith(REJECTED)),
            failures=sorted(set(header.failures.values())),
        )
        for key, header in zip(keys, headers, strict=True)
    ]


def marked_text(reader: Reader, document: str, at: int, quote: str) -> DocumentText:
    """Return the run of whole chunks that holds an offset, or the next `quote` from there."""
    key = document_key(document)
    source, header = records.SOURCES.one(reader, key), records.HEADERS.one(reader, key)
    if not source or not header:
        raise NotFoundError(f"There is no document {document!r}. Choose one from the list.")
    at, cuts = max(0, source.text.find(quote, at) if quote else at), [0]
    for chunk in source.chunks:
        cuts += [chunk.start] * (chunk.start - cuts[-1] >= WINDOW)
    start = max(cut for cut in cuts if cut <= at)
    end = min((cut for cut in cuts if cut > at), default=len(source.text))
    own = [passage_key(document, chunk.id) for chunk in source.chunks if start <= chunk.start < end]
    stated = [fact for passage in reader.passages(own).values() for fact in passage.facts]
    facts = fact_cards(reader, list(dict.fromkeys(edge for edge, _, _ in stated)), 1)
    marks = [Mark(start=a, end=b, fact=facts[edge], claim=None) for edge, a, b in stated]
    rejected = [item for item in records.REJECTIONS.one(reader, key) or () if item.target]
    for claim in claim_cards(reader, rejected):
        said = claim["quote"] or ""
        found = source.text.find(said) if said else -1
        if start <= found < end:
            marks.append(Mark(start=found, end=found + len(said), fact=None, claim=claim))
        elif found < 0 and not start:
            marks.append(Mark(start=None, end=None, fact=None, claim=claim))
    marks.sort(key=lambda mark: end if mark["start"] is None else mark["start"])
    return DocumentText(
        **document_cards(reader, [header])[0],
        text=source.text[start:end],
        start=start,
        length=len(source.text),
        pages=list(source.pages),
        marks=marks,
    )
