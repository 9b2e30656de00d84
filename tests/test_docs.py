"""The manual's examples run as written, against the scripted server."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from kg_llamaindex import GraphSchema
from kg_llamaindex.cli.parser import build_parser
from tests.support.graphs import built, facts, imported

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(text, id=page.name)
        for page in PAGES
        for text in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, server, tmp_path, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    exec(code, {})
    assert capsys.readouterr().out.strip()
    assert server.requests or "llm" not in code


@pytest.mark.parametrize("text", blocks("yaml"))
def test_schema_examples_load(text, tmp_path):
    (tmp_path / "schema.yaml").write_text(text)
    assert GraphSchema.load("schema.yaml").rules


@pytest.mark.parametrize("text", blocks("toml"))
def test_settings_examples_load(text, tmp_path, kg):
    (tmp_path / "kg.toml").write_text(text)
    assert "no store at graphs/kg.db" in kg("stats").err


@pytest.mark.parametrize("text", [block for block in blocks("sh") if "kg " in block.values[0]])
def test_commands_in_examples_exist(text):
    for line in re.findall(r"^kg (.*?)(?: > .*)?$", text, re.MULTILINE):
        assert build_parser().parse_args(shlex.split(line, comments=True)).handler


def test_the_import_example_gives_its_fact():
    [example] = (block.values[0] for block in blocks("json") if block.id == "building.md")
    assert facts(imported(json.loads(example), schema="general")) == {
        ("Ada Lund", "FOUNDED", "Norvik")
    }


@pytest.mark.parametrize("query", blocks("cypher"))
def test_browser_queries_find_something(query, open_neo4j, neo4j):
    store = open_neo4j()
    built(store, d="Ada Lund founded Norvik.")
    query = query.replace("'default'", "$namespace")
    assert store.client.execute_query(
        query, namespace=store.namespace, database_=neo4j["database"]
    ).records


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else ()
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
