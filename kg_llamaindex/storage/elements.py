"""The derived graph as stores hold it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from msgspec.json import decode

from kg_llamaindex.claims import Data, Evidence, Period
from kg_llamaindex.keys import digest
from kg_llamaindex.periods import FROM, TO, combined
from kg_llamaindex.results import Status

_VALUES = 4
"""How many differing values of a property an edge keeps at hand."""
_KEY_LENGTH = len(digest(""))


class Trait(Data, frozen=True):
    """What one document says of an entity."""

    document: str
    properties: dict[str, Any] = {}
    confidence: float | None = None


class Entity(Data, frozen=True):
    """A set of mentions, summed so that one document's share can be added or taken away.

    `key` is what edges point at; `id` is for people. `heads` counts, for each type, the spellings
    that may name the entity, and `forms` counts every spelling. `scopes` holds the documents in
    which alone it has a meaning, as has "the majority opinion".
    """

    key: str
    id: str
    name: str
    type: str | None
    heads: dict[str, dict[str, int]]
    forms: dict[str, int]
    chunks: int
    domains: dict[str, int] = {}
    scopes: dict[str, int] = {}
    traits: tuple[Trait, ...] = ()
    properties: dict[str, Any] = {}

    @property
    def aliases(self) -> list[str]:
        """Every other form that it was mentioned by."""
        return sorted(form for form in self.forms if form != self.name)

    @property
    def confidence(self) -> float | None:
        """The highest confidence that any document gave."""
        return self.traits[0].confidence if self.traits else None


class EdgeId(NamedTuple):
    """The keys of an edge's ends, and its type.

    A `variant` tells apart the events of a relation with `distinct_by`. It is their values as JSON.
    """

    source: str
    type: str
    target: str
    variant: str = ""

    @property
    def base(self) -> "EdgeId":
        """What all the events between its ends share."""
        return self._replace(variant="")

    @property
    def key(self) -> str:
        """Identifies the edge."""
        return digest(*self) if self.variant else digest(*self[:3])


class Edge(Data, frozen=True):
    """All claims of one fact. `leads` is the best evidence, and any that adds a period or value.

    Most facts are stated once. Such an edge is `lone`, and has no records of evidence beside it.
    """

    id: EdgeId
    leads: tuple[Evidence, ...]
    occurrences: int
    sources: int
    properties: dict[str, Any] = {}
    lone: bool = False
    dates: tuple[str, ...] = ()
    """Those of its properties that the schema declares as dates."""

    @property
    def periods(self) -> list[Period]:
        """When its own evidence says that it held."""
        return combined(lead.period for lead in self.leads if lead.period)

    @property
    def lead(self) -> Evidence:
        """The best evidence."""
        return self.leads[0]

    @property
    def status(self) -> Status:
        """That of the best evidence."""
        return self.lead.status

    @property
    def status_properties(self) -> dict[str, str]:
        """Its status, to set beside its properties. A property called so keeps its name."""
        name = "edge_status" if "status" in self.properties else "status"
        reason = {f"{name}_reason": self.status_reason} if self.status_reason else {}
        return {name: self.status, **reason}

    @property
    def status_reason(self) -> str | None:
        """Why it is doubted or confirmed."""
        return self.lead.confirmed or " ".join(flag.reason for flag in self.lead.flags) or None


class Passage(Data, frozen=True):
    """A chunk as retrieval reads it. Most are only scored, so their facts are decoded on demand."""

    key: str
    id: str
    document: str
    start: int
    text: str
    terms: str
    facts_json: str

    @property
    def facts(self) -> list[tuple[EdgeId, int, int]]:
        """The edges that it states, with their offsets in the document."""
        return decode(self.facts_json, type=list[tuple[EdgeId, int, int]])


def document_key(document: str) -> str:
    """Return the key of a document id."""
    return digest(document)


def passage_key(document: str, chunk: str) -> str:
    """Return a chunk's key, which begins with its document's."""
    return document_key(document) + digest(chunk)[:12]


def document_of(passage: str) -> str:
    """Return the key of the document that a passage key belongs to."""
    return passage[:_KEY_LENGTH]


def entity_id(name: str, entity_type: str | None, document: str | None) -> str:
    """Return a readable id that no other entity has."""
    if document is not None:
        # Stock retrievers show ids to the model, so a path is cut down to its file's name.
        short = re.split(r"[/\\]", document)[-1]
        place = document if short == document else f"{short} {document_key(document)[:8]}"
        return f"{name} ({entity_type or 'untyped'} in {place})"
    return f"{name} ({entity_type or 'untyped'})" if entity_type or name.endswith(")") else name


Backing = TypeVar("Backing", Evidence, Trait)


def rank(item: Evidence | Trait) -> tuple[Any, ...]:
    """Order the best first: confirmed, located, undoubted, confident, long; then by place."""
    if isinstance(item, Trait):
        return -(item.confidence or 0), -len(str(item.properties)), item.document
    unsure = 1 if item.confidence is None else -item.confidence
    place = item.document, item.start, item.notes, str(item.properties or "")
    return (
        item.confirmed is None,
        not item.grounded,
        bool(item.flags),
        unsure,
        -len(item.text),
        place,
    )


def leading(items: Iterable[Backing]) -> tuple[Backing, ...]:
    """Return the best item, and the best for each period and for each property's first values."""
    kept: list[Backing] = []
    seen: dict[str, list[Any]] = {}
    periods: set[Period | None] = {None}
    for item in sorted(items, key=rank):
        most, period = (_VALUES, item.period) if isinstance(item, Evidence) else (1, None)
        new = [
            (key, value)
            for key, value in item.properties.items()
            if len(held := seen.get(key, [])) < most and value not in held
        ]
        if not kept or new or period not in periods:
            kept.append(item)
            periods.add(period)
            for key, value in new:
                seen.setdefault(key, []).append(value)
    return tuple(kept)


def merged_properties(items: Iterable[Trait]) -> dict[str, Any]:
    """Return each property's value in the first item that has it."""
    merged: dict[str, Any] = {}
    for item in items:
        merged = item.properties | merged
    return merged


def agreed_properties(items: Iterable[Evidence]) -> dict[str, Any]:
    """Return the first item's properties, with those of each that contradicts none so far."""
    merged: dict[str, Any] = {}
    for own in (item.properties for item in items if item.properties):
        times = [[side.get(key) for key in (FROM, TO)] for side in (merged, own)]
        is_other_time = all(map(any, times)) and times[0] != times[1]
        if not is_other_time and all(merged.get(key, value) == value for key, value in own.items()):
            merged = own | merged
    return merged
