"""Ranks passages by the best pair that each is part of.

A question that takes two hops has words that no one passage covers. So the best passages are each
paired with every other candidate, and with the passages that mention the same entities. A pair
scores for what it covers together, and more if a rare entity bridges it.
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
DENSE_WEIGHT = 2.0
BRIDGE_WEIGHT = 0.3
"""For the rarest entity, as a share of the other weights together."""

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
    neighbours = reader.mentioning(bridges.keys())
    relevance.show([key for keys in neighbours.values() for key in keys])

    # By words alone, almost any passage makes a fair pair with a seed, so its own score counts.
    own, rest = (1.0, 1.0) if vector is None else (_TIE_BREAK, DENSE_WEIGHT)
    weight = BRIDGE_WEIGHT * (1 + rest) / rarity(2, relevance.total)
    keys, passages = list(relevance.passages), relevance.passages
    row = {key: at for at, key in enumerate(keys)}
    bonuses, through = np.zeros((len(seeds), len(keys))), dict[tuple[int, int], Entity]()
    for number, seed in enumerate(seeds):
        for key in sorted(bridges.keys() & mentioned.get(seed, ())):
            full = weight * rarity(entities[key].chunks, relevance.total)
            opens_seed = _opens_with(passages[seed], bridges[key])
            for other in (other for other in neighbours[key] if other in row):
                is_opening = opens_seed or _opens_with(passages[other], bridges[key])
                bonus = full if is_opening else full * IN_PASSING
                if bonus > bonuses[number, row[other]]:
                    bonuses[number, row[other]], through[number, row[other]] = bonus, entities[key]

    shares = np.array([relevance.shares[key] for key in keys])
    dense = DENSE_WEIGHT * np.array([relevance.cosines.get(key, 0) for key in keys])
    alone, rows = shares.sum(axis=1) + dense, [row[seed] for seed in seeds]
    pairs = np.maximum(shares[rows, None], shares).sum(axis=2) + dense[rows, None] + dense + bonuses
    pairs[range(len(seeds)), rows] = alone[rows]
    best = pairs.max(axis=0)
    best[rows] = np.maximum(best[rows], pairs.max(axis=1))
    scores = dict(zip(keys, (best + own * alone).tolist(), strict=True))

    def hit(key: str) -> Hit:
        at = row[key]
        number, other = int(pairs[:, at].argmax()), at
        partner = seeds[number]
        if key in seeds and pairs[seeds.index(key)].max() >= pairs[number, at]:
            number, other = seeds.index(key), int(pairs[seeds.index(key)].argmax())
            partner = keys[other]
        via = through.get((number, other)) if partner != key else None
        return Hit(passages[key], scores[key], via, passages[partner] if via else None)

    return [hit(key) for key in best_first(scores)[:top_k]]


def _opens_with(passage: Passage, name: set[str]) -> bool:
    return name.issubset(passage.terms.split(" ", OPENING_TERMS)[:OPENING_TERMS])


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
