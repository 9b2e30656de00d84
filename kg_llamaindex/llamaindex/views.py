"""The graph as LlamaIndex's nodes and relations."""

from collections.abc import Collection
from typing import Any

from llama_index.core.graph_stores.types import (
    TRIPLET_SOURCE_KEY,
    ChunkNode,
    EntityNode,
    Relation,
    Triplet,
)
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode

from kg_llamaindex.export.rows import period_row, period_words
from kg_llamaindex.extraction.nodes import UNTYPED
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, Entity, Passage
from kg_llamaindex.storage.lookup import ends_of
from kg_llamaindex.storage.records import Header


class StoredEntity(EntityNode):
    """An entity whose id holds its type, so that two things of one name stay two."""

    entity_id: str

    @property
    def id(self) -> str:
        """The readable, unique id."""
        return self.entity_id


def entity_node(entity: Entity, chunk: str | None = None) -> StoredEntity:
    """Return an entity as a node."""
    own = {
        "aliases": entity.aliases or None,
        "confidence": entity.confidence,
        TRIPLET_SOURCE_KEY: chunk,
    }
    return StoredEntity(
        entity_id=entity.id,
        name=entity.name,
        label=entity.type or UNTYPED,
        properties=entity.properties | _given(own),
    )


def triplets(reader: Reader, edges: Collection[Edge]) -> list[Triplet]:
    """Return edges as triplets.

    Stock retrievers show the chunk named on the subject, so that names one that states the edge.
    """
    ends = ends_of(reader, [edge.id for edge in edges])
    found: list[Triplet] = []
    for edge in edges:
        lead, source, target = edge.lead, ends[edge.id.source], ends[edge.id.target]
        chunk = lead.chunk if lead.text else None
        own: dict[str, Any] = {"confidence": lead.confidence, "occurrences": edge.occurrences}
        own |= edge.status_properties
        own |= {"periods": "; ".join(period_words(period_row(p)) for p in edge.periods) or None}
        if chunk:
            own |= {TRIPLET_SOURCE_KEY: chunk, "document": lead.document, "page": lead.page}
        if lead.grounded:
            own |= {"evidence": lead.text, "evidence_start": lead.start, "evidence_end": lead.end}
        properties = edge.properties | _given(own)
        relation = Relation(
            label=edge.id.type, source_id=source.id, target_id=target.id, properties=properties
        )
        found.append((entity_node(source, chunk), relation, entity_node(target, chunk)))
    return found


def chunk_node(passage: Passage, header: Header) -> ChunkNode:
    """Return a passage as a node of the graph."""
    properties = header.metadata_of(passage.id) | {"ref_doc_id": header.parent or header.id}
    return ChunkNode(text=passage.text, id_=passage.id, properties=properties)


def text_node(passage: Passage, header: Header) -> TextNode:
    """Return a passage as a node for retrievers and query engines."""
    return TextNode(
        id_=passage.id,
        text=passage.text,
        metadata=header.metadata_of(passage.id),
        excluded_llm_metadata_keys=list(header.hidden_keys),
        excluded_embed_metadata_keys=list(header.metadata_of(passage.id)),
        start_char_idx=passage.start,
        end_char_idx=passage.start + len(passage.text),
        relationships={
            NodeRelationship.SOURCE: RelatedNodeInfo(node_id=header.parent or header.id)
        },
    )


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
