"""Looks for duplicate entities in a store."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.derivation.assessment import registry_of
from kg_llamaindex.derivation.deciding import head_refs
from kg_llamaindex.derivation.placing import entity_key
from kg_llamaindex.derivation.resolution.across.clustering import (
    Pair,
    Subject,
    are_alike,
    blocks_sought,
    find_pairs,
)
from kg_llamaindex.derivation.resolution.across.shapes import plainest
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.review.compared import Memory, print_of
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader, Writer
from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.elements import Entity
from kg_llamaindex.storage.refs import Ref, split
from kg_llamaindex.vectors import Vector

HUB = 50
"""A neighbour that more chunks mention, such as a country, says nothing of who is who."""
LARGE = 5000
"""With fewer entities, comparing them all takes about a second."""

_BATCH = 2000


@dataclass(frozen=True)
class Resolution:
    """Pairs of entity ids, each as `entity`, `into`, `score` and `reason`."""

    merged: list[dict[str, Any]]
    doubtful: list[dict[str, Any]]


class Duplicates:
    """The pairs to merge and the doubtful ones, in one consistent view of a store.

    In a large graph that is mostly as the last run left it, only what has changed is compared,
    unless `is_whole` is set.
    """

    def __init__(self, reader: Reader, is_whole: bool = False) -> None:
        self._reader, self._schema = reader, records.settings_of(reader).schema
        self._registry = registry_of(reader)
        self._ids: dict[str, str] = {}
        self._refs: dict[str, Ref] = {}
        self._hubs: set[str] = set()
        self._apart = self._kept_apart()
        self._decided = frozenset(key for key, _ in records.DECISIONS.scan(reader, "apart/"))
        self._links: dict[str, set[tuple[str, bool, str]]] = defaultdict(set)
        self._vectors: dict[str, Vector] = {}
        self._prints: dict[str, int] = {}
        self.is_large = records.totals_of(reader).get("entities", 0) >= LARGE
        self._memory = Memory(reader if self.is_large and not is_whole else None)
        if not self._decided >= self._memory.kept_apart:
            self._memory = Memory()
        new = self._subjects(self._changed())
        if len(new) > len(self._memory.prints) / 20:
            seen = (key for key in self._prints if key not in new)
            new, self._memory = new | self._read(seen if self._memory.prints else ()), Memory()
            self.merges, self.doubts = find_pairs([*new.values()], self, file=self._memory.file)
        else:
            self._compare(new)

    def remember(self, writer: Writer, merged: Sequence[Pair]) -> None:
        """Store what was compared, once these pairs have been merged."""
        centres = writer.entities({pair.centre.key for pair in merged})
        gone = {pair.one.key for pair in merged}
        prints = {key: own for key, own in self._prints.items() if key not in gone}
        prints |= {key: print_of(entity) for key, entity in centres.items()}
        writer.apply(self._memory.save(writer, prints, self.doubts, self._decided))

    def _changed(self) -> Iterator[Entity]:
        for entity in self._reader.all_entities():
            if entity.chunks > HUB:
                self._hubs.add(entity.key)
            self._prints[entity.key] = print_of(entity)
            if self._prints[entity.key] != self._memory.prints.get(entity.key):
                yield entity

    def _compare(self, new: dict[str, Subject]) -> None:
        """Compare new names with those filed near them, and take over the other doubts."""
        memory, known = self._memory, dict(new)

        def near(subjects: Iterable[Subject]) -> dict[str, Subject]:
            sought = [(one, memory.near(blocks_sought(one))) for one in subjects]
            known.update(self._read({key for _, keys in sought for key in keys} - known.keys()))
            pairs = ((one, known[key]) for one, keys in sought for key in keys if key in known)
            return {other.key: other for one, other in pairs if are_alike(one, other)}

        # A short name that a new one fits may fit others too, so the search takes two steps.
        new = new | near(new.values())
        subjects, doubted = (
            new | near(new.values()),
            [row for row in memory.doubts if not new.keys() & row[:2]],
        )
        self.merges, doubts = find_pairs([*subjects.values()], self, new, memory.file)
        known |= self._read({key for row in doubted for key in row[:2]} - known.keys())
        standing = known.keys() - {pair.one.key for pair in self.merges}
        doubts += [
            Pair(known[one], known[centre], score, reason)
            for one, centre, score, reason in doubted
            if one in standing and centre in standing and not self.are_two(one, centre)
        ]
        self.doubts = sorted(doubts, key=lambda pair: -pair.score)

    def _read(self, keys: Iterable[str]) -> dict[str, Subject]:
        found = (self._reader.entities(batch).values() for batch in batches(keys, _BATCH))
        return self._subjects(chain.from_iterable(found))

    def _subjects(self, entities: Iterable[Entity]) -> dict[str, Subject]:
        subjects, registry = {}, self._registry
        for entity in (entity for entity in entities if not entity.scopes):
            # The name that others were merged into stands for them, so a second run adds no chain.
            heads = head_refs(entity, self._schema)
            ref = next((ref for ref in heads if entity_key(ref) == entity.key), min(heads))
            self._ids[entity.key], self._refs[entity.key] = entity.id, ref
            if entity_key(ref) != entity.key:
                registry.load([split(ref)[0]])
                self._refs[entity.key] = registry.root(ref)
                if entity_key(registry.root(ref)) != entity.key:
                    continue  # An identifier or a decision sets it apart from others of its name.
            names, own = heads[ref], split(ref)[1]
            name = plainest(names, kind_of(own)) if len(names) > 1 else names[0]
            subjects[entity.key] = Subject(entity.key, name, own, entity.chunks, len(heads) > 1)
        return subjects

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
