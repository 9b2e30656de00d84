"""Reads the arguments of `SchemaLLMPathExtractor` as a schema and a prompt."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal, get_args

from llama_index.core.prompts import BasePromptTemplate, PromptTemplate

from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.graph_schema import GraphSchema

logger = logging.getLogger(__name__)

Props = Sequence[str] | Sequence[tuple[str, str]] | None
Patterns = Mapping[str, Any] | Sequence[tuple[str, str, str]] | None


def schema_from(
    schema: GraphSchema | str | Path | None,
    literals: tuple[Any, Any],
    properties: tuple[Props, Props],
    reply_class: Any,
    validation: Patterns,
    strict: bool,
) -> GraphSchema:
    """Return the schema. Each pair holds what is given for entities, and for relations."""
    if sum((schema is not None, literals != (None, None), reply_class is not None)) > 1:
        raise InputError("Give either a schema or Literal types or kg_schema_cls, not several.")
    literals = literals if reply_class is None else _literals_in(reply_class)
    patterns = _patterns(validation, literals[0] and get_args(literals[0]))
    if patterns and schema is None:
        ends = dict.fromkeys(kind for first, _, last in patterns for kind in (first, last))
        named = Literal[tuple(ends)], Literal[tuple(dict.fromkeys(p[1] for p in patterns))]
        literals = literals[0] or named[0], literals[1] or named[1]
    found = GraphSchema.load(schema or "general") if literals == (None, None) else None
    found = found or GraphSchema.from_literals(*literals)
    changes: dict[str, Any] = {
        field: getattr(found, field) | dict(map(_described, given))
        for field, given in zip(
            ("entity_properties", "relation_properties"), properties, strict=True
        )
        if given
    }
    if patterns:
        spelled = (
            (found.entity_type(a), found.relation_type(b), found.entity_type(c))
            for a, b, c in patterns
        )
        changes["patterns"] = [pattern for pattern in spelled if all(pattern)]
    if strict and (patterns or found.patterns) and not found.rule("patterns"):
        changes["rules"] = [*found.rules, "patterns"]
    elif patterns and not strict:
        logger.warning("Without strict=True, kg_validation_schema serves only 'compare'.")
    return found.replace(**changes) if changes else found


def frame_from(prompt: BasePromptTemplate | str, limit: int) -> str:
    """Return a prompt's text with everything but `{text}` filled in."""
    template = PromptTemplate(prompt) if isinstance(prompt, str) else prompt
    frame = template.format(text="{text}", max_triplets_per_chunk=limit)
    unfilled = [name for name in template.template_vars if f"{{{name}}}" in frame]
    if "{text}" not in frame or any(name.isidentifier() and name != "text" for name in unfilled):
        raise InputError(
            "extract_prompt needs {text}, and may have {max_triplets_per_chunk}. Fill in any other "
            "variable with partial_format."
        )
    return frame


def _described(given: str | tuple[str, str]) -> tuple[str, dict[str, str]]:
    return (given, {}) if isinstance(given, str) else (given[0], {"description": given[1]})


def _patterns(given: Patterns, entity_types: Sequence[str] | None) -> list[tuple[str, str, str]]:
    """A mapping by entity type allows a relation if either of its ends lists it."""
    if not isinstance(given, Mapping):
        return [(first, kind, last) for first, kind, last in given or ()]
    if "relationships" in given:
        return _patterns(given["relationships"], entity_types)
    ends = product(entity_types or given, repeat=2)
    return [
        (a, kind, b)
        for a, b in ends
        for kind in dict.fromkeys([*given.get(a, ()), *given.get(b, ())])
    ]


def _literals_in(reply_class: Any) -> tuple[Any, Any]:
    try:
        [triplet] = get_args(reply_class.model_fields["triplets"].annotation)
        parts = (triplet.model_fields[name].annotation for name in ("subject", "relation"))
        entities, relations = (part.model_fields["type"].annotation for part in parts)
    except (AttributeError, KeyError, ValueError):
        raise InputError(
            "kg_schema_cls needs 'triplets' with a 'subject' and a 'relation' that each have a "
            "'type'. Or give possible_entities and possible_relations in its place."
        ) from None
    return (None if entities is str else entities), (None if relations is str else relations)
