import json
import logging
import os
from pathlib import Path

import pytest

from kg_llamaindex.claims import Failure
from kg_llamaindex.documents.files import document_id, find_files, read_files
from kg_llamaindex.documents.readers import suffixes
from kg_llamaindex.errors import InputError
from tests.documents.readers.builders import column, pdf

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


def write(folder, name, content="Text."):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def found(folder, *paths, **options):
    return [file.relative_to(folder).as_posix() for file in find_files(paths, **options)]


def test_folders_are_walked_without_hidden_lock_or_unsupported_files(tmp_path, caplog):
    for name in (
        "b.TXT",
        "a/c.Pdf",
        "old.doc",
        ".x.txt",
        ".git/d.txt",
        "~$e.docx",
        "f.zip",
        "g.ZIP",
    ):
        write(tmp_path, name)
    with caplog.at_level(logging.INFO):
        names = found(tmp_path, tmp_path, tmp_path / "a" / ".." / "b.TXT")
    assert names == ["a/c.Pdf", "b.TXT", "old.doc"]
    assert caplog.messages == ["Passed over files of kinds that are not read: 2 .zip."]


def test_hidden_and_unknown_files_are_taken_when_named(tmp_path):
    write(tmp_path, ".notes/a.txt")
    log = write(tmp_path, ".b.log", "Acme grew.")
    assert found(tmp_path, tmp_path / ".notes", log) == [".b.log", ".notes/a.txt"]
    assert next(read_files([log])).text == "Acme grew."


def test_the_store_and_its_companions_are_never_documents(tmp_path):
    names = ("kg.db", "kg.db-wal", "kg.db-shm", "kg.db-journal", "kg.db-replies-wal", "kg.db.txt")
    files = [write(tmp_path, name) for name in names]
    assert found(tmp_path, tmp_path, *files, store=files[0]) == ["kg.db.txt"]


@posix_only
def test_loops_broken_links_and_pipes_are_passed_over(tmp_path):
    write(tmp_path, "outside.txt")
    folder = write(tmp_path, "docs/a.txt").parent
    for name, target in (("up", ".."), ("here", "."), ("self.txt", "self.txt"), ("b.txt", "a.txt")):
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.txt")
    assert found(tmp_path, folder) == ["docs/a.txt"]


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        find_files([tmp_path / "gone"])


def test_an_unreadable_folder_becomes_a_failure(tmp_path, monkeypatch):
    locked = write(tmp_path, "locked/a.txt").parent

    def guarded(list_folder):
        def call(path):
            if Path(path) == locked:
                raise PermissionError(13, "Permission denied")
            return list_folder(path)

        return call

    # Permission bits do not stop an administrator, who may be running the tests.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", guarded(Path.iterdir))
        patch.setattr(os, "scandir", guarded(os.scandir))
        results = list(read_files(find_files([tmp_path]), root=tmp_path))
    reason = "It cannot be opened: Permission denied. Check its permissions."
    assert results == [Failure("locked", reason)]


def test_utf8_text_is_kept_character_for_character(tmp_path):
    text = "# Acme\n\n  Mu\u0308ller\xa0founded\tit.\f\xad \n\n\n"
    (document,) = read_files([write(tmp_path, "sub/a.md", text)], root=tmp_path)
    assert (document.id_, document.text) == ("sub/a.md", text)
    assert document.metadata == {"file_path": "sub/a.md", "file_name": "a.md", "title": "Acme"}


def test_a_file_saved_again_unchanged_gives_an_equal_document(tmp_path):
    file = write(tmp_path, "a.pdf", pdf(column("One."), column("Two.")))
    (before,) = read_files([file])
    os.utime(file, (0, 0))
    assert list(read_files([file])) == [before]
    assert (before.id_, before.metadata["page_offsets"]) == (file.as_posix(), [0, 6])


def test_a_file_outside_the_root_keeps_its_absolute_id(tmp_path):
    assert document_id(tmp_path / "a.txt", tmp_path / "docs") == (tmp_path / "a.txt").as_posix()


def test_each_json_line_is_a_document_with_a_stable_id(tmp_path):
    lines = ['{"ID": 0, "Text": "A.", "year": 2020, "file_path": "x"}', '{"content": "B."}']
    file = write(tmp_path, "a.jsonl", "\n".join(lines))
    named, unnamed = read_files([file], root=tmp_path)
    assert named.id_ == "a.jsonl#0"
    assert named.metadata == {"year": 2020, "file_path": "a.jsonl", "file_name": "a.jsonl"}
    write(tmp_path, "a.jsonl", "\n".join(reversed(lines)))
    assert list(read_files([file], root=tmp_path)) == [unnamed, named]


def test_json_lines_without_text_or_with_a_taken_id_are_failures(tmp_path):
    lines = '{"id": "a", "text": "A."}\n{"id": "b"}\n{"id": "a", "text": "B."}'
    _, empty, repeated = read_files([write(tmp_path, "a.jsonl", lines)], root=tmp_path)
    assert (empty.document, repeated.document) == ("a.jsonl:2", "a.jsonl:3")
    assert "no text" in empty.reason
    assert "Line 1 has the id 'a' too" in repeated.reason


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "empty"),
        ("a.md", b" \n", "no text"),
        ("a.txt", b"\x7fELF" + bytes(60), "binary data"),
        ("a.png", b"\x89PNG", "damaged"),
        ("a.DOC", b"x", "Save it again"),
        ("a.msg", b"x", "not an Outlook MSG"),
        ("a.csv", b"x" * 101, "over the limit"),
    ],
)
def test_a_bad_file_is_named_and_the_next_is_read(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(suffixes, "MAX_TEXT_FILE_BYTES", 100)
    files = [write(tmp_path, name, content), write(tmp_path, "z.txt")]
    failure, document = read_files(files, root=tmp_path)
    assert (failure.document, document.text) == (name, "Text.")
    assert cause in failure.reason


def test_a_json_array_gives_a_document_a_record_and_fields_stand_in_for_text(tmp_path):
    firm = {"id": 7, "name": "Acme", "seat": {"city": "Bonn"}, "staff": [{"name": "Ada"}]}
    file = write(tmp_path, "a.JSON", json.dumps([{"id": "a", "text": "Tromsø."}, firm]))
    assert [(d.id_, d.text) for d in read_files([file], root=tmp_path)] == [
        ("a.JSON#a", "Tromsø."),
        ("a.JSON#7", "name: Acme; seat city: Bonn\n\nstaff name: Ada"),
    ]


def test_a_mailbox_gives_a_document_a_message_whose_id_outlasts_its_place(tmp_path):
    opening = "From a@example.org Mon Jan  1 00:00:00 2024\n"
    first = f"{opening}Message-ID: <1@x>\nSubject: =?utf-8?q?Troms=C3=B8?=\n\n>From here.\n\n"
    second = f"{opening}Subject: Re\nContent-Transfer-Encoding: base64\n\nQWRhIGxlZnQu\n\n"
    one, two = read_files([write(tmp_path, "m.mbox", first + second)], root=tmp_path)
    assert (one.id_, one.text) == ("m.mbox#1@x", "# Tromsø\n\nFrom here.")
    assert two.text == "# Re\n\nAda left."
    assert list(read_files([write(tmp_path, "m.mbox", second + first + first)], root=tmp_path)) == [
        two,
        one,
    ]
