"""kg accept, reject, add, undo and review."""

from argparse import Namespace
from typing import Any

from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_graph


def judge(options: Namespace) -> int:
    """Record the user's word on one fact."""
    given: dict[str, Any] = {
        name: getattr(options, name, None) for name in ("note", "as_type", "reverse")
    }
    given["properties"] = dict(options.property or ())
    with open_graph(options) as graph, summary.showing_change(graph, options.json):
        decide = getattr(graph, options.command)
        decide(
            options.source, options.type, options.target, **{k: v for k, v in given.items() if v}
        )
    return DONE


def review(options: Namespace) -> int:
    """Apply a spreadsheet's verdicts."""
    with open_graph(options) as graph, summary.showing_change(graph, options.json):
        terminal.note(f"Verdicts read: {graph.read_verdicts(options.file):,}.")
    return DONE
