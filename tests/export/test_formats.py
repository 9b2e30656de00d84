import csv
import io
import json
import re

import networkx
import pytest

from kg_llamaindex import InputError, SQLiteStore
from tests.support.graphs import HOSTILE, built, documents, exported, hostile, new_index, rows
from tests.support.script import ScriptedLLM, WordEmbedding

TEXTS = {
    "a": "Ada Lünd founded Norvik. Norvik did not acquire Tessel.",
    "b": "Ada Lünd founded Norvik AS. Ada Lünd leads Norvik. Nordvik is based in Oslo.",
}


def table(kg, *options):
    return list(
        csv.DictReader(io.StringIO(kg("export", "--format", "csv", *options).out.lstrip("\ufeff")))
    )


def test_csv_has_one_kind_of_row(kg):
    built("kg.db", **TEXTS).close()
    edge = table(kg)[0]
    assert (edge["source"], edge["type"], edge["sources"]) == ("Ada Lünd (PERSON)", "FOUNDED", "2")
    assert TEXTS[edge["document"]][int(edge["start"]) : int(edge["end"])] == edge["evidence"]
    assert '["Norvik AS"]' in [row["aliases"] for row in table(kg, "--kind", "entity")]
    assert [row["code"] for row in table(kg, "--kind", "rejected")] == ["NEGATED"]


def test_graphml_and_networkx_hold_every_entity_and_edge(tmp_path):
    index = built(**TEXTS)
    index.export("graph.xml", format="graphml")
    ids = re.findall(r'<key id="(\w+)"', (tmp_path / "graph.xml").read_text())
    assert len(ids) == len(set(ids)) > 10
    expected = [(row["source"], row["target"], row["type"]) for row in rows(index, "edge")]
    for graph in (networkx.read_graphml("graph.xml"), index.to_networkx()):
        assert sorted(graph.edges(data="type")) == sorted(expected)
        assert graph.nodes["Tessel (ORGANIZATION)"]["degree"] == 0
    evidence = next(iter(index.to_networkx().edges(data="evidence")))[2]
    assert [item["document"] for item in evidence] == ["b", "a"]


def test_hostile_names_stay_text_in_files_and_the_terminal(kg, monkeypatch):
    hostile("kg.db").close()
    cells = [
        c
        for kind in ("edge", "entity", "rejected")
        for row in table(kg, "--kind", kind)
        for c in row.values()
    ]
    assert f"'{HOSTILE[1]}" in cells
    assert not any(cell.startswith("=") for cell in cells)
    graph = networkx.parse_graphml(kg("export", "--format", "graphml").out)
    assert set(HOSTILE[:2]) <= set(dict(graph.nodes(data="name")).values())
    kg("merge", HOSTILE[2], HOSTILE[1])
    for command in (
        *(["export", "--format", name] for name in ("text", "csv", "graphml", "jsonl")),
        *(["why", "Ada"], ["neighbours", "Ada"], ["search", "Ada"], ["compare"], ["decisions"]),
    ):
        shown = kg(*command)
        assert "[bold]" in shown.out, command
        assert not re.search("[\x1b\x9b\x07]", shown.out + shown.err), command


def test_sqlite_to_neo4j_and_back_gives_the_same_bytes_and_no_call(open_neo4j):
    models = {"llm": ScriptedLLM(), "embed_model": WordEmbedding()}
    first = built("one.db", models, **TEXTS)
    first.merge("Nordvik", "Norvik")
    calls, embedded = len(models["llm"].prompts), len(models["embed_model"].texts)
    first.copy_to(server := open_neo4j())
    there = new_index(server, **models)
    there.copy_to("two.db", namespace="default")
    back = new_index("two.db", **models)
    assert exported(first) == exported(there) == exported(back)
    assert len(models["embed_model"].texts) == embedded
    found = [
        [(n.node_id, round(n.score, 3)) for n in i.as_retriever().retrieve("Oslo")]
        for i in (first, there, back)
    ]
    assert found[0] == found[1] == found[2]
    for index in (there, back):
        index.insert_documents(documents(**TEXTS), rebuild=True)
        index.unmerge("Nordvik")
    assert exported(there) == exported(back) == exported(built(**TEXTS))
    assert len(models["llm"].prompts) == calls
    with pytest.raises(InputError, match="the one being copied"):
        there.copy_to(open_neo4j(), replace=True)


def test_copying_overwrites_only_when_asked(kg):
    built("kg.db", **TEXTS).close()
    built("other.db", c="Bo founded Lumen.").close()
    assert "--replace" in kg("copy", "other.db").err
    assert "Lumen" in kg("export", "--store", "other.db").out
    assert "the one being copied" in kg("copy", "./kg.db", "--replace").err
    assert json.loads(kg("copy", "other.db", "--replace", "--json").out)["documents"] == 2
    assert kg("copy", "kg.db", "--to-namespace", "twin").status == 0
    whole = kg("export").out
    assert (
        kg("export", "--store", "other.db").out == kg("export", "--namespace", "twin").out == whole
    )
    assert len(SQLiteStore("other.db")._backend.replies.documents()) == 3


def test_the_view_command_writes_a_page(kg, tmp_path):
    built("kg.db", **TEXTS).close()
    assert "kg.html in a browser" in kg("view", "Norvik").err
    assert "founded Norvik" in (tmp_path / "kg.html").read_text()
    assert "nearest valid name" in kg("view", "Norvic").err
    assert "store itself" in kg("view", "-o", "kg.db").err
