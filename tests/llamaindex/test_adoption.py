"""Taking over a graph that a stock index wrote."""

import json
from pathlib import Path

import pytest
from llama_index.core import Document, PropertyGraphIndex
from llama_index.core.indices.property_graph import ImplicitPathExtractor, SimpleLLMPathExtractor
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore

from tests.support.graphs import exported, facts, new_index, rows
from tests.support.script import ScriptedLLM, WordEmbedding

TEXTS = {"a": "Rain fell. Ada founded Norvik.", "b": "Norvik is based in Oslo."}
SAID = {"Ada": "(Ada, founded, Norvik)\n(Ada, visited, Paris)", "Oslo": "(Norvik, based in, Oslo)"}
FACTS = {("Ada", "FOUNDED", "Norvik"), ("Ada", "VISITED", "Paris"), ("Norvik", "BASED_IN", "Oslo")}
WITHOUT_APOC = {
    "apoc.map.clean(row.properties, [], [])": "row.properties",
    "CALL apoc.create.addLabels(e, [row.label])": "SET e:$(row.label)",
    "YIELD node\n                    WITH e, row\n": "WITH e, row\n",
    "CALL apoc.merge.relationship(source, row.label, {}, row.properties, target) YIELD rel": (
        "MERGE (source)-[r:$(row.label)]->(target) ON CREATE SET r += row.properties"
    ),
}


class StockStore(Neo4jPropertyGraphStore):
    """The stock store, with its three calls of a plugin in plain Cypher."""

    def refresh_schema(self):
        pass

    def structured_query(self, query, param_map=None):
        for call, plain in WITHOUT_APOC.items():
            query = query.replace(call, plain)
        return super().structured_query(query, param_map)


def stock_index(**options):
    llm = ScriptedLLM(script=lambda prompt: SAID["Oslo" if "Oslo" in prompt else "Ada"])
    return PropertyGraphIndex.from_documents(
        [Document(id_=id_, text=text, metadata={"team": id_}) for id_, text in TEXTS.items()],
        kg_extractors=[SimpleLLMPathExtractor(llm), ImplicitPathExtractor()],
        embed_model=WordEmbedding(),
        use_async=False,
        **options,
    )


def check(index, taken):
    assert (taken.chunks, taken.relations, taken.without_source, facts(index)) == (2, 3, 0, FACTS)
    assert [(e["target"], e["code"]) for e in taken.would_drop] == [("Paris", "MISSING_EVIDENCE")]
    [quote] = index.why("Ada", "Norvik")["edges"][0]["evidence"]
    assert (quote["start"], quote["text"]) == (11, "Ada founded Norvik.")
    assert not any(row["properties"] for kind in ("entity", "edge") for row in rows(index, kind))
    embedder = WordEmbedding()
    [found] = index.as_retriever(embed_model=embedder, filters={"team": "b"}).retrieve("zebra")
    assert (found.text, embedder.texts) == (TEXTS["b"], [])


def test_a_persist_dir_is_adopted_once_and_left_as_it_is(store):
    stock_index().storage_context.persist("stock")
    before = {file: file.read_bytes() for file in Path("stock").iterdir()}
    index = new_index(store, embed_model=None)
    check(index, index.adopt("stock"))
    once = exported(index)
    index.adopt("stock")
    assert (exported(index), {file: file.read_bytes() for file in before}) == (once, before)
    assert len(index.refilter(rules=True).lost) == 1
    index.delete_ref_doc("a")
    assert facts(index) == {("Norvik", "BASED_IN", "Oslo")}


@pytest.fixture
def stock_neo4j(neo4j):
    stock = StockStore(**neo4j | {"database": neo4j["database"] or "neo4j"}, create_indexes=False)
    if stock.structured_query("MATCH (n:__Node__) RETURN n LIMIT 1"):
        pytest.skip("This database holds a stock graph of its own.")
    yield stock
    stock.structured_query("MATCH (n:__Node__) DETACH DELETE n")
    stock.close()


def test_a_stock_neo4j_graph_is_adopted_on_its_own_server(stock_neo4j, open_neo4j):
    stock_index(property_graph_store=stock_neo4j)
    everything = """MATCH (n:__Node__) OPTIONAL MATCH (n)-[r]->(m)
        RETURN labels(n), properties(n), type(r), properties(r), m.id
        ORDER BY n.id, m.id, type(r)"""
    before = stock_neo4j.structured_query(everything)
    index = new_index(open_neo4j(), embed_model=None)
    check(index, index.adopt())
    assert stock_neo4j.structured_query(everything) == before


def test_the_command_reports_and_names_a_wrong_source(kg):
    stock_index().storage_context.persist("stock")
    assert "persist_dir" in kg("adopt", "nowhere").err
    assert "persist_dir" in kg("adopt").err
    assert "Ada -VISITED-> Paris  (MISSING_EVIDENCE" in kg("adopt", "stock").out
    assert json.loads(kg("adopt", "stock", "--json").out)["edges"] == 3
