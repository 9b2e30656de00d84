import json

from llama_index.core import PropertyGraphIndex
from llama_index.core.indices.property_graph import (
    ImplicitPathExtractor,
    SchemaLLMPathExtractor,
    SimpleLLMPathExtractor,
)
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode

from kg_llamaindex import GraphSchema, RuleFilter
from tests.support.script import ScriptedLLM

TEXT = "It rained. Ada Lund founded Norvik."


def triplet(*parts):
    source, source_type, kind, target, target_type = parts
    ends = {
        "subject": {"name": source, "type": source_type},
        "object": {"name": target, "type": target_type},
    }
    return ends | {"relation": {"type": kind}}


def stock_index(extractors, node):
    return PropertyGraphIndex(
        [node], kg_extractors=extractors, llm=ScriptedLLM(), embed_kg_nodes=False
    )


def test_it_filters_flips_and_cites_after_the_stock_extractor():
    said = [
        triplet("Norvik", "ORGANIZATION", "FOUNDED", "Ada Lund", "PERSON"),
        triplet("Ada Lund", "PERSON", "LEADS", "Tessel", "ORGANIZATION"),
        triplet("Ada Lund", "PERSON", "OWNS", "Smaug", "DRAGON"),
    ]
    stock = SchemaLLMPathExtractor(ScriptedLLM(script=json.dumps({"triplets": said})), strict=False)
    rejected = []
    index = stock_index([stock, RuleFilter(on_reject=rejected.append)], TextNode(text=TEXT))
    graph = index.property_graph_store.graph
    [(source, relation, target)] = graph.get_triplets()
    assert (source.name, target.name) == ("Ada Lund", "Norvik")
    assert relation.properties["evidence"] == "Ada Lund founded Norvik."
    assert [(item.target, item.code) for item in rejected] == [
        ("Tessel", "MISSING_EVIDENCE"),
        ("Smaug", "INVALID_TYPE"),
    ]
    assert "Smaug" not in graph.nodes


def test_untyped_entities_pass_and_links_between_chunks_are_left_alone():
    stock = SimpleLLMPathExtractor(ScriptedLLM(script="(Ada Lund, founded, Norvik)\n(Bo, met, Cy)"))
    rules = RuleFilter(GraphSchema(name="cited", rules=["evidence"]))
    node = TextNode(
        text=TEXT, relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id="d")}
    )
    graph = stock_index([stock, ImplicitPathExtractor(), rules], node).property_graph_store.graph
    assert sorted(item.label for item in graph.get_all_relations()) == ["FOUNDED", "SOURCE"]
