"""How a namespace is laid out in Neo4j: labels, properties and indexes.

No name from a document, a model or a user ever becomes part of a query's text. Such names travel as
parameters, and the names made here are hexadecimal digests.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from dateutil.relativedelta import relativedelta

from kg_llamaindex.claims import Period
from kg_llamaindex.keys import digest
from kg_llamaindex.periods import first_day
from kg_llamaindex.storage.elements import Edge, Entity, Passage
from kg_llamaindex.storage.records import encode

PREFIX = "kg_llamaindex"
GRAPH_LABELS = ("KgDocument", "KgChunk", "KgEntity")
LABELS = (*GRAPH_LABELS, "KgRecord", "KgReply", "KgNamespace")
VECTOR_LABELS = {"passage": "KgChunk", "entity": "KgEntity"}

SHARED_SCHEMA = {
    **{
        f"{PREFIX}_{label}": f"CREATE CONSTRAINT {PREFIX}_{label} IF NOT EXISTS "
        f"FOR (n:{label}) REQUIRE n.kg_uid IS UNIQUE"
        for label in LABELS
    },
    f"{PREFIX}_reply_owner": f"CREATE INDEX {PREFIX}_reply_owner IF NOT EXISTS "
    "FOR (n:KgReply) ON (n.kg_owner)",
}

_TAKEN_LABELS = {*LABELS, "__Node__", "__Entity__"}
_ENTITY_KEYS = {"namespace", "id", "name", "type", "aliases", "confidence", "domains"}
_EDGE_KEYS = {"namespace", "confidence", "quote", "document", "page", "occurrences", "sources"}
_MAX_KEY = 200


@dataclass(frozen=True)
class Space:
    """A namespace. Its search indexes are on properties of its own, so no other can crowd them."""

    name: str
    key: str

    @classmethod
    def named(cls, name: str) -> "Space":
        """Return the space of a namespace."""
        return cls(name, digest(name)[:16])

    @property
    def spare(self) -> "Space":
        """The namespace's other space, in which a large change is made."""
        first = Space.named(self.name)
        return Space(self.name, digest(self.name, "spare")[:16]) if self == first else first

    @property
    def prefix(self) -> str:
        """Begins the `kg_uid` of each of its nodes."""
        return f"{self.key}/"

    @property
    def index_prefix(self) -> str:
        """Begins the name of each of its indexes."""
        return f"{PREFIX}_{self.key}_"

    @property
    def terms(self) -> str:
        """The property that holds a chunk's search terms."""
        return f"kg_terms_{self.key}"

    @property
    def marks(self) -> dict[str, str]:
        """The properties of every node and relationship of its graph."""
        return {"namespace": self.name, "kg_space": self.key}

    def embedding(self, dimensions: int) -> str:
        """Return the property that holds vectors."""
        return f"kg_embedding_{self.key}_{dimensions:d}"

    def vector_index(self, kind: str, dimensions: int) -> str:
        """Return the name of a vector index."""
        return f"{self.index_prefix}{kind}_{dimensions:d}"

    def schema(self, dimensions: int | None) -> dict[str, str]:
        """Return the statement that creates each of its indexes, by name."""
        text = f"{self.index_prefix}terms"
        wanted = {
            text: f"CREATE FULLTEXT INDEX {text} IF NOT EXISTS FOR (n:KgChunk) "
            f"ON EACH [n.{self.terms}] OPTIONS {{indexConfig: {{`fulltext.analyzer`: 'whitespace', "
            "`fulltext.eventually_consistent`: false}}"
        }
        for kind, label in VECTOR_LABELS.items() if dimensions else ():
            name = self.vector_index(kind, dimensions or 0)
            wanted[name] = (
                f"CREATE VECTOR INDEX {name} IF NOT EXISTS FOR (n:{label}) "
                f"ON n.{self.embedding(dimensions or 0)} OPTIONS {{indexConfig: {{"
                f"`vector.dimensions`: {dimensions}, `vector.similarity_function`: 'cosine', "
                "`vector.quantization.enabled`: false}}"
            )
        return wanted

    def chunk_row(self, passage: Passage) -> dict[str, Any]:
        """Return the properties of a chunk's node."""
        own = {"id": passage.id, "document": passage.document, "start": passage.start}
        kept = {"kg_uid": self.prefix + passage.key, "kg_facts": passage.facts_json}
        return own | {"text": passage.text, self.terms: passage.terms} | kept | self.marks

    def entity_row(self, entity: Entity) -> dict[str, Any]:
        """Return the properties of an entity's node. None removes one."""
        free = _readable(entity.properties, _ENTITY_KEYS)
        own = {"id": entity.id, "name": entity.name, "type": entity.type, "aliases": entity.aliases}
        more = {"confidence": entity.confidence, "domains": sorted(entity.domains) or None}
        kept = {"kg_uid": self.prefix + entity.key, "kg_state": encode(entity)}
        tracked = {"kg_keys": list(free) or None, "kg_labels": labels_of(entity.type)}
        return free | own | more | kept | tracked | self.marks

    def edge_row(self, edge: Edge) -> dict[str, Any]:
        """Return the ends, type and properties of an edge's relationship."""
        lead = edge.lead
        quoted = {"quote": lead.text, "document": lead.document, "page": lead.page}
        counted = {"occurrences": edge.occurrences, "sources": edge.sources}
        own = {
            "confidence": lead.confidence,
            **quoted,
            **counted,
            **edge.status_properties,
            "kg_state": encode(edge),
        }
        dated = {key: _day(edge.properties[key]) for key in edge.dates}
        own |= {"kg_variant": edge.id.variant or None}
        properties = _timed(edge.periods) | _readable(edge.properties | dated, _EDGE_KEYS) | own
        return {"ends": list(edge.id), "properties": properties | self.marks}


def _timed(periods: Sequence[Period]) -> dict[str, Any]:
    """A period's first and last days are dates, for Cypher to compare."""
    if not periods:
        return {}
    first, last = periods[0].start, periods[-1].end
    return {
        "periods": [f"{period.start or '..'}/{period.end or '..'}" for period in periods],
        "period_start": first and _day(first),
        "period_end": last
        and _day(last)
        + relativedelta(day=31 if len(last) < 10 else None, month=12 if len(last) == 4 else None),
    }


def _day(day: str) -> date:
    return date.fromisoformat(first_day(day))


def labels_of(entity_type: str | None) -> list[str]:
    """Return a type's label. One that we or LlamaIndex's own store rely on gets an underscore."""
    if entity_type is None:
        return []
    return [f"{entity_type}_" if entity_type in _TAKEN_LABELS else entity_type]


def _readable(properties: Mapping[str, Any], taken: set[str]) -> dict[str, Any]:
    """Copy properties for people to query. `kg_state` holds them exactly."""
    copied = {}
    for key, value in properties.items():
        is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
        is_simple = is_list or not isinstance(value, list | dict)
        name = f"property_{key}" if key in taken or key.startswith("kg_") else key
        if len(name) <= _MAX_KEY:
            copied[name] = value if is_simple else json.dumps(value, ensure_ascii=False)
    return copied
