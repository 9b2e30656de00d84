"""An ordinary slip on the command line costs no document and no reply."""

import io
import json
import shutil
from pathlib import Path

import pytest

from tests.support.folders import write
from tests.support.graphs import facts, new_index, record
from tests.support.script import reader

FILES = {
    "share/a.txt": "Ada Lund founded Norvik.",
    "share/deep/b.txt": "Norvik acquired Tessel.",
    "local/c.txt": "Bo Ek leads Tessel.",
}


@pytest.fixture
def run(kg_on):
    write(FILES)
    assert kg_on("build", "share", "local").status == 0
    return kg_on


@pytest.fixture
def names(store):
    return lambda: sorted(Path(id_).name for id_ in new_index(store).ref_doc_info)


@pytest.fixture
def typing(monkeypatch):
    def type_(text):
        keys = io.StringIO(text)
        keys.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", keys)

    return type_


def lines(name, *records):
    Path(name).write_text("".join(json.dumps(item) + "\n" for item in records))


def test_a_rebuild_names_what_falls_away_and_keeps_its_replies(run, server, names):
    lines("facts.jsonl", record("memo", "Cy knows Di.", ("Cy", "KNOWS", "Di")))
    run("import", "facts.jsonl")
    planned = json.loads(run("build", "local", "--rebuild", "--dry-run", "--json").out)
    assert [Path(id_).name for id_ in planned["removed"]] == ["a.txt", "b.txt", "memo"]
    done = run("build", "local", "--rebuild")
    assert (done.status, names()) == (0, ["c.txt"])
    for name in ("share/a.txt", "share/deep/b.txt", "memo"):
        assert done.err.index(f"Will remove: {name}") < done.err.index("Extracting with")
    run("build", "share")
    assert (len(names()), len(server.requests)) == (3, 3)


def test_a_rebuild_asks_in_a_terminal_and_only_if_something_would_go(run, names, typing):
    typing("n\n")
    assert run("build", "share", "local", "--rebuild").status == 0
    assert (run("build", "local", "--rebuild").status, len(names())) == (1, 3)
    lines("facts.jsonl", record("memo", "Cy knows Di.", ("Cy", "KNOWS", "Di")))
    typing("\n")
    assert (run("import", "facts.jsonl", "--rebuild").status, len(names())) == (1, 3)
    typing("y\n")
    assert (run("build", "share", "--rebuild").status, len(names())) == (0, 2)
    assert (run("build", "local", "--rebuild", "--yes").status, names()) == (0, ["c.txt"])


def test_remove_erases_the_replies_that_a_rebuild_kept(run, store):
    run("build", "local", "--rebuild")
    assert len(store._backend.replies.documents()) == 3
    assert run("remove", "share").status == 0
    assert len(store._backend.replies.documents()) == 1


def test_reextract_does_only_the_documents_given(run, server, store, names):
    server.script = lambda prompt: reader(prompt.replace("leads", "founded"))
    assert "--reextract" in run("build", "local", "--llm", "openai:better").err
    assert run("build", "local", "--llm", "openai:better", "--reextract").status == 0
    assert (len(server.requests), len(names())) == (4, 3)
    assert ("Bo Ek", "LEADS", "Tessel") not in facts(new_index(store))
    assert run("build", "local", "--rebuild", "--reextract").status == 1


def test_a_reextraction_that_fails_keeps_the_stored_claims(run, server, store):
    server.script, before = "junk", facts(new_index(store))
    done = run("build", "local", "--llm", "openai:worse", "--reextract")
    assert (done.status, facts(new_index(store))) == (3, before)
    assert "stored version is kept" in done.err


@pytest.mark.parametrize("given", [["local"], ["share", "local"], [".", "share"]])
@pytest.mark.parametrize("is_mount_point", [False, True])
def test_a_folder_that_is_away_is_not_pruned(run, server, names, given, is_mount_point):
    shutil.rmtree("share")
    if is_mount_point:
        Path("share").mkdir()
    done = run("build", *given, "--prune")
    assert len(names()) == 3
    assert f"kg remove {Path('share').resolve()}" in done.err
    assert done.status == (3 if "share" in given and not is_mount_point else 0)
    write(FILES)
    run("build", "share", "local", "--prune")
    assert len(server.requests) == 3


def test_a_folder_that_is_gone_for_good_is_removed_as_advised(run, store, names, typing):
    shutil.rmtree("share")
    assert "may only be away" in run("build", "local", "--prune", "--dry-run").err
    typing("n\n")
    assert (run("remove", "share").status, len(names())) == (1, 3)
    assert "share/deep/b.txt" in run("remove", "share", "--yes").err
    assert (names(), len(store._backend.replies.documents())) == (["c.txt"], 1)


def test_a_mistyped_path_is_still_refused_when_pruning(run):
    assert "no file or folder" in run("build", "shrae", "--prune").err


def test_what_was_deleted_or_has_turned_up_elsewhere_is_pruned(run, server, store, names):
    shutil.rmtree("share/deep")
    assert "Removed: share/deep/b.txt" in run("build", "share", "--prune").err
    Path("share").rename("moved")
    done = run("build", "moved", "--prune")
    assert "away" not in done.err
    assert (names(), len(server.requests)) == (["a.txt", "c.txt"], 3)
    assert str(Path("moved/a.txt").resolve()) in new_index(store).ref_doc_info


def test_two_roots_never_share_an_id_or_prune_each_other(kg_on, store, names):
    write({"a/readme.txt": FILES["share/a.txt"], "a/own.txt": "Hello."})
    write({"b/readme.txt": FILES["local/c.txt"], "b/other.txt": "Goodbye."})
    kg_on("build", "a", "--root", "a")
    done = kg_on("build", "b", "--root", "b", "--prune")
    assert done.status == 3
    assert "a/readme.txt" in done.err and "b/readme.txt" in done.err
    assert facts(new_index(store)) == {("Ada Lund", "FOUNDED", "Norvik")}
    assert names() == ["other.txt", "own.txt", "readme.txt"]


@pytest.mark.parametrize("bring", [shutil.move, shutil.copytree])
def test_a_corpus_that_was_moved_or_copied_updates_in_place(kg_on, server, store, bring):
    write({f"old/{name}": text for name, text in FILES.items()})
    kg_on("build", "old", "--root", "old")
    bring("old", "new")
    assert "3 unchanged" in kg_on("build", "new", "--root", "new").err
    write({"new/local/c.txt": "Bo Ek founded Tessel."})
    Path("new/share/a.txt").unlink()
    done = kg_on("build", "new", "--root", "new", "--prune")
    assert "1 updated, 1 unchanged, 1 removed" in done.err
    assert len(server.requests) == 4


def test_a_file_deleted_during_a_move_is_pruned(kg_on, names):
    write({f"old/{name}": text for name, text in FILES.items()})
    kg_on("build", "old", "--root", "old")
    shutil.move("old", "new")
    Path("new/share/a.txt").unlink()
    kg_on("build", "new", "--root", "new", "--prune")
    assert names() == ["b.txt", "c.txt"]


def test_an_id_on_two_lines_of_an_import_is_named(kg_on, store):
    first, last = (record("m", f"Cy knows {n}.", ("Cy", "KNOWS", n)) for n in ("Di", "Ed"))
    lines("facts.jsonl", first, last)
    done = kg_on("import", "facts.jsonl", "--schema", "open")
    assert done.status == 3
    assert "facts.jsonl:1: The id 'm' is repeated at facts.jsonl:2" in done.err
    assert facts(new_index(store)) == {("Cy", "KNOWS", "Ed")}


def test_why_names_the_model_that_gave_each_fact(kg_on, server):
    write(FILES)
    server.refuse = lambda body: body["model"] == "any" and "Bo Ek" in str(body) and "junk"
    kg_on("build", "share", "local", "--fallback-llm", "openai:spare")
    assert "read by spare" in kg_on("why", "Bo Ek").out
    assert "read by any" in kg_on("why", "Ada Lund").out
    server.requests.clear()
    kg_on("build", "share", "local", "--fallback-llm", "openai:spare", "--rebuild")
    kg_on("build", "local", "--llm", "openai:spare", "--reextract")
    assert not server.requests
    server.refuse = lambda body: None
    kg_on("build", "local", "--reextract")
    assert "read by any" in kg_on("why", "Bo Ek").out


def test_commands_that_delete_say_what_they_take(run, store):
    run("never-merge", "Norvik", "Tessel")
    Path("none.jsonl").write_text("[]")
    assert "Norvik and Tessel" in run("decisions", "--set", "none.jsonl").err
    write({"more/d.txt": "Cy Dahl leads Norvik."})
    run("build", "more", "--store", "other.db")
    assert "more/d.txt" in run("copy", "other.db", "--replace").err
    assert "0 calls" in run("build", "more", "--store", "other.db").err
    assert "3 documents" in run("drop", "--yes").err
