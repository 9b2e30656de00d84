"""What users wrote or stored with a release works with every later one.

The files in `format-1` were written by the first release, and are never written again.
"""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import kg_llamaindex
from kg_llamaindex import Neo4jStore, SQLiteStore
from tests.support.graphs import documents, exported, facts, new_index
from tests.support.script import WordEmbedding

HERE = Path(__file__).parent
STORED = HERE / "format-1"


def test_a_program_for_the_first_release_runs(server):
    used = runpy.run_path(str(HERE / "program.py"))
    assert set(kg_llamaindex.__all__) <= used.keys()


@pytest.fixture
def sqlite_store(tmp_path):
    for name in ("store.sqlite", "store.sqlite-replies"):
        shutil.copy(STORED / name, tmp_path)
    return SQLiteStore("store.sqlite", namespace="format-1")


@pytest.fixture
def neo4j_store(neo4j):
    dump = json.loads((STORED / "neo4j.json").read_text(encoding="utf-8"))
    with Neo4jStore(**neo4j, namespace="format-1") as store:
        with store.client.session(database=neo4j["database"]) as session:
            for statement in dump["schema"]:
                session.run(statement).consume()
            session.run("CALL db.awaitIndexes()").consume()
            session.run(
                """UNWIND $nodes AS row CREATE (n) SET n = row.properties SET n:$(row.labels)
                WITH collect(n) AS nodes UNWIND $links AS row
                WITH row, nodes[row.source] AS source, nodes[row.target] AS target
                CREATE (source)-[r:$(row.type)]->(target) SET r = row.properties""",
                dump,
            ).consume()
        yield store
        store.drop()


@pytest.mark.parametrize("kind", ["sqlite", "neo4j"])
def test_a_store_in_format_1_opens_whole_and_carries_on(kind, request):
    store = request.getfixturevalue(f"{kind}_store")
    index = new_index(store, embed_model=WordEmbedding(size=4))
    then = map(json.loads, (STORED / "export.jsonl").read_text(encoding="utf-8").splitlines())
    now = map(json.loads, exported(index).splitlines())
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    assert len(store._backend.replies.documents()) == 3
    assert index.as_retriever().retrieve("Who founded Tessel?")[0].metadata["document"] == "c"

    index.insert_documents(documents(d="Bö Ek leads Tessel Boats."))
    assert ("Bö Ek", "LEADS", "Tessel Boats") in facts(index)
    assert len(index.why("Tessel")["entities"]) == 1
    index.unmerge("Tessel")
    assert ("Bö Ek", "FOUNDED", "Tessel") in facts(index)
    index.remove_documents(["a", "b", "c", "d"])
    assert exported(index) == b""
