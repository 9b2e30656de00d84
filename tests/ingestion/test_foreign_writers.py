"""Extractors and indexes that are not ours."""

import logging

import pytest
from llama_index.core import Document, PropertyGraphIndex
from llama_index.core.graph_stores.types import KG_RELATIONS_KEY, Relation
from llama_index.core.indices.property_graph import SimpleLLMPathExtractor
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.prompts import PromptTemplate
from llama_index.core.schema import TransformComponent
from pydantic import PrivateAttr

from kg_llamaindex import InputError, TypedPathExtractor
from tests.support.graphs import built, documents, facts, new_index
from tests.support.script import ScriptedLLM

TEXT = "Ada Lund founded Norvik."


class Custom(TransformComponent):
    _model = PrivateAttr()
    _prompt = PrivateAttr()
    _types = PrivateAttr()
    calls: int = 0

    def __init__(self, model, prompt="Read {text}", types=("FOUNDED",)):
        super().__init__()
        self._model, self._prompt, self._types = model, PromptTemplate(prompt), set(types)

    def __call__(self, nodes, **kwargs):
        for node in nodes:
            self.calls += 1
            self._model.complete(self._prompt.format(text=node.text))
            found = Relation(label=min(self._types), source_id="Ada Lund", target_id="Norvik")
            node.metadata[KG_RELATIONS_KEY] = [found]
        return nodes


class OtherLLM(ScriptedLLM):
    model: str = "other"


@pytest.mark.parametrize(
    "change", [{"prompt": "Study {text}"}, {"types": ["LEADS"]}, {"model": OtherLLM()}]
)
def test_a_custom_extractor_runs_again_when_it_is_changed_and_only_then(store, change):
    first = Custom(ScriptedLLM())
    index = built(store, {"kg_extractors": [first]}, a=TEXT)
    assert index.insert_documents(documents(a=TEXT)).unchanged == 1
    same, changed = Custom(ScriptedLLM()), Custom(**{"model": ScriptedLLM(), **change})
    new_index(store, kg_extractors=[same]).insert_documents(documents(a=TEXT), rebuild=True)
    built(store, {"kg_extractors": [changed]}, a=TEXT)
    assert (first.calls, same.calls, changed.calls) == (1, 0, 1)
    [edge] = index.why("Norvik")["edges"]
    assert edge["type"] == min(changed._types)
    assert edge["evidence"][0]["model"] == ("other" if "model" in change else "scripted")


def test_a_prompt_in_an_extractors_code_counts_too():
    def written_with(prompt):
        source = f"def call(self, nodes, **kwargs):\n  seen.append({prompt!r}); return nodes"
        exec(source, space := {"seen": seen, "__name__": __name__})
        return type(
            "Inline", (TransformComponent,), {"__call__": space["call"], "__module__": __name__}
        )()

    seen = []
    for prompt in ("List facts.", "List facts.", "List all facts."):
        built("kg.db", {"kg_extractors": [written_with(prompt)]}, a=TEXT)
    assert seen == ["List facts.", "List all facts."]


def test_a_bug_in_a_custom_extractor_is_shown_with_its_traceback(caplog):
    with caplog.at_level(logging.ERROR):
        report = built(options={"kg_extractors": [Custom(None)]}, a=TEXT).last_report
    assert "Custom.__call__" in report.failures[0].reason
    assert "Traceback" in caplog.text


@pytest.mark.parametrize("budget", [{"max_tokens": 10}, {"max_cost": 1.0}])
def test_a_budget_that_cannot_be_kept_is_refused(store, budget):
    llm = ScriptedLLM()
    index = new_index(store, kg_extractors=[SimpleLLMPathExtractor(llm)])
    with pytest.raises(InputError, match="SimpleLLMPathExtractor cannot be counted"):
        index.insert_documents(documents(a=TEXT), **budget)
    assert not llm.prompts


@pytest.mark.parametrize("method", ["update_ref_doc", "insert"])
def test_a_document_from_a_stock_index_has_one_version_at_all_times(store, method):
    PropertyGraphIndex.from_documents(
        documents(a=TEXT),
        property_graph_store=store,
        kg_extractors=[TypedPathExtractor(ScriptedLLM())],
        transformations=[TokenTextSplitter()],
        llm=ScriptedLLM(),
        embed_kg_nodes=False,
    )
    new = Document(id_="a", text="Bo Ek leads Norvik.")
    failing = new_index(store, llm=ScriptedLLM(script="junk"))
    getattr(failing, method)(new)
    assert not failing.last_report.ok
    assert facts(failing) == {("Ada Lund", "FOUNDED", "Norvik")}
    assert len(failing.ref_doc_info) == 1
    index = new_index(store)
    getattr(index, method)(new)
    assert facts(index) == {("Bo Ek", "LEADS", "Norvik")}
    assert list(index.ref_doc_info) == index.last_report.updated == ["a"]
