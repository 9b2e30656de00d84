"""What users wrote or stored with the second release works with every later one.

The files in `format-2` were written by that release, and are never written again. On Neo4j, their
graph is in the namespace's spare space, as it is after a large change.
"""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from kg_llamaindex import Neo4jStore, SQLiteStore
from tests.support.graphs import documents, exported, facts, new_index
from tests.support.script import WordEmbedding

HERE = Path(__file__).parent
STORED = HERE / "format-2"


def test_a_program_for_the_second_release_runs(server):
    assert runpy.run_path(str(HERE / "program_2.py"))["report"].ok


@pytest.fixture
def sqlite_store(tmp_path):
    for name in ("store.sqlite", "store.sqlite-replies"):
        shutil.copy(STORED / name, tmp_path)
    return SQLiteStore("store.sqlite", namespace="format-2")


@pytest.fixture
def neo4j_store(neo4j):
    dump = json.loads((STORED / "neo4j.json").read_text(encoding="utf-8"))
    with Neo4jStore(**neo4j, namespace="format-2") as store:
        with store.client.session(database=neo4j["database"]) as session:
            for statement in dump["schema"]:
                session.run(statement).consume()
            session.run("CALL db.awaitIndexes()").consume()
            session.run(
                """UNWIND $nodes AS row CREATE (n) SET n = row.properties SET n:$(row.labels)
                WITH collect(n) AS nodes UNWIND $links AS row
                WITH row, nodes[row.source] AS source, nodes[row.target] AS target
                CREATE (source)-[r:$(row.type)]->(target) SET r = row.properties
                FOREACH (key IN keys(row.dates) | SET r[key] = date(row.dates[key]))""",
                dump,
            ).consume()
        yield store
        store.drop()


@pytest.mark.parametrize("kind", ["sqlite", "neo4j"])
def test_a_store_in_format_2_opens_whole_and_carries_on(kind, request, tmp_path):
    index = new_index(request.getfixturevalue(f"{kind}_store"), embed_model=WordEmbedding(size=4))
    then = map(json.loads, (STORED / "export.jsonl").read_text(encoding="utf-8").splitlines())
    now = map(json.loads, exported(index).splitlines())
    assert all(old.items() <= new.items() for old, new in zip(then, now, strict=True))
    assert {row["kind"] for row in index.decisions()} == {"merge", "reject", "add"}
    assert index.graph.search("Who acquired Tessel?")[0]["document"] == "deal.html"

    (file := tmp_path / "deal.html").write_bytes((STORED / "deal.html").read_bytes())
    report = index.insert_documents(index.read_files([file], root=tmp_path))
    assert (report.unchanged, report.usage.calls) == (1, 0)

    index.insert_documents(documents(d="Bo Ek leads Tessel."))
    assert ("Bo Ek", "LEADS", "Tessel") in facts(index)
    assert len(index.graph.at("2023-01-31").match([["?x", "PAID", "?y"]])["rows"]) == 1
    index.set_decisions([])
    index.remove_documents([row["id"] for row in index.graph.documents()])
    assert exported(index) == b""
