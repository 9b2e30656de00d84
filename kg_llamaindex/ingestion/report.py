"""What a run did, as it goes and when it is over."""

import logging
import shlex
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from msgspec import to_builtins

from kg_llamaindex.claims import Code, Failure
from kg_llamaindex.plurals import counted
from kg_llamaindex.providers.usage import Usage

logger = logging.getLogger(__name__)

_ADVICE = {
    Code.INVALID_TYPE: "The schema lacks the types that the text calls for. Try --schema open.",
    Code.MISSING_EVIDENCE: "The text does not name what was claimed of it.",
    Code.LOW_CONFIDENCE: "Use a stronger model, or lower any min_confidence rule.",
    Code.PATTERN_NOT_ALLOWED: "The schema's patterns do not cover these facts.",
    Code.MALFORMED_ITEM: "The relations lack fields that they need.",
}


def away_note(folder: str, documents: int) -> str:
    """Say why pruning kept a folder's documents, and how to remove them."""
    return (
        f"{folder} is missing or empty, so it may only be away. "
        f"The graph keeps its {counted(documents, 'document')}. "
        f"If it is gone for good, run: kg remove {shlex.quote(folder)}"
    )


@dataclass(frozen=True)
class Event:
    """A step of a run. `chunks` is how many need a model; `chunks_done` how many have had it.

    While a model is silent or asks for a pause, "waiting" events give the `reason`.
    """

    kind: Literal["started", "chunk_done", "document_done", "failed", "waiting", "finished"]
    document: str | None = None
    reason: str | None = None
    documents_done: int = 0
    documents: int | None = None
    chunks_done: int = 0
    chunks: int = 0


@dataclass
class Report:
    """The outcome of a run. Always, `claims == accepted + merged + sum(rejected.values())`.

    `entities` and `edges` count the whole namespace, and everything else this run alone. `away`
    counts, by folder, the documents that pruning kept as their whole folder is missing or empty.
    `doubted` counts the facts that a document gave only with a doubt.
    """

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: int = 0
    removed: list[str] = field(default_factory=list)
    chunks: int = 0
    claims: int = 0
    accepted: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    rejected_entities: int = 0
    failures: list[Failure] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)
    review: dict[str, Any] | None = None
    entities: int = 0
    edges: int = 0
    away: dict[str, int] = field(default_factory=dict)
    doubted: int = 0

    @property
    def merged(self) -> int:
        """Claims that repeated an edge, and were added to its evidence."""
        return self.claims - self.accepted - self.rejected.total()

    @property
    def ok(self) -> bool:
        """Whether every document and chunk was finished."""
        return not self.failures and not self.stopped

    @property
    def why_empty(self) -> str | None:
        """The likely cause, if the graph has no edge."""
        if self.edges or self.stopped:
            return None
        if self.rejected:
            code, count = self.rejected.most_common(1)[0]
            advice = {str(key): text for key, text in _ADVICE.items()}.get(code, "")
            return (
                f"All {self.claims} claims were rejected, {count} as {code}. {advice} "
                "'kg export' lists each reason, and 'kg refilter' applies changes at no cost."
            ).replace("  ", " ")
        if self.failures:
            return f"Nothing could be extracted. {self.failures[0].reason}"
        if self.chunks:
            return (
                "No relation was claimed. The schema may not suit these documents (try --schema "
                "open), or the model may be too small."
            )
        if self.unchanged:
            return "The documents are unchanged, and gave no edge before. See 'kg stats'."
        return "There was no text to read. Check the paths."

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON data."""
        listed = {name: getattr(self, name) for name in self.__dataclass_fields__}
        review = listed.pop("review") or {}
        return (
            listed
            | review
            | {
                "rejected": dict(self.rejected.most_common()),
                "failures": [to_builtins(failure) for failure in self.failures],
                "usage": asdict(self.usage),
                "merged": self.merged,
                "ok": self.ok,
                "why_empty": self.why_empty,
            }
        )


def log_trouble(report: Report) -> None:
    """Warn of whatever a caller who ignores the report should still hear."""
    if report.stopped:
        logger.warning("%s", report.stopped)
    if report.removed:
        logger.warning(
            "%d documents were removed. The first: %r", len(report.removed), report.removed[0]
        )
    for folder, count in report.away.items():
        logger.warning("%s", away_note(folder, count))
    if failures := report.failures:
        first = f"{failures[0].document}: {failures[0].reason}"
        logger.warning("Documents or chunks that failed: %d. The first: %r", len(failures), first)
    if report.why_empty:
        logger.warning("The graph has no edges. %s", report.why_empty)


@dataclass(frozen=True)
class Estimate(Usage):
    """What a run would do, and the usage that it would have.

    It is `rough` where later requests depend on earlier replies, and so had to be guessed.
    """

    documents: int = 0
    unchanged: int = 0
    chunks: int = 0
    rough: bool = False
    failures: list[Failure] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    away: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as JSON data."""
        return dict(to_builtins(self))
