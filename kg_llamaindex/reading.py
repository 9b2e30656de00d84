"""All that can be read from a stored graph. It loads neither LlamaIndex nor a driver."""

import copy
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self, cast

from kg_llamaindex import results
from kg_llamaindex.derivation import deciding
from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.derivation.scoping import Permit, Scope
from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import Row, rows
from kg_llamaindex.export.statistics import counts_of, statistics
from kg_llamaindex.periods import checked_date
from kg_llamaindex.query.checks import conflicts
from kg_llamaindex.query.context import MAX_CHARACTERS, gather
from kg_llamaindex.query.filters import Filters, Where
from kg_llamaindex.query.good_law import good_law
from kg_llamaindex.query.inventory import document_rows, documents_named
from kg_llamaindex.query.matching import match
from kg_llamaindex.query.room import Room
from kg_llamaindex.query.searching import Searcher
from kg_llamaindex.query.structure import Direction
from kg_llamaindex.query.timeline import timeline
from kg_llamaindex.query.walking import Walk
from kg_llamaindex.query.why import why
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend
from kg_llamaindex.storage.locations import DEFAULT_PATH, is_address, open_backend
from kg_llamaindex.storage.narrowing import Sieve, View, holding_at, undoubted

if TYPE_CHECKING:
    from llama_index.core.base.embeddings.base import BaseEmbedding
    from networkx import MultiDiGraph

    from kg_llamaindex.export.explorer import Explorer

SCOPED_WHOLE = 5000
"""The most chunks in a namespace at which a filtered search derives all that it may see."""
_SCOPED_A_RESULT = 20
_SCOPES_KEPT = 8


class Lens(NamedTuple):
    """What a view reads, what it leaves out of that, and the scopes that were made from it."""

    whole: Backend
    sieves: tuple[Sieve, ...]
    scopes: dict[str, Backend]


class ReadableGraph:
    """The half of `StoredGraph` that changes nothing."""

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
        self.lens = Lens(self.backend, (), {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections."""
        self.backend.close()

    @property
    def schema(self) -> GraphSchema:
        """The schema that the graph follows."""
        return self.backend.read(records.settings_of).schema

    @property
    def python_rules(self) -> tuple[str, ...]:
        """The names of the rules written in Python that the graph was filtered by."""
        return self.backend.peek(records.settings_of).functions

    def without_doubted(self) -> Self:
        """Return a view for reading, in which there is no doubted edge."""
        return self._narrowed(undoubted)

    def at(self, day: str | date | None) -> Self:
        """Return a view for reading, with the facts that held on a date and the undated ones."""
        return self if day is None else self._narrowed(holding_at(checked_date(day)))

    def where(self, metadata: Where) -> Self:
        """Return a view for reading: the graph that the documents with this metadata give alone."""
        return self._scoped(Filters(metadata).permitted, repr(metadata)) if metadata else self

    def _scoped(self, permit: Permit, key: str | None = None) -> Self:
        scopes = self.lens.scopes
        scope = scopes.pop(key or "", None) or cast(
            Backend, Scope(self.lens.whole, permit, self.rules)
        )
        if key:
            scopes[key] = scope
            for oldest in list(scopes)[:-_SCOPES_KEPT]:
                scopes.pop(oldest, None)
        return self._through(Lens(scope, self.lens.sieves, {}))

    def _narrowed(self, sieve: Sieve) -> Self:
        return self._through(self.lens._replace(sieves=(*self.lens.sieves, sieve)))

    def _through(self, lens: "Lens") -> Self:
        view = copy.copy(self)
        view.lens, view.backend = lens, lens.whole
        for sieve in lens.sieves:
            view.backend = cast(Backend, View(view.backend, sieve))
        return view

    @property
    def is_view(self) -> bool:
        """Whether it leaves anything out."""
        return bool(self.lens.sieves) or isinstance(self.lens.whole, Scope)

    def about(self, question: str, where: Where, top_k: int = 5) -> Self:
        """Like `where`. If that permits very many documents, only the likeliest are taken."""
        if not where or self.counts()["chunks"] <= SCOPED_WHOLE:
            return self.where(where)
        permit = Filters(where).permitted
        searcher = Searcher(self.backend, self.embedders, _SCOPED_A_RESULT * top_k, where)
        likely = {found.header.id for found in searcher.find(question)}
        return self._scoped(lambda header: permit(header) if header.id in likely else None)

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
        backend = self.at(at).about(question, where, top_k).backend
        searcher = Searcher(backend, self.embedders, top_k, None, entity_types, relation_types)
        return [found.result for found in searcher.find(question)]

    def context(
        self,
        question: str,
        *,
        max_characters: int = MAX_CHARACTERS,
        top_k: int = 5,
        where: Where = None,
        entity_types: Collection[str] | None = None,
        relation_types: Collection[str] | None = None,
        at: str | date | None = None,
    ) -> results.Context:
        """Return the facts and passages that an answer would be given, with no model call."""
        backend = self.at(at).about(question, where, top_k).backend
        searcher = Searcher(backend, self.embedders, top_k, None, entity_types, relation_types)
        hits = searcher.find(question)
        gathered = gather(
            searcher, question, [(h.passage.id, h.passage.text) for h in hits], Room(max_characters)
        )
        return cast(results.Context, gathered.row(question))

    def match(
        self,
        pattern: Sequence[Sequence[Any]] | str,
        *,
        select: Sequence[str] = (),
        sum_of: str | None = None,
        limit: int = 100,
        at: str | date | None = None,
    ) -> results.Matches:
        """Return what fits triples such as `[["?x", "FOUNDED", "Norvik"]]`, with the quotes.

        `select` groups the rows by some variables, and `sum_of` adds up a property of the edges.
        """
        found = self.at(at).backend.read(lambda r: match(r, pattern, select, sum_of, limit))
        return cast(results.Matches, found)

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
        """Raise unless the store is Neo4j, and all of it may be read."""
        if self.is_view:
            raise InputError(
                "Cypher sees the whole namespace, so it takes no filter. Use 'kg match'."
            )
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
