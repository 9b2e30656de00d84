"""The rules that a schema file can name. Each objects, amends the candidate or returns None.

An objection that is a `Flag` is a hunch, which the rule's `unsure` option may let pass.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import Code, Flag, Objection
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.derivation.rules.namesakes import mistaken
from kg_llamaindex.grounding.cues import find_cues
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.hedges import hedge
from kg_llamaindex.grounding.languages import is_english
from kg_llamaindex.grounding.names import differ_in_legal_form, kind_of, name_key
from kg_llamaindex.grounding.negation import denial, is_outcome
from kg_llamaindex.grounding.roles import misreading
from kg_llamaindex.grounding.statements import Cast, Sentence
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.rule_settings import RuleSetting
from kg_llamaindex.schema.spelling import in_words

VERIFY_THRESHOLD = 0.5

Outcome = Objection | Candidate | None


class Scope(NamedTuple):
    """What a built-in rule may consult."""

    setting: RuleSetting
    schema: GraphSchema
    document: Grounder
    cast: Cast


def turned(claim: Candidate, note: str, label: str | None = None) -> Candidate:
    """Return the claim with its ends exchanged."""
    return replace(
        claim,
        source=claim.target,
        target=claim.source,
        type=label or claim.type,
        notes=(*claim.notes, note),
    )


def _no_self_loops(claim: Candidate, scope: Scope) -> Outcome:
    source, target = claim.source, claim.target
    if source.type and target.type and source.type != target.type:
        return None
    if differ_in_legal_form(source.name, target.name):
        return None
    kind = kind_of(source.type or target.type)
    if name_key(source.name, kind) == name_key(target.name, kind):
        return Objection(Code.SELF_REFERENTIAL, f"Both ends are {source.name!r}.")
    return None


def _endpoint_types(claim: Candidate, scope: Scope) -> Outcome:
    relation = scope.schema.relation(claim.type)
    source, target = claim.source.type, claim.target.type
    if relation.allows(source, target):
        return None
    if relation.allows(target, source) and (scope.setting.flip or relation.symmetric):
        return claim if relation.symmetric else turned(claim, "flipped")
    end, kind, allowed = "source", source, relation.source
    if relation.allows(source, None):
        end, kind, allowed = "target", target, relation.target
    expected = f"; it takes {', '.join(allowed)}" if allowed and kind not in allowed else ""
    return Objection(Code.ENDPOINT_TYPE, f"The {end} of {claim.type} cannot be {kind}{expected}.")


def outside_patterns(
    schema: GraphSchema, first: str | None, kind: str, last: str | None
) -> Objection | None:
    """Object unless the schema's patterns allow this relation between these types."""
    orders = ((first, last), (last, first)) if schema.relation(kind).symmetric else ((first, last),)
    for source, label, target in schema.patterns:
        if label == kind and any(a in (source, None) and b in (target, None) for a, b in orders):
            return None
    pattern = f"({first}, {kind}, {last})"
    return Objection(Code.PATTERN_NOT_ALLOWED, f"{pattern} is not among the schema's patterns.")


def _patterns(claim: Candidate, scope: Scope) -> Outcome:
    return outside_patterns(scope.schema, claim.source.type, claim.type, claim.target.type)


def _min_confidence(claim: Candidate, scope: Scope) -> Outcome:
    own = scope.schema.relation(claim.type).min_confidence
    least = (scope.setting.threshold or 0) if own is None else own
    if claim.confidence is not None and claim.confidence < least:
        return Objection(Code.LOW_CONFIDENCE, f"Confidence {claim.confidence} is under {least}.")
    return None


def _evidence(claim: Candidate, scope: Scope) -> Outcome:
    document, is_sure = scope.document, True
    if claim.unlocated_quote and not claim.spans:
        reason = "Its quote is not in the document."
    elif not claim.spans:
        reason = f"No passage names both {claim.source.name!r} and {claim.target.name!r}."
    elif len(claim.evidence) < scope.setting.min_length:
        reason, is_sure = f"The evidence is under {scope.setting.min_length} characters.", False
    elif missing := document.unnamed(claim.spans, claim.source, claim.target):
        reason = f"The evidence does not name {' or '.join(repr(end.name) for end in missing)}."
        is_sure = not all(document.supplies(claim.spans, end) for end in missing)
    else:
        return None
    return (Objection if is_sure else Flag)(Code.MISSING_EVIDENCE, reason)


def _cues(claim: Candidate, scope: Scope) -> Outcome:
    relation = scope.schema.relation(claim.type)
    if not (cues := relation.cues):
        return None
    if found := find_cues(claim.evidence, cues, relation.not_cues):
        return replace(claim, notes=(*claim.notes, f"cue: {found[0][0]}"))
    if other_sense := find_cues(claim.evidence, relation.not_cues):
        start, end = other_sense[0][1]
        phrase = claim.evidence[start:end]
        is_sure = find_cues(phrase, cues) or is_outcome(claim.evidence, start, end)
        reason = f"{phrase!r} is no cue for {claim.type}."
        return (Objection if is_sure else Flag)(Code.MISSING_EVIDENCE, reason)
    if relation.implied or find_cues(claim.evidence, (*relation.hints, *relation.reverse_cues)):
        return None
    reason = f"The evidence has no cue for {claim.type}, such as {', '.join(map(repr, cues[:4]))}."
    return Flag(Code.MISSING_EVIDENCE, reason)


def _negation(claim: Candidate, scope: Scope) -> Outcome:
    relation = scope.schema.relation(claim.type)
    cues = (*relation.cues, *relation.hints, *relation.reverse_cues) or [
        word for word in in_words(claim.type).split() if word not in STOP_WORDS
    ]
    wary = scope.setting.hypotheticals
    return denial(claim.evidence, cues, claim.source, claim.target, hypotheticals=wary)


def _sentences(quote: str, claim: Candidate, scope: Scope) -> list[Sentence]:
    source, target = (
        replace(end, aliases=(*end.aliases, *defined))
        if (defined := scope.document.defined_names(end.name))
        else end
        for end in (claim.source, claim.target)
    )
    return scope.cast.laid_out(quote, source, target)


def _roles(claim: Candidate, scope: Scope) -> Outcome:
    if namesake := mistaken(claim, scope.cast, scope.document):
        return namesake
    relation, sentences = (
        scope.schema.relation(claim.type),
        _sentences(claim.evidence, claim, scope),
    )
    flag = misreading(sentences, relation, claim.source, claim.target)
    if flag and flag.code == Code.NOT_STATED and scope.schema.rule("cues"):
        words = (*relation.cues, *relation.hints, *relation.reverse_cues)
        flag = flag if len(sentences) > 1 and find_cues(claim.evidence, words) else None
    return flag if flag and is_english(claim.evidence) else None


def _hedges(claim: Candidate, scope: Scope) -> Outcome:
    quote = scope.document.in_full(claim.spans)
    found = hedge(_sentences(quote, claim, scope), scope.schema.relation(claim.type), quote)
    is_said = any(flag.code in (Code.NEGATED, Code.HYPOTHETICAL) for flag in claim.flags)
    return None if is_said and isinstance(found, Flag) else found


def _required_properties(claim: Candidate, scope: Scope) -> Outcome:
    schema = scope.schema
    holders = [(claim.type, claim.properties, schema.properties_of_relation(claim.type))]
    for end in (claim.source, claim.target):
        holders.append((repr(end.name), end.properties, schema.properties_of_entity(end.type)))
    for holder, values, declared in holders:
        if lacking := [
            key for key, kind in declared.items() if kind.required and key not in values
        ]:
            return Objection(Code.MISSING_METADATA, f"{holder} lacks {', '.join(lacking)}.")
    return None


def _verify(claim: Candidate, scope: Scope) -> Outcome:
    least = VERIFY_THRESHOLD if scope.setting.threshold is None else scope.setting.threshold
    if claim.verified is None:
        unscored = Objection(Code.NOT_VERIFIED, "No model has checked it yet. Build again.")
        return replace(claim, flags=(*claim.flags, unscored))
    if claim.verified < least:
        reason = f"A model put the chance that the evidence states it at {claim.verified}."
        return Objection(Code.NOT_VERIFIED, reason)
    return None


# most_specific compares claims with each other, so the judge applies it.
CLAIM_RULES: dict[str, Callable[[Candidate, Scope], Outcome]] = {
    "no_self_loops": _no_self_loops,
    "endpoint_types": _endpoint_types,
    "patterns": _patterns,
    "min_confidence": _min_confidence,
    "evidence": _evidence,
    "cues": _cues,
    "negation": _negation,
    "roles": _roles,
    "hedges": _hedges,
    "required_properties": _required_properties,
    "verify": _verify,
}
NEED_TEXT = frozenset({"evidence", "cues", "negation", "roles", "hedges", "verify"})
