"""Gives each claim its edge, now that its ends are entities. Here the user has the last word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import ADDED, Chunk, Code, Objection, Rejection
from kg_llamaindex.derivation.assessment import Assessment
from kg_llamaindex.derivation.resolution.registry import Registry
from kg_llamaindex.derivation.rules.builtin import turned
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.derivation.rules.judge import rejected
from kg_llamaindex.keys import digest
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import upper_snake
from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.refs import Ref, split
from kg_llamaindex.storage.variants import may_be_one, values_of, variant_of


class Placement(NamedTuple):
    """A claim with its edge or rejection. A denial also has the edge that it `denies`."""

    chunk: Chunk
    claim: Candidate
    outcome: EdgeId | Rejection
    denies: EdgeId | None = None


@lru_cache(maxsize=65536)
def entity_key(root: Ref) -> str:
    """Return the key of the entity that a ref names."""
    return digest(root)


def edge_between(source: Ref, kind: str, target: Ref, schema: GraphSchema) -> EdgeId:
    """Return the edge between two roots, as it is stored: not by an inverse, and one way round."""
    relation = schema.relation(kind)
    if relation.inverse_of:
        return edge_between(target, relation.inverse_of, source, schema)
    if source > target and relation.symmetric:
        source, target = target, source
    return EdgeId(entity_key(source), kind, entity_key(target))


class Wishes:
    """The user's decisions about facts, by the edges that they are about at present."""

    def __init__(
        self, decisions: Iterable[Decision], registry: Registry, schema: GraphSchema
    ) -> None:
        self._schema, self._by_edge = schema, defaultdict[EdgeId, list[Decision]](list)
        listed = list(decisions)
        registry.load(split(ref)[0] for decision in listed for ref in decision.refs)
        for decision in listed:
            source, target = map(registry.root, decision.refs)
            self._by_edge[edge_between(source, decision.type, target, schema)].append(decision)

    def __bool__(self) -> bool:
        return bool(self._by_edge)

    def on(self, edge: EdgeId, properties: Mapping[str, object]) -> list[Decision]:
        """Return those about a claim. One about its event comes first, and then a rejection."""
        relation = self._schema.relation(edge.type)
        own = values_of(properties, relation)
        fitting = (
            decision
            for decision in self._by_edge.get(edge.base, ())
            if may_be_one(own, values_of(decision.values, relation), relation)
        )
        return sorted(fitting, key=lambda d: (not d.values, d.kind != "reject", d.key))


def placed(
    assessment: Assessment,
    roots: Mapping[Ref, Ref],
    schema: GraphSchema,
    wishes: Wishes | None = None,
) -> Iterator[Placement]:
    """Yield each claim's placement. An edge's variant is as this document gives it."""
    named, loops = assessment.naming.named, schema.rule("no_self_loops")
    is_added = assessment.source.id.startswith(ADDED)

    def edge_of(claim: Candidate) -> EdgeId:
        source, target = (
            roots[named[end.name, end.type].ref] for end in (claim.source, claim.target)
        )
        return edge_between(
            source, schema.relation_type(claim.type) or upper_snake(claim.type), target, schema
        )

    for chunk, claim, rejection in assessment.judgement.rulings:
        is_denial = bool(rejection and rejection.code == Code.NEGATED)
        has_ends = all((end.name, end.type) in named for end in (claim.source, claim.target))
        if rejection and not (has_ends and (wishes or is_denial)):
            yield Placement(chunk, claim, rejection)
            continue
        relation = schema.relation(claim.type)
        if is_denial and not relation.allows(claim.source.type, claim.target.type):
            claim = turned(claim, "flipped")
        edge = edge_of(claim)
        own = (
            (d for d in wishes.on(edge, claim.properties) if is_added == (d.kind == "add"))
            if wishes
            else ()
        )
        wish = next((d for d in own if d.over_denial or not is_denial), None)
        if wish and wish.kind == "reject":
            reason = f"The user rejected it. {wish.reason}".strip()
            rejection = rejected(claim, Objection(Code.REJECTED_BY_USER, reason))
        elif wish:
            claim, rejection = _as_wished(claim, wish), None
            edge = edge_of(claim)
        elif (
            not rejection and loops and edge.source == edge.target and claim.type not in loops.skip
        ):
            reason = f"{claim.source.name!r} and {claim.target.name!r} are one entity."
            loop = Objection(Code.SELF_REFERENTIAL, reason)
            if loops.action == "reject":
                rejection = rejected(claim, loop, loops.name)
            elif all(flag.code != loop.code for flag in claim.flags):
                claim = replace(claim, flags=(*claim.flags, loop))
        if rejection:
            yield Placement(chunk, claim, rejection, edge if is_denial else None)
            continue
        relation = schema.relation(edge.type)
        if relation.distinct_by or relation.identified_by:
            edge = edge._replace(variant=variant_of(values_of(claim.properties, relation)))
        yield Placement(chunk, claim, edge)


def _as_wished(claim: Candidate, wish: Decision) -> Candidate:
    if wish.turned:
        claim = turned(claim, "reversed by the user")
    if wish.becomes:
        claim = replace(claim, type=wish.becomes, notes=(*claim.notes, f"claimed as {claim.type}"))
    how = "Added" if wish.kind == "add" else "Accepted"
    return replace(claim, flags=(), confirmed=f"{how} by the user. {wish.reason}".strip())


def given_edges(
    assessment: Assessment, roots: Mapping[Ref, Ref], schema: GraphSchema
) -> Iterator[EdgeId]:
    """Yield the edges that a document's claims give where the user has no wishes."""
    places = placed(assessment, roots, schema, Wishes((), Registry(lambda _: {}), schema))
    return (place.outcome for place in places if isinstance(place.outcome, EdgeId))
