"""Opens the index that a command's options and the environment describe."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from kg_llamaindex.cli import terminal
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.errors import InputError
from kg_llamaindex.index.evidence_index import EvidenceGraphIndex
from kg_llamaindex.outputs import checked_output
from kg_llamaindex.providers import specs
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.stores.base import ClaimStore
from kg_llamaindex.stores.opening import is_address, open_store
from kg_llamaindex.stores.sqlite.database import IN_MEMORY
from kg_llamaindex.stores.sqlite.store import DEFAULT_PATH


def has_store(where: str | None) -> bool:
    """Tell whether the store is a server, or a file that exists."""
    where = where or DEFAULT_PATH
    return is_address(where) or Path(where).expanduser().exists()


def require_file(where: str | None) -> None:
    """Raise if the store is a file that does not exist."""
    if not has_store(where):
        raise InputError(
            f"There is no store at {where or DEFAULT_PATH}. Run 'kg build' first, or give --store."
        )


def store_at(where: str | None, namespace: str | None, *, create: bool) -> ClaimStore:
    """Open a store. Unless a command may `create` one, it has to be there already."""
    where = where or DEFAULT_PATH
    if not create:
        require_file(where)
    store = open_store(where, namespace)
    if not create and not store._backend.read(_is_used):
        store.close()
        raise InputError(
            f"The namespace {store.namespace!r} of {store._backend.location} holds nothing. "
            "Run 'kg build' first, or give another --namespace."
        )
    return store


def open_index(options: Namespace, *, create: bool = False, **more: Any) -> EvidenceGraphIndex:
    """Open the index with whichever of the shared options the command has."""
    given = vars(options)
    # Mistakes in the options are found before a store's file is made.
    for key in ("llm", "fallback_llm", "embed"):
        if given.get(key):
            (specs.embedder_spec if key == "embed" else specs.llm_spec)(given[key])
    chosen = {
        "schema": given.get("schema") and GraphSchema.load(options.schema),
        "rules": False if given.get("no_rules") else None,
        "llm": given.get("llm"),
        "embed_model": given.get("embed"),
        "dimensions": given.get("dimensions"),
        "effort": given.get("effort"),
        "request_timeout": given.get("request_timeout"),
        "strategy": given.get("strategy"),
        "chunk_size": given.get("chunk_size"),
        "context": given.get("context"),
        "fallback_llm": given.get("fallback_llm"),
        "num_workers": given.get("workers"),
    }
    where = options.store or DEFAULT_PATH
    if create and given.get("dry_run") and not has_store(where):
        where = IN_MEMORY
    store = store_at(where, options.namespace, create=create)
    set_ones = {name: value for name, value in chosen.items() if value is not None}
    return EvidenceGraphIndex.from_existing(store, **set_ones | more)


def output_path(given: str) -> Path:
    """Return a file to write, having checked it before any long work."""
    path = checked_output(given)
    if path.is_file():
        terminal.note(f"Replacing {given}.")
    return path


def _is_used(reader: Reader) -> bool:
    return bool(records.SETTINGS.one(reader) or records.totals_of(reader))
