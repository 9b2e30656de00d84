"""Opens the graph or the index that a command's options and the environment describe."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg_llamaindex.cli import terminal
from kg_llamaindex.errors import InputError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.outputs import checked_output

if TYPE_CHECKING:
    from kg_llamaindex.llamaindex.index import EvidenceGraphIndex

_ARGUMENTS = {"embed": "embed_model", "workers": "num_workers"}
_ARGUMENTS |= {name: name for name in ("namespace", "schema", "llm", "fallback_llm", "strategy")}
_ARGUMENTS |= {name: name for name in ("chunk_size", "context", "dimensions", "effort")}
_ARGUMENTS |= {"request_timeout": "request_timeout"}


def where(options: Namespace) -> str:
    """Return the store's path or address."""
    return str(options.store or "kg.db")


def has_store(options: Namespace) -> bool:
    """Tell whether the store is a server, or a file that exists."""
    return "://" in where(options) or Path(where(options)).expanduser().exists()


def given_options(options: Namespace) -> dict[str, Any]:
    """Return those of the shared options that are set, under their names in Python."""
    given = {argument: getattr(options, flag, None) for flag, argument in _ARGUMENTS.items()}
    return {name: value for name, value in given.items() if value is not None}


def open_graph(options: Namespace, *, may_be_empty: bool = False) -> StoredGraph:
    """Open a graph that is there already."""
    if not has_store(options):
        raise InputError(
            f"There is no store at {where(options)}. Run 'kg build' first, or give --store."
        )
    given, own = given_options(options), ("namespace", "embed_model", "request_timeout")
    graph = StoredGraph(where(options), **{name: given[name] for name in own if name in given})
    if not may_be_empty and not graph.exists():
        graph.close()
        raise InputError(
            f"The namespace {graph.namespace!r} of {graph.location} holds nothing. "
            "Run 'kg build' first, or give another --namespace."
        )
    if hasattr(options, "question"):  # These commands apply their filters themselves.
        return graph.without_doubted() if options.no_doubted else graph
    graph = graph.at(getattr(options, "at", None)).where(metadata_filter(options))
    return graph.without_doubted() if getattr(options, "no_doubted", False) else graph


def metadata_filter(options: Namespace) -> dict[str, list[str]]:
    """Return what --where asks for. A key that is given twice may have either value."""
    filters: dict[str, list[str]] = {}
    for key, value in getattr(options, "where", None) or ():
        filters.setdefault(key, []).append(value)
    return filters


def open_index(options: Namespace, *, create: bool = False, **more: Any) -> "EvidenceGraphIndex":
    """Open the index, which a command needs only if it may use a language model."""
    store: StoredGraph | str = where(options) if create else open_graph(options)
    if create and getattr(options, "dry_run", False) and not has_store(options):
        store = ":memory:"
    rules = False if getattr(options, "no_rules", False) else None

    from kg_llamaindex.llamaindex.index import EvidenceGraphIndex

    return EvidenceGraphIndex.from_existing(store, rules=rules, **given_options(options) | more)


def output_path(given: str) -> Path:
    """Return a file to write, having checked it before any long work."""
    path = checked_output(given)
    if path.is_file():
        terminal.note(f"Replacing {given}.")
    return path
