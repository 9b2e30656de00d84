"""The embedded store."""

from collections.abc import Sequence
from pathlib import Path

from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.llamaindex.claim_store import ClaimStore
from kg_llamaindex.storage.locations import DEFAULT_PATH
from kg_llamaindex.storage.sqlite.file_backend import SQLiteBackend


class SQLiteStore(ClaimStore):
    """A property graph store in one SQLite file, or in memory for the path `:memory:`.

    `rules` supplies the rules written in Python that the namespace was built with, if any.
    """

    def __init__(
        self,
        path: str | Path = DEFAULT_PATH,
        *,
        namespace: str = "default",
        rules: Sequence[Rule] = (),
    ) -> None:
        ClaimStore.__init__(self, SQLiteBackend(path, namespace), rules)
