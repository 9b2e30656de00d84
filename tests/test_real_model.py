"""The whole path on the real local model and embedder, which are downloaded on first use."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from kg_llamaindex.providers.local import hub
from kg_llamaindex.providers.specs import LOCAL_LLM
from kg_llamaindex.providers.transport import Transport

pytestmark = pytest.mark.model

EXAMPLE = Path(__file__).parents[1] / "examples" / "documents" / "takeover.txt"


def test_a_document_becomes_cited_edges_and_a_cited_answer(kg):
    built = kg("build", EXAMPLE)
    assert built.status == 0
    assert "OPENAI_API_KEY is not set" in built.err
    assert "(scored)" in built.err
    edges = [row for row in map(json.loads, kg("export").out.splitlines()) if row["kind"] == "edge"]
    found = {(edge["source"], edge["type"], edge["target"]) for edge in edges}
    assert ("Halden Group (ORGANIZATION)", "ACQUIRED", "Norvik Marine (ORGANIZATION)") in found
    assert not any(kind == "ACQUIRED" and "Tessel" in target for _, kind, target in found)
    text = EXAMPLE.read_text()
    assert all(text[e["start"] : e["end"]] == e["text"] for edge in edges for e in edge["evidence"])

    answer = json.loads(kg("ask", "Who is the chief executive of Halden Group?", "--json").out)
    assert "Okafor" in answer["answer"]
    assert "Paul Okafor is the chief executive" in answer["citations"][0]["text"]
    assert not json.loads(kg("ask", "What is the capital of France?", "--json").out)["supported"]


def test_the_local_server_answers_nobody_without_its_key():
    address = Transport("local").llm._get_credential_kwargs()["base_url"]
    assert address.startswith("http://127.0.0.1:")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        direct.open(f"{address}/chat/completions", b"{}")


def test_the_dry_run_counts_the_tokens_that_the_model_reads(kg, tmp_path):
    (tmp_path / "a.txt").write_text("Norvik is in Oslo.")
    build = "build", "a.txt", "--schema", "llamaindex", "--embed", "none", "--json"
    real = json.loads(kg(*build).out)["usage"]["input_tokens"]
    estimate = json.loads(kg(*build, "--dry-run", "--store", "new.db").out)["input_tokens"]
    assert estimate == pytest.approx(real, rel=0.1)


def test_the_size_of_a_download_is_said_before_it_starts(monkeypatch, caplog):
    said = []
    monkeypatch.setattr(hub, "cached", lambda repo, name: None)
    monkeypatch.setattr(hub, "hf_hub_download", lambda repo, name: said.append(caplog.text) or name)
    with caplog.at_level("INFO", "kg_llamaindex"):
        hub.fetch(LOCAL_LLM, ["model.safetensors"])
    assert f"Downloading {LOCAL_LLM} (3.4 GB)" in said[0]
