"""kg stats, why and check."""

from argparse import Namespace

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_graph

_TYPES_SHOWN = 15
_QUOTES_SHOWN = 5
_FAULTS = {
    "one_value": "{type} has more than one value at a time:",
    "dispute": "The sources disagree:",
    "acyclic": "{type} runs in a cycle:",
    "never_merge": "{names[0]} and {names[1]} are one through a third name. Part that one too.",
}


def stats(options: Namespace) -> int:
    """Print counts."""
    with open_graph(options) as graph:
        counts = graph.stats()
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


def why(options: Namespace) -> int:
    """Print the evidence for edges, and the rule against each missing one."""
    with open_graph(options) as graph:
        found = graph.why(options.name, options.other)
    if options.json:
        terminal.emit(found)
        return DONE
    for edge in found["edges"]:
        terminal.show_edge(edge, quotes=_QUOTES_SHOWN)
    for item in found["rejected"]:
        terminal.show_rejection(item)
    if not found["edges"] and not found["rejected"]:
        whom = "both" if options.other else "it"
        terminal.say(
            f"No such relation was ever claimed. Chunks that mention {whom}: {found['chunks']:,}."
        )
    return DONE


def check(options: Namespace) -> int:
    """Print the conflicts in the graph."""
    with open_graph(options) as graph:
        conflicts, relations = graph.check(), (graph.schema.relations or {}).values()
    if options.json:
        terminal.emit({"conflicts": conflicts})
    for conflict in () if options.json else conflicts:
        terminal.say(_FAULTS[conflict["check"]].format(**conflict), "yellow")
        for edge in conflict["edges"]:
            terminal.show_edge(edge, quotes=1)
    if conflicts or any(relation.one_value or relation.acyclic for relation in relations):
        terminal.note(f"Conflicts: {len(conflicts):,}. Nothing was changed.")
    else:
        terminal.note(
            "Nothing to check: no fact is disputed, and no relation is one_value or acyclic."
        )
    return DONE
