"""Writers and readers that share a namespace on a real server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from neo4j.exceptions import IncompleteCommit

from kg_llamaindex.storage.neo4j import connection, writers
from kg_llamaindex.storage.records import totals_of
from tests.support.graphs import built, documents, exported, new_index, rows
from tests.support.neo4j import TEXTS, cypher, embedded, fact
from tests.support.script import WordEmbedding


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
