"""What only the Neo4j store has to do, on a real server."""

import inspect
import json
import re
import secrets
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from llama_index.core.graph_stores.types import EntityNode
from llama_index.core.vector_stores.types import VectorStoreQuery
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore
from neo4j import Session, Transaction
from neo4j.exceptions import IncompleteCommit

from kg_llamaindex import GraphSchema, Neo4jStore, StoreError
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.errors import ReadOnlyError
from kg_llamaindex.storage.neo4j import connection, searches, writers
from kg_llamaindex.storage.records import totals_of
from tests.support.graphs import built, codes, documents, exported, imported, new_index, rows
from tests.support.script import ScriptedLLM, WordEmbedding

TEXTS = {"a": "Ada Lund founded Norvik. Norvik is based in Oslo.", "b": "Halden acquired Norvik."}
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


def cypher(store, query, **values):
    return [
        list(row)
        for row in store.client.execute_query(
            query, values, database_=store._server.connection._database
        ).records
    ]


def embedded(store, **texts):
    return built(store, {"embed_model": WordEmbedding()}, **texts)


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
    near = np.random.default_rng(0).normal([1, 0], 0.05, (20_000, 2)).tolist()
    large.upsert_nodes([EntityNode(name=f"L{i}", embedding=v) for i, v in enumerate(near)])
    small.upsert_nodes([EntityNode(name=f"S{i}", embedding=[-i, 1]) for i in range(10)])
    found, _ = small.vector_query(VectorStoreQuery([1, 0], similarity_top_k=10))
    assert [node.name for node in found] == [f"S{i}" for i in range(10)]


def test_four_writers_on_overlapping_entities_end_with_the_clean_build(open_neo4j):
    texts = {
        f"d{i}": f"Firm{i % 3} acquired Firm{(i + 1) % 4}. Ada Lund leads FIRM{i % 5}."
        for i in range(24)
    }

    def write(share):
        index = new_index(open_neo4j(), embed_model=WordEmbedding())
        for document in documents(**texts)[share::4]:
            index.insert(document)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert exported(new_index(open_neo4j())) == exported(built(**texts))


def test_no_query_scans_a_label_or_calls_apoc_and_opening_reads_one_node(open_neo4j, monkeypatch):
    queries = {}

    def recorded(run):
        def recording(self, query, parameters=None, **more):
            queries[query] = parameters
            return run(self, query, parameters, **more)

        return recording

    with monkeypatch.context() as patch:
        for runner in (Session, Transaction):
            patch.setattr(runner, "run", recorded(runner.run))
        store = open_neo4j()
        assert [query.split()[0] for query in queries] == ["RETURN", "MATCH"]
        index = embedded(store, **TEXTS)
        index.insert_documents(
            documents(a="ADA LUND founded Norvik. Bo Ek leads Norvik.", c=TEXTS["b"])
        )
        index.as_retriever(entity_types=["PERSON"]).retrieve("Who founded Norvik?")
        store.get_rel_map(store.vector_query(VectorStoreQuery([1.0] * 64))[0])
        store.get_schema_str(refresh=True), exported(index), index.stats()
        index.delete_ref_doc("b")
        store.drop()

    def operators(plan):
        return [
            plan["operatorType"],
            *(name for child in plan.get("children", []) for name in operators(child)),
        ]

    planned = {
        q: values for q, values in queries.items() if not q.startswith(("SHOW", "DROP", "CREATE "))
    }
    assert len(planned) > 20
    for query, values in planned.items():
        plan = store.client.execute_query(
            f"EXPLAIN {query.removeprefix('CYPHER 5')}", values
        ).summary.plan
        assert not [name for name in operators(plan) if "Scan" in name], query
        assert "apoc" not in query.lower()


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


def test_a_newer_format_is_refused(open_neo4j):
    store = open_neo4j()
    built(store, **TEXTS)
    mark = "MATCH (n:KgNamespace {name: $ns}) WITH n, n.format AS was SET n.format = $to RETURN was"
    assert cypher(store, mark, ns=store.namespace, to=3) == [[2]]
    with pytest.raises(StoreError, match=r"format 3.*Upgrade"):
        open_neo4j()
    cypher(store, mark, ns=store.namespace, to=1)


def test_a_server_too_old_is_refused():
    connection.check_version("Neo4j/2026.01.3", "there")
    with pytest.raises(StoreError, match=r"Neo4j/5\.20\.0\. Upgrade it to 5\.26"):
        connection.check_version("Neo4j/5.20.0", "there")


@pytest.fixture
def logged_in(neo4j, open_neo4j, monkeypatch):
    """The options and environment of a command on a namespace of the test's own."""
    for key in ("username", "password", "database"):
        monkeypatch.setenv(f"NEO4J_{key.upper()}", neo4j[key] or "")
    return "--store", neo4j["url"], "--namespace", open_neo4j().namespace


def test_a_new_process_with_no_files_answers_from_the_server(kg, server, logged_in, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS["a"])
    assert kg("build", "a.txt", *logged_in).status == 0
    (tmp_path / "a.txt").unlink()
    command = [
        sys.executable,
        "-m",
        "kg_llamaindex",
        "ask",
        "Who founded Norvik?",
        "--json",
        *logged_in,
    ]
    answer = json.loads(subprocess.check_output(command))
    assert answer["citations"][0]["text"] == "Ada Lund founded Norvik."
    assert list(tmp_path.iterdir()) == []
    assert kg("drop", "--yes", *logged_in).status == 0
    assert "holds nothing" in kg("stats", *logged_in).err


def test_errors_name_their_remedy_before_any_model_call_and_show_no_password(
    kg, server, neo4j, logged_in, monkeypatch, tmp_path
):
    (tmp_path / "a.txt").write_text(TEXTS["a"])
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        cases = {
            f"bolt://neo4j:hunter2@127.0.0.1:{unused.getsockname()[1]}": "Start the server",
            neo4j["url"].replace("://", "://neo4j:hun@ter2/hunter2@"): "refused the password",
            "http://neo4j:hunter2@127.0.0.1": "not a Neo4j address",
        }
        for address, remedy in cases.items():
            result = kg("build", "a.txt", "--store", address)
            assert (result.status, remedy in result.err, "hunter2" in result.err) == (
                1,
                True,
                False,
            )
    monkeypatch.setenv("NEO4J_DATABASE", "missing")
    assert "no database 'missing'" in kg("build", "a.txt", *logged_in).err
    assert server.requests == []


def test_a_new_server_asks_for_a_password_and_a_killed_one_holds_whole_documents(
    own_neo4j, monkeypatch
):
    with pytest.raises(StoreError, match="ALTER CURRENT USER"):
        Neo4jStore("neo4j", "neo4j", own_neo4j.uri)
    own_neo4j.set_first_password("a new password")
    texts = {f"d{i}": f"Ada Lund founded Firm{i}. Firm{i} acquired Firm{i + 1}." for i in range(12)}
    llm, update, calls = ScriptedLLM(), Deriver.update, threading.Semaphore(2)

    def killed_before_the_third_commit(*arguments):
        counts = update(*arguments)
        if not calls.acquire(blocking=False):
            own_neo4j.kill()
        return counts

    def open_index():
        return new_index(Neo4jStore("neo4j", "a new password", own_neo4j.uri), llm=llm)

    with monkeypatch.context() as patch:
        patch.setattr(Deriver, "update", killed_before_the_third_commit)
        patch.setattr("kg_llamaindex.ingestion.pipeline.BATCH_CHUNKS", 2)
        patch.setattr(connection, "PATIENCE", 0.5)
        with pytest.raises(StoreError, match="Cannot reach"):
            open_index().insert_documents(documents(**texts))
    own_neo4j.start()
    index = open_index()
    whole = {name: texts[name] for name in index.ref_doc_info}
    assert 0 < len(whole) < len(texts)
    assert exported(index) == exported(built(**whole))
    index.insert_documents(documents(**texts))
    assert exported(index) == exported(built(**texts))

    own_neo4j.kill()
    own_neo4j.start("server.databases.default_to_read_only=true")
    index = open_index()
    assert exported(index) == exported(built(**texts))
    assert index.as_retriever().retrieve("Who founded Firm3?")
    with pytest.raises(ReadOnlyError, match="not read-only"):
        index.remove_documents(["d0"])


@pytest.mark.parametrize("few", [0, 40], ids=["transaction", "statement"])
def test_a_commit_whose_answer_is_lost_is_retried_without_harm(open_neo4j, monkeypatch, few):
    index, lost = built(open_neo4j(), a=TEXTS["a"]), []
    patiently = connection.Connection._patiently

    def losing(self, attempt):
        def once():
            result = attempt()
            if not lost and len(new_index(other).ref_doc_info) == 2:
                lost.append(True)
                raise IncompleteCommit("The connection broke.")
            return result

        return patiently(self, once if self is index._backend.connection else attempt)

    other = open_neo4j()
    monkeypatch.setattr("kg_llamaindex.ingestion.batch._FEW_CHUNKS", few)
    monkeypatch.setattr(connection.Connection, "_patiently", losing)
    index.insert_documents(documents(b=TEXTS["b"]))
    monkeypatch.undo()
    assert lost
    assert exported(index) == exported(built(**TEXTS))


@pytest.fixture
def queries(monkeypatch):
    sent = []

    def recorded(run):
        def recording(self, query, *more):
            sent.append(query)
            return run(self, query, *more)

        return recording

    for runner in (Session, Transaction):
        monkeypatch.setattr(runner, "run", recorded(runner.run))
    return sent


def fact(id_, source, target):
    entities = [{"name": name, "type": "ORGANIZATION"} for name in (source, target)]
    text = f"{source} acquired {target}."
    relations = [{"source": 0, "type": "ACQUIRED", "target": 1, "evidence": text}]
    return {"id": id_, "text": text, "entities": entities, "relations": relations}


def test_one_document_takes_four_round_trips_also_in_a_new_process(open_neo4j, queries):
    new_index(open_neo4j(), embed_model=WordEmbedding()).import_records([fact("a", "Acme", "Tern")])
    index = new_index(open_neo4j(), embed_model=WordEmbedding())
    index.import_records([fact("b", "Globex", "Halden")])  # This one lists the indexes too.
    queries.clear()
    assert index.import_records([fact("c", "Acme", "Tern")]).ok
    assert len(queries) <= 4
    assert [len(edge["evidence"]) for edge in rows(index, "edge")] == [2, 1]


def test_readers_send_no_write(open_neo4j, queries):
    index = embedded(open_neo4j(), **TEXTS)
    queries.clear()
    assert index.as_retriever().retrieve("Who founded Norvik?")
    exported(index), index.stats(), index.why("Norvik")
    assert not [query for query in queries if re.search(r"\b(SET|MERGE|CREATE)\b", query)]


def test_readers_during_a_build_see_whole_documents(open_neo4j):
    writer, reader = (new_index(open_neo4j(), embed_model=WordEmbedding()) for _ in range(2))
    writer.import_records([fact("first", "Acme", "Tern")])
    records = [fact(f"d{n}", "Acme", f"Firm{n}") for n in range(600)]

    def counts(view):
        return totals_of(view)["edges"], sum(1 for _ in view.all_edges())

    with ThreadPoolExecutor(1) as pool:
        build, seen = pool.submit(writer.import_records, records), set()
        while not build.done():
            seen.add(reader._backend.read(counts))
            assert all(hit["facts"] for hit in reader.graph.search("Whom has Acme acquired?"))
    assert build.result().ok
    assert all(said == found for said, found in seen)


def test_a_read_that_is_always_overtaken_makes_writers_wait(open_neo4j):
    index, other, tries = built(open_neo4j(), **TEXTS), open_neo4j(), []

    def overtaken(reader):
        if len(tries) < 3:
            other._backend.write(lambda _: None)
        tries.append(totals_of(reader)["documents"])

    index._backend.read(overtaken)
    assert tries == [2] * 4


def test_a_large_change_is_made_beside_the_graph_and_shown_at_once(open_neo4j, monkeypatch):
    store, watcher = open_neo4j(), new_index(open_neo4j())
    index, clean = embedded(store, **TEXTS), embedded(None, **TEXTS)
    before, send, seen, fails = exported(index), writers.BesideTheGraph.send, [], [True]

    def watched(self, page):
        send(self, page)
        seen.append(exported(watcher))
        if len(seen) == 3 and fails.pop():
            raise KeyboardInterrupt

    def nodes():
        query = "MATCH (n:KgEntity {namespace: $ns}) RETURN count(n)"
        return cypher(store, query, ns=store.namespace)[0][0]

    monkeypatch.setattr(writers, "MOST_ROWS", -1)
    monkeypatch.setattr(writers.BesideTheGraph, "send", watched)
    with pytest.raises(KeyboardInterrupt):
        index.merge("Norvik", "Halden")
    assert (set(seen), exported(index), nodes()) == ({before}, before, len(rows(clean, "entity")))

    monkeypatch.delattr(writers.BesideTheGraph, "send")
    for graph in (index, clean):
        graph.merge("Norvik", "Halden")
    assert exported(watcher) == exported(clean) != before
    assert nodes() == len(rows(clean, "entity"))
    assert store.structured_query("MATCH (n:KgEntity) RETURN count(n) AS n") == [{"n": nodes()}]
    assert index.insert_documents(documents(**TEXTS), rebuild=True).usage.calls == 0
    assert exported(index) == exported(clean)
    assert index.as_retriever().retrieve("Who founded Norvik?")


def test_a_warm_search_needs_no_vector_index_and_follows_another_writer(open_neo4j, queries):
    graph, question = embedded(open_neo4j(), **TEXTS).graph, "Who acquired Norvik?"
    first, *_, last = (graph.search(question) for _ in range(searches.WARM))
    queries.clear()
    assert first == last == graph.search(question)
    assert not [query for query in queries if "vector" in query]
    embedded(open_neo4j(), c="Tern acquired Norvik.")
    assert "c" in [hit["document"] for hit in graph.search(question)]


def test_a_removal_clears_what_a_crash_left_in_the_spare_space(open_neo4j, monkeypatch):
    store = open_neo4j()
    index = built(store, **TEXTS)
    with monkeypatch.context() as patch:
        patch.setattr(writers, "MOST_ROWS", -1)
        patch.setattr(type(store._server), "_clear_spare", lambda _: None)
        index.merge("Norvik", "Halden")
    query = "MATCH (n:KgChunk {namespace: $ns, document: 'b'}) RETURN count(n)"
    assert cypher(store, query, ns=store.namespace) == [[2]]
    index.remove_documents(["b"])
    assert cypher(store, query, ns=store.namespace) == [[0]]
