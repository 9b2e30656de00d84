"""How a namespace is laid out on a real server, beside other data."""

import inspect
import secrets

import numpy as np
import pytest
from llama_index.core.graph_stores.types import EntityNode
from llama_index.core.vector_stores.types import VectorStoreQuery
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore

from kg_llamaindex import GraphSchema, Neo4jStore
from tests.support.graphs import built, codes, documents, exported, imported, new_index, rows
from tests.support.neo4j import TEXTS, cypher, embedded
from tests.support.script import WordEmbedding

AWKWARD = [
    "a`b",
    "a\\u0060) DETACH DELETE n //",
    'O\'Neil "Jr"',
    "$name",
    "{x}",
    "王伟",
    "Chunk",
    "MENTIONS",
    "KgRecord",
]
UNSTORABLE = ["nul\0", "half\ud800", "n" * 10_000]


def test_the_graph_is_one_that_a_neo4j_user_would_draw(open_neo4j):
    store = open_neo4j()
    built(store, **TEXTS)
    edge = """MATCH (p:PERSON {namespace: $ns})-[r:FOUNDED]->(o:ORGANIZATION)
              RETURN p.name, p.aliases, r.quote, r.confidence > 0.5, o.name"""
    assert cypher(store, edge, ns=store.namespace) == [
        ["Ada Lund", [], "Ada Lund founded Norvik.", True, "Norvik"]
    ]
    mentions = """MATCH (d:KgDocument)-[:HAS_CHUNK]->()-[:MENTIONS]->
                  (:ORGANIZATION {name: 'Norvik', namespace: $ns})
                  RETURN d.id ORDER BY d.id"""
    assert cypher(store, mentions, ns=store.namespace) == [["a"], ["b"]]
    assert cypher(store, "MATCH (n:KgRecord|KgReply|KgNamespace)--() RETURN count(n)") == [[0]]


def test_a_changed_type_or_property_leaves_no_stale_label_or_key(open_neo4j):
    store = open_neo4j()
    index = new_index(store, schema="general")
    for kind, properties in (
        ("PRODUCT", {"old": 1, "name": "x"}),
        ("TECHNOLOGY", {"new": [1, "a"]}),
    ):
        entities = [{"name": "Skarv", "type": kind, "properties": properties}]
        index.import_records([{"id": "d", "text": "Skarv", "entities": entities}])
    query = "MATCH (n:KgEntity {namespace: $ns}) RETURN labels(n), n.name, n.old, n.new"
    [[labels, *values]] = cypher(store, query, ns=store.namespace)
    assert (sorted(labels), values) == (["KgEntity", "TECHNOLOGY"], ["Skarv", None, '[1, "a"]'])


@pytest.mark.parametrize("schema", ["open", GraphSchema(name="as written", keep_spelling=True)])
def test_awkward_names_and_types_give_the_same_bytes_on_both_stores(open_neo4j, schema):
    records = [
        {
            "id": f"{number} {odd}" if odd in AWKWARD else str(number),
            "text": f"{odd} met Bo.",
            "entities": [{"name": odd, "type": odd, "properties": {odd: odd}}, {"name": "Bo"}],
            "relations": [{"source": 0, "type": odd, "target": 1, odd: [odd, 2**70, {"a": 1.5}]}],
        }
        for number, odd in enumerate(AWKWARD + UNSTORABLE)
    ]
    store = open_neo4j()
    ours = imported(*records, store=store, schema=schema, embed_model=WordEmbedding())
    assert exported(ours) == exported(imported(*records, schema=schema))
    assert codes(ours) == ["UNSTORABLE"] * len(UNSTORABLE)
    assert {row["name"] for row in rows(ours, "entity")} == {*AWKWARD, "Bo"}
    stored = cypher(
        store, "MATCH (:KgEntity {namespace: $ns})-[r]->() RETURN type(r)", ns=store.namespace
    )
    assert {kind for [kind] in stored} == {row["type"] for row in rows(ours, "edge")}
    ours.remove_documents(record["id"] for record in records)
    assert exported(ours) == b""


@pytest.fixture
def strangers(open_neo4j):
    """Adds others' data with our labels and ids. Returns a function that describes it."""
    store, tag = open_neo4j(), secrets.token_hex(8)
    create = """
        CREATE (a:__Node__:__Entity__:PERSON
                {id: 'Ada Lund (PERSON)', name: 'Ada Lund', embedding: [1.0]})
        CREATE (b:KgEntity:ORGANIZATION
                {id: 'Norvik (ORGANIZATION)', name: 'Norvik', namespace: $ns})
        CREATE (c:__Node__:Chunk:KgChunk {id: 'a', text: 'Norvik secrets', namespace: $ns})
        CREATE (d:KgDocument:KgRecord:KgReply:KgNamespace {id: 'a', name: $ns, namespace: $ns})
        CREATE (a)-[:FOUNDED {namespace: $ns}]->(b), (d)-[:HAS_CHUNK]->(c)-[:MENTIONS]->(b)
        FOREACH (n IN [a, b, c, d] | SET n.stranger = $tag)"""
    cypher(store, create, ns=store.namespace, tag=tag)
    describe = """MATCH (n {stranger: $tag})
        RETURN labels(n), properties(n),
               COLLECT { MATCH (n)-[r]-() RETURN elementId(r) AS id ORDER BY id }
        ORDER BY elementId(n)"""
    yield tag, lambda: cypher(store, describe, tag=tag)
    cleanup = """MATCH (n {stranger: $tag}) OPTIONAL MATCH (n)--(husk) WHERE size(keys(husk)) = 0
                 DETACH DELETE n, husk"""
    cypher(store, cleanup, tag=tag)


def test_other_data_is_neither_seen_nor_changed(open_neo4j, strangers):
    tag, describe = strangers
    store, neighbour = open_neo4j(), embedded(open_neo4j("other"), a="Bo Ek leads Norvik.")
    index = embedded(store, **TEXTS)
    link = """MATCH (theirs:Chunk {stranger: $tag}),
                    (ours:ORGANIZATION {namespace: $ns, name: 'Norvik'})
              WHERE ours.stranger IS NULL
              CREATE (theirs)-[:MENTIONS]->(ours)-[:LOCATED_IN]->(theirs) RETURN count(*)"""
    assert cypher(store, link, tag=tag, ns=store.namespace) == [[1]]
    before = describe(), exported(neighbour)

    assert exported(index) == exported(built(**TEXTS))
    assert {node.text for node in index.as_retriever().retrieve("Norvik secrets")} == set(
        TEXTS.values()
    )
    assert len(store.get(ids=["Norvik", "Ada Lund (PERSON)"])) == 2
    assert len(store.get_rel_map(store.get(ids=["Norvik"]))) == 3
    assert store.structured_query("MATCH (n)-[r]-(m) RETURN count(DISTINCT n) AS n") == [{"n": 8}]
    store.delete(entity_names=["Ada Lund"], relation_names=["FOUNDED"])
    index.remove_documents(TEXTS)
    assert exported(index) == b""
    index.insert_documents(documents(**TEXTS))
    store.drop()

    assert (describe(), exported(neighbour)) == before
    key = store._server.space.key
    assert cypher(store, "MATCH (n) WHERE n.kg_uid STARTS WITH $key RETURN count(n)", key=key) == [
        [0]
    ]
    assert (
        cypher(store, "SHOW INDEXES YIELD name WHERE name CONTAINS $key RETURN name", key=key) == []
    )


def test_a_small_namespace_beside_a_large_one_gets_its_own_neighbours(open_neo4j):
    large, small = open_neo4j("large"), open_neo4j("small")
    # Ten times as many as one search asks the index for.
    near = np.random.default_rng(0).normal([1, 0], 0.05, (2_000, 2)).tolist()
    large.upsert_nodes([EntityNode(name=f"L{i}", embedding=v) for i, v in enumerate(near)])
    small.upsert_nodes([EntityNode(name=f"S{i}", embedding=[-i, 1]) for i in range(10)])
    found, _ = small.vector_query(VectorStoreQuery([1, 0], similarity_top_k=10))
    assert [node.name for node in found] == [f"S{i}" for i in range(10)]


def test_no_method_of_the_stock_neo4j_store_is_left_to_reach_the_database():
    own = vars(Neo4jPropertyGraphStore).items()
    inherited = [name for name, value in own if inspect.getattr_static(Neo4jStore, name) is value]
    # This one only formats text, for the stock refresh_schema.
    assert [n for n in inherited if callable(getattr(Neo4jStore, n))] == ["_enhanced_schema_cypher"]


def test_it_takes_none_of_the_stock_stores_names_and_closes_its_one_driver(open_neo4j):
    store = open_neo4j()
    embedded(store, **TEXTS)
    ours = """SHOW INDEXES YIELD name, labelsOrTypes
              WHERE name STARTS WITH 'kg_llamaindex' RETURN labelsOrTypes"""
    assert {label[:2] for [[label]] in cypher(store, ours)} == {"Kg"}
    assert (
        cypher(
            store,
            "MATCH (n:__Node__|__Entity__|Chunk {namespace: $ns}) RETURN n",
            ns=store.namespace,
        )
        == []
    )
    store.close()
    assert store.client._closed
    assert not hasattr(store, "_async_driver")
