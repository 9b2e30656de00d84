"""What a rule is given, and what it returns."""

from collections.abc import Callable
from typing import Any

from kg_llamaindex.claims import Data, Mention, Objection, Span
from kg_llamaindex.keys import digest


class Candidate(Data, frozen=True):
    """A claim on its way to becoming an edge, with its types spelled as in the schema.

    `evidence` is the text at `spans` in the document, and is empty if the claim was not located.
    """

    document: str
    source: Mention
    type: str
    target: Mention
    evidence: str = ""
    confidence: float | None = None
    properties: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    spans: tuple[Span, ...] = ()
    unlocated_quote: str | None = None
    verified: float | None = None
    notes: tuple[str, ...] = ()
    flags: tuple[Objection, ...] = ()
    model: str | None = None
    confirmed: str | None = None

    @property
    def key(self) -> str:
        """Identifies the fact together with the words that are said to state it."""
        return digest(self.source.name, self.type, self.target.name, self.evidence)


Rule = Callable[[Candidate], Objection | None]
"""A rule written in Python. It returns an `Objection` to reject, a `Flag` to mark, or None."""
