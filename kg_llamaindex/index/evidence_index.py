"""The one front door."""

from pathlib import Path
from typing import Any, BinaryIO

from kg_llamaindex.export.files import export
from kg_llamaindex.export.statistics import statistics
from kg_llamaindex.index.querying import QueryingIndex
from kg_llamaindex.index.writing import WritingIndex


class EvidenceGraphIndex(WritingIndex, QueryingIndex):
    """A `PropertyGraphIndex` in which every edge cites its source and every dropped fact says why.

    `property_graph_store` is a store, a file's path or a server's address. `rules` is False for
    types alone, or a list of functions to apply after the schema's rules. Whatever is left out is
    taken from the store, and then from the defaults.
    """

    def stats(self) -> dict[str, Any]:
        """Return the namespace's settings and counts."""
        return self._backend.read(statistics)

    def export(self, target: str | Path | BinaryIO, *, format: str = "jsonl") -> None:
        """Write the entities, edges and rejected claims to a path or a binary file."""
        export(self._backend, target, format)
