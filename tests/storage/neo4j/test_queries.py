"""What the store sends to a real server."""

import re

import pytest
from llama_index.core.vector_stores.types import VectorStoreQuery
from neo4j import Session, Transaction

from kg_llamaindex.storage.neo4j import searches
from tests.support.graphs import documents, exported, new_index, rows
from tests.support.neo4j import TEXTS, embedded, fact
from tests.support.script import WordEmbedding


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
        # A plainer hint is met by a scan of the index, if the plan is made on a new server.
        assert query.count("USING INDEX") == query.count("USING INDEX SEEK"), query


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


def test_a_warm_search_needs_no_vector_index_and_follows_another_writer(open_neo4j, queries):
    graph, question = embedded(open_neo4j(), **TEXTS).graph, "Who acquired Norvik?"
    first, *_, last = (graph.search(question) for _ in range(searches.WARM))
    queries.clear()
    assert first == last == graph.search(question)
    assert not [query for query in queries if "vector" in query]
    embedded(open_neo4j(), c="Tern acquired Norvik.")
    assert "c" in [hit["document"] for hit in graph.search(question)]
