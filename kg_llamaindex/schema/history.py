"""Knows the built-in schemas as format 1 had them, so that their stores pay nothing again."""

from functools import cache

from kg_llamaindex.keys import digest
from kg_llamaindex.schema.graph_schema import GraphSchema

_SCHEMAS = {
    "fd5aa55f6c9c9e9d2b7f2068": "general",
    "bdfa9a20a5b2873f6843ed7a": "legal",
    "c1e11c318d2992c46514ab5d": "engineering",
    "727d5f6911804c597926753f": "investigation",
}
_VOCABULARIES = {
    "general": "5d4bd15b6b6d2d99b0f07e1f",
    "legal": "eed0436a8b847bacedceee37",
    "investigation": "15ded9fdbd08d9b6c0fb6c08",
}


def successor(schema: GraphSchema) -> str | None:
    """Return the name of the built-in schema that this is an unchanged earlier version of."""
    written = schema.model_dump_json(exclude_defaults=True, exclude={"context"})
    return _SCHEMAS.get(digest(written))


def former_vocabulary(schema: GraphSchema) -> str:
    """Return what a built-in schema's vocabulary was before it grew. Any other's is as it is."""
    has_grown = schema.name in _VOCABULARIES and schema.vocabulary == _present(schema.name)
    return _VOCABULARIES[schema.name] if has_grown else schema.vocabulary


@cache
def _present(name: str) -> str:
    return GraphSchema.load(name).vocabulary
