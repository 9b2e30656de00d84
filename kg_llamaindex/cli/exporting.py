"""kg export, view and copy."""

import sys
from argparse import Namespace

from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_graph, output_path
from kg_llamaindex.errors import InputError
from kg_llamaindex.graph import StoredGraph


def export(options: Namespace) -> int:
    """Write the graph."""
    file_format = "jsonl" if options.json else options.format
    with open_graph(options) as graph:
        if file_format != "text":
            target = output_path(options.output) if options.output else sys.stdout.buffer
            graph.export(target, format=file_format, kind=options.kind)
            return DONE
        if options.kind == "entity":
            raise InputError("The text format has no entities. Use --format csv.")
        if options.output:
            raise InputError("The text format is for reading here. Redirect it with > instead.")
        for row in graph.rows():
            if row["kind"] == "edge" and options.kind in (None, "edge"):
                terminal.show_edge(row, quotes=1)
            elif row["kind"] == "rejected" and options.kind in (None, "rejected"):
                terminal.show_rejection(row)
    return DONE


def view(options: Namespace) -> int:
    """Write the explorer page."""
    page = output_path(options.output)
    with open_graph(options) as graph:
        graph.view(options.name, max_edges=options.max_edges).save(page)
    if options.json:
        terminal.emit({"page": str(page.absolute())})
    terminal.note(f"Open {page.absolute().as_uri()} in a browser.")
    return DONE


def copy(options: Namespace) -> int:
    """Copy the namespace to another store or name."""
    with open_graph(options) as graph:
        name = options.to_namespace or graph.namespace
        with StoredGraph(options.target, namespace=name) as target:
            graph.copy_to(target, replace=options.replace)
            totals = target.counts()
    counts = {"documents": totals["documents"], **summary.size(totals)}
    if options.json:
        terminal.emit(counts)
    listed = ", ".join(f"{count:,} {key}" for key, count in counts.items())
    terminal.note(f"Copied {listed} to the namespace {name!r} of {target.location}.")
    return DONE
