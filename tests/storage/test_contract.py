"""What both stores must do."""

import asyncio
import threading

import pytest
from llama_index.core import Document, PropertyGraphIndex
from llama_index.core.graph_stores.types import ChunkNode, EntityNode, Relation
from llama_index.core.indices.property_graph import LLMSynonymRetriever, VectorContextRetriever
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores.types import MetadataFilter, MetadataFilters, VectorStoreQuery

from kg_llamaindex import EvidenceGraphIndex, InputError, RuleFilter, TypedPathExtractor
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.storage.elements import passage_key
from tests.support.graphs import built, exported, facts, imported, new_index, record, rows
from tests.support.script import ScriptedLLM, WordEmbedding

TEXTS = {
    "a": "Ada Lund founded GitHub. GitHub is based in New York.",
    "b": "IBM acquired GitHub.",
    "c": "It was a long day.\n\nIBM acquired GitHub.",
}


def names(nodes):
    return sorted(getattr(node, "name", node.id) for node in nodes)


def triples(found):
    return [(source.name, relation.label, target.name) for source, relation, target in found]


def fill(store):
    store.upsert_nodes(
        [
            EntityNode(
                name="Ada",
                label="Person",
                properties={"age": 0, "retired": False},
                embedding=[1, 0],
            ),
            EntityNode(name="Norvik", label="Firm", embedding=[1, 1]),
            EntityNode(name="Oslo", label="City", embedding=[-1, 0]),
        ]
    )
    store.upsert_relations(
        [
            Relation(
                label="worksAt", source_id="Ada", target_id="Norvik", properties={"since": 2019}
            ),
            Relation(label="IN", source_id="Norvik", target_id="Oslo"),
        ]
    )


def test_what_is_written_by_hand_is_read_back_with_zero_and_false(store):
    fill(store)
    [ada] = store.get(ids=["ada"])
    assert (ada.id, ada.label, ada.properties) == (
        "Ada (Person)",
        "Person",
        {"age": 0, "retired": False},
    )
    assert store.get(ids=[ada.id]) == store.get(properties={"age": 0}) == [ada]
    assert names(store.get()) == ["Ada", "Norvik", "Oslo"]


def test_an_empty_list_matches_nothing(store):
    fill(store)
    store.delete(ids=[], entity_names=[], relation_names=[], properties={})
    assert store.get(ids=[]) == store.get_triplets(entity_names=[]) == store.get_rel_map([]) == []
    assert len(store.get_triplets()) == 2


def test_triplet_filters_combine(store):
    fill(store)
    assert len(store.get_triplets(entity_names=["Norvik"])) == 2
    assert triples(store.get_triplets(["Norvik"], ["IN"], ids=["Oslo (City)"])) == [
        ("Norvik", "IN", "Oslo")
    ]
    assert triples(store.get_triplets(["Norvik"], properties={"since": 2019})) == [
        ("Ada", "worksAt", "Norvik")
    ]


def test_writing_a_relation_again_updates_its_properties(store):
    fill(store)
    store.upsert_relations(
        [Relation(label="worksAt", source_id="Ada", target_id="Norvik", properties={"since": 2020})]
    )
    [(_, relation, _)] = store.get_triplets(relation_names=["worksAt"])
    assert (relation.properties["since"], relation.properties["occurrences"]) == (2020, 1)


def test_the_relation_map_keeps_to_depth_and_says_when_the_limit_cuts_it(store, caplog):
    fill(store)
    ada = store.get(ids=["Ada"])
    assert triples(store.get_rel_map(ada, depth=1)) == [("Ada", "worksAt", "Norvik")]
    assert len(store.get_rel_map(ada, depth=2)) == 2
    assert store.get_rel_map(ada, ignore_rels=["worksAt"]) == []
    assert not caplog.text
    assert len(store.get_rel_map(ada, depth=2, limit=1)) == 1
    assert "1 edges were left out" in caplog.text


@pytest.mark.parametrize(
    ("filters", "entities", "edges"),
    [
        ({"entity_names": ["Oslo"]}, ["Ada", "Norvik"], ["worksAt"]),
        ({"ids": ["Norvik (Firm)"]}, ["Ada", "Oslo"], []),
        ({"relation_names": ["IN"]}, ["Ada", "Norvik", "Oslo"], ["worksAt"]),
        ({"properties": {"since": 2019}}, ["Ada", "Norvik", "Oslo"], ["IN"]),
        ({"properties": {"age": 0}}, ["Norvik", "Oslo"], ["IN"]),
    ],
)
def test_delete_removes_what_it_names_and_no_more(store, filters, entities, edges):
    fill(store)
    store.delete(**filters)
    assert names(store.get()) == entities
    assert [kind for _, kind, _ in triples(store.get_triplets())] == edges


def test_vector_scores_are_cosines_and_filters_hold(store):
    fill(store)
    nodes, scores = store.vector_query(VectorStoreQuery([2, 0], similarity_top_k=3))
    assert [node.name for node in nodes] == ["Ada", "Norvik", "Oslo"]
    assert scores == pytest.approx([1, 0.70711, -1], abs=1e-4)
    cities = MetadataFilters(filters=[MetadataFilter(key="label", value="City")])
    assert names(store.vector_query(VectorStoreQuery([2, 0], filters=cities))[0]) == ["Oslo"]


def test_search_sees_another_connections_write_and_delete(open_store):
    reader, writer = open_store(), open_store()
    fill(writer)
    query = VectorStoreQuery([0, 1])
    assert names(reader.vector_query(query)[0]) == ["Norvik"]
    writer.upsert_nodes([EntityNode(name="Zed", embedding=[0, 3])])
    assert names(reader.vector_query(query)[0]) == ["Zed"]
    writer.delete(entity_names=["Zed"])
    assert names(reader.vector_query(query)[0]) == ["Norvik"]


@pytest.mark.parametrize(
    ("vector", "message"), [([1, 2, 3], "3 dimensions"), ([0, 0], "all zeros")]
)
def test_an_unusable_vector_is_an_error_and_nothing_of_the_call_is_stored(store, vector, message):
    fill(store)
    with pytest.raises(InputError, match=message):
        store.upsert_nodes([EntityNode(name="Bo"), EntityNode(name="Cy", embedding=vector)])
    with pytest.raises(InputError, match=message):
        store.vector_query(VectorStoreQuery(vector))
    assert len(store.get()) == 3


def test_namespaces_share_nothing_not_even_the_size_of_their_vectors(open_store):
    first, second = open_store("first"), open_store("second")
    fill(first)
    second.upsert_nodes([EntityNode(name="Ada", label="Person", embedding=[1, 0, 0])])
    assert second.get(ids=["Ada"])[0].properties == {}
    assert names(second.vector_query(VectorStoreQuery([1, 1, 1], similarity_top_k=5))[0]) == ["Ada"]
    second.drop()
    assert second.get() == []
    assert len(first.get_triplets()) == 2
    fill(second)
    assert len(second.vector_query(VectorStoreQuery([1, 1], similarity_top_k=5))[0]) == 3


def test_metadata_called_id_or_text_does_not_corrupt_a_chunk(store):
    metadata = {"id": "other", "text": "other", "nested": {"list": [1, "two", None]}, "big": 2**70}
    store.upsert_llama_nodes([TextNode(id_="c1", text="Real text.", metadata=metadata)])
    [node] = store.get_llama_nodes(["c1", "missing"])
    assert (node.id_, node.text) == ("c1", "Real text.")
    assert node.metadata == metadata | {"big": str(2**70)}


def test_a_chunk_whose_text_changes_loses_the_claims_about_the_old_text(store):
    stated = {
        "label": "MET",
        "source_id": "Ada",
        "target_id": "Bo",
        "properties": {"triplet_source_id": "c"},
    }
    store.upsert_nodes([ChunkNode(id_="c", text="Ada met Bo.")])
    store.upsert_relations([Relation(**stated)])
    store.upsert_nodes([ChunkNode(id_="c", text="Ada met Bo.", properties={"year": 1})])
    assert store.get_triplets()[0][1].properties["evidence"] == "Ada met Bo."
    store.upsert_nodes([ChunkNode(id_="c", text="Nobody came.")])
    assert store.get_triplets() == []
    assert len(new_index(store).as_retriever().retrieve("nobody")) == 1


def test_the_async_methods_do_the_same(store):
    async def run():
        await store.aupsert_nodes(
            [EntityNode(name="Ada", embedding=[1, 0]), ChunkNode(id_="c", text="Hi")]
        )
        await store.aupsert_relations([Relation(label="MET", source_id="Ada", target_id="Bo")])
        near, _ = await store.avector_query(VectorStoreQuery([1, 0]))
        assert (
            triples(await store.aget_rel_map(near))
            == triples(await store.aget_triplets())
            == [("Ada", "MET", "Bo")]
        )
        assert (await store.aget_llama_nodes(["c"]))[0].text == "Hi"
        await store.adelete(entity_names=["Bo"])
        await store.adelete_llama_nodes(node_ids=["c"])
        assert names(await store.aget()) == ["Ada"]

    asyncio.run(run())


def test_every_chunk_mentions_its_entities_known_ones_too(store):
    index = new_index(store)
    for name, text in TEXTS.items():
        index.insert(Document(id_=name, text=text))
    [chunk] = index.ref_doc_info["c"].node_ids
    assert names(store.get(properties={"triplet_source_id": chunk})) == ["GitHub", "IBM"]


def test_a_fact_in_two_chunks_keeps_both_and_goes_with_the_last(store):
    index = built(store, **TEXTS)
    [edge] = [edge for edge in rows(index, "edge") if edge["type"] == "ACQUIRED"]
    assert [(item["document"], item["start"]) for item in edge["evidence"]] == [("b", 0), ("c", 20)]
    index.delete_ref_doc("b")
    assert store.get_triplets(["IBM"])[0][1].properties["document"] == "c"
    index.delete_ref_doc("c")
    assert store.get(ids=["IBM"]) == []
    assert exported(index) == exported(built(a=TEXTS["a"]))


def test_stock_retrievers_find_any_letter_case_and_show_a_chunk_that_states_the_fact(store):
    embedder = WordEmbedding()
    index = built(store, {"embed_model": embedder}, **TEXTS)
    keywords = LLMSynonymRetriever(store, llm=ScriptedLLM(script="github^ibm^new york"))
    vectors = VectorContextRetriever(store, embed_model=embedder, similarity_top_k=1)
    shown = {node.text for node in index.as_retriever([keywords]).retrieve("anything")}
    assert len(shown) == 2
    assert all(("ACQUIRED" in text) == ("IBM acquired GitHub." in text) for text in shown)
    [found] = index.as_retriever([vectors]).retrieve("New York")
    assert "GitHub (ORGANIZATION) -> LOCATED_IN -> New York (LOCATION)" in found.text


def test_a_stock_index_builds_on_the_store_and_retrieves_from_it(store):
    llm, embedder = ScriptedLLM(), WordEmbedding()
    index = PropertyGraphIndex.from_documents(
        [Document(id_=name, text=text) for name, text in TEXTS.items()],
        kg_extractors=[TypedPathExtractor(llm), RuleFilter()],
        llm=ScriptedLLM(script="IBM"),
        embed_model=embedder,
        property_graph_store=store,
    )
    assert any("IBM acquired GitHub." in node.text for node in index.as_retriever().retrieve("IBM"))
    ours = EvidenceGraphIndex.from_existing(store)
    assert facts(ours) == facts(built(**TEXTS))
    assert max(edge["sources"] for edge in rows(ours, "edge")) == 2
    store.delete_llama_nodes(ref_doc_ids=["a"])
    assert facts(ours) == {("IBM", "ACQUIRED", "GitHub")}


def test_a_write_that_fails_leaves_the_old_document_whole(store, monkeypatch):
    index = built(store, **TEXTS)
    before, update = exported(index), Deriver.update

    def fail_at_the_end(*arguments):
        update(*arguments)
        raise OSError("disk full")

    monkeypatch.setattr(Deriver, "update", fail_at_the_end)
    with pytest.raises(OSError, match="disk full"):
        index.insert(Document(id_="a", text="Bo Ek founded Tessel."))
    assert exported(index) == before


def test_a_reader_sees_the_old_document_or_the_new_one(open_store):
    versions = [
        " ".join(f"{who} founded Firm{who[0]}{i}." for i in range(20)) for who in ("Ada", "Bo")
    ]
    allowed = {exported(built(d=text)) for text in versions}
    writer, reader = built(open_store(), d=versions[0]), new_index(open_store())
    edits = (Document(id_="d", text=versions[turn % 2]) for turn in range(1, 12))
    writing = threading.Thread(target=lambda: [writer.insert(edit) for edit in edits])
    writing.start()
    seen = {exported(reader)}
    while writing.is_alive():
        seen.add(exported(reader))
    assert seen | {exported(reader)} <= allowed
    assert exported(reader) == exported(built(d=versions[1]))


def test_term_statistics_are_the_namespaces_own(open_store):
    imported({"id": "x", "text": "ferry ferry", "relations": []}, store=open_store("other"))
    index = imported(record("a", "Ferries OR boats"), record("b", "boats 渡轮"), store=open_store())
    counts = index._backend.read(lambda reader: reader.frequencies(["ferri", "boat", "渡轮", "or"]))
    assert counts == {"ferri": 1, "boat": 2, "渡轮": 1}
    found = index._backend.read(lambda reader: reader.matching(["ferri", "not"], 5))
    assert found == [passage_key("a", index.ref_doc_info["a"].node_ids[0])]


def test_replies_are_shared_between_documents_and_leave_with_the_last(store):
    fill(store)
    replies = store._backend.replies
    replies.put("request", "first", "reply")
    assert replies.get("request", "second") == "reply"
    replies.forget(["first"])
    assert replies.documents() == {"second"}
    replies.forget(["second"])
    assert replies.get("request", "second") is None
