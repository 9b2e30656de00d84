"""The bookkeeping that a store keeps beside the graph, as JSON records in named tables."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from kg_llamaindex.claims import Data, Evidence, Mention, Rejection, Source
from kg_llamaindex.documents.chunks import DEFAULT_CHUNK_SIZE
from kg_llamaindex.errors import DamagedError, SchemaError
from kg_llamaindex.keys import digest
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.elements import EdgeId, Trait
from kg_llamaindex.storage.name_entries import Entry
from kg_llamaindex.storage.refs import Ref

T = TypeVar("T")
_ENCODER = msgspec.json.Encoder()

STAMP = "stamp"
"""Among the totals."""

UNCHECKED = GraphSchema(name="unchecked", keep_spelling=True)
"""The schema of a namespace that was never given one: everything is stored as it is written."""


def encode(value: Any) -> str:
    """Return a value as JSON."""
    return _ENCODER.encode(value).decode()


class Settings(Data, frozen=True):
    """How a namespace is built. `functions` names its rules written in Python.

    Format 1 knew callers' extractors by their classes alone. `inherited` gives, for those classes,
    the fingerprint that was first seen afterwards. It is None in a namespace begun since.
    Format 1 also gave no embedder its prefixes or pooling. Its namespaces go on that way.
    """

    schema_json: str | None = None
    rules_on: bool = True
    functions: tuple[str, ...] = ()
    embedder: str | None = None
    dimensions: int | None = None
    chunk_size: int = DEFAULT_CHUNK_SIZE
    hooks: tuple[str, ...] = ()
    inherited: dict[str, str] | None = {}
    asked_dimensions: int | None = None
    embeds_plainly: bool = True

    @property
    def schema(self) -> GraphSchema:
        """The schema, with its rules whether they are on or not."""
        return _parsed(self.schema_json) if self.schema_json else UNCHECKED


@lru_cache(maxsize=16)
def _parsed(schema_json: str) -> GraphSchema:
    try:
        return GraphSchema.model_validate_json(schema_json)
    except (ValueError, SchemaError) as error:
        raise DamagedError("The store", "its schema cannot be read") from error


class Header(Data, frozen=True):
    """What is known of a document without reading its text. `version` identifies its content."""

    id: str
    version: str
    chunks: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    hidden_keys: tuple[str, ...] = ()
    pages: tuple[tuple[int, int], ...] = ()
    recipe: str | None = None
    model: str | None = None
    origin: str | None = None
    parent: str | None = None
    failures: dict[str, str] = {}
    hooks: tuple[str, ...] = ()
    root: str | None = None
    chunk_metadata: dict[str, dict[str, Any]] = {}
    file_digest: str | None = None

    def metadata_of(self, chunk: str) -> dict[str, Any]:
        """Return the document's metadata with what one chunk adds to it."""
        return self.metadata | self.chunk_metadata.get(chunk, {})


class Share(Data, frozen=True):
    """What one document adds to the counts of one entity."""

    heads: dict[str, dict[str, int]]
    forms: dict[str, int]
    chunks: int
    scoped: bool = False
    trait: Trait | None = None
    identifier: str | None = None


class Ledger(Data, frozen=True):
    """All that one document added to the graph, so that it can be taken out again exactly."""

    document: str = ""
    refs: dict[Ref, str] = {}
    links: tuple[tuple[Ref, Ref], ...] = ()
    shares: dict[str, Share] = {}
    mentions: dict[str, tuple[str, ...]] = {}
    edges: tuple[tuple[EdgeId, int], ...] = ()
    domains: tuple[str, ...] = ()
    counts: dict[str, int] = {}
    events: tuple[EdgeId, ...] = ()
    """The variants as this document gave them, before any was completed by another's."""
    denied: tuple[EdgeId, ...] = ()

    @property
    def is_document(self) -> bool:
        """An inference has a ledger too."""
        return "documents" in self.counts


class Summary(Data, frozen=True):
    """What a model said of a community, and the keys of its entities."""

    text: str
    members: tuple[str, ...]


class Compared(Data, frozen=True):
    """What `resolve` last saw. The arrays are packed, and hold digests but no names.

    `keys` and `prints` have an item for each entity. `blocks` and `members` pair each block with a
    position among those. `doubts` has two keys, a score and a reason for each doubtful pair.
    """

    keys: bytes = b""
    prints: bytes = b""
    blocks: bytes = b""
    members: bytes = b""
    doubts: tuple[tuple[str, str, float, str], ...] = ()
    kept_apart: frozenset[str] = frozenset()


class Curated(Data, frozen=True, tag=True, tag_field="kind"):
    """What a model wrote. `versions` identifies the documents that it read, by their keys."""

    versions: dict[str, str]


class Note(Curated, frozen=True):
    """Properties for an edge, or for an entity as long as it has all the `forms` that were read.

    `basis` identifies what the model was shown, so that it is not asked again.
    """

    subject: str | EdgeId
    basis: str
    properties: dict[str, Any] = {}
    forms: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The key of its entity or edge."""
        return self.subject if isinstance(self.subject, str) else self.subject.key


class Inference(Curated, frozen=True):
    """A claim that only several documents together show. Each end is a ref in one of them.

    `link` gives, for each document, the ref of the entity that ties their quotes together.
    """

    ends: tuple[Mention, Mention]
    anchors: tuple[tuple[str, Ref], tuple[str, Ref]]
    link: dict[str, Ref]
    type: str
    quotes: tuple[Evidence, ...]
    confidence: float | None = None
    properties: dict[str, Any] = {}
    model: str | None = None

    @property
    def key(self) -> str:
        """The same for every proposal of one fact."""
        return digest("inferred", self.anchors[0][1], self.type, self.anchors[1][1])


@dataclass(frozen=True)
class Table(Generic[T]):
    """Records of one type. Keys are ASCII, and of bounded length."""

    name: str
    kind: type[T]

    def get(self, reader: Reader, keys: Collection[str]) -> dict[str, T]:
        """Return the records that exist."""
        found = reader.records([f"{self.name}/{key}" for key in keys]) if keys else {}
        return {key[len(self.name) + 1 :]: self.decode(value) for key, value in found.items()}

    def after(self, reader: Reader, changes: Changes, keys: Collection[str]) -> dict[str, T]:
        """Return the records that will exist once `changes` are applied."""
        pending = {
            k: changes.records[n] for k in keys if (n := f"{self.name}/{k}") in changes.records
        }
        stored = self.get(reader, [key for key in keys if key not in pending])
        return stored | {key: self.decode(value) for key, value in pending.items() if value}

    def one(self, reader: Reader, key: str = "") -> T | None:
        """Return one record."""
        return self.get(reader, [key]).get(key)

    def scan(self, reader: Reader, prefix: str = "") -> Iterator[tuple[str, T]]:
        """Yield keys and records, in the order of the keys."""
        for key, value in reader.scan(f"{self.name}/{prefix}"):
            yield key[len(self.name) + 1 :], self.decode(value)

    def put(self, changes: Changes, key: str, value: T | None) -> None:
        """Store a record, or delete it if `value` is None."""
        changes.records[f"{self.name}/{key}"] = None if value is None else encode(value)

    @cached_property
    def decode(self) -> Callable[[str], T]:
        """Reads one record."""
        return msgspec.json.Decoder(self.kind).decode


SETTINGS = Table("settings", Settings)
TOTALS = Table("totals", dict[str, int])

# By document key.
SOURCES = Table("source", Source)
HEADERS = Table("header", Header)
LEDGERS = Table("ledger", Ledger)
REJECTIONS = Table("rejected", list[Rejection])

# By the digest of a name key.
NAMES = Table("name", Entry)

# By "edge key/document key" and "entity key/document key".
EVIDENCE = Table("evidence", list[Evidence])
TRAITS = Table("trait", Trait)

# By the key of an edge without a variant. They hold the documents that give each variant, and each
# document's denials.
EVENTS = Table("event", dict[str, list[str]])
DENIALS = Table("denial", dict[str, list[Evidence]])

# By "doubted/", "differing/" or "denied/" and an edge's key. It spares a reviewer a scan.
QUESTIONED = Table("questioned", EdgeId)

# By the digest of what was summarised, and by entity key.
SUMMARIES = Table("summary", Summary)
SUMMARY_OF = Table("summary_of", str)
# In pages, which are joined in the order of their keys.
COMPARED = Table("compared", str)
# By their own keys.
DECISIONS = Table("decision", Decision)
CURATED: Table[Note | Inference] = Table("curated", Note | Inference)  # type: ignore[arg-type]
# By "document key/key of what rests on it".
RESTING = Table("resting", bool)


def settings_of(reader: Reader) -> Settings:
    """Return the namespace's settings, or those of a new one."""
    return SETTINGS.one(reader) or Settings()


def totals_of(reader: Reader) -> dict[str, int]:
    """Return the namespace's running counts."""
    return TOTALS.one(reader) or {}


def stamp_of(reader: Reader) -> int:
    """Return a number that is another after every write."""
    return totals_of(reader).get(STAMP, 0)


def is_filled(reader: Reader) -> bool:
    """Tell whether the namespace has documents, besides facts that a user added."""
    totals = totals_of(reader)
    return totals.get("documents", 0) > totals.get("added", 0)


def file_of(document: Header | Source, root: str | None = None) -> Path | None:
    """Return a document's file, if it is known where that is. `root` overrides its own."""
    path = Path(root or document.root or "", document.origin or "")
    return path if document.origin and path.is_absolute() else None
