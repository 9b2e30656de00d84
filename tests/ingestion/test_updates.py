import random
import threading

import pytest
from llama_index.core import Document
from llama_index.core.vector_stores.types import VectorStoreQuery

from kg_llamaindex import GraphSchema, InputError, StoreError
from tests.support.graphs import built, documents, exported, facts, new_index
from tests.support.script import ScriptedLLM, WordEmbedding, reader, word_vector

TEXTS = {"a": "Ada Lund founded Norvik.", "b": "Norvik acquired Tessel."}


def test_an_unchanged_document_costs_nothing_and_nothing_is_embedded_twice(store):
    llm, embedder = ScriptedLLM(), WordEmbedding()
    index = built(store, {"llm": llm, "embed_model": embedder}, **TEXTS)
    assert index.refresh_ref_docs(documents(**TEXTS, c="Tessel acquired Norvik.")) == [
        False,
        False,
        True,
    ]
    index.insert(Document(id_="a", text=TEXTS["a"], metadata={"year": 2020}))
    assert len(llm.prompts) == 3
    assert len(embedder.texts) == len(set(embedder.texts)) == 6
    assert index.ref_doc_info["a"].metadata == {"year": 2020}


@pytest.mark.parametrize("seed", range(3))
def test_a_paragraph_added_to_a_100_chunk_document_costs_at_most_3_calls(seed):
    chance, llm = random.Random(seed), ScriptedLLM()

    def paragraph():
        return " ".join(
            f"The gauge read {chance.random()} that day." for _ in range(chance.randint(3, 14))
        )

    paragraphs = [paragraph() for _ in range(330)]
    index = built(options={"llm": llm}, d="\n\n".join(paragraphs))
    calls = len(llm.prompts)
    paragraphs.insert(165, f"{paragraph()} {TEXTS['a']}")
    index.insert(Document(id_="d", text="\n\n".join(paragraphs)))
    assert calls >= 100
    assert 1 <= len(llm.prompts) - calls <= 3
    assert len(facts(index)) == 1


def test_a_reply_is_paid_for_once_across_copies_and_undone_edits():
    llm = ScriptedLLM()
    index = built(options={"llm": llm}, a=TEXTS["a"], copy=TEXTS["a"])
    index.insert(Document(id_="a", text=TEXTS["b"]))
    index.delete_ref_doc("copy")
    report = index.insert(Document(id_="a", text=TEXTS["a"]))
    assert (len(llm.prompts), report.usage.cached) == (2, 1)


def test_nothing_of_a_removed_document_can_be_reached(store):
    index = built(store, {"embed_model": WordEmbedding()}, **TEXTS)
    assert index.remove_documents(["a", "unknown"]) == ["a"]
    backend = store._backend
    assert "Ada" not in str(
        backend.read(lambda r: [*r.scan(""), *r.all_entities(), *r.all_edges()])
    )
    assert len(backend.replies.documents()) == 1
    assert [node.text for node in index.as_retriever().retrieve("Ada Lund")] == [TEXTS["b"]]
    near, _ = store.vector_query(VectorStoreQuery(word_vector("Ada Lund"), similarity_top_k=9))
    assert {node.name for node in near} == {"Norvik", "Tessel"}


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"schema": "open"}, "kg refilter"),
        ({"embed_model": WordEmbedding(model_name="b")}, "--rebuild"),
    ],
)
def test_another_vocabulary_or_embedder_is_never_mixed_in(change, remedy):
    before, llm = exported(built("kg.db", {"embed_model": WordEmbedding()}, **TEXTS)), ScriptedLLM()
    index = new_index("kg.db", **{"llm": llm, "embed_model": WordEmbedding(), **change})
    with pytest.raises(StoreError, match=remedy):
        index.insert(Document(text="Bo Ek leads Tessel."))
    assert (exported(index), llm.prompts) == (before, [])


def test_a_question_is_never_embedded_by_another_model():
    built("kg.db", {"embed_model": WordEmbedding()}, **TEXTS)
    with pytest.raises(InputError, match="was embedded with"):
        new_index("kg.db", embed_model=WordEmbedding(model_name="b")).as_retriever().retrieve("Ada")


def test_changed_rules_are_applied_to_what_is_stored_and_the_context_is_remembered():
    built("kg.db", {"context": "A shipping case."}, **TEXTS)
    llm, strict = ScriptedLLM(), GraphSchema.load("general").replace(rules=[{"min_confidence": 1}])
    report = new_index("kg.db", llm=llm, schema=strict).insert_documents(
        documents(**TEXTS, c="Hello there.")
    )
    assert (report.edges, report.unchanged) == (0, 2)
    assert "0 edges gained, 2 lost" in report.notes[0]
    assert ["A shipping case." in prompt for prompt in llm.prompts] == [True]


def test_rebuild_replaces_the_namespace_reusing_replies_and_takes_a_new_embedder(store):
    llm, embedder = ScriptedLLM(), WordEmbedding(model_name="wide", size=96)
    built(store, {"embed_model": WordEmbedding()}, **TEXTS)
    index = new_index(store, llm=llm, embed_model=embedder)
    report = index.insert_documents(documents(a=TEXTS["a"]), rebuild=True)
    assert (report.ok, report.removed, llm.prompts) == (True, ["b"], [])
    assert exported(index) == exported(built(a=TEXTS["a"]))
    assert index.as_retriever().retrieve("unrelated")[0].text == TEXTS["a"]
    index.insert_documents(documents(**TEXTS))
    assert exported(index) == exported(built(**TEXTS))


def test_a_rebuild_that_fails_keeps_the_old_graph(store):
    before = exported(built(store, **TEXTS))
    llm = ScriptedLLM(script=lambda prompt: "junk" if "Tessel" in prompt else reader(prompt))
    index = new_index(store, llm=llm, schema="open")
    report = index.insert_documents(documents(**TEXTS), rebuild=True)
    assert "old graph is kept" in report.stopped
    assert (exported(index), index.schema.name) == (before, "general")


def test_a_host_is_told_of_each_step():
    events, llm = (
        [],
        ScriptedLLM(script=lambda prompt: "junk" if "Tessel" in prompt else reader(prompt)),
    )
    built(options={"llm": llm, "on_event": events.append}, **TEXTS)
    steps = [(event.kind, event.document) for event in events if event.kind != "chunk_done"]
    assert (steps[0], steps[-1]) == (("started", None), ("finished", None))
    assert set(steps[1:-1]) == {("document_done", "a"), ("failed", "b"), ("document_done", "b")}
    assert (events[-1].documents_done, events[-1].documents, events[-1].chunks_done) == (2, 2, 2)


def test_a_finished_document_is_written_while_the_next_is_slow_to_come():
    written = threading.Event()
    first, second = documents(a="Ada Lund founded Norvik.", b="Bo Ek leads Norvik.")

    def slowly():
        yield first
        assert written.wait(60)
        yield second

    index = new_index(on_event=lambda event: event.kind == "document_done" and written.set())
    assert index.insert_documents(slowly()).added == ["a", "b"]


@pytest.mark.parametrize("size", [64, 32])
def test_rebuild_embeds_again_when_the_model_has_changed_under_its_name(store, size):
    built(store, {"embed_model": WordEmbedding()}, **TEXTS)
    changed = WordEmbedding(size=size)
    index = new_index(store, embed_model=changed)
    assert index.insert_documents(documents(**TEXTS), rebuild=True).ok
    assert set(TEXTS.values()) <= set(changed.texts)
    assert index.as_retriever().retrieve("Ada Lund")[0].text == TEXTS["a"]


def test_an_id_given_twice_in_a_run_is_named():
    report = new_index().insert_documents([Document(id_="a", text=t) for t in TEXTS.values()])
    assert report.losses == ["a: this id was given twice, and the last was used."]


def test_an_edge_is_deleted_by_its_id_and_no_id_is_passed_over(store, caplog):
    index = built(store, **TEXTS, c=f"Bo Ek leads Norvik. {TEXTS['b']}")
    [edge] = index.why("Norvik", "Tessel")["edges"]
    with pytest.raises(InputError, match="relation_names="):
        store.delete(ids=[store.get_triplets(entity_names=["Tessel"])[0][1].id])
    store.delete(ids=[edge["id"], "nothing"])
    assert facts(index) == {("Ada Lund", "FOUNDED", "Norvik"), ("Bo Ek", "LEADS", "Norvik")}
    assert "'nothing'" in caplog.text
