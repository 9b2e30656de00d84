"""kg resolve, merge, unmerge, never-merge, decisions, curate and verify."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.bars import bars
from kg_llamaindex.cli.main import DONE, PARTLY_FAILED
from kg_llamaindex.cli.opening import open_graph, open_index
from kg_llamaindex.documents.files import checked_records

_DOUBTS_SHOWN = 50


def resolve(options: Namespace) -> int:
    """Merge duplicates, and list them with the doubtful pairs."""
    with open_index(options) as index:
        found = index.resolve(llm=options.llm, dry_run=options.dry_run, all_names=options.all)
    if options.json:
        terminal.emit(asdict(found) | {"dry_run": options.dry_run})
    else:
        for pair in found.merged:
            _show_pair("=", pair, "green")
        for pair in found.doubtful[:_DOUBTS_SHOWN]:
            _show_pair("?", pair, "yellow")
    terminal.note(
        f"{'Would merge' if options.dry_run else 'Merged'}: {len(found.merged):,}. "
        f"Doubtful: {len(found.doubtful):,}."
    )
    if len(found.doubtful) > _DOUBTS_SHOWN and not options.json:
        terminal.note(f"These are the {_DOUBTS_SHOWN} likeliest doubtful pairs; --json lists all.")
    if found.doubtful:
        terminal.note("Settle a pair with 'kg merge' or 'kg never-merge', or all with --llm.")
    return DONE


def decide(options: Namespace) -> int:
    """Merge, unmerge or keep apart."""
    with open_graph(options) as graph, summary.showing_change(graph, options.json):
        getattr(graph, options.command.replace("-", "_"))(options.name, options.other)
    return DONE


def decisions(options: Namespace) -> int:
    """List the decisions, having replaced them if a file is given."""
    given = options.set and [row for _, row in checked_records(Path(options.set))]
    with open_graph(options) as graph:
        if options.set:
            graph.set_decisions(given)
        rows = graph.decisions()
    if options.json:
        for row in rows:
            terminal.emit(row)
    elif rows:
        cells = (
            [
                row["kind"],
                row["names"][0],
                _relation(row),
                row["names"][1],
                row["by"],
                row["reason"],
            ]
            for row in rows
        )
        terminal.table(["decision", "name", "relation", "other", "by", "reason"], cells)
    else:
        terminal.note("There are no decisions.")
    return DONE


def curate(options: Namespace) -> int:
    """Have a model read the evidence, and say what came of it."""
    with bars(None, "Entities") as listener, open_index(options, on_event=listener) as index:
        report = index.curate(min_chunks=options.min_chunks, max_tokens=options.max_tokens)
    if options.json:
        terminal.emit(report.to_dict())
    for pair in () if options.json else report.merged:
        _show_pair("=", pair, "green")
    terminal.note(
        f"Entities:  {report.described:,} described, {len(report.merged):,} merged, "
        f"{report.unchanged:,} unchanged"
    )
    terminal.note(
        f"Edges:     {report.labelled:,} labelled, {report.inferred:,} inferred, "
        f"{report.rejected:,} proposals rejected by the rules"
    )
    summary.show_usage(report.usage)
    summary.show_list("Skipped", report.skipped, "yellow")
    summary.show_list("Failed", report.failures, "red")
    if report.stopped:
        terminal.note(f"Stopped: {report.stopped}", "yellow")
    return DONE if report.ok else PARTLY_FAILED


def verify(options: Namespace) -> int:
    """Have a model read claims, and list those that it rejects."""
    with open_index(options) as index:
        result = index.verify(
            all_claims=options.all,
            dry_run=options.dry_run,
            max_tokens=options.max_tokens,
            max_cost=options.max_cost,
            price=options.price and tuple(options.price),
        )
    if options.json:
        terminal.emit(result.to_dict())
    for item in () if options.json else result.rejected:
        terminal.show_rejection(item)
    summary.show_verification(result)
    return DONE if result.ok else PARTLY_FAILED


def _relation(row: Mapping[str, Any]) -> str:
    changes = [f"as {row['becomes']}"] if row.get("becomes") else []
    changes += ["reversed"] * row.get("turned", False)
    values = (f"{key}={value}" for key, value in row.get("values", {}).items())
    return " ".join([row.get("type", ""), *values, *changes])


def _show_pair(sign: str, pair: Mapping[str, Any], style: str) -> None:
    terminal.say(terminal.one_line(f"{pair['entity']} {sign} {pair['into']}"), style)
    terminal.say(f"    {pair['score']:.2f}: {pair['reason']}", "dim")
