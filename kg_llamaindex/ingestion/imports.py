"""Turns facts that were extracted elsewhere into sources with claims."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Claim, Extraction, Mention, Source, Span
from kg_llamaindex.documents.sources import new_source, title_of
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction import items
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.words import fold

_SYNONYMS = {"from_entity": "source", "to_entity": "target", "relation_type": "type"}
_FIELDS = ("source", "target", "type", "evidence", "confidence", "properties")
_SHAPE = 'A record is {"id": ..., "text": ..., "relations": [...]}.'


def imported_source(record: Any, chunk_size: int) -> Source:
    """Return one record of an import file as a source, or raise if it is no document at all."""
    if not isinstance(record, Mapping):
        raise InputError(f"This is not an object. {_SHAPE}")
    record = _lowered(record, ("id", "text", "metadata", "entities", "relations"))
    given, text, metadata = record.get("id"), record.get("text"), record.get("metadata") or {}
    document = given if isinstance(given, str) else items.text_of(given)
    if not document or not isinstance(text, str):
        raise InputError(f"It has no {'text' if document else 'id'}. {_SHAPE}")
    if "relations" not in record and "entities" not in record:
        raise InputError(f"It has no relations. {_SHAPE} To extract them, use 'kg build'.")
    entities, relations = record.get("entities") or [], record.get("relations") or []
    listed = isinstance(entities, list | tuple) and isinstance(relations, list | tuple)
    if not listed or not isinstance(metadata, Mapping):
        raise InputError("'entities' and 'relations' must be lists, and 'metadata' an object.")
    source = new_source(document, text, metadata, chunk_size)
    if not source.chunks and (entities or relations):
        source = replace(source, chunks=(Chunk(f"{document}#empty", 0, len(source.text)),))
    reader = _RecordReader(source, entities)
    claims = [reader.claim(item) for item in relations]
    return _distributed(source, reader.mentions, claims)


def _lowered(item: Mapping[Any, Any], known: Sequence[str]) -> dict[str, Any]:
    """Accept the keys that we know in any letter case, and under their other names."""
    spelled = {}
    for key, value in item.items():
        name = str(key).strip().lower()
        other = _SYNONYMS.get(name)
        name = other if other and other not in item else name
        spelled[name if name in known else key] = value
    return spelled


class _RecordReader:
    def __init__(self, source: Source, entities: Sequence[Any]) -> None:
        keys = ("name", "type", "type_id", "aliases", "properties", "confidence")
        shaped = (_lowered(e, keys) if isinstance(e, Mapping) else e for e in entities)
        self.mentions = [items.read_mention(item, needs_type=False) for item in shaped]
        self._listed = len(entities)
        self._document = Grounder(source.text, title_of(source))
        self._exact: dict[str, int] = {}
        self._loose: dict[str, int] = {}
        for position, mention in enumerate(self.mentions):
            self._exact.setdefault(mention.name, position)
            self._loose.setdefault(fold(mention.name), position)
        for position, mention in enumerate(self.mentions):
            for alias in mention.aliases:
                self._loose.setdefault(fold(alias), position)

    def claim(self, item: Any) -> Claim:
        """Return a claim whose spans count from the document's start."""
        if not isinstance(item, Mapping):
            return items.malformed_claim(item)
        item = _lowered(item, _FIELDS)
        source, target = self._end(item.get("source")), self._end(item.get("target"))
        given, problem = items.read_properties(item.get("properties"))
        evidence = item.get("evidence") or []
        quotes = evidence if isinstance(evidence, list | tuple) else [evidence]
        if not all(isinstance(quote, str) for quote in quotes):
            problem, quotes = items.malformed("Evidence must be a quote or a list of quotes."), []
        quotes = [quote for quote in quotes if quote.strip()]
        properties = {key: value for key, value in item.items() if key not in _FIELDS} | given
        spans: list[Span | None] = []
        if isinstance(source, int) and isinstance(target, int):
            ends = self.mentions[source], self.mentions[target]
            if not ends[0].defect and not ends[1].defect:
                spans = [self._document.align(quote, *ends) for quote in quotes]
                about = " ".join(map(str, (item.get("type"), *properties.values()))).replace(
                    "_", " "
                )
                spans = spans or [self._document.locate(*ends, about)]
        found = tuple(sorted({span for span in spans if span}))
        return items.new_claim(
            source,
            item.get("type"),
            target,
            spans=found,
            confidence=item.get("confidence"),
            properties=properties,
            quote=None if found else " … ".join(quotes) or None,
            defect=problem,
        )

    def _end(self, written: Any) -> int | str:
        name, number = items.text_of(written), items.number_of(written)
        if not name:
            return items.shown(written)
        if isinstance(written, str) or not self._listed:
            known = self._exact.get(name, self._loose.get(fold(name)))
            if known is not None:
                return known
        if self._listed and (number is not None or not isinstance(written, str)):
            return number if number is not None and number < self._listed else name
        if self._listed:
            return items.shown(name)
        self.mentions.append(items.read_mention(name, needs_type=False))
        return self._exact.setdefault(name, len(self.mentions) - 1)


def _distributed(source: Source, mentions: Sequence[Mention], claims: Sequence[Claim]) -> Source:
    """Give each claim to the chunk that its evidence starts in, with the mentions it points at."""
    if len(source.chunks) == 1:
        whole = Extraction(tuple(mentions), tuple(claims))
        return replace(source, chunks=(replace(source.chunks[0], extraction=whole),))
    starts = [chunk.start for chunk in source.chunks]
    held: list[dict[int, int]] = [{} for _ in starts]
    placed: list[list[Claim]] = [[] for _ in starts]
    homes = []
    for position, mention in enumerate(mentions):
        places, at = [], 0
        while not mention.defect and (place := find_name(source.text, mention.name, at)):
            places.append(bisect_right(starts, place[0]) - 1)
            at = source.chunks[places[-1]].end
        homes.append(places[0] if places else 0)
        for chunk in places:
            held[chunk][position] = len(held[chunk])
    for claim in claims:
        named = [homes[end] for end in (claim.source, claim.target) if isinstance(end, int)]
        chunk = (
            bisect_right(starts, claim.spans[0][0]) - 1 if claim.spans else max(named, default=0)
        )
        first, second = (
            held[chunk].setdefault(end, len(held[chunk])) if isinstance(end, int) else end
            for end in (claim.source, claim.target)
        )
        spans = tuple((start - starts[chunk], end - starts[chunk]) for start, end in claim.spans)
        placed[chunk].append(replace(claim, source=first, target=second, spans=spans))
    for position in sorted(set(range(len(mentions))).difference(*held)):
        held[0][position] = len(held[0])
    chunks = (
        replace(chunk, extraction=Extraction(tuple(mentions[at] for at in own), tuple(said)))
        for chunk, own, said in zip(source.chunks, held, placed, strict=True)
    )
    return replace(source, chunks=tuple(chunks))
