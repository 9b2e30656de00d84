"""Keeps each community's summary until one of its members changes."""

from collections.abc import Collection, Sequence

from kg_llamaindex.storage.contract import Changes, Reader, Writer
from kg_llamaindex.storage.elements import Edge
from kg_llamaindex.storage.records import SUMMARIES, SUMMARY_OF, TOTALS, Summary, totals_of

EVER_KEPT = "summarised"
"""Among the totals. Without it, a write need not look for summaries."""


def keep(writer: Writer, key: str, summary: Summary, edges: Sequence[Edge]) -> None:
    """Store a summary in place of its members' others, unless its edges have changed meanwhile."""
    if writer.edges([edge.id for edge in edges]) != {edge.id: edge for edge in edges}:
        return
    changes = Changes()
    drop(writer, changes, summary.members)
    SUMMARIES.put(changes, key, summary)
    for member in summary.members:
        SUMMARY_OF.put(changes, member, key)
    TOTALS.put(changes, "", totals_of(writer) | {EVER_KEPT: 1})
    writer.apply(changes)


def drop_touched(reader: Reader, changes: Changes) -> None:
    """Add to `changes` the removal of each summary that has a member among them."""
    edges = [*changes.deleted_edges, *(edge.id for edge in changes.new_edges + changes.edges)]
    touched = {*changes.deleted_entities, *(entity.key for entity in changes.entities)}
    drop(reader, changes, touched | {key for edge in edges for key in (edge.source, edge.target)})


def drop(reader: Reader, changes: Changes, entities: Collection[str]) -> None:
    """Add to `changes` the removal of these entities' summaries."""
    for key, summary in SUMMARIES.get(
        reader, set(SUMMARY_OF.get(reader, entities).values())
    ).items():
        SUMMARIES.put(changes, key, None)
        for member in summary.members:
            SUMMARY_OF.put(changes, member, None)
