"""Ranks the facts around the entities that a question names, by what it asks about them."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice

from kg_llamaindex.grounding.words import terms
from kg_llamaindex.query.filters import Filters
from kg_llamaindex.query.linking import Linked
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import in_words
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId

NEAR, FURTHER, HUB = 0.6, 0.45, 0.03
"""What a fact gets for touching a named entity, or for being one step on; and what it loses for
each factor of e in the degree of the entity between."""
IN_A_PASSAGE = 0.3
BY_WORDS = 0.3
"""For a relation whose name, cues or properties share a word with the question."""

# These bound the work, not the ranking.
MOST_FACTS = 400
_MOST_STEPPED_FROM = 300
_CHUNKS_STEPPED_OVER = 3000
_SCANNED = 10_000
_AS_GOOD = 0.1

Likeness = Callable[[Collection[str]], Mapping[str, float]]
"""Returns the cosine of each of some relations' names with the question."""


def best_facts(
    reader: Reader,
    linked: Linked,
    in_passages: Collection[EdgeId],
    likeness: Likeness,
    filters: Filters,
) -> tuple[list[EdgeId], int]:
    """Return the best facts, each after any that leads to it, and how many were weighed."""
    schema, asked = records.settings_of(reader).schema, set(terms(linked.rest))
    fit: dict[str, float] = {}

    def weighed(edges: Iterable[EdgeId]) -> list[EdgeId]:
        allowed = list(edges)
        kinds = {edge.type for edge in allowed}
        cosines = likeness(sorted(kinds - fit.keys()))
        for kind in kinds - fit.keys():
            fit[kind] = cosines.get(kind, 0) + BY_WORDS * _shares_a_word(kind, schema, asked)
        passing = set(filter(filters.allows_relation, kinds))
        return [edge for edge in allowed if edge.type in passing]

    named = {entity.key for entity in linked.entities}
    near = weighed(reader.edges_at(named)) if named else []
    scores = {edge: fit[edge.type] + IN_A_PASSAGE for edge in weighed(in_passages)}
    if not linked.is_sure:  # "List all the acquisitions."
        everything = weighed(edge.id for edge in islice(reader.all_edges(), _SCANNED))
        least = max([BY_WORDS, *(value - _AS_GOOD for value in fit.values())])
        scores |= {edge: fit[edge.type] + NEAR for edge in everything if fit[edge.type] >= least}
    leads: dict[str, EdgeId] = {}
    for edge in heapq.nsmallest(
        MOST_FACTS if named else 0, near, key=lambda e: (-fit[e.type] - (e in scores) * HUB, e)
    ):
        scores[edge] = (
            fit[edge.type] + NEAR * len(named & {edge.source, edge.target}) + (edge in scores) * HUB
        )
        for end in {edge.source, edge.target} - named:
            leads.setdefault(end, edge)
    middles, room = set(), _CHUNKS_STEPPED_OVER
    known = reader.entities(list(islice(leads, _MOST_STEPPED_FROM)))
    for key in (key for key in leads if key in known):
        if known[key].chunks <= room:
            middles.add(key)
            room -= known[key].chunks
    further = weighed(reader.edges_at(middles)) if middles else []
    degrees = Counter(end for edge in further for end in (edge.source, edge.target))
    way: dict[EdgeId, EdgeId] = {}
    for edge in further:
        for end in sorted(middles & {edge.source, edge.target}):
            # The step before it has to be asked about too.
            score = (
                (2 * fit[edge.type] + fit[leads[end].type]) / 3
                + FURTHER
                - HUB * math.log(degrees[end])
            )
            if score > scores.get(edge, -1):
                scores[edge], way[edge] = score, leads[end]
    best = heapq.nsmallest(MOST_FACTS, scores, key=lambda edge: (-round(scores[edge], 4), edge))
    ordered = dict.fromkeys(step for edge in best for step in (way.get(edge, edge), edge))
    return list(ordered), len({*near, *scores})


def _shares_a_word(kind: str, schema: GraphSchema, asked: set[str]) -> bool:
    relation = schema.relation(kind)
    said = [in_words(kind), *relation.cues, *relation.synonyms, *relation.properties]
    return not asked.isdisjoint(terms(" ".join(said).replace("_", " ")))
