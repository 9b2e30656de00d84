"""LlamaIndex's own extractor: how it is set up, and what it would drop from a reply."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
from llama_index.core.indices.property_graph.transformations.schema_llm import (
    DEFAULT_ENTITIES,
    DEFAULT_RELATIONS,
    DEFAULT_VALIDATION_SCHEMA,
)
from llama_index.core.llms import LLM

from kg_llamaindex.claims import Code, Mention, Objection
from kg_llamaindex.extraction.nodes import UNTYPED
from kg_llamaindex.providers.specs import runs_locally
from kg_llamaindex.schema.graph_schema import GraphSchema

_LOCAL_LIMIT = 5
"""The local model writes as many triplets as it is allowed. More would be cut short, and lost."""


def stock_spelling(written: str | None) -> str:
    """Spell a type as the stock extractor does before it checks it."""
    return (written or UNTYPED).replace(" ", "_").upper()


@dataclass(frozen=True)
class Stock:
    """The stock extractor, given what a schema declares. It has defaults for the rest."""

    schema: GraphSchema
    strict: bool

    def extractor(self, llm: LLM) -> SchemaLLMPathExtractor:
        """Return the real one. It raises where by default it would give no facts and carry on."""
        schema, limit = self.schema, self.schema.max_relations_per_chunk
        return SchemaLLMPathExtractor(
            llm,
            possible_entities=schema.entity_literal if schema.entities else None,
            possible_relations=schema.relation_literal if schema.relations else None,
            max_triplets_per_chunk=min(limit, _LOCAL_LIMIT) if runs_locally(llm) else limit,
            kg_validation_schema=list(schema.patterns),
            strict=self.strict,
            raise_on_error=True,
        )

    def objection(self, source: Mention, relation: str, target: Mention) -> Objection | None:
        """Return the reason for which it would drop a triplet. It gives none itself."""
        pattern = stock_spelling(source.type), stock_spelling(relation), stock_spelling(target.type)
        if self.strict:
            for written, allowed in zip(pattern, self._literals, strict=True):
                if written not in allowed:
                    return Objection(Code.INVALID_TYPE, _unknown(written, allowed))
            if pattern not in self._patterns:
                reason = f"({', '.join(pattern)}) is not among {self.pattern_list}."
                return Objection(Code.PATTERN_NOT_ALLOWED, reason)
        if source.name.lower() == target.name.lower():
            return Objection(Code.SELF_REFERENTIAL, f"Both ends are {source.name!r}.")
        return None

    @property
    def pattern_list(self) -> str:
        """Says whose patterns apply."""
        owner = "the schema's" if self.schema.patterns else "LlamaIndex's"
        return f"{owner} {len(self._patterns)} patterns"

    @cached_property
    def _patterns(self) -> frozenset[tuple[str, str, str]]:
        return frozenset(self.schema.patterns or DEFAULT_VALIDATION_SCHEMA)

    @cached_property
    def _literals(self) -> tuple[frozenset[str], ...]:
        entities = frozenset(self.schema.entities or get_args(DEFAULT_ENTITIES))
        return entities, frozenset(self.schema.relations or get_args(DEFAULT_RELATIONS)), entities


def _unknown(written: str, allowed: frozenset[str]) -> str:
    if twin := next((name for name in sorted(allowed) if stock_spelling(name) == written), None):
        return f"Replies are upper-cased, so {written} never matches the Literal {twin!r}."
    return f"{written} is not among the Literal types."
