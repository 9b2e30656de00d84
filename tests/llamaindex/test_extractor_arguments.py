"""`TypedPathExtractor` takes what the stock extractor takes, and may be subclassed like it."""

import asyncio
import inspect
from typing import Literal

import pytest
from llama_index.core import PromptTemplate
from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
from llama_index.core.schema import TextNode, TransformComponent

from kg_llamaindex import InputError, ModelError, RuleFilter, TypedPathExtractor
from tests.support.graphs import built, documents, facts, rows
from tests.support.script import ScriptedLLM

TEXT = "Ada Lund founded Norvik. Norvik is based in Oslo."
FOUNDED, BASED = ("Ada Lund", "FOUNDED", "Norvik"), ("Norvik", "LOCATED_IN", "Oslo")
TYPES = {
    "possible_entities": Literal["PERSON", "ORGANIZATION", "LOCATION"],
    "possible_relations": Literal["FOUNDED", "LOCATED_IN"],
}


def alone(extractor):
    [node] = extractor([TextNode(text=TEXT)])
    return {(r.source_id, r.label, r.target_id) for r in node.metadata["relations"]}


def test_the_stock_call_works_with_only_the_class_name_changed():
    stock = inspect.signature(SchemaLLMPathExtractor.__init__).parameters
    assert stock.keys() <= inspect.signature(TypedPathExtractor.__init__).parameters.keys()
    extractor = TypedPathExtractor(
        llm=ScriptedLLM(),
        possible_entities=None,
        possible_relations=None,
        strict=False,
        num_workers=4,
        max_triplets_per_chunk=20,
    )
    assert alone(extractor) == {FOUNDED, BASED}


@pytest.mark.parametrize(
    "allowed",
    [
        [("PERSON", "FOUNDED", "ORGANIZATION")],
        {"relationships": [("PERSON", "FOUNDED", "ORGANIZATION")]},
        {"PERSON": ["FOUNDED", "LOCATED_IN"]},
    ],
)
def test_strict_with_a_validation_schema_is_the_patterns_rule_and_explains_its_drops(allowed):
    told = []
    options = {"strict": True, "kg_validation_schema": allowed, "on_reject": told.append}
    extractor = TypedPathExtractor(ScriptedLLM(), **TYPES, **options)
    index = built(options={"kg_extractors": [extractor]}, d=TEXT)
    assert alone(extractor) == facts(index) == {FOUNDED}
    assert [(row["code"], row["rule"]) for row in rows(index, "rejected")] == [
        ("PATTERN_NOT_ALLOWED", "patterns")
    ]
    assert [item.code for item in told] == ["PATTERN_NOT_ALLOWED"] * 2


def test_properties_and_a_reply_class_reach_the_model():
    llm = ScriptedLLM()
    shape = SchemaLLMPathExtractor(llm, **TYPES).kg_schema_cls
    props = {"possible_entity_props": [("born", "the year")], "possible_relation_props": ["since"]}
    assert alone(TypedPathExtractor(llm, kg_schema_cls=shape, **props)) == {FOUNDED, BASED}
    assert all(
        part in llm.prompts[0] for part in ("born (the year)", "since", '"FOUNDED","LOCATED_IN"]')
    )
    with pytest.raises(InputError, match="possible_entities"):
        TypedPathExtractor(llm, kg_schema_cls=dict)


@pytest.mark.parametrize("kind", [str, PromptTemplate])
def test_a_callers_prompt_frames_the_text_and_a_change_extracts_again(kind):
    llm = ScriptedLLM()
    for word in ("At most", "At most", "Up to"):
        prompt = kind(word + " {max_triplets_per_chunk} facts of:\n{text}\nThanks.")
        extractor = TypedPathExtractor(llm, extract_prompt=prompt, max_triplets_per_chunk=7)
        assert facts(built("kg.db", {"kg_extractors": [extractor]}, d=TEXT)) == {FOUNDED, BASED}
    assert len(llm.prompts) == 2
    assert "Up to 7 facts of:\n[1] Ada Lund founded Norvik." in llm.prompts[1]
    with pytest.raises(InputError, match="partial_format"):
        TypedPathExtractor(llm, extract_prompt=kind("{text} in {language}"))


def without_places(nodes):
    for node in nodes:
        node.metadata["relations"] = [r for r in node.metadata["relations"] if r.label == "FOUNDED"]
    return nodes


class ByCall(TypedPathExtractor):
    def __call__(self, nodes, **options):
        return without_places(super().__call__(nodes, **options))


class ByAcall(TypedPathExtractor):
    async def acall(self, nodes, **options):
        return without_places(await super().acall(nodes, **options))


class ByBoth(ByAcall):
    def __call__(self, nodes, **options):
        return asyncio.run(self.acall(nodes, **options))


@pytest.mark.parametrize("kind", [ByCall, ByAcall, ByBoth])
def test_a_subclass_is_called_is_metered_and_pays_once(kind):
    llm = ScriptedLLM()
    index = built(options={"kg_extractors": [kind(llm)]}, d=TEXT)
    [dropped] = rows(index, "rejected")
    assert (facts(index), index.last_report.usage.calls) == ({FOUNDED}, 1)
    assert (dropped["code"], kind.__name__ in dropped["reason"]) == ("DROPPED", True)
    assert index.insert_documents(documents(d=TEXT), rebuild=True, max_tokens=10**6).ok
    assert len(llm.prompts) == 1


def test_a_later_step_sees_what_the_extractor_found():
    class Step(TransformComponent):
        def __call__(self, nodes, **options):
            return without_places(nodes)

    steps = [TypedPathExtractor(ScriptedLLM()), Step()]
    assert facts(built(options={"kg_extractors": steps}, d=TEXT)) == {FOUNDED}


def test_on_reject_and_raise_on_error_hold_inside_the_index():
    told = []
    steps = [TypedPathExtractor(ScriptedLLM()), RuleFilter(on_reject=told.append)]
    built(options={"kg_extractors": steps}, d="Halden did not acquire Norvik.")
    assert [item.code for item in told] == ["NEGATED"]
    failing = TypedPathExtractor(ScriptedLLM(script="junk"), raise_on_error=True)
    with pytest.raises(ModelError, match="A chunk of d failed"):
        built(options={"kg_extractors": [failing]}, d=TEXT)
