"""One document's part of the graph, given the entity that each of its refs belongs to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import ADDED, Chunk, Evidence, Mention, Rejection, Source
from kg_llamaindex.derivation.assessment import Assessment, evidence_of
from kg_llamaindex.derivation.events import Events
from kg_llamaindex.derivation.placing import Placement, entity_key
from kg_llamaindex.documents.sources import file_name_of, title_of
from kg_llamaindex.extraction.briefing import headings_above
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.elements import (
    EdgeId,
    Passage,
    Trait,
    agreed_properties,
    leading,
    merged_properties,
    passage_key,
    rank,
)
from kg_llamaindex.storage.records import Ledger, Share, encode
from kg_llamaindex.storage.refs import Ref, identifier_of, is_scoped
from kg_llamaindex.storage.standing import DENIALS

REJECTED = "rejected:"
"""Begins the name of each count of rejected claims; the code follows."""


class Projection(NamedTuple):
    """The rows that a document contributes."""

    ledger: Ledger
    passages: list[Passage]
    evidence: dict[EdgeId, list[Evidence]]
    rejections: list[Rejection]
    denials: dict[EdgeId, list[Evidence]] = {}


def project(
    assessment: Assessment,
    roots: Mapping[Ref, Ref],
    placements: Sequence[Placement],
    events: Events,
    schema: GraphSchema,
) -> Projection:
    """Lay out the document's rows."""
    source = assessment.source
    keys = {ref: entity_key(root) for ref, root in roots.items()}
    evidence, occurrences, denials = _edges(source, placements, events, schema)
    rejections = [one.outcome for one in placements if isinstance(one.outcome, Rejection)]
    shares, mentions = _entities(assessment, keys)
    for ref, root in roots.items():
        if identifier := identifier_of(root):
            shares[keys[ref]] = replace(shares[keys[ref]], identifier=identifier)
    passages = _passages(source, evidence)
    counts = Counter(REJECTED + rejection.code for rejection in rejections)
    counts.update(
        documents=1,
        added=int(source.id.startswith(ADDED)),
        parts=int(source.parent is not None),
        chunks=len(passages),
        terms=sum(passage.terms.count(" ") + 1 for passage in passages if passage.terms),
        claims=len(assessment.judgement.rulings),
        doubted=sum(all(item.flags for item in items) for items in evidence.values()),
        failed_chunks=sum(bool(chunk.extraction.failure) for chunk in source.chunks),
        rejected_entities=len(assessment.judgement.rejected_entities),
    )
    counts[DENIALS] = len(denials)
    ledger = Ledger(
        document=source.id,
        refs=keys,
        links=assessment.naming.links,
        shares=shares,
        mentions=mentions,
        edges=tuple(occurrences.items()),
        domains=_domains(source),
        counts=dict(+counts),
        events=given_events(placements),
        denied=tuple(denials),
    )
    return Projection(
        ledger, passages, evidence, rejections + assessment.judgement.rejected_entities, denials
    )


def given_events(placements: Sequence[Placement]) -> tuple[EdgeId, ...]:
    """Return the variants that a document gives."""
    edges = (one.outcome for one in placements if isinstance(one.outcome, EdgeId))
    return tuple(sorted({edge for edge in edges if edge.variant}))


def _edges(
    source: Source, placements: Sequence[Placement], events: Events, schema: GraphSchema
) -> tuple[dict[EdgeId, list[Evidence]], Counter[EdgeId], dict[EdgeId, list[Evidence]]]:
    """Return each edge's evidence, its occurrences, and the denials."""
    found: dict[EdgeId, list[Evidence]] = defaultdict(list)
    denials: dict[EdgeId, list[Evidence]] = defaultdict(list)
    occurrences: Counter[EdgeId] = Counter()
    for chunk, claim, outcome, denies in placements:
        if isinstance(outcome, EdgeId):
            edge = events.edge(outcome)
            found[edge] += evidence_of(source, chunk, claim, schema.max_quote_length)
            occurrences[edge] += 1
        elif denies:
            denials[denies] += evidence_of(source, chunk, claim, schema.max_quote_length)
    return (
        {edge: _distinct(items) for edge, items in found.items()},
        occurrences,
        {edge: _distinct(items) for edge, items in denials.items()},
    )


def _distinct(evidence: list[Evidence]) -> list[Evidence]:
    """Keep the best claim for each position, with the properties of the others."""
    if len(evidence) == 1:
        return evidence
    places: list[list[Evidence]] = []
    for item in sorted(evidence, key=rank):
        same = next((group for group in places if _repeats(item, group[0])), None)
        if same is None:
            places.append(same := [])
        same.append(item)
    return [replace(same[0], properties=agreed_properties(same)) for same in places]


def _repeats(item: Evidence, first: Evidence) -> bool:
    """Chunks that overlap may each cut the same sentence in their own way."""
    overlaps = first.chunk != item.chunk and first.start < item.end and item.start < first.end
    if not overlaps and (item.start, item.end) != (first.start, first.end):
        return False
    return item.period in (None, first.period) and all(
        first.properties.get(key, value) == value for key, value in item.properties.items()
    )


def _entities(
    assessment: Assessment, keys: Mapping[Ref, str]
) -> tuple[dict[str, Share], dict[str, tuple[str, ...]]]:
    source, named = assessment.source, assessment.naming.named
    by_entity: dict[str, list[Mention]] = defaultdict(list)
    chunks: Counter[str] = Counter()
    mentions = {}
    for chunk, extraction in zip(source.chunks, assessment.judgement.screened, strict=True):
        here = set()
        for mention in extraction.mentions:
            if not mention.defect:
                key = keys[named[mention.name, mention.type].ref]
                by_entity[key].append(mention)
                here.add(key)
        chunks.update(here)
        mentions[passage_key(source.id, chunk.id)] = tuple(sorted(here))
    shares = {key: _share(assessment, found, chunks[key]) for key, found in by_entity.items()}
    return shares, mentions


def _share(assessment: Assessment, mentions: list[Mention], chunks: int) -> Share:
    heads: dict[str, dict[str, int]] = {}
    forms: dict[str, int] = {}
    traits, scoped, document = [], True, assessment.source.id
    for mention in mentions:
        named = assessment.naming.named[mention.name, mention.type]
        scoped = scoped and is_scoped(named.ref) and not assessment.source.pinned
        if named.leading:
            spellings = heads.setdefault(mention.type or "", {})
            spellings[mention.name] = spellings.get(mention.name, 0) + 1
        for form in (mention.name, *named.aliases):
            forms[form] = forms.get(form, 0) + 1
        if mention.properties or mention.confidence is not None:
            traits.append(Trait(document, mention.properties, mention.confidence))
    best = leading(traits) if traits else ()
    trait = Trait(document, merged_properties(best), best[0].confidence) if best else None
    return Share(heads, forms, chunks, scoped, trait)


def _passages(source: Source, evidence: Mapping[EdgeId, list[Evidence]]) -> list[Passage]:
    facts = defaultdict(list)
    for edge, items in evidence.items():
        for item in items:
            facts[item.chunk].append((edge, item.start, item.end))
    return [
        Passage(
            key=passage_key(source.id, chunk.id),
            id=chunk.id,
            document=source.id,
            start=chunk.start,
            text=(text := source.text[chunk.start : chunk.end]),
            terms=" ".join(_terms(source, chunk, text)),
            facts_json=encode(facts[chunk.id]),
        )
        for chunk in source.chunks
    ]


def _terms(source: Source, chunk: Chunk, text: str) -> list[str]:
    """A passage is also found by its document's title and file's name, and by its headings."""
    own, above = terms(text), headings_above(source.text, chunk.start) if chunk.start else ()
    labels = " ".join([title_of(source), file_name_of(source).rpartition(".")[0], *above]).strip()
    return own + sorted(set(terms(labels.replace("_", " "))).difference(own)) if labels else own


def _domains(source: Source) -> tuple[str, ...]:
    given = source.metadata.get("domains", source.metadata.get("domain"))
    listed = given if isinstance(given, list) else [given]
    return tuple(sorted({domain for domain in listed if isinstance(domain, str) and domain}))
