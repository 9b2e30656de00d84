"""Scores configurations on the facts that a user has accepted or rejected."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from kg_llamaindex.derivation.assessment import registry_of
from kg_llamaindex.derivation.placing import entity_key
from kg_llamaindex.evaluation.verdicts import Fact, Verdict, fact_in, fact_of
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import fact_decisions
from kg_llamaindex.storage.refs import split


class Reviewed(NamedTuple):
    """Each way to state one fact, and whether it is right as it was claimed."""

    ways: frozenset[Fact]
    is_right: bool


def reviewed_facts(reader: Reader, schema: GraphSchema) -> list[Reviewed]:
    """Return the verdicts. A fact that had to be corrected counts as wrong."""
    decisions, registry = (
        [d for d in fact_decisions(reader) if d.kind != "add"],
        registry_of(reader),
    )
    registry.load(split(ref)[0] for decision in decisions for ref in decision.refs)
    keys = {ref: entity_key(registry.root(ref)) for decision in decisions for ref in decision.refs}
    entities = reader.entities(set(keys.values()))
    return [
        Reviewed(
            frozenset(fact_of(one, d.type, other, schema) for one, other in product(*ends)),
            d.kind == "accept" and not d.becomes and not d.turned,
        )
        for d in decisions
        if len(ends := [entities[keys[ref]].forms for ref in d.refs if keys[ref] in entities]) == 2
    ]


def review_score(
    verdicts: Sequence[Verdict], reviewed: Sequence[Reviewed], schema: GraphSchema
) -> dict[str, int]:
    """Count how many of the right facts, and of the wrong ones, are kept and are doubted."""
    kept = {fact_in(v.claim, schema) for v in verdicts if v.edge}
    sure = {fact_in(v.claim, schema) for v in verdicts if v.edge and not v.claim.flags}
    counts: dict[str, int] = {}
    for name, is_right in (("right", True), ("wrong", False)):
        own = [one.ways for one in reviewed if one.is_right == is_right]
        held = [ways for ways in own if not ways.isdisjoint(kept)]
        counts |= {name: len(own), f"{name}_kept": len(held)}
        counts[f"{name}_doubted"] = sum(ways.isdisjoint(sure) for ways in held)
    return counts
