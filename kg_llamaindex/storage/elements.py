"""The derived graph as stores hold it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from msgspec.json import decode

from kg_llamaindex.claims import Data, Evidence
from kg_llamaindex.keys import digest
from kg_llamaindex.results import Status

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
    """The keys of an edge's ends, and its type."""

    source: str
    type: str
    target: str

    @property
    def key(self) -> str:
        """Identifies the edge."""
        return digest(*self)


class Edge(Data, frozen=True):
    """All claims of one fact. `leads` is the best evidence, and any that adds a property.

    Most facts are stated once. Such an edge is `lone`, and has no records of evidence beside it.
    """

    id: EdgeId
    leads: tuple[Evidence, ...]
    occurrences: int
    sources: int
    properties: dict[str, Any] = {}
    lone: bool = False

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
    place = item.document, item.start, item.notes
    return (
        item.confirmed is None,
        not item.grounded,
        bool(item.flags),
        unsure,
        -len(item.text),
        place,
    )


def leading(items: Iterable[Backing]) -> tuple[Backing, ...]:
    """Return the best item, and the best for each property that it lacks."""
    kept: list[Backing] = []
    seen: set[str] = set()
    for item in sorted(items, key=rank):
        if not kept or item.properties.keys() - seen:
            kept.append(item)
            seen.update(item.properties)
    return tuple(kept)


def merged_properties(items: Iterable[Evidence | Trait]) -> dict[str, Any]:
    """Return each property's value in the first item that has it."""
    merged: dict[str, Any] = {}
    for item in items:
        merged = item.properties | merged
    return merged
