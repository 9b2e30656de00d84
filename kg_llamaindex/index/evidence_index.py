"""The one front door."""

from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from kg_llamaindex.auditing.checks import conflicts
from kg_llamaindex.auditing.why import why
from kg_llamaindex.derivation import records
from kg_llamaindex.export.files import export
from kg_llamaindex.export.statistics import statistics
from kg_llamaindex.index.evaluating import EvaluatingIndex
from kg_llamaindex.index.exploring import ExploringIndex
from kg_llamaindex.index.querying import QueryingIndex
from kg_llamaindex.index.resolving import ResolvingIndex
from kg_llamaindex.index.writing import WritingIndex
from kg_llamaindex.ingestion import maintenance
from kg_llamaindex.ingestion.maintenance import Difference
from kg_llamaindex.ingestion.setup import Rules, Schema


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
        setup = replace(old, schema=schema or old.schema, rules=rules)
        settings = self._backend.read(setup.settings)
        embed = setup.embed_names(self._backend.peek(records.settings_of))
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

    def export(self, target: str | Path | BinaryIO, *, format: str = "jsonl") -> None:
        """Write the entities, edges and rejected claims to a path or a binary file."""
        export(self._backend, target, format)
