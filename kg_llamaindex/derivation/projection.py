"""One document's part of the graph, given the entity that each of its refs belongs to."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Code, Evidence, Mention, Objection, Rejection, Source
from kg_llamaindex.derivation.assessment import Assessment, evidence_of
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.derivation.rules.judge import rejected
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.keys import digest
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.elements import (
    EdgeId,
    Passage,
    Trait,
    leading,
    merged_properties,
    passage_key,
    rank,
)
from kg_llamaindex.storage.records import Ledger, Share, encode
from kg_llamaindex.storage.refs import Ref, identifier_of, is_scoped

REJECTED = "rejected:"
"""Begins the name of each count of rejected claims; the code follows."""


class Projection(NamedTuple):
    """The rows that a document contributes."""

    ledger: Ledger
    passages: list[Passage]
    evidence: dict[EdgeId, list[Evidence]]
    rejections: list[Rejection]


@lru_cache(maxsize=65536)
def entity_key(root: Ref) -> str:
    """Return the key of the entity that a ref names."""
    return digest(root)


def project(assessment: Assessment, roots: Mapping[Ref, Ref], schema: GraphSchema) -> Projection:
    """Apply the rules that need resolved entities, and lay out the document's rows."""
    source = assessment.source
    keys = {ref: entity_key(root) for ref, root in roots.items()}
    evidence, occurrences, rejections = _edges(assessment, roots, schema)
    shares, mentions = _entities(assessment, keys)
    for ref, root in roots.items():
        if identifier := identifier_of(root):
            shares[keys[ref]] = replace(shares[keys[ref]], identifier=identifier)
    passages = _passages(source, evidence)
    counts = Counter(REJECTED + rejection.code for rejection in rejections)
    counts.update(
        documents=1,
        parts=int(source.parent is not None),
        chunks=len(passages),
        terms=sum(passage.terms.count(" ") + 1 for passage in passages if passage.terms),
        claims=len(assessment.judgement.rulings),
        doubted=sum(all(item.flags for item in items) for items in evidence.values()),
        failed_chunks=sum(bool(chunk.extraction.failure) for chunk in source.chunks),
        rejected_entities=len(assessment.judgement.rejected_entities),
    )
    ledger = Ledger(
        document=source.id,
        refs=keys,
        links=assessment.naming.links,
        shares=shares,
        mentions=mentions,
        edges=tuple(occurrences.items()),
        domains=_domains(source),
        counts=dict(+counts),
    )
    return Projection(
        ledger, passages, evidence, rejections + assessment.judgement.rejected_entities
    )


def placed(
    assessment: Assessment, roots: Mapping[Ref, Ref], schema: GraphSchema
) -> Iterator[tuple[Chunk, Candidate, EdgeId | Rejection]]:
    """Yield each claim with its edge, or with its rejection, now that its ends are resolved."""
    named, loops = assessment.naming.named, schema.rule("no_self_loops")
    for chunk, claim, rejection in assessment.judgement.rulings:
        if rejection:
            yield chunk, claim, rejection
            continue
        source = roots[named[claim.source.name, claim.source.type].ref]
        target = roots[named[claim.target.name, claim.target.type].ref]
        if loops and source == target and claim.type not in loops.skip:
            reason = f"{claim.source.name!r} and {claim.target.name!r} are one entity."
            loop = Objection(Code.SELF_REFERENTIAL, reason)
            if loops.action == "reject":
                yield chunk, claim, rejected(claim, loop, loops.name)
                continue
            if all(flag.code != loop.code for flag in claim.flags):
                claim = replace(claim, flags=(*claim.flags, loop))
        if source > target and schema.relation(claim.type).symmetric:
            source, target = target, source
        yield chunk, claim, EdgeId(entity_key(source), claim.type, entity_key(target))


def _edges(
    assessment: Assessment, roots: Mapping[Ref, Ref], schema: GraphSchema
) -> tuple[dict[EdgeId, list[Evidence]], Counter[EdgeId], list[Rejection]]:
    found: dict[EdgeId, list[Evidence]] = defaultdict(list)
    occurrences: Counter[EdgeId] = Counter()
    rejections = []
    for chunk, claim, outcome in placed(assessment, roots, schema):
        if isinstance(outcome, Rejection):
            rejections.append(outcome)
        else:
            found[outcome] += evidence_of(assessment.source, chunk, claim, schema.max_quote_length)
            occurrences[outcome] += 1
    return {edge: _distinct(items) for edge, items in found.items()}, occurrences, rejections


def _distinct(evidence: list[Evidence]) -> list[Evidence]:
    """Keep the best claim for each position, with the properties of the others."""
    if len(evidence) == 1:
        return evidence
    places: dict[tuple[int, int], list[Evidence]] = defaultdict(list)
    for item in sorted(evidence, key=rank):
        # Chunks that overlap may each cut the same sentence in their own way.
        shared = (
            place
            for place, (first, *_) in places.items()
            if first.chunk != item.chunk and first.start < item.end and item.start < first.end
        )
        places[next(shared, (item.start, item.end))].append(item)
    return [replace(same[0], properties=merged_properties(same)) for same in places.values()]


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
        scoped = scoped and is_scoped(named.ref)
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
            terms=" ".join(terms(text)),
            facts_json=encode(facts[chunk.id]),
        )
        for chunk in source.chunks
    ]


def _domains(source: Source) -> tuple[str, ...]:
    given = source.metadata.get("domains", source.metadata.get("domain"))
    listed = given if isinstance(given, list) else [given]
    return tuple(sorted({domain for domain in listed if isinstance(domain, str) and domain}))
