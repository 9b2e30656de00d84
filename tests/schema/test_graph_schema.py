from typing import Literal, get_args

import pytest
from llama_index.core.indices.property_graph.transformations import schema_llm

from kg_llamaindex import GraphSchema, SchemaError
from kg_llamaindex.schema.graph_schema import builtin_schemas
from kg_llamaindex.schema.reply_models import json_schema, reply_model

COMPANIES = """\
name: companies
entities:
  PERSON: A human being
  ORGANIZATION: A café or company
relations:
  FOUNDED:
    source: [PERSON]
    target: [ORGANIZATION]
    template: "{source} founded {target}"
  PARTNER_OF: Works with, by agreement
rules:
  - no_self_loops
  - min_confidence: 0.85
"""


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "schema.yaml").write_bytes(text.encode(encoding))
    return GraphSchema.load(path)


def test_a_file_gives_literal_types_and_rules(tmp_path):
    schema = load(tmp_path, COMPANIES)
    assert schema.entity_literal == Literal["PERSON", "ORGANIZATION"]
    assert schema.relation("FOUNDED").source == ("PERSON",)
    assert schema.rule("min_confidence").threshold == 0.85


def test_a_name_alone_allows_any_type(tmp_path):
    schema = load(tmp_path, "name: anything")
    assert schema.entity_literal is str
    assert {schema.relation_type(s) for s in ("worksAt", "works at", "Works-At")} == {"WORKS_AT"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_other_encodings_and_line_ends_give_the_same_schema(tmp_path, encoding):
    assert load(tmp_path, COMPANIES.replace("\n", "\r\n"), encoding) == load(tmp_path, COMPANIES)


@pytest.mark.parametrize(
    ("old", "new", "place", "advice"),
    [
        ("[PERSON]", "[PERSN]", ":7:14: relations.FOUNDED.source.0", "'PERSON'"),
        ("template", "templte", ":9:5: relations.FOUNDED.templte", "'template'"),
        ("no_self_loops", "no_selfloop", ":12:5: rules.0", "'no_self_loops'"),
        ("entities:", "entitys:", ":2:1: entitys", "'entities'"),
        ("0.85", "85", ":13:5: rules.1", "less than or equal to 1"),
        ("{target}", "{object}", ":9:5: relations.FOUNDED.template", "{source} and {target}"),
        ("PARTNER_OF", "FOUNDED", ":10:3: relations.FOUNDED", "twice"),
        ("PARTNER_OF", "Founded", ":10:3: relations.Founded", "already a spelling"),
        ("  PERSON", "\tPERSON", ":3:1", "not valid YAML"),
        ("name: companies", "", ": name", "required"),
    ],
)
def test_a_mistake_is_reported_with_its_place_and_remedy(tmp_path, old, new, place, advice):
    with pytest.raises(SchemaError) as raised:
        load(tmp_path, COMPANIES.replace(old, new, 1))
    assert place in str(raised.value)
    assert advice in str(raised.value)


def test_types_that_yaml_would_take_for_booleans_stay_names(tmp_path):
    assert get_args(load(tmp_path, "name: x\nrelations: [ON, NO]").relation_literal) == ("ON", "NO")


@pytest.mark.parametrize("text", ["name: " + "[" * 5000, "name: &loop [*loop]"])
def test_endless_nesting_is_refused(tmp_path, text):
    with pytest.raises(SchemaError, match="nests more than 20"):
        load(tmp_path, text)


def test_an_unknown_name_offers_the_nearest_builtin():
    with pytest.raises(SchemaError, match="nearest valid name is 'general'"):
        GraphSchema.load("genral")


def test_literals_keep_their_spelling_and_accept_others():
    schema = GraphSchema.from_literals(Literal["Person", "Organization"], Literal["worksAt"])
    assert schema.entity_type("ORGANISATION") == "Organization"
    assert schema.relation_type("WORKS AT") == "worksAt"
    assert schema.entity_type("Dragon") is None


def test_the_llamaindex_schema_has_exactly_the_stock_types():
    schema = GraphSchema.load("llamaindex")
    assert schema.entity_literal == schema_llm.DEFAULT_ENTITIES
    assert schema.relation_literal == schema_llm.DEFAULT_RELATIONS
    assert not any(kind.source or kind.target for kind in schema.relations.values())


def test_each_general_relation_has_ends_and_a_template():
    relations = GraphSchema.load("general").relations.values()
    assert 20 <= len(relations) <= 35
    assert all(kind.source and kind.target and kind.template for kind in relations)


def test_a_missing_template_is_made_from_the_name():
    schema = GraphSchema.load("open")
    assert schema.statement("A", "PART_OF", "B") == "A is part of B"
    assert schema.statement("A", "worksAt", "B") == "A works at B"


@pytest.mark.parametrize("name", builtin_schemas())
def test_reply_schemas_keep_to_what_every_provider_accepts(name):
    def check(node):
        assert node.keys() <= {
            "type",
            "properties",
            "required",
            "additionalProperties",
            "items",
            "enum",
        }
        if node["type"] == "object":
            assert node["additionalProperties"] is False
            assert node["required"] == list(node["properties"])
        inner = [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]
        return 1 + max(map(check, inner)) if inner else 0

    assert check(json_schema(reply_model(GraphSchema.load(name)))) <= 5


@pytest.mark.parametrize("name", builtin_schemas())
def test_a_schema_survives_being_stored(name):
    schema = GraphSchema.load(name)
    assert GraphSchema.model_validate_json(schema.model_dump_json(exclude_defaults=True)) == schema
