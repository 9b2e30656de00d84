"""kg stats and kg export."""

import sys
from argparse import Namespace

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_index
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import rows

_TYPES_SHOWN = 15


def stats(options: Namespace) -> int:
    """Print counts."""
    with open_index(options) as index:
        counts = index.stats()
    if options.json:
        terminal.emit(counts)
        return DONE
    lines = []
    for name, value in counts.items():
        if isinstance(value, dict):
            shown = [f"{key} {count:,}" for key, count in list(value.items())[:_TYPES_SHOWN]]
            value = shown + [f"and {len(value) - len(shown):,} more"] * (len(value) > len(shown))
        value = ", ".join(value) if isinstance(value, list) else value
        lines.append((name.replace("_", " "), "none" if value in (None, "") else value))
    terminal.table(["", ""], lines)
    return DONE


def export(options: Namespace) -> int:
    """Write the graph."""
    with open_index(options) as index:
        if options.format != "text":
            index.export(options.output or sys.stdout.buffer, format=options.format)
            return DONE
        if options.output:
            raise InputError("The text format is for reading here. Redirect it with > instead.")
        for row in index._backend.read(lambda reader: list(rows(reader))):
            if row["kind"] == "edge":
                terminal.show_edge(row, quotes=1)
            elif row["kind"] == "rejected":
                terminal.show_rejection(row)
    return DONE
