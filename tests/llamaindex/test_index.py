import asyncio
import subprocess
import sys
import threading

import pytest
from llama_index.core import Document, PropertyGraphIndex, SimpleDirectoryReader
from llama_index.core.indices.property_graph import SchemaLLMPathExtractor, SimpleLLMPathExtractor
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.llms.openai import OpenAI

from kg_llamaindex import EvidenceGraphIndex, InputError, RuleFilter, TypedPathExtractor
from tests.support.graphs import built, codes, documents, facts, new_index, rows
from tests.support.script import ScriptedLLM, WordEmbedding, reader

TEXT = "Ada Lund founded Norvik."
FOUNDED = {("Ada Lund", "FOUNDED", "Norvik")}


def stock_openai(server, model="gpt-4o-mini"):
    return OpenAI(model=model, api_base=server.url)


def test_it_is_a_property_graph_index_kept_in_a_file_that_remembers_its_settings(server):
    index = EvidenceGraphIndex.from_documents(documents(d=TEXT), schema="open")
    assert isinstance(index, PropertyGraphIndex)
    again = EvidenceGraphIndex.from_existing("kg.db")
    assert (again.schema.name, again.stats()["embedder"]) == (
        "open",
        "openai:text-embedding-3-small",
    )
    [citation] = again.as_query_engine().query("Who founded Norvik?").metadata["citations"]
    assert (citation.document, citation.start, citation.text) == ("d", 0, TEXT)


def test_one_model_serves_repeated_calls_in_a_plain_script(server):
    index = built(options={"llm": stock_openai(server)}, a=TEXT)
    for number in range(3):
        index.insert(Document(text=f"Norvik acquired Firm{number}."))
        assert index.as_query_engine().query("Norvik?").metadata["supported"]
        assert asyncio.run(index.as_query_engine().aquery("Norvik?")).metadata["supported"]
    assert len(facts(index)) == 4


def test_sync_and_async_forms_work_inside_a_running_loop(server):
    async def run():
        options = {"llm": stock_openai(server), "embed_model": WordEmbedding()}
        EvidenceGraphIndex.from_documents(documents(a=TEXT), **options)
        index = await EvidenceGraphIndex.afrom_documents(
            documents(b="Bo Ek leads Norvik."), **options
        )
        await index.ainsert(Document(text="Norvik makes Skarv."))
        index.insert(Document(text="Norvik is based in Oslo."))
        return await index.as_retriever().aretrieve("Norvik")

    assert len(asyncio.run(run())) == 4


def test_a_model_name_that_llamaindex_does_not_know_is_still_asked(server):
    assert facts(built(options={"llm": stock_openai(server, "house-model")}, d=TEXT)) == FOUNDED
    assert server.requests[0]["model"] == "house-model"


def test_a_compatible_class_that_says_it_cannot_chat_is_still_asked(server):
    class AtItsDefaults(OpenAI):
        @property
        def metadata(self):
            return super().metadata.model_copy(update={"is_chat_model": False})

    assert facts(built(options={"llm": AtItsDefaults(api_base=server.url)}, d=TEXT)) == FOUNDED


def test_metadata_stays_off_entities_and_out_of_requests(server):
    metadata = {"file_path": "/home/ada/secret.txt", "nodes": 3, "title": "Hidden", "salary": 9}
    document = Document(text=TEXT, metadata=metadata, excluded_llm_metadata_keys=["title"])
    index = EvidenceGraphIndex.from_documents([document])
    index.as_query_engine().query("Who founded Norvik?")
    sent = " ".join(server.prompts + server.embedded)
    assert not any(word in sent for word in ("secret", "Hidden", "salary"))
    assert [row["properties"] for row in rows(index, "entity")] == [{}, {}]
    [found] = index.as_retriever().retrieve("Norvik")
    assert found.metadata["nodes"] == 3
    assert "secret" not in found.node.get_content("llm")


def test_a_chunk_with_no_facts_can_be_retrieved():
    index = built(a=TEXT, b="The canteen opens at noon.")
    assert index.as_retriever().retrieve("canteen")[0].metadata["document"] == "b"


def test_evidence_has_its_page():
    text = f"A cover.\n\n{TEXT}"
    paged = Document(id_="a", text=text, metadata={"page_offsets": [0, 10]})
    index = new_index()
    index.insert_documents([paged, Document(id_="b", text=TEXT, metadata={"page_label": "7"})])
    assert [item["page"] for item in rows(index, "edge")[0]["evidence"]] == [2, 7]


def test_a_readers_documents_keep_their_identity_from_one_read_to_the_next(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    index = new_index()
    for _ in range(2):
        report = index.insert_documents(SimpleDirectoryReader(tmp_path).load_data())
    assert (report.unchanged, list(index.ref_doc_info)) == (1, [str(tmp_path / "a.txt")])


def test_the_last_of_two_documents_with_one_id_wins():
    index = built(d=TEXT)
    index.insert_documents(
        [Document(id_="d", text="Bo Ek leads Tessel."), Document(id_="d", text=TEXT)]
    )
    assert facts(index) == FOUNDED


def test_rules_are_optional_and_a_negated_statement_gives_no_edge():
    text = "Norvik did not acquire Tessel."
    assert codes(built(d=text)) == ["NEGATED"]
    assert len(facts(built(options={"rules": False}, d=text))) == 1


def test_it_takes_our_components_as_kg_extractors():
    extractors = [TypedPathExtractor(ScriptedLLM(), max_triplets_per_chunk=1), RuleFilter()]
    index = built(options={"kg_extractors": extractors}, d=f"{TEXT} Bo Ek leads Norvik.")
    assert (facts(index), codes(index)) == (FOUNDED, ["OVER_LIMIT"])


def test_a_stock_extractors_triples_are_cited_too(server):
    server.script = "(Ada Lund, founded, Norvik)"
    index = built(options={"kg_extractors": [SimpleLLMPathExtractor(stock_openai(server))]}, a=TEXT)
    index.insert(Document(id_="b", text=f"Yes. {TEXT}"))
    assert [item["start"] for item in rows(index, "edge")[0]["evidence"]] == [0, 5]


def test_an_empty_graph_is_no_quiet_success(caplog):
    built(d="Ada Lund tamed Smaug.")
    assert "1 as INVALID_TYPE" in caplog.text


def test_text_in_place_of_a_document_gets_the_remedy():
    with pytest.raises(InputError, match="Document"):
        new_index().insert_documents(["just text"])


def test_long_texts_are_split_without_nltk(server):
    script = """
import sys
import threading
sys.modules["nltk"] = None
from llama_index.core import Document
from kg_llamaindex import EvidenceGraphIndex
text = " ".join(f"Ada Lund founded Firm{n}." for n in range(400))
index = EvidenceGraphIndex.from_documents([Document(text=text)], chunk_size=800)
index.as_query_engine().query("Who founded Firm7?")
print(index.stats()["edges"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "400\n"


def test_a_file_that_is_read_again_replaces_its_document_through_any_call(tmp_path):
    index = new_index()
    calls = (lambda d: index.insert_documents([d]), index.insert, index.update_ref_doc)
    for number, call in enumerate(calls):
        (tmp_path / "a.txt").write_text(f"Ada Lund founded Firm{number}.")
        call(*SimpleDirectoryReader(tmp_path).load_data())
        assert facts(index) == {("Ada Lund", "FOUNDED", f"Firm{number}")}


def test_nodes_go_with_the_document_that_they_came_from():
    parent = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id="d")}
    index = new_index(nodes=[TextNode(text="Bo Ek leads Tessel.", relationships=parent)])
    index.update_ref_doc(Document(id_="d", text=TEXT))
    assert facts(index) == FOUNDED
    index.insert_nodes([TextNode(text="Bo Ek leads Tessel.", relationships=parent)])
    index.delete_ref_doc("d")
    assert index.ref_doc_info == {}


def test_a_stock_extractors_failure_is_recorded_and_its_success_is_paid_for_once():
    llm = ScriptedLLM(script="Sorry, I cannot.")
    index = built(options={"kg_extractors": [SchemaLLMPathExtractor(llm)]}, d=TEXT)
    assert len(index.last_report.failures) == 1
    llm.script = '{"triplets": []}'
    for _ in range(2):
        assert index.insert_documents(documents(d=TEXT), rebuild=True).ok
    assert len(llm.prompts) == 2


def test_the_stock_query_options_work_or_say_that_they_do_not(caplog):
    index = built(d=TEXT)
    [node] = index.as_retriever(include_text=False, path_depth=2, use_async=True).retrieve("Ada")
    assert node.text == "Ada Lund (PERSON) -> FOUNDED -> Norvik (ORGANIZATION)"
    assert caplog.text.rstrip().endswith("sub_retrievers=: path_depth")
    engine = index.as_query_engine(ScriptedLLM(script="Ada did."), response_mode="tree_summarize")
    assert str(engine.query("Ada")) == "Ada did."
    assert str(index.as_chat_engine(llm=ScriptedLLM(script="Ada did.")).chat("Ada?")) == "Ada did."


def test_cancelling_an_async_build_stops_it_and_the_other_async_forms_carry_on():
    entered, release, finished = threading.Event(), threading.Event(), threading.Event()

    def script(prompt):
        entered.set()
        release.wait(10)
        return reader(prompt)

    def listen(event):
        if event.kind == "finished":
            finished.set()

    async def run():
        texts = documents(**{str(n): f"Ada Lund founded Firm{n}." for n in range(5)})
        task = asyncio.create_task(index.ainsert_documents(texts))
        await asyncio.to_thread(entered.wait, 10)
        task.cancel()
        await asyncio.wait([task])
        release.set()
        await asyncio.to_thread(finished.wait, 10)
        assert await index.arefresh_ref_docs(texts) == [False, True, True, True, True]
        await index.aupdate_ref_doc(Document(id_="0", text=TEXT))
        await index.adelete_ref_doc("1")
        await index.adelete_nodes(["Firm2", "Firm3", "Firm4"])

    index = new_index(llm=ScriptedLLM(script=script), num_workers=1, on_event=listen)
    asyncio.run(run())
    assert facts(index) == FOUNDED
