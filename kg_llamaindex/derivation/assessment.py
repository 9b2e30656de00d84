"""All that follows from one document and the policy alone."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from kg_llamaindex.claims import Chunk, Evidence, Source, Span
from kg_llamaindex.derivation.resolution.in_document import Naming, resolve_document
from kg_llamaindex.derivation.resolution.registry import Registry
from kg_llamaindex.derivation.rules.candidate import Candidate, Rule
from kg_llamaindex.derivation.rules.judge import Judgement, Policy, judge, rule_name
from kg_llamaindex.documents.sources import RECOGNISED_KEY, date_of, title_of
from kg_llamaindex.errors import StoreError
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.negation import says_it_ended
from kg_llamaindex.keys import digest
from kg_llamaindex.periods import period_of
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.lookup import name_entries, page_at
from kg_llamaindex.storage.records import Header, Settings, encode
from kg_llamaindex.storage.refs import Ref, split

CONTEXT = 100


class Assessment(NamedTuple):
    """A document with its claims judged and its own names resolved."""

    source: Source
    judgement: Judgement
    naming: Naming

    def names(self) -> dict[Ref, str]:
        """Return each ref that the document uses, with its first leading spelling."""
        found: dict[Ref, str] = {}
        for (name, _), named in self.naming.named.items():
            if named.leading:
                found.setdefault(named.ref, name)
        return found


def assess(source: Source, policy: Policy) -> Assessment:
    """Judge a document's claims and resolve its names."""
    document = Grounder(source.text, title_of(source))
    judgement = judge(source, policy, document)
    naming = resolve_document(
        judgement.screened, policy.schema, document, document_key(source.id), pinned=source.pinned
    )
    return Assessment(source, judgement, naming)


def enrolled(registry: Registry, assessment: Assessment, schema: GraphSchema) -> Assessment:
    """Add a document's names to the registry, and return it as the never-merge pairs leave it."""
    source, apart, naming = assessment.source, set[tuple[Ref, Ref]](), assessment.naming
    while not (found := registry.apart(naming.refs)) <= apart:
        apart |= found
        document, scope = Grounder(source.text, title_of(source)), document_key(source.id)
        naming = resolve_document(
            assessment.judgement.screened, schema, document, scope, apart, source.pinned
        )
    assessment = assessment._replace(naming=naming)
    refs = assessment.names()
    registry.load(split(ref)[0] for group in (refs, *naming.links) for ref in group)
    registry.count(refs, naming.links, 1)
    return assessment


def version_of(source: Source) -> str:
    """Identify a document's content, apart from its claims."""
    described = [source.metadata, source.hidden_keys, source.pages, source.origin, source.parent]
    own = [[chunk.id, chunk.metadata] for chunk in source.chunks if chunk.metadata]
    return digest(source.text, encode(described + own))


def header_of(source: Source) -> Header:
    """Return the summary of a document that is stored beside it."""
    return Header(
        id=source.id,
        version=version_of(source),
        chunks=tuple(chunk.id for chunk in source.chunks),
        metadata=source.metadata,
        hidden_keys=source.hidden_keys,
        pages=source.pages,
        recipe=source.recipe,
        model=source.model,
        origin=source.origin,
        parent=source.parent,
        hooks=source.hooks,
        root=source.root,
        file_digest=source.reading.file if source.reading else None,
        chunk_metadata={chunk.id: chunk.metadata for chunk in source.chunks if chunk.metadata},
        failures={c.id: c.extraction.failure for c in source.chunks if c.extraction.failure},
    )


def evidence_of(
    source: Source, chunk: Chunk, claim: Candidate, longest: int | None
) -> list[Evidence]:
    """Cut a claim's evidence from the document. A claim that was not located cites its chunk."""
    text = source.text
    spans = claim.spans or ((chunk.start, chunk.end),)
    has_ended = says_it_ended(claim.evidence, claim.source, claim.target)
    period = (
        period_of(claim.properties, has_ended, date_of(source))
        if has_ended or claim.properties
        else None
    )
    return [
        Evidence(
            document=source.id,
            chunk=_chunk_at(source, chunk, start).id,
            start=start,
            end=end,
            text=text[start:end],
            context_before=text[max(0, start - CONTEXT) : start],
            context_after=text[end : end + CONTEXT],
            page=page_at(source.pages, start) if source.pages else None,
            grounded=bool(claim.spans),
            confidence=claim.confidence,
            properties=claim.properties,
            notes=claim.notes + _how_read(source, start, end),
            flags=claim.flags,
            verified=claim.verified,
            model=claim.model,
            confirmed=claim.confirmed,
            period=period,
        )
        for start, end in (_excerpt(text, span, claim, longest) for span in spans)
    ]


def _how_read(source: Source, start: int, end: int) -> tuple[str, ...]:
    pages = source.metadata.get(RECOGNISED_KEY)
    if not isinstance(pages, list):
        return ()
    own = {page_at(source.pages, at) or 1 for at in (start, end - 1)}
    return ("recognised text",) if any(page in pages for page in own) else ()


def _excerpt(text: str, span: Span, claim: Candidate, longest: int | None) -> Span:
    """Cut an overlong span down to whole words around the claim's ends."""
    start, end = span
    if longest is None or end - start <= longest:
        return span
    found = [text.find(mention.name, start, end) for mention in (claim.source, claim.target)]
    first, last = min((at for at in found if at >= 0), default=start), max(*found, start)
    margin = max(0, longest - (last - first) - len(claim.source.name + claim.target.name)) // 2
    low = max(start, min(first - margin, end - longest))
    if low > start:
        low = text.find(" ", low - 1, first) + 1 or low
    high = min(end, low + longest)
    return low, high if high == end else max(text.rfind(" ", low, high + 1), low + longest // 2)


def _chunk_at(source: Source, own: Chunk, offset: int) -> Chunk:
    """An imported claim may quote text outside the chunk that holds it."""
    if own.start <= offset < own.end:
        return own
    return source.chunks[bisect_right(source.chunks, offset, key=lambda chunk: chunk.start) - 1]


def policy_of(settings: Settings, functions: Sequence[Rule]) -> Policy:
    """Return the rules in force, or raise if those written in Python were not supplied."""
    if not settings.rules_on:
        return Policy(settings.schema.model_copy(update={"rules": ()}))
    given = {rule_name(function): function for function in functions}
    if missing := [name for name in settings.functions if name not in given]:
        raise StoreError(
            f"This graph was filtered by rules written in Python ({', '.join(missing)}), and they "
            "cannot be stored. Open it from Python with rules=[...], or drop them with "
            "refilter(rules=True) or 'kg refilter --drop-python-rules'."
        )
    return Policy(settings.schema, tuple(given[name] for name in settings.functions))


def registry_of(reader: Reader) -> Registry:
    """Return a registry that reads its entries from a store."""
    return Registry(lambda keys: name_entries(reader, keys))
