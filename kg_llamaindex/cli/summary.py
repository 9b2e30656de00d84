"""The closing summary of a run, and of a dry run."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE, PARTLY_FAILED
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion.report import Estimate, Report, away_note
from kg_llamaindex.plurals import counted
from kg_llamaindex.providers.usage import Usage
from kg_llamaindex.results import Counts

if TYPE_CHECKING:
    from kg_llamaindex.review.verifying import Verification

_LISTED = 10


def show_report(report: Report, as_json: bool) -> int:
    """Say what was kept, rejected and failed, and return the exit status."""
    if as_json:
        terminal.emit(report.to_dict())
    unread = sum(failure.chunk is None for failure in report.failures)
    documents = {"added": len(report.added), "updated": len(report.updated)}
    documents |= {"unchanged": report.unchanged, "removed": len(report.removed), "failed": unread}
    listed = ", ".join(f"{count:,} {what}" for what, count in documents.items() if count)
    terminal.note(f"Documents: {listed or 'none'}")
    if report.chunks:
        terminal.note(f"Chunks:    {report.chunks:,}, {len(report.failures) - unread:,} failed")
        codes = ", ".join(f"{count:,} {code}" for code, count in report.rejected.most_common())
        terminal.note(
            f"Claims:    {report.accepted:,} kept, {report.merged:,} merged as duplicates, "
            f"{report.rejected.total():,} rejected{f' ({codes})' if codes else ''}"
        )
    if report.doubted:
        terminal.note(
            f"Doubted:   {report.doubted:,} of those kept. 'kg verify' has a model read them.",
            "yellow",
        )
    if report.rejected_entities:
        terminal.note(f"Entities:  {report.rejected_entities:,} rejected that no claim used")
    show_usage(report.usage)
    terminal.note(
        f"Graph:     {counted(report.entities, 'entity')}, {counted(report.edges, 'edge')}", "bold"
    )
    if report.review:
        _show_review(report.review)
    show_list("Removed", report.removed, "yellow")
    _show_away(report.away)
    show_list("Failed", [f"{item.document}: {item.reason}" for item in report.failures], "red")
    show_list("Lost", report.losses, "yellow")
    if report.stopped:
        terminal.note(f"Stopped: {report.stopped}", "yellow")
    if len(report.failures) > unread:
        terminal.note("Run the command again to retry only the chunks that failed.")
    for line in report.notes:
        terminal.note(line)
    if report.why_empty:
        terminal.note(f"The graph has no edges. {report.why_empty}", "yellow")
    return DONE if report.ok else PARTLY_FAILED


def show_estimate(estimate: Estimate, as_json: bool) -> int:
    """Say what a run would cost, and return the exit status."""
    if as_json:
        terminal.emit(estimate.to_dict())
    else:
        about = "roughly " if estimate.rough else ""
        cost = (
            "unknown; give --price" if estimate.cost is None else f"about {_dollars(estimate.cost)}"
        )
        terminal.say(f"Documents: {estimate.documents:,}, {estimate.unchanged:,} unchanged")
        terminal.say(f"Chunks:    {estimate.chunks:,} to extract")
        terminal.say(
            f"Calls:     {about}{estimate.calls:,}, and {estimate.cached:,} from the cache"
        )
        terminal.say(
            f"Tokens:    {about}{estimate.input_tokens:,} in, "
            f"roughly {estimate.output_tokens:,} out, "
            f"{estimate.embedding_tokens:,} to embed for a fee"
        )
        terminal.say(f"Cost:      {cost}")
    show_list("Would remove", estimate.removed, "yellow")
    _show_away(estimate.away)
    show_list("Failed", [f"{item.document}: {item.reason}" for item in estimate.failures], "red")
    for line in (*estimate.notes, "Nothing was sent or written."):
        terminal.note(line)
    return PARTLY_FAILED if estimate.failures else DONE


def show_verification(result: "Verification") -> None:
    """Say what a model made of the claims that it read."""
    if result.dry_run:
        usage = result.usage
        cost = "unknown; give --price" if usage.cost is None else f"about {_dollars(usage.cost)}"
        terminal.note(
            f"Would read {counted(result.claims, 'claim')} in {counted(usage.calls, 'call')}: "
            f"{usage.input_tokens:,} tokens in, roughly {usage.output_tokens:,} out. "
            f"Cost: {cost}. Nothing was sent."
        )
        return
    terminal.note(
        f"Verified:  {result.confirmed:,} confirmed and {len(result.rejected):,} rejected, "
        f"of {counted(result.claims, 'claim')} to read"
    )
    show_usage(result.usage)
    show_list("Failed", result.failures, "red")
    if result.stopped:
        terminal.note(f"Stopped: {result.stopped}", "yellow")


@contextmanager
def showing_change(graph: StoredGraph, as_json: bool) -> Iterator[None]:
    """Say how the graph's size changes meanwhile."""
    before = size(graph.counts())
    yield
    counts = size(graph.counts())
    if as_json:
        terminal.emit(counts)
    changes = (f"{count:,} {name} ({count - before[name]:+,})" for name, count in counts.items())
    terminal.note(f"The graph has {' and '.join(changes)}.")


def show_usage(usage: Usage) -> None:
    """Say what the models were paid for."""
    if usage.calls or usage.cached:
        terminal.note(
            f"Model:     {counted(usage.calls, 'call')}, {usage.input_tokens:,} tokens in, "
            f"{usage.output_tokens:,} out; {counted(usage.cached, 'reply')} from the cache"
        )
    if usage.embedding_tokens:
        terminal.note(f"Embedded:  {usage.embedding_tokens:,} tokens")
    if usage.cost:
        terminal.note(f"Cost:      {_dollars(usage.cost)}")


def may_remove(documents: Sequence[str], question: str, *, is_sure: bool) -> bool:
    """Name what is about to go and, in a terminal, ask."""
    show_list("Will remove", documents, "yellow")
    return is_sure or not documents or not sys.stdin.isatty() or terminal.agrees(question)


def _show_away(folders: Mapping[str, int]) -> None:
    for folder, count in folders.items():
        terminal.note(away_note(folder, count), "yellow")


def _show_review(review: Mapping[str, Any]) -> None:
    def listed(name: str) -> str:
        return ", ".join(f"{key}: {count:,}" for key, count in review[name].items()) or "none"

    terminal.note(
        f"These documents give {counted(review['relationships'], 'relationship')} among "
        f"{counted(review['entities_referenced'], 'entity')}."
    )
    terminal.note(f"Types:      {listed('types_found')}")
    terminal.note(f"Categories: {listed('categories')}")
    if review["mean_confidence"] is not None:
        terminal.note(f"Confidence: mean {review['mean_confidence']}; {listed('confidence_bands')}")
    rejected = (e for e in review["errors_detected"] if e["code"] != "DUPLICATE_RELATIONSHIP")
    lines = [f"{e['code']}: {terminal.claim(e)}. {e['reason']}" for e in rejected]
    show_list("Rejected", lines, "yellow")


def show_list(heading: str, lines: Sequence[str], style: str) -> None:
    """Show the first few lines."""
    for line in lines[:_LISTED]:
        terminal.note(f"{heading}: {terminal.short(line)}", style)
    if len(lines) > _LISTED:
        terminal.note(f"{heading}: {len(lines) - _LISTED:,} more; --json lists all.", style)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def size(counts: Counts) -> dict[str, int]:
    """Return how many entities and edges there are."""
    return {"entities": counts["entities"], "edges": counts["edges"]}


def size_of(counts: Mapping[str, int]) -> str:
    """Say how large the graph is."""
    entities, edges = counted(counts["entities"], "entity"), counted(counts["edges"], "edge")
    return f"The graph has {entities} and {edges}."
