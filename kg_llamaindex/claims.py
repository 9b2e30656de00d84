"""What models said about documents. Everything else in a store is derived from this data."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from kg_llamaindex.results import Status

Span = tuple[int, int]

MANUAL_SOURCE = "(manual)"
"""The id of the document without text that holds facts written with no source.

When it is full, `(manual)#2` and further ones take over, so that a write stays small.
"""

ADDED = f"{MANUAL_SOURCE}#added-"
"""Begins the id of the document without text that holds one fact that a user added."""

DENIED, DENIED_BY = "denied", "denied_by"
"""The properties that make a claim a denial."""


def is_manual(document: str) -> bool:
    """Tell whether a document holds facts that were written with no source."""
    return document.partition("#")[0] == MANUAL_SOURCE


class Code(StrEnum):
    """Why a claim was rejected or flagged. A rule written in Python may add codes of its own."""

    MALFORMED_ITEM = "MALFORMED_ITEM"
    UNSTORABLE = "UNSTORABLE"
    OVER_LIMIT = "OVER_LIMIT"
    MISSING_ENTITY = "MISSING_ENTITY"
    INVALID_TYPE = "INVALID_TYPE"
    NEGATED = "NEGATED"
    HYPOTHETICAL = "HYPOTHETICAL"
    SELF_REFERENTIAL = "SELF_REFERENTIAL"
    ENDPOINT_TYPE = "ENDPOINT_TYPE"
    PATTERN_NOT_ALLOWED = "PATTERN_NOT_ALLOWED"
    MISSING_EVIDENCE = "MISSING_EVIDENCE"
    LOW_CONFIDENCE = "LOW_CONFIDENCE"
    MISSING_METADATA = "MISSING_METADATA"
    LESS_SPECIFIC = "LESS_SPECIFIC"
    NOT_VERIFIED = "NOT_VERIFIED"
    DUPLICATE_RELATIONSHIP = "DUPLICATE_RELATIONSHIP"
    DROPPED = "DROPPED"
    NOT_STATED = "NOT_STATED"
    REVERSED = "REVERSED"
    WRONG_ACTOR = "WRONG_ACTOR"
    ALLEGED = "ALLEGED"
    REJECTED_BY_USER = "REJECTED_BY_USER"


class Data(Struct, frozen=True, omit_defaults=True, gc=False):
    """Base of the immutable values that pass between stages and into stores."""


class Objection(Data, frozen=True):
    """A code for programs and a reason for people."""

    code: str
    reason: str


class Flag(Objection, frozen=True):
    """An objection that marks a claim and keeps it."""


class Mention(Data, frozen=True):
    """An entity as it was named in one chunk. If hooks changed it, `original` is what they got."""

    name: str
    type: str | None = None
    aliases: tuple[str, ...] = ()
    properties: dict[str, Any] = {}
    confidence: float | None = None
    defect: Objection | None = None
    original: "Mention | None" = None


class Claim(Data, frozen=True):
    """One relation as it was given for one chunk.

    An end is a position among the chunk's mentions or, where it points at none, what was written.
    Spans count from the chunk's first character. `quote` holds evidence that is not in the text.
    `model` names the language model that gave it, where that is known.
    """

    source: int | str
    type: str
    target: int | str
    spans: tuple[Span, ...] = ()
    confidence: float | None = None
    properties: dict[str, Any] = {}
    quote: str | None = None
    defect: Objection | None = None
    verified: float | None = None
    model: str | None = None


class Extraction(Data, frozen=True):
    """All that was said of one chunk. `failure` asks for another try; `losses` are final."""

    mentions: tuple[Mention, ...] = ()
    claims: tuple[Claim, ...] = ()
    failure: str | None = None
    losses: tuple[str, ...] = ()


class Chunk(Data, frozen=True):
    """A stretch of a document with its extraction, which `is_given` if it came with the chunk.

    `metadata` is what a caller's transformations added to the document's.
    """

    id: str
    start: int
    end: int
    extraction: Extraction = Extraction()
    metadata: dict[str, Any] = {}
    is_given: bool = False


class Verdict(Data, frozen=True):
    """What a model made of a claim, having read its quote."""

    holds: bool
    reason: str
    model: str | None = None


class Reading(Data, frozen=True):
    """The digests of a file and of the text read from it, and what else the reader found."""

    file: str
    text: str
    metadata: dict[str, Any] = {}


class Source(Data, frozen=True):
    """A document as it is stored. Its chunks are in order. A caller's may overlap or leave gaps.

    `pages` gives the offset and number of each page. `recipe` identifies the vocabulary that
    `model` was asked for, and is None for claims that came from elsewhere. `origin` is its file,
    and `root` the folder that a relative one counts from. For a node that stands for a document,
    `parent` is the LlamaIndex document that it came from. `cut_from` says that a caller cut the
    chunks: it is the hash of the document that they were cut from. `verdicts` are by the keys of
    the claims that a model has read. `pinned` gives the refs of names in a fact that a user added.
    """

    id: str
    text: str
    chunks: tuple[Chunk, ...] = ()
    metadata: dict[str, Any] = {}
    hidden_keys: tuple[str, ...] = ()
    pages: tuple[tuple[int, int], ...] = ()
    recipe: str | None = None
    model: str | None = None
    origin: str | None = None
    parent: str | None = None
    hooks: tuple[str, ...] = ()
    root: str | None = None
    cut_from: str | None = None
    verdicts: dict[str, Verdict] = {}
    pinned: dict[str, str] = {}
    reading: Reading | None = None


class Period(Data, frozen=True):
    """When a fact held. Its end is `inferred` if no one quote gives it.

    With `ended`, it is over, but nothing says since when.
    """

    start: str | None = None
    end: str | None = None
    inferred: bool = False
    ended: bool = False

    @property
    def is_open(self) -> bool:
        """Whether nothing ends it."""
        return not self.end and not self.ended


class Evidence(Data, frozen=True):
    """Where a document states an edge: `document_text[start:end] == text`.

    Evidence that is not `grounded` could not be located, and cites its whole chunk. `flags` are
    the doubts about it, and `confirmed` is the reason that a model gave for it.
    """

    document: str
    chunk: str
    start: int
    end: int
    text: str
    context_before: str = ""
    context_after: str = ""
    page: int | None = None
    grounded: bool = True
    confidence: float | None = None
    properties: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    flags: tuple[Objection, ...] = ()
    verified: float | None = None
    model: str | None = None
    confirmed: str | None = None
    period: Period | None = None

    @property
    def status(self) -> Status:
        """Whether a model has confirmed it, or else a rule doubts it."""
        return "confirmed" if self.confirmed is not None else "doubted" if self.flags else "stated"


class Rejection(Data, frozen=True):
    """A claim that gave no edge, and why. With no `target`, it is an entity that no claim used."""

    document: str
    source: str
    type: str | None
    target: str | None
    code: str
    reason: str
    source_type: str | None = None
    target_type: str | None = None
    quote: str | None = None
    rule: str | None = None
    model: str | None = None


class Failure(Data, frozen=True):
    """A file that could not be read, or a chunk that the next run will try again."""

    document: str
    reason: str
    chunk: str | None = None
