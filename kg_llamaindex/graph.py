"""The stored graph: all that can be done with it without a language model.

This module loads neither LlamaIndex nor a driver, and other heavy parts only where it uses them.
"""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, BinaryIO, Self, cast

from msgspec.structs import replace

from kg_llamaindex import results
from kg_llamaindex.claims import ADDED, Source, Verdict
from kg_llamaindex.derivation import deciding, refiltering, spreadsheet
from kg_llamaindex.derivation.assessment import Assessment, assess
from kg_llamaindex.derivation.curated import PENDING_REPLIES, Item
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.derivation.judging_facts import Word, judging
from kg_llamaindex.derivation.refiltering import Difference, Rules, Schema
from kg_llamaindex.derivation.replacement import Replacement
from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.derivation.upgrading import is_outdated
from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError, ReadOnlyError, StoreError
from kg_llamaindex.export.rows import Row, rows
from kg_llamaindex.export.statistics import counts_of, statistics
from kg_llamaindex.periods import checked_date
from kg_llamaindex.query.checks import conflicts
from kg_llamaindex.query.filters import Where
from kg_llamaindex.query.good_law import good_law
from kg_llamaindex.query.inventory import document_rows, documents_named
from kg_llamaindex.query.searching import Searcher
from kg_llamaindex.query.structure import Direction
from kg_llamaindex.query.timeline import timeline
from kg_llamaindex.query.walking import Walk
from kg_llamaindex.query.why import why
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.history import successor
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Reader, Writer
from kg_llamaindex.storage.copying import copy_namespace, copy_over
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.locations import DEFAULT_PATH, is_address, open_backend
from kg_llamaindex.storage.lookup import parts_of
from kg_llamaindex.storage.narrowing import Sieve, holding_at, narrowed, undoubted
from kg_llamaindex.storage.records import Settings

if TYPE_CHECKING:
    from llama_index.core.base.embeddings.base import BaseEmbedding
    from networkx import MultiDiGraph

    from kg_llamaindex.export.explorer import Explorer


class StoredGraph:
    """One namespace of a SQLite file or a Neo4j server. Opening it writes nothing.

    `rules` supplies the rules written in Python that it was built with. An entity is given by its
    id, its name or an alias, in any letter case.
    """

    def __init__(
        self,
        store: str | Path | Backend = DEFAULT_PATH,
        *,
        namespace: str = "default",
        rules: Sequence[Rule] = (),
        embed_model: "BaseEmbedding | str | None" = None,
        request_timeout: float | None = None,
    ) -> None:
        self.rules, self.embedders = tuple(rules), Embedders(embed_model, None, request_timeout)
        self.backend = open_backend(store, namespace) if isinstance(store, str | Path) else store
        self.namespace, self.location = self.backend.namespace, self.backend.location

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections."""
        self.backend.close()

    # Reading

    @property
    def schema(self) -> GraphSchema:
        """The schema that the graph follows."""
        return self.backend.read(records.settings_of).schema

    @property
    def python_rules(self) -> tuple[str, ...]:
        """The names of the rules written in Python that the graph was filtered by."""
        return self.backend.peek(records.settings_of).functions

    def without_doubted(self) -> "StoredGraph":
        """Return a view for reading, in which there is no doubted edge."""
        return self._narrowed(undoubted)

    def at(self, day: str | date | None) -> "StoredGraph":
        """Return a view for reading, with the facts that held on a date and the undated ones."""
        return self if day is None else self._narrowed(holding_at(checked_date(day)))

    def _narrowed(self, sieve: Sieve) -> "StoredGraph":
        view = copy.copy(self)
        view.backend = narrowed(self.backend, sieve)
        return view

    def exists(self) -> bool:
        """Tell whether anything was ever written to the namespace."""
        return not self.backend.is_absent()

    def counts(self) -> results.Counts:
        """Return the counts that need no scan."""
        return cast(results.Counts, self.backend.peek(counts_of))

    def stats(self) -> results.Statistics:
        """Return the namespace's settings and counts."""
        return cast(results.Statistics, self.backend.read(statistics))

    def documents(self) -> list[results.DocumentRow]:
        """Return the documents, in the order of their ids."""
        return self.backend.read(document_rows)

    def find_documents(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the ids that each id, file or folder stands for, of documents or their replies."""
        return documents_named(self.backend, names)

    def search(
        self,
        question: str,
        *,
        top_k: int = 5,
        where: Where = None,
        entity_types: Collection[str] | None = None,
        relation_types: Collection[str] | None = None,
        at: str | date | None = None,
    ) -> list[results.SearchResult]:
        """Return the passages that bear on a question. `where` is on document metadata."""
        searcher = Searcher(
            self.at(at).backend, self.embedders, top_k, where, entity_types, relation_types
        )
        return [found.result for found in searcher.find(question)]

    def neighbours(
        self,
        entity: str,
        *,
        relation_types: Collection[str] | None = None,
        direction: Direction = "both",
        depth: int = 1,
        limit: int = 100,
        at: str | date | None = None,
    ) -> list[results.EdgeRow]:
        """Return the edges within `depth` steps, nearest first, each with its `distance`."""
        limits = relation_types, direction, depth, limit
        found = self.at(at).backend.read(lambda reader: Walk(reader, *limits).around(entity))
        return cast(list[results.EdgeRow], found)

    def paths(
        self,
        source: str,
        target: str,
        *,
        relation_types: Collection[str] | None = None,
        direction: Direction = "both",
        depth: int = 4,
        limit: int = 10,
        at: str | date | None = None,
    ) -> list[list[results.EdgeRow]]:
        """Return paths of up to `depth` edges from one entity to another, shortest first."""
        limits = relation_types, direction, depth, limit
        found = self.at(at).backend.read(
            lambda reader: Walk(reader, *limits).between(source, target)
        )
        return cast(list[list[results.EdgeRow]], found)

    def why(self, name: str, other: str | None = None) -> results.Explanation:
        """Return the `edges` at an entity or between two, and the claims that were `rejected`."""
        names = [name] if other is None else [name, other]
        return cast(results.Explanation, self.backend.read(lambda reader: why(reader, names)))

    def timeline(self, name: str) -> results.Timeline:
        """Return an entity's `dated` facts in order, each with its quotes, and the `undated`."""
        return cast(results.Timeline, self.backend.read(lambda reader: timeline(reader, name)))

    def good_law(self, case: str) -> results.GoodLaw:
        """Return what overrules or questions a case, directly or through those that it follows."""
        return cast(results.GoodLaw, self.backend.read(lambda reader: good_law(reader, case)))

    def check(self) -> list[results.Conflict]:
        """Return the disputes, and the conflicts with the schema's `one_value` and `acyclic`."""
        return cast(list[results.Conflict], self.backend.read(conflicts))

    def decisions(self) -> list[results.DecisionRow]:
        """Return the merges, the pairs that are kept apart, and the user's word on facts."""
        return cast(list[results.DecisionRow], self.backend.read(deciding.decision_rows))

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        max_rows: int = 1000,
        timeout: float = 10,
    ) -> results.CypherResult:
        """Run read-only Cypher on a Neo4j namespace."""
        self.require_cypher()
        from kg_llamaindex.storage.neo4j.raw_queries import run_confined

        server = cast(Any, self.backend)
        found = run_confined(server, query, parameters, max_rows=max_rows, timeout=timeout)
        return results.CypherResult(query=query, rows=found.rows, truncated=found.truncated)

    def require_cypher(self) -> None:
        """Raise unless the store is Neo4j."""
        if not is_address(self.location):
            raise InputError(
                "Cypher needs a Neo4j store (--store bolt://...). On any store, use "
                "'kg neighbours' and 'kg path'."
            )

    def rows(self) -> list[Row]:
        """Return the rows of the export."""
        return self.backend.read(lambda reader: list(rows(reader)))

    def export(
        self, target: str | Path | BinaryIO, *, format: str = "jsonl", kind: str | None = None
    ) -> None:
        """Write "jsonl", "csv" or "graphml" to a path or a binary file.

        `kind` keeps only the "entity", "edge" or "rejected" rows. A CSV file has edges by default.
        """
        from kg_llamaindex.export.saving import export

        export(self.backend, target, format, kind)

    def to_networkx(self) -> "MultiDiGraph[str]":
        """Return the graph, with the fields of the export as attributes."""
        from kg_llamaindex.export.formats import to_networkx

        return self.backend.read(lambda reader: to_networkx(rows(reader)))

    def view(self, name: str | None = None, *, max_edges: int = 10_000) -> "Explorer":
        """Return a page for exploring the graph, which opens on an entity if one is named."""
        from kg_llamaindex.export.explorer import Explorer, page_data

        title = f"{self.schema.name} graph, namespace {self.namespace}"
        return Explorer(self.backend.read(lambda r: page_data(r, title, name, max_edges)))

    # Writing

    def replace(
        self, plan: Callable[[Reader], Replacement], size: int | None = None
    ) -> Counter[str]:
        """Replace and remove documents in one transaction, and return the new ones' counts.

        Every write of a document passes through here. `size` is that of any vectors.
        """

        def work(writer: Writer) -> tuple[Replacement, Counter[str]]:
            change = plan(writer)
            deriver = Deriver(writer, self.rules, change.vectors, change.on_derived)
            is_current = _still_holds(change.assessed_under, deriver.settings)
            deriver.curate(dict.fromkeys(change.dropped_inferences))
            if change.afresh:
                deriver.update(dict.fromkeys(change.afresh))
            assessed: dict[str, Assessment | None] = {}
            for key, given in change.documents.items():
                stale = given.source if isinstance(given, Assessment) and not is_current else given
                assessed[key] = (
                    assess(stale, deriver.policy) if isinstance(stale, Source) else stale
                )
            counts = deriver.update(assessed)
            deriver.embed_mentions(assessed, change.mention_vectors)
            return change, counts

        (change, counts), replies = self.backend.write(work, size), self.backend.replies
        if gone := [key for key, document in change.documents.items() if document is None]:
            for request, part, reply in replies.held_for(change.heirs):
                replies.put(request, change.heirs[part], reply)
            replies.forget(gone if change.heirs else [*gone, PENDING_REPLIES])
            self.backend.scrub()
        return counts

    def remove_documents(self, ids: Iterable[str]) -> list[str]:
        """Remove documents in one transaction, with their replies. Return the ids found."""
        listed, found = [ids] if isinstance(ids, str) else list(ids), list[str]()
        if any(document.startswith(ADDED) for document in listed):
            raise InputError(
                "That holds a fact that was added by hand. Take it back with 'kg undo'."
            )
        keys = {document_key(document): document for document in listed}

        def plan(reader: Reader) -> Replacement:
            keys.update(parts_of(reader, listed))
            present = records.HEADERS.get(reader, keys)
            found[:] = [document for key, document in keys.items() if key in present]
            return Replacement(dict.fromkeys(keys))

        if listed:
            self.replace(plan)
        return found

    def refilter(
        self, schema: Schema = None, *, rules: Rules = None, dry_run: bool = False
    ) -> Difference:
        """Judge the stored claims again, with no language model, and return what changes.

        What is left out stays as it is, but a built-in schema from an earlier release gives way to
        today's. `rules=True` means the schema's rules alone.
        """
        functions = self.rules if rules is None else refiltering.functions_in(rules)
        embed = None if dry_run else self._embed_names()

        def work(writer: Writer) -> Difference:
            stored = records.settings_of(writer)
            wanted = refiltering.ruled_by(writer, schema or successor(stored.schema), rules)
            if not schema and rules is None:
                wanted = replace(wanted, rules_on=stored.rules_on)
            difference = refiltering.refilter(writer, wanted, functions, embed)
            if dry_run:
                raise _RolledBackError(difference)
            return difference

        try:
            difference = self.backend.write(work)
        except _RolledBackError as rolled_back:
            return rolled_back.difference
        except ReadOnlyError:
            if not dry_run:
                raise
            with (
                TemporaryDirectory() as folder,
                StoredGraph(Path(folder, "a"), rules=self.rules) as twin,
            ):
                twin.overwrite_with(self)
                return twin.refilter(schema, rules=rules, dry_run=True)
        self.rules = functions
        return difference

    def upgrade(self) -> None:
        """Bring a graph in an earlier format up to date. Any write does so first."""
        if is_outdated(self.backend.peek(records.totals_of)):
            self.backend.write(lambda writer: Deriver(writer, self.rules))

    def keep_verdicts(self, verdicts: Mapping[str, Mapping[str, Verdict]]) -> None:
        """Store verdicts, given by the keys of documents and of claims, and apply them."""

        def plan(reader: Reader) -> Replacement:
            sources = records.SOURCES.get(reader, verdicts).items()
            return Replacement(
                {
                    key: replace(one, verdicts={**one.verdicts, **verdicts[key]})
                    for key, one in sources
                }
            )

        self.replace(plan)

    def settle(self, wanted: Settings) -> Difference | None:
        """Make these the namespace's settings. If their rules differ, return what that changes."""
        embed = self.embedders.of_names(wanted)
        return self.backend.write(lambda w: refiltering.settle(w, wanted, self.rules, embed))

    def merge(self, name: str, other: str) -> None:
        """Make two entities one. It takes its commonest name."""
        self.decide(lambda reader: deciding.merging(reader, name, other))

    def unmerge(self, name: str, other: str | None = None) -> None:
        """Undo the merge between two names, or all of one entity's. `resolve` will not redo it."""
        self.decide(lambda reader: deciding.unmerging(reader, name, other))

    def never_merge(self, name: str, other: str) -> None:
        """Keep two names apart, even where a document makes one an alias of the other."""
        self.decide(lambda reader: deciding.parting(reader, name, other))

    def accept(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        note: str = "",
        properties: Mapping[str, Any] | None = None,
        as_type: str | None = None,
        reverse: bool = False,
    ) -> None:
        """Confirm an edge or revive a rejected claim, if need be as another type or reversed.

        `properties` pick one of several events between the two.
        """
        self._judge(Word("accept", source, relation, target, note, properties, as_type, reverse))

    def reject(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        note: str = "",
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Take a fact out of the graph, whichever documents state it, now or later."""
        self._judge(Word("reject", source, relation, target, note, properties))

    def add(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        note: str = "",
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Add a fact that is marked as the user's. A new entity is written as `Ada (PERSON)`."""
        self._judge(Word("add", source, relation, target, note, properties))

    def undo(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Take back an `accept`, `reject` or `add`, named as it was then."""
        self._judge(Word("undo", source, relation, target, "", properties))

    def read_verdicts(self, path: str | Path) -> int:
        """Apply an exported CSV file's `verdict` column, whole or not at all. Return how many."""
        filled = spreadsheet.filled_rows(Path(path))
        self.decide(lambda reader: spreadsheet.edits_for(reader, filled))
        return len(filled)

    def _judge(self, word: Word) -> None:
        self.decide(lambda reader: judging(reader, word))

    def set_decisions(self, decisions: Iterable[Mapping[str, Any]]) -> None:
        """Replace all decisions with these, as `decisions` of any graph returned them."""
        listed = list(decisions)
        self.decide(lambda reader: deciding.replacing_all(reader, listed))

    def decide(self, edits: Callable[[Reader], deciding.Edits]) -> None:
        """Store and forget decisions, and derive again what that regroups."""
        vectors = Vectors(embed=self._embed_names(), inherit=False)
        self.backend.write(lambda w: Deriver(w, self.rules, vectors).decide(edits(w)))

    def keep_curated(self, items: Mapping[str, Item]) -> None:
        """Store what a model wrote, unless the documents that it read have changed meanwhile."""
        vectors = Vectors(embed=self._embed_names(), inherit=False)
        self.backend.write(lambda writer: Deriver(writer, self.rules, vectors).curate(items))

    def overwrite_with(self, other: "StoredGraph") -> None:
        """Hold exactly what another graph does, in one transaction. The cached replies stay."""
        size = other.backend.read(records.settings_of).dimensions
        self.backend.write(lambda w: other.backend.read(lambda r: copy_over(r, w)), size)

    def copy_to(
        self,
        store: "StoredGraph | str | Path",
        *,
        namespace: str | None = None,
        replace: bool = False,
    ) -> None:
        """Copy the namespace with its claims, decisions and replies. No model is called.

        A store given by path or address gets this namespace's name, unless another is given.
        """
        with (
            nullcontext(store)
            if isinstance(store, StoredGraph)
            else StoredGraph(store, namespace=namespace or self.namespace)
        ) as target:
            copy_namespace(self.backend, target.backend, replace)

    def drop(self) -> None:
        """Remove the namespace with everything in it."""
        self.backend.drop()

    def _embed_names(self) -> refiltering.Embed:
        return self.embedders.of_names(self.backend.peek(records.settings_of))


class _RolledBackError(Exception):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference


def _still_holds(then: Settings | None, now: Settings) -> bool:
    """Tell whether work done under earlier settings is good, or raise if it cannot be redone."""
    if then is None or replace(now, dimensions=None) == replace(then, dimensions=None):
        return True
    if (now.schema.vocabulary, now.embedder) != (then.schema.vocabulary, then.embedder):
        raise StoreError(
            "Another process changed this namespace's schema or embedding model during the "
            "run. Run again; the replies received so far are kept."
        )
    return False
