"""A store that release abd32b8 wrote, with names that format 2 tells apart."""

import gzip
from pathlib import Path

import pytest
from llama_index.core import Document

from kg_llamaindex import StoredGraph
from kg_llamaindex.derivation.deriver import Deriver
from tests.support.graphs import exported, facts, new_index, rows
from tests.support.script import ScriptedLLM, WordEmbedding

TEXT = (
    "# Firms\n\nNorvik makes Tidal SE.\n\nHalden makes Tidal. Orsk makes Wave AB.\n\n"
    "Brevik makes Swell. Am 3. Oktober 1990 kam nichts. Ada Lund founded Norvik."
)
MADE = Document(id_="made", text=TEXT, metadata={"date": "2020"})


@pytest.fixture
def old(store):
    for packed in (Path(__file__).parent / "format-1").iterdir():
        Path(packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    llm, embedder = ScriptedLLM(), WordEmbedding()
    index = new_index(store, llm=llm, embed_model=embedder)
    with StoredGraph("store.sqlite") as graph:
        graph.copy_to(index.graph)
    return index, llm, embedder


def made(index):
    return {source: target for source, kind, target in facts(index) if kind == "CREATED"}


def keyword_hits(index):
    return [
        hit.metadata["document"]
        for hit in index.as_retriever(embed_model="none").retrieve("Москва")
    ]


def test_the_first_write_upgrades_it_with_no_model_and_keeps_its_decisions(old):
    index, llm, embedder = old
    assert (made(index)["Norvik"] == made(index)["Halden"], keyword_hits(index)) == (True, [])
    assert index.insert_documents([MADE]).unchanged == 1
    now = made(index)
    assert (now["Norvik"], now["Halden"], now["Orsk"] == now["Brevik"]) == (
        "Tidal SE",
        "Tidal",
        True,
    )
    assert (keyword_hits(index), llm.prompts, embedder.texts) == (["ru"], [], [])
    keys = index.graph.backend.read(lambda reader: [e.key for e in reader.all_entities()])
    assert len(index.graph.backend.read(lambda reader: reader.vectors("entity", keys))) == len(keys)
    assert {("Bo Ek", "WORKS_FOR", "Norvik"), ("Иван Петров", "BORN_IN", "Москва")} <= facts(index)


def test_an_interrupted_upgrade_changes_nothing(old, monkeypatch):
    index, before = old[0], exported(old[0])
    with monkeypatch.context() as patch:
        patch.setattr(Deriver, "curate", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index.graph.upgrade()
    assert exported(index) == before
    index.graph.upgrade()
    assert made(index)["Norvik"] == "Tidal SE"


def test_a_rebuild_pays_nothing_and_keeps_the_decisions(old):
    index, llm, _ = old
    index.insert_documents([MADE], rebuild=True)
    assert (llm.prompts, made(index)["Orsk"] == made(index)["Brevik"]) == ([], True)


def test_a_reply_to_a_prompt_with_less_context_still_serves(old):
    index, llm, _ = old
    index.insert(Document(id_="copy", text=TEXT, metadata={"date": "2021"}))
    assert not any("Tidal" in prompt for prompt in llm.prompts)


def test_naming_the_grown_built_in_schema_pays_nothing_until_it_is_asked_for(old):
    index, llm, embedder = old
    index = new_index(index.graph, llm=llm, embed_model=embedder, schema="general")
    report = index.insert_documents([MADE])
    assert (report.unchanged, llm.prompts, "--reextract" in report.notes[-1]) == (1, [], True)
    assert rows(index, "edge")[0]["periods"] == []
    index.insert_documents([MADE], reextract=True)
    assert all("valid_from" in prompt for prompt in llm.prompts or [""])


def test_refiltering_takes_the_present_built_in_schema(old):
    index = old[0]
    index.graph.upgrade()
    assert "doubted" not in index.stats()["edges_by_status"]
    index.refilter()
    assert index.why("Orsk", "Halden")["edges"][0]["status"] == "doubted"
