"""A file is parsed once, and a better reader costs only what it changes."""

import json

import pytest

from kg_llamaindex import read_files
from kg_llamaindex.documents.readers import text as readers
from kg_llamaindex.documents.readers.content import Content
from kg_llamaindex.errors import MissingExtraError
from tests.support.graphs import facts, new_index
from tests.support.script import ScriptedLLM

TEXT = "\n\n".join(
    f"Ada Lund founded Firm{letter}. It has built ships ever since." for letter in "abcdef"
)


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "docs" / "a.txt").parent.mkdir()
    file.write_text(TEXT)
    return file


@pytest.fixture
def improve_reader(monkeypatch):
    def read(data):
        return Content(data.decode().replace("Firmc", "Globex"))

    return lambda: monkeypatch.setattr(readers, "read_text", read)


def test_an_unchanged_file_keeps_its_text_until_it_is_reread(store, file, improve_reader):
    index = new_index(store, chunk_size=100)
    index.insert_documents(index.read_files([file]))
    improve_reader()
    assert index.insert_documents(index.read_files([file])).unchanged
    index.insert_documents(index.read_files([file], reread=True), reextract=True)
    assert ("Ada Lund", "FOUNDED", "Globex") in facts(index)


def test_a_changed_file_is_read_again(store, file):
    index = new_index(store)
    index.insert_documents(index.read_files([file]))
    file.write_text("Bo Ek founded Tern.")
    index.insert_documents(index.read_files([file]))
    assert facts(index) == {("Bo Ek", "FOUNDED", "Tern")}


def test_without_a_digest_only_differing_chunks_are_paid_for(store, file, improve_reader):
    index = new_index(store, chunk_size=100)
    assert index.insert_documents(read_files([file])).usage.calls == 6
    improve_reader()
    estimate = index.estimate(index.read_files([file]))
    report = index.insert_documents(index.read_files([file]))
    assert estimate.chunks == report.usage.calls == 1
    assert all("without their file's digest" in "".join(r.notes) for r in (estimate, report))


def test_an_unchanged_document_gains_its_digest(store, file, improve_reader):
    index = new_index(store)
    index.insert_documents(read_files([file]))
    assert index.insert_documents(index.read_files([file])).unchanged
    improve_reader()
    assert next(index.read_files([file])).text == TEXT


def test_what_a_caller_changed_is_not_taken_for_the_files(file):
    index = new_index()
    [document] = index.read_files([file])
    document.metadata["case"] = "7"
    index.insert_documents([document])
    [document] = index.read_files([file])
    assert "case" not in document.metadata
    document.set_content("Bo Ek founded Tern.")
    index.insert_documents([document])
    assert next(index.read_files([file])).text == TEXT


def test_the_summary_names_what_was_passed_over(kg, server, file):
    file.with_name("all.zip").write_bytes(b"PK")
    assert "1 .zip" in kg("build", "docs", "--dry-run").err
    assert "1 .zip" in json.loads(kg("build", "docs", "--json").out)["notes"][-1]


def test_read_prints_the_text_and_its_chunks_with_no_store(kg, file, tmp_path):
    assert kg("read", "docs/a.txt").out == TEXT + "\n"
    assert kg("read", "docs", "--chunks", "--chunk-size", "100").out.count("--- Chunk") == 6
    assert not (tmp_path / "kg.db").exists()


def test_every_chunk_of_a_markdown_table_is_asked_about_with_its_header(file):
    rows = "".join(f"| Person{n} Lund | Boss{n} Dahl |\n" for n in range(200))
    file.write_text(f"# Staff\n\n| Name | Manager |\n|---|---|\n{rows}")
    llm = ScriptedLLM()
    new_index(llm=llm).insert_documents(read_files([file]))
    assert len(llm.prompts) > 2
    assert all("| Name | Manager |" in prompt for prompt in llm.prompts)


def test_a_file_is_read_again_once_its_scanned_pages_can_be(file, monkeypatch):
    index, missing = new_index(), str(MissingExtraError("Reading a scan", "ocr"))
    with monkeypatch.context() as patch:
        patch.setattr(readers, "read_text", lambda _: Content("A part.", unread=(missing,)))
        index.insert_documents(index.read_files([file]))
    assert next(index.read_files([file])).text == TEXT
