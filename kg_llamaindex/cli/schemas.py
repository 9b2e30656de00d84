"""kg schema."""

import math
from argparse import Namespace

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import open_graph, open_index
from kg_llamaindex.documents.files import find_files, read_files
from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.graph_schema import GraphSchema, builtin_schemas


def run(options: Namespace) -> int:
    """List, show, check or suggest."""
    if options.action == "suggest":
        return _suggest(options)
    if len(options.names) > 1:
        raise InputError(f"'kg schema {options.action}' takes one schema. Name only one.")
    name = next(iter(options.names), options.schema)
    if options.action == "list":
        described = [_described(GraphSchema.load(name)) for name in builtin_schemas()]
        if options.json:
            terminal.emit({"schemas": described})
        else:
            columns = ["name", "entities", "relations", "description"]
            terminal.table(columns, ([row[key] or "any" for key in columns] for row in described))
        return DONE
    if name:
        schema = GraphSchema.load(name)
    else:
        with open_graph(options) as graph:
            schema = graph.schema
    if options.action == "check":
        _check(schema, options.json)
        return DONE
    if options.json:
        terminal.emit(schema.model_dump(mode="json", exclude_defaults=True))
    elif file := builtin_schemas().get(name or ""):
        terminal.say(file.read_text(encoding="utf-8"), end="")
    else:
        terminal.say(schema.to_yaml(), end="")
    return DONE


def _suggest(options: Namespace) -> int:
    paths = options.names
    files = find_files(paths)
    documents = (
        read_files(files[:: math.ceil(len(files) / options.max_chunks) or 1]) if paths else None
    )
    with open_index(options, create=bool(paths)) as index:
        text = index.suggest_schema(
            documents, max_chunks=options.max_chunks, min_count=options.min_count
        )
    if options.json:
        terminal.emit({"yaml": text})
    else:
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
