"""Brings the graph up to date with changed documents, inside one transaction."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from kg_llamaindex.derivation import curation, records, summaries
from kg_llamaindex.derivation.contract import Changes, Reader, Writer
from kg_llamaindex.derivation.edge_sums import sum_edges
from kg_llamaindex.derivation.entity_sums import sum_entities
from kg_llamaindex.derivation.graph import Entity, document_of
from kg_llamaindex.derivation.projection import Projection, entity_key, project
from kg_llamaindex.derivation.reading import Reading, enrolled, header_of, read, version_of
from kg_llamaindex.derivation.records import Ledger, Settings
from kg_llamaindex.derivation.vectors import Vectors, check_size
from kg_llamaindex.errors import StoreError
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.keys import digest
from kg_llamaindex.resolution.decisions import Decision
from kg_llamaindex.resolution.refs import Ref, scope_of, split
from kg_llamaindex.resolution.registry import Entry, Registry, tally
from kg_llamaindex.rules.candidate import Rule
from kg_llamaindex.rules.judge import Policy, rule_name

_BATCH = 200


def policy_of(settings: Settings, functions: Sequence[Rule]) -> Policy:
    """Return the rules in force, or raise if those written in Python were not supplied."""
    if not settings.rules_on:
        return Policy(settings.schema.model_copy(update={"rules": ()}))
    given = {rule_name(function): function for function in functions}
    if missing := [name for name in settings.functions if name not in given]:
        raise StoreError(
            f"This graph was filtered by rules written in Python ({', '.join(missing)}), and they "
            "cannot be stored. Open it from Python with rules=[...], or drop them with "
            "refilter(rules=True) or 'kg refilter --drop-python-rules'."
        )
    return Policy(settings.schema, tuple(given[name] for name in settings.functions))


def name_entries(reader: Reader, keys: Collection[str]) -> dict[str, Entry]:
    """Return the registry's entries for these name keys."""
    digests = {digest(key): key for key in keys}
    return {digests[key]: entry for key, entry in records.NAMES.get(reader, digests).items()}


def registry_of(reader: Reader) -> Registry:
    """Return a registry that reads its entries from a store."""
    return Registry(lambda keys: name_entries(reader, keys))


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

    @cached_property
    def policy(self) -> Policy:
        """The rules in force."""
        return policy_of(self.settings, self._functions)

    def update(self, documents: Mapping[str, Reading | None]) -> Counter[str]:
        """Replace documents, by key, or remove those set to None. Return the new ones' counts."""
        counts, stale = self._apply(documents, is_new=True)
        self.derive_again(stale)
        return counts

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
        stale = self._disturbed(registry, changes, called)
        self._writer.apply(changes)
        self.derive_again(sorted(stale.union(filter(None, map(scope_of, parted)))))

    def curate(self, items: Mapping[str, curation.Item | None]) -> None:
        """Store notes and inferences by key, but none whose documents have changed meanwhile."""
        documents = {key for item in items.values() if item for key in item.versions}
        now = {key: h.version for key, h in records.HEADERS.get(self._writer, documents).items()}
        valid = {k: i for k, i in items.items() if not i or i.versions.items() <= now.items()}
        if valid:
            self._totals[curation.EVER_CURATED] = 1
            self._apply({}, is_new=False, curated=valid)

    def derive_again(self, documents: Iterable[str]) -> None:
        """Derive stored documents again from their claims, and then any that this disturbs."""
        pending = dict.fromkeys(documents)
        while pending:
            batch = list(islice(pending, _BATCH))
            for key in batch:
                del pending[key]
            sources = records.SOURCES.get(self._writer, batch)
            readings = {key: read(source, self.policy) for key, source in sources.items()}
            pending |= dict.fromkeys(self._apply(readings, is_new=False)[1])

    def _disturbed(
        self, registry: Registry, changes: Changes, more: Collection[str] = ()
    ) -> set[str]:
        """Store the registry's changes, and return the documents whose entities they regroup."""
        for key, entry in registry.changes().items():
            records.NAMES.put(changes, digest(key), entry)
        displaced = [*map(entity_key, registry.displaced()), *more]
        passages = self._writer.mentioning(displaced).values() if displaced else ()
        return {document_of(passage) for keys in passages for passage in keys}

    def _apply(
        self,
        documents: Mapping[str, Reading | None],
        is_new: bool,
        curated: Mapping[str, curation.Item | None] | None = None,
    ) -> tuple[Counter[str], list[str]]:
        changes, writer = Changes(), self._writer
        old = records.LEDGERS.get(writer, documents.keys())
        readings = {key: reading for key, reading in documents.items() if reading}
        registry, schema = registry_of(writer), self.settings.schema
        registry.load(_name_keys(old.values(), readings.values()))
        for ledger in old.values():
            registry.count(ledger.refs, ledger.links, -1)
        readings = {key: enrolled(registry, reading, schema) for key, reading in readings.items()}
        names = {key: reading.names() for key, reading in readings.items()}
        new = {
            key: project(
                reading, {ref: registry.root(ref) for ref in names[key]}, self.policy.schema
            )
            for key, reading in readings.items()
        }
        for key, reading_or_none in documents.items():
            if key in old or reading_or_none:
                self._document(changes, key, old.get(key), new.get(key))
                if is_new:
                    source = reading_or_none.source if reading_or_none else None
                    records.SOURCES.put(changes, key, source)
                    records.HEADERS.put(changes, key, header_of(source) if source else None)
                    changes.documents[key] = source.id if source else None

        before, after, kept = list(old.values()), list(new.values()), None
        if curation.EVER_CURATED in self._totals:
            derived = {key: projection.ledger for key, projection in new.items()}
            was = records.HEADERS.get(writer, old) if is_new else {}
            now = {
                key: version_of(reading.source) for key, reading in readings.items() if key in was
            }
            changed = {key for key, header in was.items() if header.version != now.get(key)}
            kept = curation.upkeep(writer, changes, self.policy, derived, changed, curated or {})
            before, after = before + kept.old, after + kept.new
        ledgers = [projection.ledger for projection in after]
        _index_names(registry, sum_entities(writer, changes, before, ledgers, schema, kept))
        counts: Counter[str] = Counter()
        for projection in new.values():
            counts.update(projection.ledger.counts)
        counts["accepted"] = sum_edges(writer, changes, before, after, schema, kept)
        if self.settings.dimensions or self._vectors.dimensions:
            self._vectors.give(writer, changes, old, new, names)
        self.check_sizes(changes)
        self._count(changes, before, ledgers)
        if summaries.EVER_KEPT in self._totals:
            summaries.drop_touched(writer, changes)
        stale = self._disturbed(registry, changes) - documents.keys()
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

    def check_sizes(self, changes: Changes) -> None:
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


def _name_keys(old: Iterable[Ledger], new: Iterable[Reading]) -> set[str]:
    refs: set[Ref] = set()
    forms: set[str] = set()
    for ledger in old:
        refs.update(ledger.refs, *ledger.links)
        forms.update(*(share.forms for share in ledger.shares.values()))
    for reading in new:
        refs.update(reading.naming.joined, *reading.naming.links)
        for (name, _), named in reading.naming.named.items():
            refs.add(named.ref)
            forms.update((name, *named.aliases))
    return {split(ref)[0] for ref in refs} | set(map(lookup_key, forms))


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
