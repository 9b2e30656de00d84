"""Callbacks, prompts, storage contexts and the rest of what LlamaIndex's users write."""

import asyncio
import inspect
import subprocess
import sys
from typing import get_type_hints

import msgspec
import pytest
from llama_index.core import (
    ChatPromptTemplate,
    PromptTemplate,
    PropertyGraphIndex,
    Settings,
    StorageContext,
    load_index_from_storage,
)
from llama_index.core.callbacks import CallbackManager, LlamaDebugHandler, TokenCountingHandler
from llama_index.core.graph_stores.types import EntityNode, Relation
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.vector_stores.types import BasePydanticVectorStore
from llama_index.llms.openai import OpenAI

import kg_llamaindex
from kg_llamaindex import EvidenceGraphIndex, InputError, SQLiteStore, StoredGraph
from kg_llamaindex.llamaindex.options import IndexOptions
from kg_llamaindex.storage import manual
from tests.support.graphs import built, documents, exported, facts, new_index, record
from tests.support.script import ScriptedLLM, WordEmbedding

TEXT, QUESTION = "Ada Lund founded Norvik.", "Who founded Norvik?"


@pytest.mark.parametrize("in_settings", [False, True])
def test_callback_handlers_see_models_retrieval_and_queries(server, in_settings):
    counter, debug = TokenCountingHandler(), LlamaDebugHandler(print_trace_on_end=False)
    manager, llm = (
        CallbackManager([counter, debug]),
        OpenAI(model="gpt-6-luna", api_base=server.url),
    )
    if in_settings:
        Settings.callback_manager, manager = manager, None
    options = {"llm": llm, "embed_model": WordEmbedding(), "callback_manager": manager}
    built(options=options, d=TEXT).as_query_engine().query(QUESTION)
    assert (len(counter.llm_token_counts), counter.completion_llm_token_count) == (2, 14)
    assert counter.total_embedding_token_count > 0
    kinds = {event.event_type.value for event in debug.get_events()}
    assert kinds >= {"llm", "embedding", "retrieve", "query"}
    assert llm.callback_manager.handlers == []


def test_an_instrumentation_handler_sees_them_too(server, monkeypatch):
    seen = set()

    class Tracer(BaseEventHandler):
        def handle(self, event, **options):
            seen.add(event.class_name())

    monkeypatch.setattr(get_dispatcher(), "event_handlers", [Tracer()])
    index = built(options={"llm": "openai:m", "embed_model": "openai:e"}, d=TEXT)
    assert seen >= {"LLMChatEndEvent", "EmbeddingEndEvent"}
    index.as_query_engine().query(QUESTION)
    assert seen >= {"RetrievalEndEvent", "QueryEndEvent"}


def test_the_answers_prompts_can_be_read_and_changed_and_it_still_cites():
    llm, key = ScriptedLLM(), "response_synthesizer:text_qa_template"
    index = built(options={"llm": llm}, d=TEXT)
    engine, body = index.as_query_engine(), "\n{context_str}\nQuestion: {query_str}"
    assert "{context_str}" in engine.get_prompts()[key].get_template()
    engine.update_prompts({key: PromptTemplate("Rhyme." + body)})
    chat = ChatPromptTemplate.from_messages([("system", "Rhyme."), ("user", body)])
    for one in (engine, index.as_query_engine(text_qa_template=chat)):
        assert one.query(QUESTION).metadata["citations"][0].text == TEXT
        assert "Rhyme." in llm.prompts[-1]
    with pytest.raises(InputError, match="no refine_template"):
        engine.update_prompts({"response_synthesizer:refine_template": chat})
    with pytest.raises(InputError, match="context_str"):
        engine.update_prompts({key: PromptTemplate("{query_str}")})


def test_a_models_system_prompt_is_sent_and_is_part_of_what_is_cached(server):
    for told in ("Answer in Welsh.", "Answer in Manx."):
        llm = OpenAI(model="gpt-6-luna", api_base=server.url, system_prompt=told)
        index = new_index("kg.db", llm=llm)
        index.insert_documents(documents(d=TEXT), reextract=True)
        index.as_query_engine().query(QUESTION)
        assert [prompt[: len(told)] for prompt in server.prompts[-2:]] == [told, told]


def test_a_persisted_index_loads_and_one_in_memory_says_why_not(caplog):
    before = built(SQLiteStore("a.db", namespace="mine"), d=TEXT)
    before.set_index_id("graph")
    before.storage_context.persist("kept")
    loaded = load_index_from_storage(StorageContext.from_defaults(persist_dir="kept"), "graph")
    assert (type(loaded), exported(loaded)) == (EvidenceGraphIndex, exported(before))
    built(d=TEXT).storage_context.persist("lost")
    assert "copy_to" in caplog.text
    with pytest.raises(InputError, match="copy_to"):
        load_index_from_storage(StorageContext.from_defaults(persist_dir="lost"))


def test_a_vector_store_in_the_storage_context_is_refused():
    members = dict.fromkeys(BasePydanticVectorStore.__abstractmethods__, lambda *_: None)
    elsewhere = type("Elsewhere", (BasePydanticVectorStore,), members)(stores_text=True)
    with pytest.raises(InputError, match="Elsewhere"):
        new_index(storage_context=StorageContext.from_defaults(vector_store=elsewhere))


def test_every_public_member_of_the_stock_index_can_be_used(caplog):
    index = built(d=TEXT)
    assert all(hasattr(index, name) for name in dir(PropertyGraphIndex) if name[0] != "_")
    assert [node.text for node in index.docstore.docs.values()] == [TEXT]
    index.insert(*documents(d=TEXT), colour="red")
    assert "no effect on this index: colour" in caplog.text


def test_a_write_with_no_source_touches_a_bounded_document(store, monkeypatch):
    monkeypatch.setattr(manual, "CAPACITY", 3)
    for _ in range(2):
        for n in range(10):
            store.upsert_nodes([EntityNode(name=f"Firm{n}", label="FIRM", properties={"round": _})])
            store.upsert_relations(
                [Relation(label="OWNS", source_id="Firm0", target_id=f"Firm{n}")]
            )
    held = store._backend.read(lambda reader: [len(text) for _, text in reader.scan("source/")])
    assert (len(held) > 3, max(held) < 1000) == (True, True)
    assert [node.properties["round"] for node in store.get()] == [1] * 10
    assert [r.properties["occurrences"] for _, r, _ in store.get_triplets()] == [1] * 10
    assert new_index(store).ref_doc_info == {}
    store.delete_llama_nodes(ref_doc_ids=["(manual)"])
    assert store.get() == []


def test_whatever_writes_or_calls_a_model_has_an_async_form():
    names = """insert insert_documents insert_nodes import_records adopt estimate update_ref_doc
        refresh_ref_docs delete_ref_doc delete_nodes remove_documents refilter resolve curate merge
        unmerge never_merge set_decisions compare suggest_schema text_to_cypher copy_to"""
    index = new_index(schema="open")
    assert all(inspect.iscoroutinefunction(getattr(index, f"a{name}")) for name in names.split())

    async def work():
        await index.aimport_records(
            [record("a", "Al met Bo and Cy.", ("Al", "MET", "Bo"), ("Al", "MET", "Cy"))]
        )
        await index.amerge("Bo", "Cy")

    asyncio.run(work())
    assert len(facts(index)) == 1


def test_the_class_methods_show_every_option():
    options = inspect.signature(EvidenceGraphIndex).parameters.keys() - {"nodes", "index_struct"}
    assert options == IndexOptions.__annotations__.keys()
    for method in (EvidenceGraphIndex.from_documents, EvidenceGraphIndex.from_existing):
        assert options <= inspect.signature(method).parameters.keys()


def test_results_have_the_shapes_that_their_types_declare():
    text = f"{TEXT} Halden did not acquire Norvik. Norvik is based in Oslo. Bo Ek leads Tessel."
    graph = built(d=text).graph
    graph.merge("Tessel", "Norvik")
    calls = {"why": ["Norvik"], "neighbours": ["Norvik"], "paths": ["Ada Lund", "Oslo"]}
    calls |= {"search": ["Norvik"], "stats": [], "counts": [], "decisions": [], "documents": []}
    for name, arguments in calls.items():
        result, kind = (
            getattr(graph, name)(*arguments),
            get_type_hints(getattr(graph, name), localns={"Where": None, "MetadataFilters": None}),
        )
        assert result
        assert msgspec.convert(result, kind["return"]) == result
    assert all(getattr(kg_llamaindex, name).__name__ == name for name in dir(kg_llamaindex))


def test_an_index_with_a_model_of_its_own_loads_no_library_that_it_does_not_use():
    program = """
import sys
from llama_index.core import MockEmbedding
from kg_llamaindex import EvidenceGraphIndex
index = EvidenceGraphIndex(embed_model=MockEmbedding(4))
index.import_records([{"id": "d", "text": "Norvik sails.", "relations": []}])
assert index.as_retriever().retrieve("Norvik")
sys.exit(" ".join({"openai", "networkx", "neo4j", "ray"} & sys.modules.keys()) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_reading_a_graph_loads_no_heavy_library():
    built("kg.db", d=TEXT).close()
    program = """
import sys
from kg_llamaindex.cli.main import main
for command in ("stats", "search Norvik", "why Norvik", "neighbours Norvik", "export", "view"):
    assert main(command.split()) == 0
sys.exit(" ".join({"llama_index", "openai", "neo4j", "ray"} & sys.modules.keys()) or 0)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
    with StoredGraph() as graph:
        assert graph.search(QUESTION)[0]["facts"][0]["text"] == TEXT
