import pytest
from llama_index.core import Document
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.vector_stores.types import FilterOperator, MetadataFilter, MetadataFilters

from kg_llamaindex import GraphRetriever, InputError
from tests.support.graphs import built, new_index
from tests.support.script import WordEmbedding

TEXTS = {
    "founding": "Ada Lund founded Norvik.",
    "seat": "Norvik is based in Bergen.",
    "other": "Tessel is based in Rome.",
    "chinese": "王伟在北京创立了华星公司。",
    **{f"noise{n}": f"The firm number {n} is based in a town." for n in range(8)},
}
TWO_HOPS = "Where is the firm that Ada Lund founded based?"


def found(index, question, **options):
    return [node.metadata["document"] for node in index.as_retriever(**options).retrieve(question)]


@pytest.mark.parametrize("embedder", ["none", WordEmbedding()])
def test_the_second_hop_comes_with_its_facts_and_the_path_that_brought_it(store, embedder):
    built(store, {"embed_model": embedder}, **TEXTS)
    first, second = GraphRetriever(store, embed_model=embedder, similarity_top_k=2).retrieve(
        TWO_HOPS
    )
    assert (first.text, second.text) == (TEXTS["founding"], TEXTS["seat"])
    [fact], path = second.metadata["facts"], second.metadata["path"]
    assert (fact["type"], fact["target"], fact["text"]) == (
        "LOCATED_IN",
        "Bergen (LOCATION)",
        TEXTS["seat"],
    )
    assert (path["entity"], path["document"]) == ("Norvik (ORGANIZATION)", "founding")
    assert path["facts"][0]["text"] == TEXTS["founding"]


def test_scores_mean_the_same_on_both_stores(open_neo4j):
    options = {"embed_model": WordEmbedding()}
    served, embedded = (
        built(s, options, **TEXTS).as_retriever().retrieve(TWO_HOPS)
        for s in (open_neo4j(), ":memory:")
    )
    assert [node.score for node in served] == pytest.approx(
        [node.score for node in embedded], abs=1e-4
    )


def test_a_retriever_sees_later_writes(store):
    index = built(store, {"embed_model": WordEmbedding()}, **TEXTS)
    retriever = index.as_retriever(similarity_top_k=1)
    retriever.retrieve("Skarv")
    index.insert(Document(id_="new", text="Norvik makes Skarv."))
    assert retriever.retrieve("Skarv")[0].metadata["document"] == "new"


def test_filters_exclude_results_facts_and_paths_however_many_rank_higher(store):
    index = new_index(store, embed_model=WordEmbedding())
    secret = [
        Document(id_=f"s{n}", text=f"Zed{n} founded Norvik.", metadata={"year": 1})
        for n in range(100)
    ]
    public = Document(
        id_="p", text="Norvik is based in Bergen. Norvik makes Skarv.", metadata={"year": 2}
    )
    index.insert_documents([*secret, public])
    recent = MetadataFilters(
        filters=[MetadataFilter(key="year", value=1, operator=FilterOperator.GT)]
    )
    for options in (
        {"filters": {"year": "2"}},
        {"filters": recent},
        {"entity_types": ["location"]},
        {"relation_types": ["based in"]},
    ):
        [node] = index.as_retriever(**options).retrieve("Who founded Norvik?")
        assert "Zed" not in str(node.metadata)
    assert [fact["type"] for fact in node.metadata["facts"]] == ["LOCATED_IN"]
    assert found(index, "Norvik", filters={"missing": "x"}) == []
    with pytest.raises(InputError, match="no entity type 'ELF'"):
        index.as_retriever(entity_types=["ELF"])


def test_quotes_operators_and_chinese_are_only_words(store):
    index = built(store, **TEXTS)
    for question in (
        '"Tessel',
        "Tessel AND NOT (x",
        "tessel* OR a/b ~2 NEAR(",
        "terms: Tessel^ \\ -\0\ud800",
        "Tessel " + " ".join(f"w{n}" for n in range(1500)),
    ):
        assert found(index, question)[0] == "other"
    assert found(index, "谁创立了华星？") == ["chinese"]
    assert found(index, "OR") == found(index, "?") == []
    with pytest.raises(InputError, match="empty"):
        found(index, " \n")


def test_postprocessors_rerank_the_results():
    class Reversing(BaseNodePostprocessor):
        def _postprocess_nodes(self, nodes, query_bundle=None):
            return nodes[::-1]

    index = built(**TEXTS)
    assert found(index, TWO_HOPS, node_postprocessors=[Reversing()]) == found(index, TWO_HOPS)[::-1]


def test_nested_filters_judge_each_condition_alone_and_are_never_ignored():
    index = new_index()
    about = {"a": {"kind": "x", "year": "n/a"}, "b": {"year": 2020}, "c": {"year": 1990}}
    index.insert_documents(
        Document(id_=id_, text="Norvik.", metadata=m) for id_, m in about.items()
    )
    recent = MetadataFilters(
        filters=[MetadataFilter(key="year", value=2000, operator=FilterOperator.GT)]
    )
    either = MetadataFilters(
        filters=[recent, MetadataFilter(key="kind", value="x")], condition="or"
    )
    assert sorted(found(index, "Norvik", filters=either)) == ["a", "b"]
    with pytest.raises(InputError, match="filters would have no effect"):
        index.as_query_engine(sub_retrievers=[], filters=either)
