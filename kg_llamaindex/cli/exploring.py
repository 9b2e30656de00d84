"""kg neighbours, path, match, timeline, good-law and cypher."""

from argparse import Namespace
from typing import Any

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_graph, open_index
from kg_llamaindex.export.rows import period_words


def neighbours(options: Namespace) -> int:
    """Print the edges around an entity."""
    with open_graph(options) as graph:
        edges = graph.neighbours(options.name, **_walk(options))
    if options.json:
        terminal.emit({"edges": edges})
        return DONE
    for edge in edges:
        terminal.show_edge(edge, quotes=1, says_undated=bool(options.at))
    if not edges:
        terminal.note("It has no such edges. 'kg why' shows what was rejected.")
    return DONE


def path(options: Namespace) -> int:
    """Print the paths between two entities."""
    with open_graph(options) as graph:
        paths = graph.paths(options.source, options.target, **_walk(options))
    if options.json:
        terminal.emit({"paths": paths})
        return DONE
    for number, edges in enumerate(paths, 1):
        terminal.say(f"Path {number}:", "cyan")
        for edge in edges:
            terminal.show_edge(edge, quotes=1, says_undated=bool(options.at))
    if not paths:
        terminal.note(f"There is no such path within a depth of {options.depth}.")
    return DONE


def match(options: Namespace) -> int:
    """Print the rows that fit a pattern, with their quotes."""
    with open_graph(options) as graph:
        limit = 0 if options.count else options.limit
        found = graph.match(
            options.pattern, select=options.select or (), sum_of=options.sum, limit=limit
        )
    found["truncated"] &= not options.count
    if options.json:
        terminal.emit(found)
    for row in () if options.json else found["rows"]:
        values = [f"?{name} = {value}" for name, value in row["values"].items()]
        values += [f"count {row['count']:,}"] * bool(options.select) + _sums(row.get("sums", {}))
        terminal.say(terminal.one_line("; ".join(values)), "cyan")
        for edge in row["edges"]:
            terminal.show_edge(edge, quotes=1, says_undated=bool(options.at))
    if not options.json:
        count = str(found["count"]) if options.count else f"Rows: {found['count']:,}"
        terminal.say(terminal.one_line("; ".join([count, *_sums(found.get("sums", {}))])))
    if found.get("without_value"):
        terminal.note(f"Rows with no {options.sum} to add: {found['without_value']:,}.", "yellow")
    if found["truncated"]:
        terminal.note(f"These are only {options.limit:,} of the rows. Raise --limit.", "yellow")
    return DONE


def _sums(sums: dict[str, float]) -> list[str]:
    return [f"sum {total:,} {currency}".strip() for currency, total in sums.items()]


def timeline(options: Namespace) -> int:
    """Print an entity's dated facts in order."""
    with open_graph(options) as graph:
        found = graph.timeline(options.name)
    if options.json:
        terminal.emit(found)
        return DONE
    for moment in found["dated"]:
        period = moment["period"]
        is_event = period["from"] and period["from"] == period["to"]
        terminal.say(str(period["from"]) if is_event else period_words(period), "cyan")
        terminal.show_edge({**moment["edge"], "periods": []}, quotes=2)
    terminal.note(f"Undated facts: {len(found['undated']):,}. 'kg neighbours' shows them.")
    return DONE


def good_law(options: Namespace) -> int:
    """Print what overrules or questions a case."""
    with open_graph(options) as graph:
        found = graph.good_law(options.name)
    if options.json:
        terminal.emit(found)
        return DONE
    terminal.say(f"{terminal.one_line(found['case'])}: {found['standing']}", "cyan")
    for treatment in found["treatments"]:
        terminal.say()
        for edge in (*treatment["through"], treatment["edge"]):
            terminal.show_edge(edge, quotes=1)
    terminal.say(f"\n{found['caveat']}", "yellow")
    return DONE


def cypher(options: Namespace) -> int:
    """Print the rows of a query, or of the one that a model writes for a question."""
    limits = {"max_rows": options.limit, "timeout": options.timeout}
    if options.ask:
        with open_index(options) as index:
            result = index.text_to_cypher(options.query, **limits)
        terminal.note(result["query"], "dim")
    else:
        with open_graph(options) as graph:
            result = graph.cypher(options.query, **limits)
    if options.json:
        terminal.emit(result)
    elif rows := result["rows"]:
        terminal.table(list(rows[0]), ([str(value) for value in row.values()] for row in rows))
    else:
        terminal.note("No rows.")
    if result["truncated"]:
        terminal.note(f"These are only the first {options.limit:,} rows. Raise --limit.", "yellow")
    return DONE


def _walk(options: Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("direction", "depth", "limit")}
    return given | {"relation_types": options.relation_type}
