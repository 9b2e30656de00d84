"""The shapes of the results that are plain dictionaries."""

from typing import Any, Generic, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict  # Pydantic reads no other kind before Python 3.12.

T = TypeVar("T")
Status = Literal["stated", "doubted", "confirmed"]

NO_SUPPORT = "The graph holds nothing that answers this."
"""The whole of an answer that has no source."""


class Reason(TypedDict):
    """A code for programs and a reason for people."""

    code: str
    reason: str


PeriodRow = TypedDict(
    "PeriodRow",
    {
        "from": str | None,
        "to": str | None,
        "inferred": NotRequired[bool],
        "ended": NotRequired[bool],
    },
)
"""Each bound is a year, a month or a day."""


class EvidenceRow(TypedDict):
    """Where a document states an edge: `document_text[start:end] == text`."""

    document: str
    start: int
    end: int
    text: str
    context_before: str
    context_after: str
    page: int | None
    grounded: bool
    confidence: float | None
    properties: NotRequired[dict[str, Any]]
    notes: NotRequired[list[str]]
    flags: NotRequired[list[Reason]]
    verified: NotRequired[float]
    confirmed: NotRequired[str]
    period: NotRequired[PeriodRow]
    by: NotRequired[str | None]
    model: NotRequired[str | None]


class EdgeRow(TypedDict):
    """An edge between two entities' ids, with its best evidence first."""

    kind: Literal["edge"]
    id: str
    source: str
    type: str
    target: str
    status: Status
    status_reason: str | None
    confidence: float | None
    properties: dict[str, Any]
    occurrences: int
    sources: int
    evidence: list[EvidenceRow]
    periods: list[PeriodRow]
    disputed: bool
    denials: list[EvidenceRow]
    disagreements: dict[str, list[Any]]
    distance: NotRequired[int]


class Moment(TypedDict):
    """One period or event of an edge, which holds only the evidence for that."""

    period: PeriodRow
    edge: EdgeRow


class Timeline(TypedDict):
    """An entity's facts in the order of time."""

    dated: list[Moment]
    undated: list[EdgeRow]


class MatchRow(TypedDict):
    """The entity's id or the relation for each variable, and the edges that this rests on."""

    values: dict[str, str]
    count: int
    sums: NotRequired[dict[str, float]]
    edges: list[EdgeRow]


class Matches(TypedDict):
    """`count` and `sums` cover every row, also those past the limit. Sums are by currency."""

    rows: list[MatchRow]
    count: int
    sums: NotRequired[dict[str, float]]
    without_value: NotRequired[int]
    doubted: int
    disputed: int
    truncated: bool


class Context(TypedDict):
    """`text` is all that an answer would be given, and `sources` says where each part stands."""

    question: str
    text: str
    entities: list[str]
    sources: list[dict[str, Any]]
    facts_left_out: int


class Treatment(TypedDict):
    """An edge that weakens a case, and the edges by which the case in question rests on that."""

    edge: EdgeRow
    through: list[EdgeRow]


class GoodLaw(TypedDict):
    """What the corpus holds against a case. It may be incomplete, as `caveat` says."""

    case: str
    standing: Literal["overruled", "questioned", "undermined", "nothing against it"]
    treatments: list[Treatment]
    caveat: str


class RejectedRow(Reason):
    """A claim that gave no edge. Its ends are names as they were given."""

    kind: Literal["rejected"]
    document: str
    source: str
    type: str | None
    target: str | None
    source_type: str | None
    target_type: str | None
    quote: str | None
    rule: str | None
    model: NotRequired[str | None]


class Explanation(TypedDict):
    """What `why` finds. `chunks` counts those that mention every name that was asked about."""

    entities: list[str]
    edges: list[EdgeRow]
    rejected: list[RejectedRow]
    chunks: int


class Conflict(TypedDict):
    """Edges that together breach a relation's constraint, or names that should be apart."""

    check: str
    type: NotRequired[str]
    names: NotRequired[list[str]]
    edges: list[EdgeRow]


class Counts(TypedDict):
    """The counts that a namespace keeps, and so can give at once."""

    documents: int
    chunks: int
    failed_chunks: int
    entities: int
    edges: int
    claims: int
    inferred: int
    rejected_entities: int


class Statistics(Counts):
    """A namespace's settings and counts. Always, `claims == edges + merged + rejected`."""

    schema: str | None
    rules: list[str]
    embedder: str | None
    merged: int
    rejected: int
    rejected_by_code: dict[str, int]
    entity_types: dict[str, int]
    relation_types: dict[str, int]
    edges_by_status: dict[str, int]


class DocumentRow(TypedDict):
    """A stored document. `origin` is the file that it came from, and `file` where that is."""

    id: str
    chunks: list[str]
    metadata: dict[str, Any]
    origin: str | None
    file: str | None
    is_imported: bool


class FactRow(TypedDict):
    """An edge, and where one passage states it."""

    source: str
    type: str
    target: str
    document: str
    start: int
    end: int
    page: int | None
    text: str
    status: Status
    status_reason: str | None
    periods: list[PeriodRow]
    disputed: bool


class Link(TypedDict):
    """The entity by which another passage led to this one."""

    entity: str
    name: str
    document: str
    chunk: str
    facts: list[FactRow]


class SearchResult(TypedDict):
    """A passage that bears on a question."""

    document: str
    text: str
    score: float
    start: int
    end: int
    page: int | None
    facts: list[FactRow]
    path: Link | None


class CypherResult(TypedDict):
    """A query's rows, and whether the limit cut them short."""

    query: str
    rows: list[dict[str, Any]]
    truncated: bool


class DecisionRow(TypedDict):
    """What was decided about two names, and by whom."""

    kind: Literal["merge", "unmerged", "never", "accept", "reject", "add"]
    refs: list[str]
    names: list[str]
    by: str
    reason: str
    overrides: NotRequired[list[dict[str, Any]]]
    type: NotRequired[str]
    values: NotRequired[dict[str, Any]]
    becomes: NotRequired[str]
    turned: NotRequired[bool]
    over_denial: NotRequired[bool]
    ends: NotRequired[list[dict[str, Any]]]


class Check(TypedDict):
    """One finding of `diagnose`."""

    check: str
    ok: bool
    message: str


class Page(TypedDict, Generic[T]):
    """Some of `total` items."""

    items: list[T]
    total: int


class EntityCard(TypedDict):
    """An entity, and how many chunks mention it."""

    id: str
    name: str
    type: str | None
    aliases: list[str]
    properties: dict[str, Any]
    chunks: int


class Fact(EdgeRow):
    """An edge with its ends' names, and its best quotes alone. `event` picks it in a verdict."""

    source_name: str
    source_type: str | None
    target_name: str
    target_type: str | None
    event: dict[str, Any]


class Facts(TypedDict):
    """Some of `total` facts. `relations` counts them by type, before any filter on that."""

    items: list[Fact]
    total: int
    relations: dict[str, int]


class RejectedClaim(RejectedRow):
    """A rejected claim, with the id of each end that is an entity."""

    source_id: str | None
    target_id: str | None


class DocumentCard(TypedDict):
    """A document, with how many facts it states, and why any of its chunks failed."""

    id: str
    title: str
    chunks: int
    facts: int
    rejected: int
    failures: list[str]


class Mark(TypedDict):
    """Where a document states a fact or a rejected claim. A claim may not have been located."""

    start: int | None
    end: int | None
    fact: Fact | None
    claim: RejectedClaim | None


class DocumentText(DocumentCard):
    """The characters from `start` of a document that has `length`, and what they state."""

    text: str
    start: int
    length: int
    pages: list[tuple[int, int]]
    marks: list[Mark]
