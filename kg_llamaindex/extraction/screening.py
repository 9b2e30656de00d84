"""Enforces a schema's types on an extraction, one item at a time."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kg_llamaindex.claims import (
    DENIED,
    DENIED_BY,
    Claim,
    Code,
    Extraction,
    Mention,
    Objection,
    Rejection,
)
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.parts import fitted


def screen(extraction: Extraction, schema: GraphSchema) -> Extraction:
    """Spell each type as the schema does, and give a defect to each item of another type."""
    mentions = tuple(_mention(mention, schema) for mention in extraction.mentions)
    claims = tuple(_claim(claim, mentions, schema) for claim in extraction.claims)
    return replace(extraction, mentions=mentions, claims=claims)


def rejection(
    document: str,
    claim: Claim,
    mentions: Sequence[Mention],
    objection: Objection,
    chunk_text: str,
) -> Rejection:
    """Return the record of a claim that gave no edge."""
    source, target = (
        mentions[end] if isinstance(end, int) else Mention(end)
        for end in (claim.source, claim.target)
    )
    quotes = [chunk_text[start:end] for start, end in claim.spans]
    return Rejection(
        document=document,
        source=source.name,
        type=claim.type,
        target=target.name,
        code=objection.code,
        reason=objection.reason,
        source_type=source.type,
        target_type=target.type,
        quote=" … ".join(quotes) or claim.quote,
        model=claim.model,
    )


def unused_entities(document: str, screened: Extraction) -> Iterator[Rejection]:
    """Yield the rejected entities that no claim points at, and so no other record explains."""
    used = {end for claim in screened.claims for end in (claim.source, claim.target)}
    for position, mention in enumerate(screened.mentions):
        if mention.defect and position not in used:
            code, reason = mention.defect.code, mention.defect.reason
            yield Rejection(document, mention.name, None, None, code, reason, mention.type)


def _mention(mention: Mention, schema: GraphSchema) -> Mention:
    if mention.defect:
        return mention
    kind = mention.type and schema.entity_type(mention.type)
    if mention.type and not kind:
        reason = f"{mention.name!r} has the type {mention.type}, and {_lacks(schema, 'entity')}."
        return replace(mention, defect=Objection(Code.INVALID_TYPE, reason))
    if kind == mention.type and not mention.properties:
        return mention
    properties = fitted(mention.properties, schema.properties_of_entity(kind))
    return replace(mention, type=kind, properties=properties)


def _claim(claim: Claim, mentions: Sequence[Mention], schema: GraphSchema) -> Claim:
    label = schema.relation_type(claim.type)
    defect = claim.defect
    if not defect and not label:
        defect = Objection(
            Code.INVALID_TYPE, f"It is {claim.type}, and {_lacks(schema, 'relation')}."
        )
    for end in (claim.source, claim.target):
        if not defect and isinstance(end, int):
            defect = mentions[end].defect
    if claim.properties and (not defect or defect.code == Code.NEGATED):
        defect = as_denial(claim) or defect
    label = label or claim.type
    if label == claim.type and defect is claim.defect and not claim.properties:
        return claim
    properties = fitted(claim.properties, schema.properties_of_relation(label))
    return replace(claim, type=label, properties=properties, defect=defect)


def _lacks(schema: GraphSchema, what: str) -> str:
    return f"the schema {schema.name!r} has no such {what} type"


def as_denial(claim: Claim) -> Objection | None:
    """Return what keeps a claim from being an edge, if its properties make it a denial."""
    if by := claim.properties.get(DENIED_BY):
        return Objection(Code.NEGATED, f"{by} denies it.")
    is_denied = str(claim.properties.get(DENIED)).lower() in ("true", "yes", "1")
    return Objection(Code.NEGATED, "The text denies it.") if is_denied else None
