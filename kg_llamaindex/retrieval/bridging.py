"""Ranks passages by the best pair that each is part of.

A question that takes two hops has words that no one passage covers. So the best passages are each
paired with every other candidate, and with the passages that mention the same entities. A pair
scores for what it covers together, and more if a rare entity bridges it.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.graph import Entity, Passage
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.providers.embedder import Vector
from kg_llamaindex.retrieval.filters import Filters
from kg_llamaindex.retrieval.relevance import Relevance, best_first, rarity

SEEDS = 7
DENSE_WEIGHT = 2.0
BRIDGE_WEIGHT = 0.3
"""For the rarest entity, as a share of the keyword and dense weights together."""

IN_PASSING = 0.6
"""What a bridge keeps of its weight if neither passage opens with its name."""

OPENING_TERMS = 4

# These bound the work, not the ranking.
CANDIDATES = 40
MAX_NEIGHBOURS = 400
_TIE_BREAK = 0.01


class Hit(NamedTuple):
    """A passage and, if an entity bridges its best pair, that entity and the other passage."""

    passage: Passage
    score: float
    via: Entity | None = None
    partner: Passage | None = None


def search(
    reader: Reader, question: str, vector: Vector | None, top_k: int, filters: Filters
) -> list[Hit]:
    """Return the best passages."""
    relevance = Relevance(reader, question, vector, filters)
    relevance.gather(max(CANDIDATES, top_k))
    if not relevance.passages:
        return []
    seeds = best_first({key: _alone(relevance, key) for key in relevance.passages})[:SEEDS]
    mentioned = reader.mentioned_in(seeds)
    entities = reader.entities({key for keys in mentioned.values() for key in keys})
    bridges = _bridges(entities.values(), set(terms(question)), filters)
    neighbours = reader.mentioning(bridges.keys())
    relevance.show([key for keys in neighbours.values() for key in keys])

    keys = list(relevance.passages)
    passages, row = list(relevance.passages.values()), {key: at for at, key in enumerate(keys)}
    shares = np.array([relevance.shares[key] for key in keys])
    dense = DENSE_WEIGHT * np.array([relevance.cosines.get(key, 0) for key in keys])
    alone = shares.sum(axis=1) + dense
    openings = [set(p.terms.split(" ", OPENING_TERMS)[:OPENING_TERMS]) for p in passages]
    weight = (
        BRIDGE_WEIGHT * (1 if vector is None else 1 + DENSE_WEIGHT) / rarity(2, relevance.total)
    )
    hits = [Hit(passage, score) for passage, score in zip(passages, alone.tolist(), strict=True)]
    for seed in map(row.__getitem__, seeds):
        links: dict[int, tuple[float, Entity]] = {}
        for key in bridges.keys() & mentioned.get(keys[seed], ()):
            entity, name = entities[key], bridges[key]
            full = weight * rarity(entity.chunks, relevance.total)
            for other in (row[k] for k in neighbours[key] if k in row):
                bonus = (
                    full if name <= openings[seed] or name <= openings[other] else full * IN_PASSING
                )
                if other not in links or (bonus, key) > (links[other][0], links[other][1].key):
                    links[other] = bonus, entity
        pairs = np.maximum(shares[seed], shares).sum(axis=1) + dense[seed] + dense
        for other, score in enumerate(pairs.tolist()):
            bonus, via = links.get(other, (0.0, None))
            for one, two in ((seed, other), (other, seed)) if other != seed else ():
                if score + bonus > hits[one].score:
                    hits[one] = Hit(
                        passages[one], score + bonus, via, passages[two] if via else None
                    )
    scores = {key: hits[at].score + _TIE_BREAK * float(alone[at]) for key, at in row.items()}
    return [hits[row[key]]._replace(score=scores[key]) for key in best_first(scores)[:top_k]]


def _alone(relevance: Relevance, key: str) -> float:
    return sum(relevance.shares[key]) + DENSE_WEIGHT * relevance.cosines.get(key, 0)


def _bridges(
    entities: Iterable[Entity], asked: Collection[str], filters: Filters
) -> dict[str, set[str]]:
    """Return the terms of each entity that can bridge, rarest first while there is room.

    One that the question names leads to passages that search finds anyway, not to a next hop.
    """
    chosen, room = {}, MAX_NEIGHBOURS
    for entity in sorted(entities, key=lambda entity: (entity.chunks, entity.key)):
        if 1 < entity.chunks <= room and filters.allows_entity(entity):
            name = set(terms(entity.name))
            if not name.issubset(asked):
                chosen[entity.key] = name
                room -= entity.chunks - 1
    return chosen
