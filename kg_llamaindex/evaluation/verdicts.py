"""What one configuration makes of each claim, worked out in memory."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kg_llamaindex.claims import Code, Data, Mention, Objection, Source
from kg_llamaindex.derivation.assessment import assess, enrolled
from kg_llamaindex.derivation.placing import placed
from kg_llamaindex.derivation.resolution.registry import Fetch, Registry
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.derivation.rules.judge import Policy, candidate_of
from kg_llamaindex.documents.sources import title_of
from kg_llamaindex.evaluation.stock import Stock, stock_spelling
from kg_llamaindex.extraction.screening import as_denial
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.words import fold
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import type_key
from kg_llamaindex.storage.elements import EdgeId

Fact = tuple[str, str, str]

_IGNORED = re.compile(r"[\s_\"'‘’“”]")
# The stock extractor has no limit and asks for no citation, so it would never see these defects.
_ONLY_OURS = (Code.OVER_LIMIT, Code.MISSING_EVIDENCE, Code.UNSTORABLE)


class Verdict(Data, frozen=True):
    """A claim as it was `given` and as it was left. It has an `edge` or an `objection`."""

    given: Candidate
    claim: Candidate
    grounded: bool
    edge: EdgeId | None = None
    objection: Objection | None = None
    rule: str | None = None


def fact_of(source: str, relation: str, target: str, schema: GraphSchema) -> Fact:
    """Return what all statements of a fact share, whatever their case, spacing and direction."""
    one, other = (_IGNORED.sub("", fold(name)) for name in (source, target))
    name = schema.relation_type(relation) or relation
    declared = schema.relation(name)
    if declared.inverse_of or (declared.symmetric and one > other):
        one, other = other, one
    return one, type_key(declared.inverse_of or name), other


def fact_in(claim: Candidate, schema: GraphSchema) -> Fact:
    """Return the fact that a claim states."""
    return fact_of(claim.source.name, claim.type, claim.target.name, schema)


def typed_verdicts(sources: Sequence[Source], policy: Policy, decisions: Fetch) -> list[Verdict]:
    """Apply types, rules and resolution as a build does."""
    registry = Registry(decisions)
    unread = (replace(source, verdicts={}) for source in sources)
    assessments = [enrolled(registry, assess(source, policy), policy.schema) for source in unread]
    verdicts = []
    for assessment in assessments:
        roots = {ref: registry.root(ref) for ref in assessment.names()}
        outcomes = placed(assessment, roots, policy.schema)
        for (given, grounded, _), (_, claim, outcome, _) in zip(
            _claims(assessment.source), outcomes, strict=True
        ):
            if isinstance(outcome, EdgeId):
                verdicts.append(Verdict(given, claim, grounded, outcome))
            else:
                objection = Objection(outcome.code, outcome.reason)
                verdicts.append(Verdict(given, claim, grounded, None, objection, outcome.rule))
    return verdicts


def stock_verdicts(sources: Sequence[Source], replayed: Stock | None) -> list[Verdict]:
    """Apply the stock validation, unless the claims come from the stock extractor itself.

    As in the stock stores, an entity is a name.
    """
    verdicts = []
    for source in sources:
        for given, grounded, defect in _claims(source):
            if replayed and (not defect or defect.code in _ONLY_OURS):
                defect = replayed.objection(given.source, given.type, given.target)
            label = stock_spelling(given.type)
            edge = None if defect else EdgeId(_node(given.source), label, _node(given.target))
            verdicts.append(Verdict(given, given, grounded, edge, defect))
    return verdicts


def _node(mention: Mention) -> str:
    return mention.name.replace('"', " ")


def _claims(source: Source) -> Iterator[tuple[Candidate, bool, Objection | None]]:
    """Yield each claim, whether its evidence names both ends, and its defect."""
    document = Grounder(source.text, title_of(source))
    for chunk in source.chunks:
        for claim in chunk.extraction.claims:
            given = candidate_of(source, chunk, claim, chunk.extraction.mentions)
            ends = given.source, given.target
            is_named = all(end.name for end in ends)
            grounded = is_named and bool(given.spans) and not document.unnamed(given.spans, *ends)
            yield given, grounded, as_denial(claim) or claim.defect
