"""Stores that are damaged, read-only or held open by another process."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from kg_llamaindex import EvidenceGraphIndex, InputError, SQLiteStore, StoreError
from kg_llamaindex.storage.contract import Changes
from tests.support.folders import write
from tests.support.graphs import built, documents, exported, facts, new_index
from tests.support.script import ScriptedLLM

TEXTS = {"a": "Ada Lund founded Norvik.", "b": "Norvik acquired Tessel."}
MANY = {f"d{n}": f"Ada Lund{n} founded Norvik{n}." for n in range(120)}


def spoil(file, page):
    with Path(file).open("r+b") as stream:
        stream.seek(page * 4096, os.SEEK_SET if page >= 0 else os.SEEK_END)
        stream.write(b"\xff" * 4096)


@pytest.mark.parametrize("table", ["header", "settings", "totals", "ledger"])
def test_a_record_that_does_not_decode_is_named_and_a_rebuild_mends_it(kg_on, store, server, table):
    write({f"docs/{name}.txt": text for name, text in TEXTS.items()})
    kg_on("build", "docs")
    before = exported(new_index(store))
    key, _ = store._backend.read(lambda reader: next(reader.scan(f"{table}/")))
    store._backend.write(lambda writer: writer.apply(Changes(records={key: '{"id": [1'})))
    assert "FAILED store" in kg_on("doctor").out
    with pytest.raises(StoreError, match=r"damaged.*--rebuild"):
        exported(new_index(store)), new_index(store).stats()
    server.requests.clear()
    assert kg_on("build", "docs", "--rebuild").status == 0
    assert (exported(new_index(store)), server.requests) == (before, [])


@pytest.mark.parametrize("page", [0, 3, -2])
def test_a_bad_page_is_found_and_the_remedy_costs_no_call(kg, server, page):
    with built("kg.db", **MANY) as index:
        before = exported(index)
    spoil("kg.db", page)
    assert "kg.db is damaged" in kg("doctor", "--llm", "openai:any", "--embed", "none").out
    done = kg("export")
    assert done.out.encode() == before or "move this one file away" in done.err
    Path("kg.db").rename("spoilt.db")
    llm = ScriptedLLM()
    assert (exported(built("kg.db", {"llm": llm}, **MANY)), llm.prompts) == (before, [])


@pytest.mark.parametrize(("page", "most"), [(0, 120), (2, 0), (-1, 30)])
def test_a_damaged_cache_stops_no_build_and_keeps_what_can_be_read(kg, server, page, most):
    with built("kg.db", **MANY) as index:
        before = exported(index)
    spoil("kg.db-replies", page)
    assert "replies is damaged" in kg("doctor", "--llm", "openai:any", "--embed", "none").out
    llm = ScriptedLLM()
    index = new_index("kg.db", llm=llm)
    assert index.insert_documents(documents(**MANY), rebuild=True).ok
    assert exported(index) == before
    assert len(llm.prompts) <= most


@pytest.mark.parametrize("junk", ["{not json", '{"text": "no listing"}'])
def test_a_cached_reply_that_cannot_be_read_is_asked_again(store, junk):
    llm, replies = ScriptedLLM(), store._backend.replies
    before = exported(built(store, **TEXTS))
    request, document, _ = replies.held_for(replies.documents())[0]
    replies.put(request, document, junk)
    index = new_index(store, llm=llm)
    assert index.insert_documents(documents(**TEXTS), rebuild=True).ok
    assert (exported(index), len(llm.prompts)) == (before, 1)


def test_the_one_file_holds_a_write_although_another_process_has_it_open(kg, server):
    built("kg.db", a=TEXTS["a"]).close()
    hold = "import sqlite3; db = sqlite3.connect('kg.db'); db.execute('PRAGMA user_version'); "
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", f"{hold}input('.')"], **pipes) as holder:
        holder.stdout.read(1)
        write({"b.txt": TEXTS["b"]})
        assert kg("build", "b.txt", "--llm", "openai:any").status == 0
        shutil.copy("kg.db", "backup.db")
        holder.communicate(b"\n")
    assert len(facts(new_index("backup.db"))) == 2


READING = """
from kg_llamaindex.cli.main import main
llm = ["--llm", "openai:any"]
for command in (
    ["stats"], ["search", "Ada"], ["why", "Norvik"], ["neighbours", "Norvik"], ["check"],
    ["path", "Ada Lund", "Tessel"], ["export"], ["view"], ["decisions"], ["compare"],
    ["schema", "show"], ["refilter", "--dry-run"], ["resolve", "--dry-run"], ["copy", "copy.db"],
    ["ask", "Who founded Norvik?", *llm], ["ask", "Themes?", "--global", *llm],
):
    assert main([*command, "--store", "backup/kg.db"]) == 0, command
main(["doctor", *llm, "--store", "backup/kg.db"])
for command in (["remove", "a"], ["build", "new.txt", *llm]):
    assert main([*command, "--store", "backup/kg.db"]) == 1, command
"""


@pytest.mark.parametrize("has_log", [False, True])
def test_a_store_in_a_read_only_folder_opens_for_every_reading_command(server, has_log):
    write({"new.txt": "Bo Ek leads Tessel.", "backup/.keep": ""})
    with built("kg.db", **TEXTS) as index:
        for name in ("kg.db", "kg.db-wal") if has_log else ():
            shutil.copy(name, "backup")
    for name in () if has_log else ("kg.db", "kg.db-replies"):
        shutil.copy(name, "backup")
    for path in (*Path("backup").iterdir(), Path("backup")):
        path.chmod(0o555)
    powers = "-dac_override,-dac_read_search"
    humbled = ["setpriv", f"--bounding-set={powers}", f"--inh-caps={powers}"] * (os.geteuid() == 0)
    done = subprocess.run([*humbled, sys.executable, "-c", READING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "ok     store" in done.stdout
    assert done.stderr.count("is read-only") == 2
    assert not any("Bo Ek" in prompt for prompt in server.prompts)
    assert exported(new_index("copy.db")) == exported(index)


@pytest.mark.parametrize("suffix", ["", "-replies", "-wal", "-replies-shm"])
def test_no_output_takes_the_place_of_a_part_of_a_store(kg, suffix):
    index = built("kg.db", **TEXTS)
    for command in (["export", "-o"], ["view", "-o"], ["compare", "--html"]):
        assert "store" in kg(*command, f"kg.db{suffix}").err
    for write_to in (index.export, index.view().save):
        with pytest.raises(InputError):
            write_to(f"kg.db{suffix}")
    assert len(index._backend.replies.documents()) == len(facts(index)) == 2


def test_a_reply_cache_is_not_opened_as_a_store():
    built("kg.db", **TEXTS)
    with pytest.raises(InputError, match="part of the store"):
        SQLiteStore("kg.db-replies")


@pytest.mark.parametrize("command", [["view", "-o"], ["export", "-o"], ["compare", "--html"]])
def test_an_output_file_is_replaced_whole_or_not_at_all(command):
    built("kg.db", **MANY).close()
    Path("out").write_text("earlier")
    limited = "import resource as r, sys; from kg_llamaindex.cli import main, exporting; "
    limited += "r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000)); sys.exit(main.main(sys.argv[1:]))"
    with closing(sqlite3.connect("kg.db")) as db:  # So that its log's index exists already.
        db.execute("PRAGMA user_version")
        done = subprocess.run(
            [sys.executable, "-Bc", limited, *command, "out"], capture_output=True
        )
    assert b"too large" in done.stderr
    assert Path("out").read_text() == "earlier"
    assert not list(Path().glob(".kg-*"))


def test_an_address_takes_its_login_from_the_environment(neo4j, open_neo4j, monkeypatch):
    store = open_neo4j()
    built(store, **TEXTS)
    for key, value in neo4j.items():
        monkeypatch.setenv(f"NEO4J_{key.upper()}", value or "")
    with EvidenceGraphIndex.from_existing(neo4j["url"], namespace=store.namespace) as index:
        assert len(facts(index)) == 2


def test_a_write_marks_a_store_in_format_1_and_a_read_does_not():
    shutil.copy(Path(__file__).parents[1] / "promises/format-1/store.sqlite", "kg.db")
    index = new_index(SQLiteStore("kg.db", namespace="format-1"))
    with closing(sqlite3.connect("kg.db")) as db:
        index.refilter(dry_run=True)
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        index.remove_documents(["a"])
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
