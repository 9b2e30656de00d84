import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from kg_llamaindex import SQLiteStore, StoreError
from tests.support.graphs import built, facts, new_index


def run(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_a_newer_format_is_refused():
    SQLiteStore("kg.db").close()
    assert run("kg.db", "PRAGMA user_version") == [(2,)]
    run("kg.db", "PRAGMA user_version = 3")
    with pytest.raises(StoreError, match=r"format 3.*Upgrade"):
        SQLiteStore("kg.db")


def test_other_files_are_refused_and_left_as_they_are(tmp_path):
    run("other.db", "CREATE TABLE orders (id)")
    (tmp_path / "notes.txt").write_text("Some notes. " * 50)
    for name, cause in (("other.db", "another application's"), ("notes.txt", "not a database")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(StoreError, match=cause):
            SQLiteStore(name)
        assert (tmp_path / name).read_bytes() == before


def test_a_missing_folder_is_named():
    with pytest.raises(StoreError, match="folder does not exist"):
        SQLiteStore("nowhere/kg.db")


def test_the_one_file_holds_the_whole_graph(tmp_path):
    built("kg.db", d="Ada Lund founded Norvik.").close()
    (tmp_path / "kg.db").rename(tmp_path / "moved.db")
    assert facts(new_index("moved.db")) == {("Ada Lund", "FOUNDED", "Norvik")}


def test_no_byte_of_a_removed_document_stays_in_any_file(tmp_path):
    index = built(
        "kg.db", secret="Zygmunt Quill founded Norvik.", public="Ada Lund founded Norvik."
    )
    assert any(b"Zygmunt" in file.read_bytes() for file in tmp_path.iterdir())
    index.delete_ref_doc("secret")
    assert not any(b"zygmunt" in file.read_bytes().lower() for file in tmp_path.iterdir())


def test_removing_a_document_reads_no_more_of_a_larger_store(tmp_path):
    def steps(count):
        texts = {f"d{n}": f"Ada{n} founded Firm{n}." for n in range(count)}
        index, taken = built(store := SQLiteStore(tmp_path / f"{count}.db"), **texts), []
        with store._backend._database.transaction(write=True) as db:
            db.set_progress_handler(lambda: taken.append(1), 10)
        index.remove_documents(["d0"])
        return len(taken)

    assert 0 < steps(300) < 1.5 * steps(10)


def test_each_of_many_replies_is_saved_before_put_returns_though_one_save_fails(
    monkeypatch,
):
    replies, elsewhere = (SQLiteStore("kg.db")._backend.replies for _ in range(2))
    replies.put("first", "d", "")
    save, calls = replies._open().run, count()

    def faulty(*arguments, **options):
        if next(calls) == 3:
            raise StoreError("The disk is full.")
        return save(*arguments, **options)

    def is_saved(number):
        text = f'{{"reply": "é\\u0000 {number}"}}'
        try:
            replies.put(f"r{number}", "d", text)
        except StoreError:
            return "refused"
        return elsewhere.get(f"r{number}", "d") == text

    monkeypatch.setattr(replies._open(), "run", faulty)
    with ThreadPoolExecutor(16) as pool:
        assert Counter(pool.map(is_saved, range(300))) == {True: 299, "refused": 1}
