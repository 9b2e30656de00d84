"""Ranks passages by the best pair that each is part of.

A question that takes two hops has words that no one passage covers. So the best passages are each
paired with those that mention the same entities. A pair scores for what it covers together, and
more if the entity is rare.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from kg_llamaindex.grounding.words import terms
from kg_llamaindex.query.filters import Filters
from kg_llamaindex.query.relevance import Relevance, best_first, rarity
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Entity, Passage
from kg_llamaindex.vectors import Vector

SEEDS = 7
DENSE_WEIGHT = 1.0
BRIDGE_WEIGHT = 0.3
"""For the rarest entity."""
OWN_WEIGHT = 0.25
"""For what a passage scores alone, which puts the better of a pair first."""

# These bound the work, not the ranking.
CANDIDATES = 40
MAX_NEIGHBOURS = 400


class Hit(NamedTuple):
    """A passage and, if an entity bridges its best pair, that entity and the other passage."""

    passage: Passage
    score: float
    via: Entity | None = None
    partner: Passage | None = None


def search(
    reader: Reader,
    question: str,
    vector: Vector | None,
    top_k: int,
    filters: Filters,
    *,
    bridged: bool = True,
) -> list[Hit]:
    """Return the best passages. Unless it is `bridged`, the search leaves the graph out."""
    relevance = Relevance(reader, question, vector, filters)
    relevance.gather(max(CANDIDATES, top_k))
    if not relevance.passages:
        return []
    seeds = best_first({key: _alone(relevance, key) for key in relevance.passages})[:SEEDS]
    mentioned = reader.mentioned_in(seeds) if bridged else {}
    entities = reader.entities({key for keys in mentioned.values() for key in keys})
    bridges = _bridges(entities.values(), set(terms(question)), filters)
    neighbours = reader.mentioning(bridges)
    relevance.show([key for keys in neighbours.values() for key in keys])

    passages, shares = relevance.passages, {k: np.array(v) for k, v in relevance.shares.items()}
    best = {key: Hit(passage, _alone(relevance, key)) for key, passage in passages.items()}
    for seed in seeds:
        for key in sorted(bridges.intersection(mentioned.get(seed, ()))):
            bonus = (
                BRIDGE_WEIGHT
                * rarity(entities[key].chunks, relevance.total)
                / rarity(2, relevance.total)
            )
            for other in (
                other for other in neighbours[key] if other in passages and other != seed
            ):
                dense = relevance.cosines.get(seed, 0) + relevance.cosines.get(other, 0)
                score = (
                    float(np.maximum(shares[seed], shares[other]).sum())
                    + DENSE_WEIGHT * dense
                    + bonus
                )
                for own, partner in ((seed, other), (other, seed)):
                    if score > best[own].score:
                        best[own] = Hit(passages[own], score, entities[key], passages[partner])
    scores = {key: hit.score + OWN_WEIGHT * _alone(relevance, key) for key, hit in best.items()}
    return [best[key]._replace(score=scores[key]) for key in best_first(scores)[:top_k]]


def _alone(relevance: Relevance, key: str) -> float:
    return sum(relevance.shares[key]) + DENSE_WEIGHT * relevance.cosines.get(key, 0)


def _bridges(entities: Iterable[Entity], asked: Collection[str], filters: Filters) -> set[str]:
    """Return the entities that can bridge, rarest first while there is room.

    One that the question names leads to passages that search finds anyway, not to a next hop.
    """
    chosen, room = set(), MAX_NEIGHBOURS
    for entity in sorted(entities, key=lambda entity: (entity.chunks, entity.key)):
        if 1 < entity.chunks <= room and filters.allows_entity(entity):
            name = set(terms(entity.name))
            if not name.issubset(asked):
                chosen.add(entity.key)
                room -= entity.chunks - 1
    return chosen
