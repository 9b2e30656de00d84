"""The notebooks run in a real kernel, as written and with both settings changed."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from kg_llamaindex import Neo4jStore
from tests.support.script import reader

ROOT = Path(__file__).parents[1]


def outputs(folder, settings=""):
    """Run the three in order, and return what each shows, by kind of output."""
    for name in ("examples", "notebooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.db*"))
    for file in sorted((folder / "notebooks").glob("*.ipynb")):
        notebook = nbformat.read(file, as_version=4)
        assert notebook.cells[1].source.startswith("MODEL = ")
        notebook.cells[1].source += settings
        NotebookClient(notebook, timeout=500).execute(cwd=file.parent)
        shown = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        assert any("image/png" in output.get("data", ()) for output in shown)
        yield "".join(o.get("text", "") + o.get("data", {}).get("text/html", "") for o in shown)


def check(build, query, compare):
    assert "Halden Group (ORGANIZATION) ACQUIRED Norvik Marine (ORGANIZATION)" in build
    assert "The sale is not closed yet." in build
    assert "linked by Norvik Marine" in query
    assert "'place': 'Bergen (LOCATION)'" in query
    assert "In 2010 Kari Moe" in query and "never led Tern Lines" in query
    assert "(ORGANIZATION, ACQUIRED, ORGANIZATION)" in compare


@pytest.mark.model
def test_they_run_on_the_local_model_with_no_key(tmp_path):
    check(*outputs(tmp_path))


def test_one_setting_each_switches_them_to_openai_and_neo4j(tmp_path, server, neo4j):
    said = {
        "Halden": {
            "Halden Group acquired Norvik Marine.": [1],
            "Paul Okafor leads Halden Group.": [3],
        },
        "Ingrid": {"Norvik Marine is based in Bergen.": [1, 2]},
        "Voltaris": {"Voltaris competes with Lumen Cells.": [2]},
    }

    def script(prompt):
        passage = prompt.rpartition("[1]")[2]
        facts = next((facts for word, facts in said.items() if word in passage), {})
        reply = json.loads(reader("\n".join(f"[1] {fact}" for fact in facts)))
        for relation, lines in zip(reply["relations"], facts.values(), strict=True):
            relation["lines"] = lines
        return "Bergen [1]" if "Question:" in prompt else json.dumps(reply)

    server.script = script
    with Neo4jStore(**neo4j) as store:
        if not store._backend.is_absent():
            pytest.skip("The notebooks use the default namespace, which this server has in use.")
        try:
            address = neo4j["url"].replace("//", f"//{neo4j['username']}:{neo4j['password']}@")
            check(*outputs(tmp_path, f"\nMODEL, STORE = 'openai:m', {address!r}"))
            assert store.get(ids=["Bergen"])
        finally:
            store.drop()
