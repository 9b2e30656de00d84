"""The runs that review a whole graph: merging its duplicates, and curating it."""

from collections.abc import Sequence
from contextlib import suppress

from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.derivation.resolution.across.clustering import Pair
from kg_llamaindex.errors import StoppedError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion.progress import Listener
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.review.curator import Curation, Curator
from kg_llamaindex.review.duplicates import Duplicates, Resolution
from kg_llamaindex.review.settling import settle


@seldom_collecting()
def resolve(
    graph: StoredGraph, judge: Chat | None, meter: Meter, dry_run: bool, is_whole: bool = False
) -> Resolution:
    """Merge the sure duplicates, and those that the `judge` is sure of."""
    found = graph.backend.read(lambda reader: Duplicates(reader, is_whole))
    sure, doubtful = list[Pair](), found.doubts
    if judge:
        sure, doubtful = settle(graph.backend, found, judge, meter, judge.workers)
    decisions = [found.decision(pair, "resolve") for pair in found.merges]
    decisions += [found.decision(pair, "model") for pair in sure]
    if decisions and not dry_run:
        graph.decide(lambda _: {decision.key: decision for decision in decisions})
    if found.is_large and not dry_run:
        graph.backend.write(lambda writer: found.remember(writer, found.merges + sure))
    return Resolution([*map(found.row, found.merges + sure)], [*map(found.row, doubtful)])


def curate(
    graph: StoredGraph, chat: Chat, meter: Meter, min_chunks: int, listeners: Sequence[Listener]
) -> Curation:
    """Resolve, and then have the model read the evidence on each entity."""
    curator = Curator(graph, chat, meter)
    report = curator.report
    with suppress(StoppedError):
        report.merged = resolve(graph, chat, meter, dry_run=False).merged
        curator.run(min_chunks, chat.workers, listeners)
    report.stopped = meter.exhausted and f"{meter.exhausted} Run again to carry on."
    report.usage = meter.usage
    return report
