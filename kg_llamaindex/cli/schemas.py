"""kg schema."""

from argparse import Namespace

import yaml

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_index
from kg_llamaindex.schema.graph_schema import GraphSchema, builtin_schemas


def run(options: Namespace) -> int:
    """List, show or check."""
    if options.action == "list":
        described = [_described(GraphSchema.load(name)) for name in builtin_schemas()]
        if options.json:
            terminal.emit({"schemas": described})
        else:
            columns = ["name", "entities", "relations", "description"]
            terminal.table(columns, ([row[key] or "any" for key in columns] for row in described))
        return DONE
    if options.name:
        schema = GraphSchema.load(options.name)
    else:
        with open_index(options) as index:
            schema = index.schema
    if options.action == "check":
        _check(schema, options.json)
        return DONE
    content = schema.model_dump(mode="json", exclude_defaults=True)
    if options.json:
        terminal.emit(content)
    elif file := builtin_schemas().get(options.name or ""):
        terminal.say(file.read_text(encoding="utf-8"), end="")
    else:
        rules = ((rule.pop("name"), rule) for rule in content.pop("rules", ()))
        content["rules"] = [{name: more} if more else name for name, more in rules]
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
        terminal.say(text, end="")
    return DONE


def _described(schema: GraphSchema) -> dict[str, object]:
    return {
        "name": schema.name,
        "description": schema.description,
        "entities": schema.entities and len(schema.entities),
        "relations": schema.relations and len(schema.relations),
        "rules": [rule.name for rule in schema.rules],
    }


def _check(schema: GraphSchema, as_json: bool) -> None:
    """Loading has found any mistake. What is left is declarations that no rule reads."""
    relations = (schema.relations or {}).values()
    holders = [schema.entity_properties, schema.relation_properties]
    holders += [relation.properties for relation in relations]
    holders += [entity.properties for entity in (schema.entities or {}).values()]
    declared = {
        "endpoint_types": any(
            r.source or r.target or r.not_source or r.not_target for r in relations
        ),
        "min_confidence": any(r.min_confidence is not None for r in relations),
        "most_specific": any(r.displaces for r in relations),
        "required_properties": any(p.required for held in holders for p in held.values()),
        "patterns": bool(schema.patterns),
    }
    unread = [
        rule for rule, is_declared in declared.items() if is_declared and not schema.rule(rule)
    ]
    warnings = [
        f"What it declares for the rule {r} has no effect until 'rules' lists it." for r in unread
    ]
    about = _described(schema)
    if as_json:
        terminal.emit({"valid": True, **about, "warnings": warnings})
        return
    terminal.say(
        f"{schema.name} is valid. Entity types: {about['entities'] or 'any'}. "
        f"Relation types: {about['relations'] or 'any'}. Rules: {len(schema.rules)}."
    )
    for warning in warnings:
        terminal.note(warning, "yellow")
