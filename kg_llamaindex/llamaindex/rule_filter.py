"""Domain rules as a LlamaIndex transformation."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from llama_index.core.graph_stores.types import EntityNode, Relation
from llama_index.core.llms import LLM
from llama_index.core.schema import BaseNode, MetadataMode, TransformComponent
from msgspec.structs import replace
from pydantic import PrivateAttr

from kg_llamaindex.claims import Chunk, Rejection, Source
from kg_llamaindex.derivation.rules.candidate import Candidate, Rule
from kg_llamaindex.derivation.rules.judge import Policy, judge, rule_name
from kg_llamaindex.derivation.rules.verification import verified
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.nodes import ClaimReader, evidence_properties, graph_of
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.llamaindex.typed_extractor import log_rejection
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.schema.graph_schema import GraphSchema


class RuleFilter(TransformComponent):
    """Applies a schema's types and rules, then `rules` written in Python, after any extractor.

    Relations that pass gain their evidence. Each rejection goes to `on_reject`. Only the `verify`
    rule needs `llm`.
    """

    _policy: Policy = PrivateAttr()
    _on_reject: Callable[[Rejection], None] | None = PrivateAttr()
    _chat: Chat | None = PrivateAttr()

    def __init__(
        self,
        schema: GraphSchema | str | Path = "general",
        *,
        rules: Sequence[Rule] = (),
        on_reject: Callable[[Rejection], None] | None = None,
        llm: LLM | None = None,
    ) -> None:
        super().__init__()
        for rule in rules:
            rule_name(rule)
        self._policy = Policy(GraphSchema.load(schema), tuple(rules))
        self._on_reject = on_reject
        self._chat = Chat(llm) if llm else None

    @classmethod
    def class_name(cls) -> str:
        """Name the component for LlamaIndex."""
        return "RuleFilter"

    @property
    def policy(self) -> Policy:
        """The schema, and the rules written in Python."""
        return self._policy

    @property
    def on_reject(self) -> Callable[[Rejection], None] | None:
        """What is told of each rejection."""
        return self._on_reject

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        """Filter the entities and relations in each node's metadata."""
        if self._policy.schema.rule("verify") and not self._chat:
            raise InputError("The verify rule needs a model. Pass llm= to RuleFilter.")
        for node in nodes:
            self._filter(node)
        return list(nodes)

    async def acall(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        """Like calling the filter, without blocking the event loop."""
        return await asyncio.to_thread(self, nodes)

    def _filter(self, node: BaseNode) -> None:
        entities, relations = graph_of(node)
        text, schema = node.get_content(MetadataMode.NONE), self._policy.schema
        # Links between chunks, such as ImplicitPathExtractor makes, are not claims.
        links = [item for item in relations if node.node_id in (item.source_id, item.target_id)]
        claimed = [item for item in relations if item not in links]
        reader = ClaimReader(text, node.metadata)
        places = [reader.add(item) if isinstance(item, EntityNode) else None for item in entities]
        chunk = Chunk(node.node_id, 0, len(text), reader.extraction([], claimed))
        source = Source(node.ref_doc_id or node.node_id, text, metadata=node.metadata)
        if self._chat:
            chunk = replace(chunk, extraction=verified(source, chunk, schema, self._chat.asker()))
        judgement = judge(replace(source, chunks=(chunk,)), self._policy, Grounder(text))

        mentions, kept = judgement.screened[0].mentions, []
        for entity, place in zip(entities, places, strict=True):
            if place is not None:
                entity.label = mentions[place].type or entity.label
            if place is None or not mentions[place].defect:
                kept.append(entity)
        entities[:] = kept
        relations[:] = links
        rejections = judgement.rejected_entities
        for item, claim, ruling in zip(
            claimed, chunk.extraction.claims, judgement.rulings, strict=True
        ):
            if ruling.rejection:
                rejections.append(ruling.rejection)
            else:
                is_turned = ruling.candidate.source is not mentions[int(claim.source)]
                relations.append(_amended(item, ruling.candidate, is_turned, text, schema))
        for rejection in rejections:
            (self._on_reject or log_rejection)(rejection)


def _amended(
    item: Relation, claim: Candidate, is_turned: bool, text: str, schema: GraphSchema
) -> Relation:
    ends = [(item.source_id, claim.source.type), (item.target_id, claim.target.type)]
    if is_turned:
        ends = [(item.target_id, claim.source.type), (item.source_id, claim.target.type)]
    if schema.relation(claim.type).symmetric:
        ends.sort(key=lambda end: end[0].casefold())
    (source, source_type), (target, target_type) = ends
    added = {
        "source_type": source_type,
        "target_type": target_type,
        "flags": [str(flag.code) for flag in claim.flags] or None,
        "notes": list(claim.notes) or None,
        "verified": claim.verified,
    }
    properties = item.properties | evidence_properties(text, claim.spans)
    properties |= {key: value for key, value in added.items() if value is not None}
    return Relation(label=claim.type, source_id=source, target_id=target, properties=properties)
