"""Gives each claim of a document its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import (
    Chunk,
    Claim,
    Code,
    Extraction,
    Flag,
    Mention,
    Objection,
    Rejection,
    Source,
    Verdict,
    is_manual,
)
from kg_llamaindex.derivation.rules.builtin import CLAIM_RULES, NEED_TEXT, Scope, turned
from kg_llamaindex.derivation.rules.candidate import Candidate, Rule
from kg_llamaindex.documents.storable import escaped
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.screening import screen, unused_entities
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.grounding.statements import Cast
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.rule_settings import RuleSetting


@dataclass(frozen=True)
class Policy:
    """A schema's types and rules, followed by rules written in Python."""

    schema: GraphSchema
    functions: tuple[Rule, ...] = ()


class Ruling(NamedTuple):
    """One claim as the rules left it. It is kept unless there is a `rejection`."""

    chunk: Chunk
    candidate: Candidate
    rejection: Rejection | None


class Judgement(NamedTuple):
    """A ruling for each claim, in order; each chunk's screened extraction; rejected entities."""

    rulings: list[Ruling]
    screened: list[Extraction]
    rejected_entities: list[Rejection]


def rule_name(function: Rule) -> str:
    """Return the name under which a store remembers a rule."""
    name = getattr(function, "__name__", type(function).__name__)
    if not callable(function) or name == "<lambda>":
        raise InputError(
            f"A rule in Python must be a named function, not {function!r}. "
            "Built-in rules go in the schema: schema.replace(rules=[...])."
        )
    return str(name)


def judge(source: Source, policy: Policy, document: Grounder) -> Judgement:
    """Screen every claim and apply the rules in order. The first objection rejects."""
    settings = [rule for rule in policy.schema.rules if rule.name in CLAIM_RULES]
    if is_manual(source.id):
        settings = [rule for rule in settings if rule.name not in NEED_TEXT]
    screened = [screen(chunk.extraction, policy.schema) for chunk in source.chunks]
    rulings = []
    for chunk, extraction in zip(source.chunks, screened, strict=True):
        ruled, cast = [], Cast(mention for mention in extraction.mentions if not mention.defect)
        scopes = [Scope(setting, policy.schema, document, cast) for setting in settings]
        for claim in extraction.claims:
            candidate = candidate_of(source, chunk, claim, extraction.mentions)
            if claim.defect:
                ruled.append(Ruling(chunk, candidate, rejected(candidate, claim.defect)))
            else:
                ruled.append(Ruling(chunk, *_apply(candidate, scopes, policy)))
        if source.verdicts:
            ruled = [_with_verdict(ruling, source.verdicts) for ruling in ruled]
        if setting := policy.schema.rule("most_specific"):
            ruled = [_most_specific(ruling, ruled, policy.schema, setting) for ruling in ruled]
        rulings += ruled
    entities = [item for part in screened for item in unused_entities(source.id, part)]
    return Judgement(rulings, screened, entities)


def rejected(claim: Candidate, objection: Objection, rule: str | None = None) -> Rejection:
    """Return the record of a candidate's rejection."""
    return Rejection(
        document=claim.document,
        source=claim.source.name,
        type=claim.type,
        target=claim.target.name,
        code=str(objection.code),
        reason=objection.reason,
        source_type=claim.source.type,
        target_type=claim.target.type,
        quote=claim.evidence or claim.unlocated_quote,
        rule=rule,
        model=claim.model,
    )


def candidate_of(
    source: Source, chunk: Chunk, claim: Claim, mentions: Sequence[Mention]
) -> Candidate:
    """Return a claim with its ends looked up and its spans counted from the document's start."""
    spans = tuple((chunk.start + start, chunk.start + end) for start, end in claim.spans)
    first, second = claim.source, claim.target
    return Candidate(
        document=source.id,
        source=mentions[first] if isinstance(first, int) else Mention(first),
        type=claim.type,
        target=mentions[second] if isinstance(second, int) else Mention(second),
        evidence=" ".join(source.text[start:end] for start, end in spans),
        confidence=claim.confidence,
        properties=claim.properties,
        metadata=source.metadata,
        spans=spans,
        unlocated_quote=claim.quote,
        verified=claim.verified,
        model=claim.model,
    )


def _apply(
    claim: Candidate, scopes: Sequence[Scope], policy: Policy
) -> tuple[Candidate, Rejection | None]:
    for scope in scopes:
        if claim.type in scope.setting.skip:
            continue
        verdict = CLAIM_RULES[scope.setting.name](claim, scope)
        if isinstance(verdict, Candidate):
            claim = verdict
        elif verdict and scope.setting.only_flags(is_hunch=isinstance(verdict, Flag)):
            claim = replace(claim, flags=(*claim.flags, Objection(verdict.code, verdict.reason)))
        elif verdict:
            return claim, rejected(claim, verdict, scope.setting.name)
    if inverse := policy.schema.relation(claim.type).inverse_of:
        claim = turned(claim, f"stated as {claim.type}", inverse)
    for function in policy.functions:
        returned: object = function(claim)
        if returned is None:
            continue
        if not isinstance(returned, Objection):
            raise InputError(
                f"The rule {rule_name(function)} returned {returned!r}. "
                "Return Objection(code, reason) to reject, Flag(code, reason) to mark, or None."
            )
        objection = Objection(escaped(str(returned.code)), escaped(str(returned.reason)))
        if not isinstance(returned, Flag):
            return claim, rejected(claim, objection, rule_name(function))
        claim = replace(claim, flags=(*claim.flags, objection))
    return claim, None


def _with_verdict(ruling: Ruling, verdicts: Mapping[str, Verdict]) -> Ruling:
    claim = ruling.candidate
    if ruling.rejection or not (verdict := verdicts.get(claim.key)):
        return ruling
    reason = f"{verdict.model or 'A model'}: {verdict.reason}"
    if verdict.holds:
        return ruling._replace(candidate=replace(claim, flags=(), confirmed=reason))
    return ruling._replace(
        rejection=rejected(claim, Objection(Code.NOT_VERIFIED, reason), "verify")
    )


def _most_specific(
    ruling: Ruling, others: Sequence[Ruling], schema: GraphSchema, setting: RuleSetting
) -> Ruling:
    claim = ruling.candidate
    for other in (other.candidate for other in others if not other.rejection):
        if (
            not ruling.rejection
            and (not other.flags or claim.flags)
            and claim.type not in setting.skip
            and claim.type in schema.relation(other.type).displaces
            and lookup_key(claim.source.name) == lookup_key(other.source.name)
            and lookup_key(claim.target.name) == lookup_key(other.target.name)
            and any(a < d and c < b for a, b in claim.spans for c, d in other.spans)
        ):
            objection = Objection(Code.LESS_SPECIFIC, f"The same evidence gives {other.type}.")
            if setting.action == "flag":
                return ruling._replace(candidate=replace(claim, flags=(*claim.flags, objection)))
            return ruling._replace(rejection=rejected(claim, objection, setting.name))
    return ruling
