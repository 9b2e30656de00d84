"""Logins, versions, errors and a server that dies."""

import json
import socket
import subprocess
import sys
import threading

import pytest

from kg_llamaindex import Neo4jStore, StoreError
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.errors import ReadOnlyError
from kg_llamaindex.storage.neo4j import connection
from tests.support.graphs import built, documents, exported, new_index
from tests.support.neo4j import TEXTS, cypher
from tests.support.script import ScriptedLLM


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
