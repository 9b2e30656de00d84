"""Pydantic models of the replies that a language model is asked for.

They keep to what every provider accepts: all fields required, and no unions, maps or bounds.
Output tokens cost most, and each key takes several, so names are strings grouped by their type.
"""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, create_model

from kg_llamaindex.claims import DENIED_BY
from kg_llamaindex.periods import FROM, TO
from kg_llamaindex.schema.graph_schema import GraphSchema


def reply_model(
    schema: GraphSchema, *, entities: bool = True, relations: bool = True, timed: bool = True
) -> type[BaseModel]:
    """Return the model of a reply that lists entities, relations between them, or both.

    In a `timed` one, any relation can have a period, and say who denies it.
    """
    fields: dict[str, Any] = {}
    if entities:
        fields["entities"] = _list_of(_entity_model(schema))
    if relations:
        fields["relations"] = _list_of(_relation_model(schema, timed))
    return _model("Graph", fields)


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return the model's JSON schema with references written out and titles left out."""
    whole = model.model_json_schema()

    def compact(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return compact(whole["$defs"][node["$ref"].rpartition("/")[2]])
        kept = {key: value for key, value in node.items() if key not in ("title", "$defs")}
        if "const" in kept:
            kept["enum"] = [kept.pop("const")]
        if "items" in kept:
            kept["items"] = compact(kept["items"])
        if "properties" in kept:
            kept["properties"] = {name: compact(v) for name, v in kept["properties"].items()}
        return kept

    return compact(whole)


def _entity_model(schema: GraphSchema) -> type[BaseModel]:
    fields = {"type": schema.entity_literal, "names": list[str]}
    names = (key for kind in schema.entities or [""] for key in schema.properties_of_entity(kind))
    return _model(
        "Entities", fields | _properties("EntityProperty", names, schema.free_properties, id=int)
    )


def _relation_model(schema: GraphSchema, timed: bool) -> type[BaseModel]:
    fields = {
        "lines": list[int],
        "source": int,
        "type": schema.relation_literal,
        "target": int,
        "confidence": int,
    }
    kinds = schema.relations or [""]
    names = [key for kind in kinds for key in schema.properties_of_relation(kind)]
    names += [FROM, TO, DENIED_BY] * timed
    return _model("Relation", fields | _properties("RelationProperty", names, free=False))


def _properties(title: str, names: Iterable[str], free: bool, **owner: Any) -> dict[str, Any]:
    declared = tuple(dict.fromkeys(names))
    if not declared and not free:
        return {}
    name = str if free else Literal[declared]
    return {"properties": _list_of(_model(title, owner | {"name": name, "value": str}))}


def _list_of(item: Any) -> Any:
    return list[item]


def _model(title: str, fields: dict[str, Any]) -> type[BaseModel]:
    required: dict[str, Any] = {name: (kind, ...) for name, kind in fields.items()}
    return create_model(title, __config__=ConfigDict(extra="forbid"), **required)


def strict_object(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON schema of an object that has just these fields."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
