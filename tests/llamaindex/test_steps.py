"""A caller's own steps among the extractors, and contexts that several indexes share."""

import pytest
from llama_index.core import Document, StorageContext, load_indices_from_storage
from llama_index.core.graph_stores.types import Relation
from llama_index.core.indices.property_graph import SimpleLLMPathExtractor
from llama_index.core.schema import TransformComponent

from kg_llamaindex import InputError, TypedPathExtractor
from tests.support.graphs import built, facts, new_index, rows
from tests.support.script import ScriptedLLM

TEXT = "Ada Lund founded Norvik. Norvik is based in Oslo."


class NoFounders(TransformComponent):
    def __call__(self, nodes, **options):
        for node in nodes:
            kept = [r for r in node.metadata["relations"] if r.label != "FOUNDED"]
            node.metadata["relations"] = kept
        return nodes


@pytest.mark.parametrize("order", [1, -1])
def test_a_filter_works_beside_an_extractor_that_is_paid_for(order):
    others = [NoFounders(), SimpleLLMPathExtractor(ScriptedLLM(script=""))][::order]
    index = built(options={"kg_extractors": [TypedPathExtractor(ScriptedLLM()), *others]}, d=TEXT)
    assert facts(index) == {("Norvik", "LOCATED_IN", "Oslo")}
    assert "DROPPED" in [row["code"] for row in rows(index, "rejected")]


def test_a_step_reads_the_documents_metadata_as_it_now_is():
    class Authors(TransformComponent):
        def __call__(self, nodes, **options):
            for node in nodes:
                ends = {"source_id": node.metadata["author"], "target_id": node.ref_doc_id}
                node.metadata["relations"].append(Relation(label="WROTE", **ends))
            return nodes

    index = new_index(kg_extractors=[Authors()], rules=False)
    for author in ("Ada", "Bo"):
        index.insert(Document(id_="Memo", text=TEXT, metadata={"author": author}))
        assert facts(index) == {(author, "WROTE", "Memo")}


def test_a_subclass_that_edits_the_text_still_cites_the_original():
    class Trimming(TypedPathExtractor):
        def __call__(self, nodes, **options):
            nodes[0].set_content(nodes[0].get_content().partition(". ")[2])
            return super().__call__(nodes, **options)

    [edge] = rows(built(options={"kg_extractors": [Trimming(ScriptedLLM())]}, d=TEXT), "edge")
    assert [(q["start"], q["text"]) for q in edge["evidence"]] == [(25, TEXT[25:])]


def test_what_would_have_no_effect_on_the_extractor_is_refused():
    class Old(TypedPathExtractor):
        async def _aextract(self, node):
            return node

    with pytest.raises(InputError, match="Override __call__"):
        Old(ScriptedLLM())
    with pytest.raises(InputError, match="Make another"):
        TypedPathExtractor(ScriptedLLM()).llm = ScriptedLLM()


def test_indexes_that_share_a_context_each_keep_their_graph():
    shared = {"storage_context": StorageContext.from_defaults()}
    texts = {"a.db": "Ada Lund founded Norvik.", "b.db": "Bo Ek founded Tessel."}
    first, second = (built(path, shared, d=text) for path, text in texts.items())
    assert first.property_graph_store.get_triplets(entity_names=["Norvik"])
    shared["storage_context"].persist("saved")
    for context in (StorageContext.from_defaults(persist_dir="saved"), first.storage_context):
        assert list(map(facts, load_indices_from_storage(context))) == [facts(first), facts(second)]
