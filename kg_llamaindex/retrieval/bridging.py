"""Ranks passages alone and in pairs that share an entity.

A question that takes two hops has words that no one passage covers. So the best passages are each
paired with those that mention the same entities, and a pair is scored on what it covers together.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.graph import Entity, Passage
from kg_llamaindex.providers.embedder import Vector
from kg_llamaindex.retrieval.filters import Filters
from kg_llamaindex.retrieval.relevance import Relevance, best_first, rarity

CANDIDATES = 40
SEEDS = 7
DENSE_WEIGHT = 0.5
RARITY_WEIGHT = 0.3
MAX_NEIGHBOURS = 300
"""Passages reached from the seeds, through the rarest entities first."""


class Hit(NamedTuple):
    """A passage and, if a pair raised its score, the entity and the passage that made the pair."""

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
    seeds = best_first(_hybrid(relevance))[:SEEDS]
    mentioned = reader.mentioned_in(seeds)
    entities = _bridges(reader, mentioned, filters)
    neighbours = reader.mentioning(entities.keys())
    relevance.show([key for keys in neighbours.values() for key in keys])

    whole = sum(relevance.weights.values()) or 1
    passages, matches = relevance.passages, relevance.matches
    dense = {key: DENSE_WEIGHT * relevance.cosines.get(key, 0) for key in passages}
    hits = {
        key: Hit(passage, relevance.keyword(key) / whole + dense[key])
        for key, passage in passages.items()
    }
    for seed in seeds:
        for entity in (entities[key] for key in mentioned.get(seed, ()) if key in entities):
            link = (
                RARITY_WEIGHT * rarity(entity.chunks, relevance.total) / rarity(1, relevance.total)
            )
            for other in neighbours[entity.key]:
                if other == seed or other not in passages:
                    continue
                ours, theirs = matches[seed], matches[other]
                covered = sum(max(ours.get(t, 0), theirs.get(t, 0)) for t in ours | theirs)
                score = covered / whole + dense[seed] + dense[other] + link
                for key, partner in ((seed, other), (other, seed)):
                    if score > hits[key].score:
                        hits[key] = Hit(passages[key], score, entity, passages[partner])
    ranked = best_first({key: hit.score for key, hit in hits.items()})
    return [hits[key] for key in ranked[:top_k]]


def _hybrid(relevance: Relevance) -> dict[str, float]:
    keyword = {key: relevance.keyword(key) for key in relevance.passages}
    top = max(keyword.values(), default=0) or 1
    return {key: score / top + relevance.cosines.get(key, 0) for key, score in keyword.items()}


def _bridges(
    reader: Reader, mentioned: Mapping[str, Sequence[str]], filters: Filters
) -> dict[str, Entity]:
    entities = reader.entities({key for keys in mentioned.values() for key in keys})
    chosen, room = {}, MAX_NEIGHBOURS
    for entity in sorted(entities.values(), key=lambda entity: (entity.chunks, entity.key)):
        if 1 < entity.chunks <= room and filters.allows_entity(entity):
            chosen[entity.key] = entity
            room -= entity.chunks - 1
    return chosen
