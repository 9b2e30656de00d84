"""Looks for duplicate entities in a store."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.derivation.assessment import registry_of
from kg_llamaindex.derivation.deciding import head_refs
from kg_llamaindex.derivation.placing import entity_key
from kg_llamaindex.derivation.resolution.across.clustering import Pair, Subject, find_pairs
from kg_llamaindex.derivation.resolution.across.shapes import plainest
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.refs import Ref, split
from kg_llamaindex.vectors import Vector

HUB = 50
"""A neighbour that more chunks mention, such as a country, says nothing of who is who."""
_BATCH = 2000


@dataclass(frozen=True)
class Resolution:
    """Pairs of entity ids, each as `entity`, `into`, `score` and `reason`."""

    merged: list[dict[str, Any]]
    doubtful: list[dict[str, Any]]


class Duplicates:
    """The pairs to merge and the doubtful ones, in one consistent view of a store."""

    def __init__(self, reader: Reader) -> None:
        self._reader, schema = reader, records.settings_of(reader).schema
        self._ids: dict[str, str] = {}
        self._refs: dict[str, Ref] = {}
        self._hubs: set[str] = set()
        subjects, registry = [], registry_of(reader)
        for entity in reader.all_entities():
            if entity.chunks > HUB:
                self._hubs.add(entity.key)
            if entity.scopes:
                continue
            # The name that others were merged into stands for them, so a second run adds no chain.
            heads = head_refs(entity, schema)
            ref = next((ref for ref in heads if entity_key(ref) == entity.key), min(heads))
            self._ids[entity.key], self._refs[entity.key] = entity.id, ref
            if entity_key(ref) != entity.key:
                registry.load([split(ref)[0]])
                self._refs[entity.key] = registry.root(ref)
                if entity_key(registry.root(ref)) != entity.key:
                    continue  # An identifier or a decision sets it apart from others of its name.
            names, own = heads[ref], split(ref)[1]
            name = plainest(names, kind_of(own)) if len(names) > 1 else names[0]
            subjects.append(Subject(entity.key, name, own, entity.chunks, len(heads) > 1))
        self._apart = self._kept_apart()
        self._links: dict[str, set[tuple[str, bool, str]]] = defaultdict(set)
        self._vectors: dict[str, Vector] = {}
        self.merges, self.doubts = find_pairs(subjects, self)

    def load(self, keys: Collection[str]) -> None:
        for batch in batches(keys, _BATCH):
            self._vectors |= self._reader.vectors("entity", batch)
            for edge in self._reader.edges_at(batch):
                if edge.source in keys and edge.target in keys:
                    self._apart.add(frozenset((edge.source, edge.target)))
                for own, other in ((edge.source, edge.target), (edge.target, edge.source)):
                    if own in keys and other not in self._hubs:
                        self._links[own].add((edge.type, own == edge.source, other))

    def are_two(self, one: str, other: str) -> bool:
        return frozenset((one, other)) in self._apart

    def shared_neighbours(self, one: str, other: str) -> int:
        return len({key for _, _, key in self._links[one] & self._links[other]})

    def cosine(self, one: str, other: str) -> float | None:
        vectors = self._vectors
        return float(vectors[one] @ vectors[other]) if one in vectors and other in vectors else None

    def row(self, pair: Pair) -> dict[str, Any]:
        """Return a pair as JSON data."""
        ids = {"entity": self._ids[pair.one.key], "into": self._ids[pair.centre.key]}
        return ids | {"score": pair.score, "reason": pair.reason}

    def decision(self, pair: Pair, by: str) -> Decision:
        """Return the decision that merges a pair."""
        one, centre = pair.one.key, pair.centre.key
        refs, names = (self._refs[one], self._refs[centre]), (self._ids[one], self._ids[centre])
        return Decision("merge", refs, names, by, pair.reason)

    def _kept_apart(self) -> set[frozenset[str]]:
        pairs = [decision.refs for _, decision in records.DECISIONS.scan(self._reader, "apart/")]
        registry = registry_of(self._reader)
        registry.load(split(ref)[0] for pair in pairs for ref in pair)
        return {frozenset(entity_key(registry.root(ref)) for ref in pair) for pair in pairs}
