import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from kg_llamaindex.cli.parser import build_parser
from tests.support.graphs import record
from tests.support.script import reader
from tests.support.server import Fault


@pytest.fixture
def docs(tmp_path, server):
    for name, text in {
        "a/note.txt": "Ada Lund founded Norvik.",
        "b/note.txt": "Norvik did not acquire Tessel. Norvik is based in Oslo.",
    }.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True)
        (tmp_path / "docs" / name).write_text(text)
    return tmp_path / "docs"


def as_json(result):
    return json.loads(result.out)


def test_help_imports_nothing_heavy():
    script = "import sys; from kg_llamaindex.cli.main import main; main([]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "argparse" in loaded
    assert not {"llama_index", "pydantic", "rich", "numpy"} & set(loaded)


def test_every_command_and_option_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    [commands] = (action.choices for action in build_parser()._actions if action.dest == "command")
    flags = {
        action.option_strings[0]
        for command in commands.values()
        for action in command._actions
        if action.option_strings
    }
    assert [name for name in commands if f"kg {name}" not in manual] == []
    assert [flag for flag in flags - {"-h"} if flag not in manual] == []


def test_build_says_which_model_and_what_was_kept_and_rejected(kg, docs):
    result = kg("build", "docs")
    assert (result.status, result.out) == (0, "")
    assert "'openai:gpt-6-luna', as OPENAI_API_KEY is set" in result.err
    assert "2 kept, 0 merged as duplicates, 1 rejected (1 NEGATED)" in result.err
    assert as_json(kg("stats", "--json"))["relation_types"] == {"FOUNDED": 1, "LOCATED_IN": 1}
    assert not any(b"test-secret" in file.read_bytes() for file in Path().glob("kg.db*"))


def test_each_reading_command_shows_its_quotes(kg, docs):
    kg("build", "docs")
    for command in (
        ["export", "--format", "text"],
        ["why", "ada lund"],
        ["neighbours", "Norvik"],
        ["path", "Ada Lund", "Oslo"],
        ["search", "Ada"],
        ["ask", "Who is Ada?"],
    ):
        result = kg(*command)
        assert (result.status, "Ada Lund founded Norvik." in result.out) == (0, True), command
        assert "docs/a/note.txt, characters 0-24" in result.out
    assert "Rejected by the rule negation" in kg("why", "Norvik", "Tessel").out
    assert "Nothing to check" in kg("check").err
    assert "NEGATED 1" in kg("stats").out


def test_search_prints_one_line_for_each_question(kg, docs, monkeypatch):
    kg("build", "docs")
    monkeypatch.setattr(sys, "stdin", io.StringIO("Ada Lund\n\nOslo\r\n"))
    lines = list(map(json.loads, kg("search", "-", "--json", "--top-k", 1).out.splitlines()))
    assert [(line["question"], len(line["results"])) for line in lines] == [
        ("Ada Lund", 1),
        ("", 0),
        ("Oslo", 1),
    ]
    assert lines[2]["results"][0]["document"] == str(docs / "b/note.txt")
    assert as_json(kg("search", "Ada", "--json", "--where", "file_name=other"))["results"] == []


def test_ids_do_not_depend_on_the_folder_that_the_command_runs_in(kg, docs, server, monkeypatch):
    kg("build", ".")
    monkeypatch.chdir(docs / "a")
    assert (
        as_json(kg("build", "note.txt", "../b", "--store", "../../kg.db", "--json"))["unchanged"]
        == 2
    )
    assert len(server.requests) == 2


@pytest.mark.parametrize("root", [[], ["--root", "docs"]])
def test_prune_drops_missing_files_and_a_moved_one_costs_nothing(kg, docs, server, root):
    (docs / "rows.jsonl").write_text('{"id": "x", "text": "One."}\n{"id": "y", "text": "Two."}\n')
    kg("build", "docs", *root)
    (docs / "a/note.txt").rename(docs / "moved.txt")
    (docs / "rows.jsonl").write_text('{"id": "x", "text": "One."}\n')
    assert as_json(kg("build", "docs/b", "--json", *root))["removed"] == []
    planned = as_json(kg("build", "docs", "--prune", "--dry-run", "--json", *root))
    report = as_json(kg("build", "docs", "--prune", "--json", *root))
    assert report["removed"] == planned["removed"]
    assert [Path(id_).name for id_ in report["removed"]] == ["note.txt", "rows.jsonl#y"]
    assert (report["edges"], len(server.requests)) == (2, 4)


def test_remove_takes_a_path_and_removes_nothing_if_one_is_unknown(kg, docs):
    kg("build", "docs")
    refused = kg("remove", "docs/a/note.txt", "docs/b/nte.txt")
    assert (refused.status, "b/note.txt" in refused.err) == (1, True)
    assert as_json(kg("remove", "docs/a/note.txt", "--json")) == {
        "removed": [str(docs / "a/note.txt")],
        "entities": 3,
        "edges": 1,
    }


def test_refilter_shows_the_edges_gained_and_lost(kg, docs):
    kg("build", "docs")
    edge = "Norvik (ORGANIZATION) -ACQUIRED-> Tessel (ORGANIZATION)"
    assert (
        kg("refilter", "--no-rules", "--dry-run").out
        == kg("refilter", "--no-rules").out
        == f"+ {edge}\n"
    )
    assert kg("refilter").out.startswith(f"- {edge}  (NEGATED: ")


def test_a_dry_run_makes_no_file_and_no_request(kg, docs, server):
    estimate = as_json(
        kg("build", "docs", "--dry-run", "--json", "--price", 1, 0, "--embed", "none")
    )
    assert (estimate["calls"], estimate["cost"]) == (2, estimate["input_tokens"] / 1e6)
    assert "unknown; give --price" in kg("build", "docs", "--dry-run", "--llm", "openai:house").out
    assert (server.requests, list(Path().glob("kg.db*"))) == ([], [])


def test_exit_statuses(kg, docs, server):
    assert [
        kg(*words).status
        for words in (["stats"], ["build", "nowhere"], ["build", "docs", "--schema", "x"])
    ] == [1, 1, 1]
    assert [kg(*words).status for words in ([], ["build"], ["search", "x", "--top-k", "0"])] == [
        2,
        2,
        2,
    ]
    assert not Path("kg.db").exists()
    (docs / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    server.script = lambda prompt: Fault(400) if "Oslo" in prompt else reader(prompt)
    result = kg("build", "docs")
    assert (
        result.status,
        "Failed: docs/broken.pdf" in result.err,
        "Failed: docs/b/note.txt" in result.err,
    ) == (3, True, True)
    assert (kg("ask", " ").status, kg("stats", "--namespace", "other").status) == (1, 1)


def test_an_empty_graph_gets_its_likely_cause(kg, docs, server):
    server.script = '{"entities": [], "relations": []}'
    assert "The graph has no edges. No relation was claimed." in kg("build", "docs").err


def test_ollama_is_asked_at_its_own_address_without_the_openai_key(kg, docs, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removesuffix("/v1").removeprefix("http://"))
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert (
        as_json(kg("build", "docs", "--llm", "ollama:qwen3:8b", "--embed", "none", "--json"))[
            "edges"
        ]
        == 2
    )
    assert server.requests[0]["model"] == "qwen3:8b"


def test_import_goes_on_past_a_bad_line_and_its_text_stays_text(kg, tmp_path):
    name = "[bold]\x1b[2J\x9bAda"
    line = json.dumps(record("d", f"{name} met Bo.", (name, "MET", "Bo")))
    (tmp_path / "facts.jsonl").write_text(f"{{broken\n{line}\n")
    result = kg("import", "facts.jsonl", "--schema", "open", "--embed", "none")
    assert (result.status, "facts.jsonl:1" in result.err) == (3, True)
    for command in (["why", "Bo"], ["search", "Bo"], ["export"], ["search", "Bo", "--json"]):
        shown = kg(*command).out
        assert "[bold]" in shown
        assert not {"\x1b", "\x9b"} & set(shown)


def test_drop_asks_first(kg, docs, monkeypatch):
    kg("build", "docs")
    for answer, status in (("", 1), ("n\n", 1), ("yes\n", 0)):
        assert kg("stats").status == 0
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        assert kg("drop").status == status
    assert kg("stats").status == kg("drop", "--yes").status == 1


def test_schemas_are_listed_shown_as_files_that_load_and_checked(kg, docs, tmp_path):
    assert len(as_json(kg("schema", "list", "--json"))["schemas"]) == 6
    kg("build", "docs")
    (tmp_path / "own.yaml").write_text(kg("schema", "show").out)
    assert as_json(kg("schema", "show", "own.yaml", "--json")) == as_json(
        kg("schema", "show", "general", "--json")
    )
    (tmp_path / "own.yaml").write_text("name: own\nrelations:\n  OWNS: {source: [PERSON]}\n")
    result = kg("schema", "check", "own.yaml")
    assert ("own is valid" in result.out, "endpoint_types has no effect" in result.err) == (
        True,
        True,
    )
