"""The one front door."""

import dataclasses
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from llama_index.core.graph_stores.types import PropertyGraphStore
from llama_index.core.tools import FunctionTool
from networkx import MultiDiGraph

from kg_llamaindex.auditing.checks import conflicts
from kg_llamaindex.auditing.why import why
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.copying import copy_namespace
from kg_llamaindex.export.explorer import Explorer, page_data
from kg_llamaindex.export.files import export
from kg_llamaindex.export.formats import to_networkx
from kg_llamaindex.export.rows import rows
from kg_llamaindex.export.statistics import statistics
from kg_llamaindex.index.evaluating import EvaluatingIndex
from kg_llamaindex.index.exploring import ExploringIndex
from kg_llamaindex.index.querying import QueryingIndex
from kg_llamaindex.index.resolving import ResolvingIndex
from kg_llamaindex.index.tools import tools_of
from kg_llamaindex.index.writing import WritingIndex
from kg_llamaindex.ingestion import maintenance
from kg_llamaindex.ingestion.maintenance import Difference
from kg_llamaindex.ingestion.setup import Rules, Schema
from kg_llamaindex.stores.opening import open_store


class EvidenceGraphIndex(
    WritingIndex, QueryingIndex, ExploringIndex, ResolvingIndex, EvaluatingIndex
):
    """A `PropertyGraphIndex` in which every edge cites its source and every dropped fact says why.

    `property_graph_store` is a store, a file's path or a server's address. `rules` is False for
    types alone, or a list of functions to apply after the schema's rules. Whatever is left out is
    taken from the store, and then from the defaults.
    """

    def refilter(
        self, schema: Schema = None, *, rules: Rules = None, dry_run: bool = False
    ) -> Difference:
        """Judge the stored claims again, with no language model, and return what changes.

        What is left out is as the index was opened. `rules=True` means the schema's rules alone.
        """
        old = self._setup
        rules = old.rules if rules is None else rules
        setup = dataclasses.replace(old, schema=schema or old.schema, rules=rules)
        settings = self._backend.read(setup.settings)
        embed = self._models.embed_names(self._backend.peek(records.settings_of))
        change = maintenance.refilter(
            self._backend, settings, setup.functions, embed, dry_run=dry_run
        )
        if not dry_run:
            self._setup, self._store._rules = setup, setup.functions
        return change

    def why(self, name: str, other: str | None = None) -> dict[str, Any]:
        """Return the `edges` at an entity or between two, and the claims that were `rejected`."""
        names = [name] if other is None else [name, other]
        return self._backend.read(lambda reader: why(reader, names))

    def check(self) -> list[dict[str, Any]]:
        """Return the conflicts with the schema's `one_value` and `acyclic`. Nothing is changed."""
        return self._backend.read(conflicts)

    def stats(self) -> dict[str, Any]:
        """Return the namespace's settings and counts."""
        return self._backend.read(statistics)

    def export(
        self, target: str | Path | BinaryIO, *, format: str = "jsonl", kind: str | None = None
    ) -> None:
        """Write "jsonl", "csv" or "graphml" to a path or a binary file.

        `kind` keeps only the "entity", "edge" or "rejected" rows. A CSV file has edges by default.
        """
        export(self._backend, target, format, kind)

    def to_networkx(self) -> "MultiDiGraph[str]":
        """Return the graph, with the fields of the export as attributes."""
        return self._backend.read(lambda reader: to_networkx(rows(reader)))

    def view(self, name: str | None = None, *, max_edges: int = 10_000) -> Explorer:
        """Return a page for exploring the graph, which opens on an entity if one is named."""
        title = f"{self.schema.name} graph, namespace {self._store.namespace}"
        return Explorer(self._backend.read(lambda r: page_data(r, title, name, max_edges)))

    def copy_to(
        self,
        store: PropertyGraphStore | str | Path,
        *,
        namespace: str | None = None,
        replace: bool = False,
    ) -> None:
        """Copy the namespace with its claims, decisions and replies. No model is called.

        A store given by path or address gets this namespace's name, unless another is given.
        """
        is_named = isinstance(store, str | Path)
        target = open_store(store, namespace or (self._store.namespace if is_named else None))
        with target if is_named else nullcontext():
            copy_namespace(self._backend, target._backend, replace)

    def as_tools(self) -> list[FunctionTool]:
        """Return read-only `search`, `entity`, `path` and `evidence` tools for an agent."""
        return [FunctionTool.from_defaults(tool) for tool in tools_of(self)]
