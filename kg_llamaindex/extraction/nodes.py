"""Claims as LlamaIndex's `EntityNode`s and `Relation`s, and back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from llama_index.core.graph_stores.types import (
    KG_NODES_KEY,
    KG_RELATIONS_KEY,
    TRIPLET_SOURCE_KEY,
    EntityNode,
    LabelledNode,
    Relation,
)
from llama_index.core.schema import BaseNode, MetadataMode

from kg_llamaindex.claims import Claim, Extraction, Mention, Span
from kg_llamaindex.extraction.items import new_claim, read_mention
from kg_llamaindex.grounding.grounder import Grounder

FAILURE_KEY = "extraction_error"
"""The metadata in which a chunk says why its extraction failed."""

RECEIPT_KEY = "extraction_receipt"
"""The metadata by which a chunk shows that it has been extracted, and keeps what was rejected."""

GRAPH_KEYS = (KG_NODES_KEY, KG_RELATIONS_KEY, FAILURE_KEY, RECEIPT_KEY)

UNTYPED = "entity"
"""LlamaIndex's label for an entity of no type."""

_OWN_KEYS = {
    *(TRIPLET_SOURCE_KEY, "aliases", "confidence", "source_type", "target_type"),
    *("evidence", "evidence_start", "evidence_end"),
}


def graph_of(node: BaseNode) -> tuple[list[EntityNode], list[Relation]]:
    """Return the lists in which extractors leave their results, making them if need be.

    A document's own metadata under one of those keys moves to `document_<key>`.
    """
    for key, kind in ((KG_NODES_KEY, LabelledNode), (KG_RELATIONS_KEY, Relation)):
        held = node.metadata.setdefault(key, [])
        if RECEIPT_KEY in node.metadata and isinstance(held, list):
            # A pipeline's cache keeps nodes as JSON.
            model = EntityNode if kind is LabelledNode else Relation
            held[:] = [model(**item) if isinstance(item, dict) else item for item in held]
        if not isinstance(held, list) or not all(isinstance(item, kind) for item in held):
            node.metadata |= {f"document_{key}": held, key: []}
            for excluded in (node.excluded_llm_metadata_keys, node.excluded_embed_metadata_keys):
                if key in excluded:
                    excluded.append(f"document_{key}")
    return node.metadata[KG_NODES_KEY], node.metadata[KG_RELATIONS_KEY]


def entity_node(mention: Mention) -> EntityNode:
    """Return a mention as a node."""
    aliases = {"aliases": list(mention.aliases)} if mention.aliases else {}
    properties = mention.properties | aliases
    return EntityNode(name=mention.name, label=mention.type or UNTYPED, properties=properties)


def evidence_properties(text: str, spans: Sequence[Span]) -> dict[str, Any]:
    """Return the properties by which a relation cites its chunk."""
    if not spans:
        return {}
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    return {"evidence": text[start:end], "evidence_start": start, "evidence_end": end}


def relation_of(claim: Claim, mentions: Sequence[Mention], text: str) -> Relation:
    """Return a claim as a relation. The types of its ends tell apart two things of one name."""
    source, target = mentions[int(claim.source)], mentions[int(claim.target)]
    own = {"confidence": claim.confidence, "source_type": source.type, "target_type": target.type}
    given = {key: value for key, value in own.items() if value is not None}
    return Relation(
        label=claim.type,
        source_id=entity_node(source).id,
        target_id=entity_node(target).id,
        properties=claim.properties | given | evidence_properties(text, claim.spans),
    )


def attach(node: BaseNode, screened: Extraction) -> None:
    """Add the sound entities and relations to a node's metadata, and any failure."""
    (entities, relations), text = graph_of(node), node.get_content(MetadataMode.NONE)
    mentions = screened.mentions
    entities += [entity_node(mention) for mention in mentions if not mention.defect]
    relations += [
        relation_of(claim, mentions, text) for claim in screened.claims if not claim.defect
    ]
    node.metadata.pop(FAILURE_KEY, None)
    if screened.failure:
        note(node, FAILURE_KEY, screened.failure)


def note(node: BaseNode, key: str, value: str) -> None:
    """Set metadata that no model is to see."""
    node.metadata[key] = value
    node.excluded_llm_metadata_keys = [*{*node.excluded_llm_metadata_keys, key}]
    node.excluded_embed_metadata_keys = [*{*node.excluded_embed_metadata_keys, key}]


class ClaimReader:
    """Reads nodes and relations from any extractor as the claims of one chunk.

    Stock extractors copy the chunk's `metadata` onto everything; those copies are left out.
    `lookup` may supply the entity for an id that is not among the chunk's own.
    """

    def __init__(
        self,
        text: str,
        metadata: Mapping[str, Any],
        mentions: Sequence[Mention] = (),
        lookup: Callable[[str], Mention | None] = lambda _: None,
    ) -> None:
        self.mentions = list(mentions)
        self._text, self._metadata, self._lookup = text, metadata, lookup
        self._grounder = Grounder(text)

    def extraction(
        self, nodes: Sequence[LabelledNode], relations: Sequence[Relation]
    ) -> Extraction:
        """Return one claim for each relation, in their order."""
        for node in nodes:
            if isinstance(node, EntityNode):
                self.add(node)
        claims = tuple(self.claim(item) for item in relations)
        return Extraction(tuple(self.mentions), claims)

    def add(self, node: EntityNode) -> int:
        """Add a mention, or update the one with that name and type. Return its position."""
        item = {
            "name": node.name,
            "type": None if node.label == UNTYPED else node.label,
            "aliases": node.properties.get("aliases"),
            "confidence": node.properties.get("confidence"),
            "properties": self._own(node.properties),
        }
        return self._place(read_mention(item, needs_type=False), update=True)

    def claim(self, item: Relation) -> Claim:
        """Return a relation as a claim, adding its ends to the mentions if they are new."""
        given = item.properties
        source = self.end(item.source_id, given.get("source_type"))
        target = self.end(item.target_id, given.get("target_type"))
        quote = given.get("evidence") if isinstance(given.get("evidence"), str) else None
        start, ends = given.get("evidence_start"), (self.mentions[source], self.mentions[target])
        span: Span | None
        if not quote:
            span = self._grounder.locate(*ends)
        elif isinstance(start, int) and start >= 0 and self._text.startswith(quote, start):
            span = start, start + len(quote)
        else:
            span = self._grounder.align(quote, *ends)
        return new_claim(
            source,
            item.label,
            target,
            spans=(span,) if span else (),
            confidence=given.get("confidence"),
            properties=self._own(given),
            quote=None if span else quote,
        )

    def _own(self, properties: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: value
            for key, value in properties.items()
            if key not in _OWN_KEYS and key not in self._metadata
        }

    def end(self, node_id: str, kind: Any = None) -> int:
        """Return the position of the mention that an id names, adding one if there is none."""
        wanted = " ".join(node_id.split())
        named = [
            position
            for position, mention in enumerate(self.mentions)
            if wanted in (mention.name, " ".join(mention.name.replace('"', " ").split()))
        ]
        if named:
            return next((at for at in named if self.mentions[at].type == kind), named[0])
        found = None if kind else self._lookup(node_id)
        return self._place(found or read_mention({"name": node_id, "type": kind}, needs_type=False))

    def _place(self, mention: Mention, update: bool = False) -> int:
        for position, held in enumerate(self.mentions):
            if held.name == mention.name and held.type in (mention.type, None):
                if update:
                    aliases = tuple(dict.fromkeys(held.aliases + mention.aliases))
                    properties = held.properties | mention.properties
                    confidence = mention.confidence or held.confidence
                    self.mentions[position] = Mention(
                        held.name, mention.type, aliases, properties, confidence, mention.defect
                    )
                return position
        self.mentions.append(mention)
        return len(self.mentions) - 1
