"""The index's methods that decide which entities are one, and that curate them."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from llama_index.core.llms import LLM

from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.curation.curator import Curation, Curator
from kg_llamaindex.curation.duplicates import Duplicates, Resolution
from kg_llamaindex.curation.settling import settle
from kg_llamaindex.derivation import deciding, records
from kg_llamaindex.derivation.contract import Reader, Writer
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.derivation.vectors import Vectors
from kg_llamaindex.errors import StoppedError
from kg_llamaindex.index.core import IndexCore
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.resolution.across.clustering import Pair

logger = logging.getLogger(__name__)


class ResolvingIndex(IndexCore):
    """A decision is stored, and holds for every document that comes or goes later."""

    def resolve(self, *, llm: LLM | str | None = None, dry_run: bool = False) -> Resolution:
        """Merge duplicates across documents, and list doubtful pairs. An `llm` settles those."""
        return self._resolve(None if llm is None else self._models.chat(llm), Meter(), dry_run)

    def merge(self, name: str, other: str) -> None:
        """Make two entities one. It takes its commonest name."""
        self._decide(lambda reader: deciding.merging(reader, name, other))

    def unmerge(self, name: str, other: str | None = None) -> None:
        """Undo the merge between two names, or all of one entity's. `resolve` will not redo it."""
        self._decide(lambda reader: deciding.unmerging(reader, name, other))

    def never_merge(self, name: str, other: str) -> None:
        """Keep two names apart, even where a document makes one an alias of the other."""
        self._decide(lambda reader: deciding.parting(reader, name, other))

    def decisions(self) -> list[dict[str, Any]]:
        """Return the merges and the pairs that are kept apart."""
        return self._backend.read(deciding.decision_rows)

    def set_decisions(self, decisions: Iterable[Mapping[str, Any]]) -> None:
        """Replace all decisions with these, as `decisions` of any index returned them."""
        placed = ((f"Record {number}", row) for number, row in enumerate(decisions, 1))
        new = {decision.key: decision for decision in deciding.read_decisions(placed)}

        for row in self.decisions():
            [old] = deciding.read_decisions([("", row)])
            if old.key not in new:
                logger.warning("Forgetting the decision: %s %s and %s.", row["kind"], *row["names"])

        def edits(reader: Reader) -> deciding.Edits:
            old = dict(records.DECISIONS.scan(reader))
            return {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}

        self._decide(edits)

    def curate(
        self, *, llm: LLM | str | None = None, min_chunks: int = 1, max_tokens: int | None = None
    ) -> Curation:
        """Have a model settle duplicates, describe entities, label edges and propose relations.

        What is done and unchanged is not asked again. `max_tokens` stops the run cleanly.
        """
        chat, meter = self._models.chat(llm), Meter(max_tokens=max_tokens)
        curator = Curator(self._backend, self._setup.functions, chat, meter)
        report = curator.report
        with suppress(StoppedError):
            report.merged = self._resolve(chat, meter, dry_run=False).merged
            curator.run(min_chunks, chat.workers)
        report.stopped = meter.exhausted and f"{meter.exhausted} Run again to carry on."
        report.usage = meter.usage
        return report

    @seldom_collecting()
    def _resolve(self, judge: Chat | None, meter: Meter, dry_run: bool) -> Resolution:
        found = self._backend.read(Duplicates)
        sure, doubtful = list[Pair](), found.doubts
        if judge:
            sure, doubtful = settle(self._backend, found, judge, meter, judge.workers)
        decisions = [found.decision(pair, "resolve") for pair in found.merges]
        decisions += [found.decision(pair, "model") for pair in sure]
        if decisions and not dry_run:
            self._decide(lambda _: {decision.key: decision for decision in decisions})
        return Resolution([*map(found.row, found.merges + sure)], [*map(found.row, doubtful)])

    def _decide(self, edits: Callable[[Reader], deciding.Edits]) -> None:
        embed = self._models.embed_names(self._backend.peek(records.settings_of))

        def work(writer: Writer) -> None:
            vectors = Vectors(embed=embed, inherit=False)
            Deriver(writer, self._setup.functions, vectors).decide(edits(writer))

        self._backend.write(work)
