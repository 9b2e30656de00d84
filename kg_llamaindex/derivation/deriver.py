"""Brings the graph up to date with changed documents, inside one transaction."""

import secrets
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Mention
from kg_llamaindex.derivation import curated, summaries, upgrading
from kg_llamaindex.derivation.assessment import (
    Assessment,
    assess,
    enrolled,
    header_of,
    policy_of,
    registry_of,
    version_of,
)
from kg_llamaindex.derivation.edge_sums import list_questions, sum_denials, sum_edges
from kg_llamaindex.derivation.embeddings import Vectors, check_size
from kg_llamaindex.derivation.entity_sums import sum_entities
from kg_llamaindex.derivation.events import Events
from kg_llamaindex.derivation.foresight import name_keys
from kg_llamaindex.derivation.judging_facts import added_id, added_source
from kg_llamaindex.derivation.placing import Wishes, entity_key, placed
from kg_llamaindex.derivation.projection import Projection, given_events, project
from kg_llamaindex.derivation.resolution.registry import Registry, tally
from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.derivation.rules.judge import Policy
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.keys import digest
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Changes, Writer
from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.elements import Entity, document_key, document_of
from kg_llamaindex.storage.lookup import fact_decisions
from kg_llamaindex.storage.records import Ledger
from kg_llamaindex.storage.refs import scope_of, split
from kg_llamaindex.vectors import Vector

_BATCH = 200
_EVER_DECIDED = "facts decided"


class Deriver:
    """Derives again only the entities and edges that the changed documents touch."""

    def __init__(
        self,
        writer: Writer,
        functions: Sequence[Rule] = (),
        vectors: Vectors | None = None,
        before_writing: Callable[[], None] = lambda: None,
    ) -> None:
        self._writer, self._functions, self._before_writing = writer, functions, before_writing
        self._vectors = vectors or Vectors()
        self.settings = records.settings_of(writer)
        self._totals = records.totals_of(writer)
        self._facts = fact_decisions(writer) if _EVER_DECIDED in self._totals else []
        is_outdated = upgrading.is_outdated(self._totals)
        self._totals |= {upgrading.CURRENT: 1, records.STAMP: secrets.randbits(62)}
        if is_outdated:
            self._upgrade()

    def _upgrade(self) -> None:
        writer, vectors = self._writer, self._vectors
        decisions, inferences = (
            upgrading.moved_decisions(writer),
            upgrading.moved_inferences(writer),
        )
        self._vectors = Vectors()  # New entities take the vectors of those that they come from.
        self.decide(decisions)
        self.derive_again([key for key, _ in records.HEADERS.scan(writer)])
        self.curate(inferences)
        # Rows hold more for people to query than they did.
        for edges in batches(list(writer.all_edges()), 1000):
            changes = Changes(edges=list(edges))
            for edge in edges:
                list_questions(changes, edge.id, None, edge, self.settings.schema)
            writer.apply(changes)
        self._vectors = vectors

    @cached_property
    def policy(self) -> Policy:
        """The rules in force."""
        return policy_of(self.settings, self._functions)

    def update(self, documents: Mapping[str, Assessment | None]) -> Counter[str]:
        """Replace documents, by key, or remove those set to None. Return the new ones' counts."""
        counts, stale = self._apply(documents, is_new=True)
        self.derive_again(stale)
        return counts

    def embed_mentions(
        self,
        documents: Mapping[str, Assessment | None],
        given: Sequence[tuple[str, Mention, Vector]],
    ) -> None:
        """Give each vector to the entity that a mention in one of these documents has become."""
        if not given:
            return
        changes, ledgers = (
            Changes(),
            records.LEDGERS.get(self._writer, {key for key, _, _ in given}),
        )
        for key, mention, vector in given:
            kind, own = (
                mention.type and self.policy.schema.entity_type(mention.type),
                documents[key],
            )
            if own and (named := own.naming.named.get((mention.name, kind))):
                changes.entity_vectors[ledgers[key].refs[named.ref]] = vector
        self._check_sizes(changes)
        self._writer.apply(changes)

    def decide(self, edits: Mapping[str, Decision | None]) -> None:
        """Store decisions by key, or forget those set to None, and derive what that regroups."""
        changes, registry = Changes(), registry_of(self._writer)
        old = records.DECISIONS.get(self._writer, edits)
        steps = [(d, -1) for d in old.values()] + [(d, 1) for d in edits.values() if d]
        registry.load(split(ref)[0] for decision, _ in steps for ref in decision.refs)
        for decision, step in steps:
            registry.decide(decision, step)
        for key, decision_or_none in edits.items():
            records.DECISIONS.put(changes, key, decision_or_none)
        # A pair may be joined within a document, where no pointer shows it.
        parted = [ref for d, _ in steps if d.kind == "never" for ref in d.refs]
        called = {key for ref in parted for key in registry.entry(split(ref)[0]).entities}
        called.update(entity_key(registry.root(ref)) for ref in parted)
        facts = [decision for decision, _ in steps if decision.type]
        stale = self._disturbed(registry, changes, called)
        ends = [[entity_key(registry.root(ref)) for ref in decision.refs] for decision in facts]
        passages = self._writer.mentioning({key for pair in ends for key in pair}) if ends else {}
        for pair in ends:
            first, second = (set(map(document_of, passages.get(key, ()))) for key in pair)
            stale |= first & second
        if facts:
            self._totals[_EVER_DECIDED] = 1
        records.TOTALS.put(changes, "", self._totals)
        self._writer.apply(changes)
        if facts:
            self._facts = fact_decisions(self._writer)
            added = {document_key(added_id(d)): None for d in old.values() if d.kind == "add"}
            sources = (added_source(d) for d in edits.values() if d and d.kind == "add")
            self.update(added | {document_key(s.id): assess(s, self.policy) for s in sources})
        self.derive_again(sorted(stale.union(filter(None, map(scope_of, parted)))))

    def curate(self, items: Mapping[str, curated.Item | None]) -> None:
        """Store notes and inferences by key, but none whose documents have changed meanwhile."""
        documents = {key for item in items.values() if item for key in item.versions}
        now = {key: h.version for key, h in records.HEADERS.get(self._writer, documents).items()}
        valid = {k: i for k, i in items.items() if not i or i.versions.items() <= now.items()}
        if valid:
            self._totals[curated.EVER_CURATED] = 1
            self._apply({}, is_new=False, written=valid)

    def derive_again(self, documents: Iterable[str]) -> None:
        """Derive stored documents again from their claims, and then any that this disturbs."""
        pending = dict.fromkeys(documents)
        while pending:
            batch = list(islice(pending, _BATCH))
            for key in batch:
                del pending[key]
            sources = records.SOURCES.get(self._writer, batch)
            assessments = {key: assess(source, self.policy) for key, source in sources.items()}
            pending |= dict.fromkeys(self._apply(assessments, is_new=False)[1])

    def _disturbed(
        self, registry: Registry, changes: Changes, more: Collection[str] = ()
    ) -> set[str]:
        """Store the registry's changes, and return the documents whose entities they regroup."""
        for key, entry in registry.changes().items():
            records.NAMES.put(changes, digest(key), entry)
        wished = [ref for decision in self._facts for ref in decision.refs]
        registry.load(split(ref)[0] for ref in wished)
        displaced = [*map(entity_key, registry.displaced() | registry.regrouped(wished)), *more]
        passages = self._writer.mentioning(displaced).values() if displaced else ()
        return {document_of(passage) for keys in passages for passage in keys}

    def _apply(
        self,
        documents: Mapping[str, Assessment | None],
        is_new: bool,
        written: Mapping[str, curated.Item | None] | None = None,
    ) -> tuple[Counter[str], list[str]]:
        changes, writer = Changes(), self._writer
        old = records.LEDGERS.get(writer, documents.keys())
        assessments = {key: assessment for key, assessment in documents.items() if assessment}
        registry, schema = registry_of(writer), self.settings.schema
        registry.load(name_keys(old.values(), assessments.values()))
        for ledger in old.values():
            registry.count(ledger.refs, ledger.links, -1)
        assessments = {
            key: enrolled(registry, assessment, schema) for key, assessment in assessments.items()
        }
        names = {key: assessment.names() for key, assessment in assessments.items()}
        roots = {key: {ref: registry.root(ref) for ref in own} for key, own in names.items()}
        wishes, ruled = (
            Wishes(self._facts, registry, schema),
            self.policy.schema if assessments else schema,
        )
        places = {k: list(placed(one, roots[k], ruled, wishes)) for k, one in assessments.items()}
        were = {key: ledger.events for key, ledger in old.items()}
        are = {key: given_events(own) for key, own in places.items()}
        events = Events(writer, (e for own in (*were.values(), *are.values()) for e in own), schema)
        moved = events.replace(were, are, changes)
        new = {
            k: project(one, roots[k], places[k], events, ruled) for k, one in assessments.items()
        }
        for key, assessment_or_none in documents.items():
            if key in old or assessment_or_none:
                self._document(changes, key, old.get(key), new.get(key))
                if is_new:
                    source = assessment_or_none.source if assessment_or_none else None
                    records.SOURCES.put(changes, key, source)
                    records.HEADERS.put(changes, key, header_of(source) if source else None)
                    changes.documents[key] = source.id if source else None

        before, after, kept = list(old.values()), list(new.values()), None
        if curated.EVER_CURATED in self._totals:
            derived = {key: projection.ledger for key, projection in new.items()}
            was = records.HEADERS.get(writer, old) if is_new else {}
            now = {
                key: version_of(assessment.source)
                for key, assessment in assessments.items()
                if key in was
            }
            changed = {key for key, header in was.items() if header.version != now.get(key)}
            kept = curated.upkeep(
                writer, changes, self.policy, derived, changed, written or {}, wishes
            )
            before, after = before + kept.old, after + kept.new
        ledgers = [projection.ledger for projection in after]
        _index_names(registry, sum_entities(writer, changes, before, ledgers, schema, kept))
        counts: Counter[str] = Counter()
        for projection in new.values():
            counts.update(projection.ledger.counts)
        counts["accepted"] = sum_edges(writer, changes, before, after, schema, kept)
        sum_denials(writer, changes, before, after)
        if self.settings.dimensions or self._vectors.dimensions:
            self._vectors.give(writer, changes, old, new, names)
        self._check_sizes(changes)
        self._count(changes, before, ledgers)
        if summaries.EVER_KEPT in self._totals:
            summaries.drop_touched(writer, changes)
        stale = (self._disturbed(registry, changes) | moved) - documents.keys()
        self._before_writing()
        writer.apply(changes)
        return counts, sorted(stale)

    def _document(
        self, changes: Changes, key: str, old: Ledger | None, new: Projection | None
    ) -> None:
        records.LEDGERS.put(changes, key, new.ledger if new else None)
        if old or (new and new.rejections):
            records.REJECTIONS.put(changes, key, new.rejections or None if new else None)
        was, now = old.mentions if old else {}, new.ledger.mentions if new else {}
        stored = self._writer.passages(was.keys() & now.keys())
        for passage in new.passages if new else ():
            if passage.key not in was:
                changes.new_passages.append(passage)
            elif passage != stored[passage.key]:
                changes.passages.append(passage)
            if passage.key in self._vectors.passages:
                changes.passage_vectors[passage.key] = self._vectors.passages[passage.key]
        changes.deleted_passages += was.keys() - now.keys()
        for links, these, those in (
            (changes.new_mentions, now, was),
            (changes.deleted_mentions, was, now),
        ):
            links += [
                (p, e) for p, keys in these.items() for e in keys if e not in those.get(p, ())
            ]

    def _check_sizes(self, changes: Changes) -> None:
        """Refuse vectors of another size than the namespace's, which the first one sets."""
        for vectors in (changes.passage_vectors, changes.entity_vectors):
            for size in {len(vector) for vector in vectors.values()}:
                if self.settings.dimensions is None:
                    self.settings = replace(self.settings, dimensions=size)
                    records.SETTINGS.put(changes, "", self.settings)
                check_size(size, self.settings)

    def _count(self, changes: Changes, old: Sequence[Ledger], new: Sequence[Ledger]) -> None:
        for step, ledgers in ((-1, old), (1, new)):
            for ledger in ledgers:
                for name, count in ledger.counts.items():
                    tally(self._totals, name, step * count)
        tally(self._totals, "entities", len(changes.new_entities) - len(changes.deleted_entities))
        tally(self._totals, "edges", len(changes.new_edges) - len(changes.deleted_edges))
        records.TOTALS.put(changes, "", self._totals)


def _index_names(registry: Registry, pairs: Iterable[tuple[Entity | None, Entity | None]]) -> None:
    for before, after in pairs:
        if before and after and before.forms.keys() == after.forms.keys():
            continue
        was, now = ({lookup_key(form) for form in e.forms} if e else set() for e in (before, after))
        if entity := before or after:
            for name in was - now:
                registry.entry(name).entities.remove(entity.key)
            for name in now - was:
                registry.entry(name).entities.append(entity.key)
