"""Naming models, their defaults and their settings."""

import inspect
import json
import sys
import threading
from pathlib import Path

import pytest
from llama_index.llms.openai import OpenAI
from msgspec.structs import replace
from openai.types.shared import chat_model

from kg_llamaindex import EvidenceGraphIndex, InputError, ModelError
from kg_llamaindex.derivation import refiltering
from kg_llamaindex.errors import MissingExtraError
from kg_llamaindex.providers import retry
from kg_llamaindex.providers.requests import Reply
from kg_llamaindex.providers.specs import OPENAI_LLM
from kg_llamaindex.providers.transport import Transport
from kg_llamaindex.storage import records
from tests.support.graphs import built, documents, facts, new_index
from tests.support.script import ScriptedLLM, reader
from tests.support.server import Completion, Fault, Server

TEXT = "Ada Lund founded Norvik."
MANY = {f"d{n}": f"Ada Lund founded Firm{n}." for n in range(30)}


def test_the_default_model_has_no_announced_shutdown_and_has_a_price_and_a_window(server):
    listed, _, deprecated = inspect.getsource(chat_model).partition("Deprecated values")
    assert f'"{OPENAI_LLM.formerly}"' in deprecated
    assert f'"{OPENAI_LLM.model}"' in listed
    assert f'"{OPENAI_LLM.model}"' not in deprecated
    transport = Transport(OPENAI_LLM)
    assert min(transport.price) > 0
    assert transport.window > 100_000


def test_a_store_built_with_the_former_default_makes_no_new_call(server, kg):
    Path("a.txt").write_text(TEXT)
    kg("build", "a.txt", "--llm", "openai:gpt-4.1-mini")
    assert "--reextract" not in kg("build", "a.txt").err
    assert kg("build", "a.txt", "--rebuild").status == 0
    assert len(server.requests) == 1
    kg("build", "a.txt", "--reextract", "--llm", OPENAI_LLM.name)
    assert [body["model"] for body in server.requests] == ["gpt-4.1-mini", OPENAI_LLM.model]


def test_the_model_and_the_embedder_may_be_at_addresses_that_get_no_key_of_openais(server, kg):
    Path("a.txt").write_text(TEXT)
    with Server() as writer, Server() as embedder:
        models = "--llm", f"compatible:m@{writer.url}", "--embed", f"compatible:e@{embedder.url}"
        assert kg("build", "a.txt", *models).status == 0
        assert "KG_EMBED_URL" in kg("search", "Norvik").err
        assert "Ada Lund" in kg("search", "Norvik", *models[2:]).out
    assert (len(writer.requests), writer.embedded, embedder.requests) == (1, [], [])
    assert (server.requests, server.embedded, embedder.embedded[-1]) == ([], [], "Norvik")
    assert "sk-test" not in str(writer.keys + embedder.keys)


@pytest.mark.parametrize(
    ("spec", "remedy"),
    [
        ("gpt-6-luna", "PROVIDER:MODEL"),
        ("compatible:m", "compatible:m@URL"),
        ("openai:m@http://127.0.0.1:1/v1", "compatible:m@URL"),
        ("compatible:m@http://me:hunter2@127.0.0.1/v1", "KG_LLM_KEY"),
        ("anthropic:m", "ANTHROPIC_API_KEY is not set"),
        ("azure:m", "AZURE_OPENAI_ENDPOINT is not set"),
    ],
)
def test_a_name_that_cannot_be_opened_says_how_to_mend_it(kg, spec, remedy):
    Path("a.txt").write_text(TEXT)
    result = kg("build", "a.txt", "--llm", spec, "--embed", "none")
    assert (result.status, remedy in result.err, "hunter2" in result.err) == (1, True, False)


def test_a_missing_integration_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_index.llms.google_genai", None)
    with pytest.raises(MissingExtraError, match=r"\.\[gemini\]"):
        Transport("gemini:m")


@pytest.mark.parametrize(
    ("served", "embedder"), [(["m"], "local:"), (["text-embedding-3-small"], "openai:")]
)
def test_openais_embedder_is_not_asked_of_a_server_that_lacks_it(server, served, embedder):
    server.models = served
    index = EvidenceGraphIndex.from_existing(llm="openai:m")
    assert index.estimate(documents(d=TEXT)).embedding_tokens == 6 * (embedder == "openai:")


def test_the_effort_is_low_unless_set_and_is_dropped_where_it_is_refused(server, caplog):
    own = OpenAI(model="house", api_base=server.url, reasoning_effort="medium")
    for options in ({"llm": "openai:m"}, {"llm": own}, {"llm": own, "effort": "high"}):
        built(options=options, d=TEXT)
    assert [body["reasoning_effort"] for body in server.requests] == ["low", "medium", "high"]
    refusal = Fault(400, '"m" does not support thinking')
    server.refuse = lambda body: "reasoning_effort" in body and refusal
    assert len(facts(built(options={"llm": "openai:m", "effort": "high"}, d=TEXT))) == 1
    assert "without the effort that was set" in caplog.text
    with pytest.raises(InputError, match="on the model object"):
        built(options={"llm": ScriptedLLM(), "effort": "high"}, d=TEXT)


def test_another_effort_is_another_request_and_reaches_llamaindexs_engines(server):
    built("kg.db", {"llm": "openai:m"}, d=TEXT)
    index = new_index("kg.db", llm="openai:m", effort="high")
    index.insert_documents(documents(d=TEXT), reextract=True)
    server.script = "Ada."
    index.as_chat_engine().chat("Who founded Norvik?")
    assert [body["reasoning_effort"] for body in server.requests] == ["low", "high", "high"]


def test_a_server_that_ignores_the_response_format_still_sees_the_shape(server):
    built(options={"llm": "openai:m"}, d=TEXT)
    assert '"enum":["PERSON"' in server.prompts[0]


def test_json_that_a_server_takes_for_thoughts_is_read(server):
    server.script = lambda prompt: Completion("", thought=reader(prompt))
    assert len(facts(built(options={"llm": "openai:m"}, d=TEXT))) == 1


def test_a_short_prompt_that_was_cut_to_the_context_is_noticed(server):
    server.script = lambda prompt: Completion(reader(prompt), prompt_tokens=512)
    [failure] = built(options={"llm": "openai:m"}, d=TEXT).last_report.failures
    assert "OLLAMA_CONTEXT_LENGTH" in failure.reason


@pytest.mark.parametrize(
    ("said", "likely", "chance"),
    [
        ("Yes", {"Yes": -0.1, "No": -2.4}, 0.909),
        ("**No**, it does not.", {"**": -0.1, "Yes": -3}, 0),
        ("Norvik is named there, so the answer is yes.", {"Nor": -0.1, "No": -3}, 1),
        ("Answer: No", {}, 0),
    ],
)
def test_a_verdict_needs_no_probabilities_and_uses_only_its_own(said, likely, chance):
    assert Reply(said, False, tuple(likely.items())).probability_of_yes() == chance


@pytest.fixture
def hanging(server):
    released = threading.Event()
    yield lambda prompt: released.wait(20) and "late"
    released.set()


def test_a_provider_that_hangs_is_said_to_and_stops_the_run(server, hanging, monkeypatch):
    monkeypatch.setattr(retry, "PATIENCE", 0.05)
    server.script, events = hanging, []
    options = {"llm": "openai:m", "request_timeout": 0.5, "on_event": events.append}
    with pytest.raises(ModelError, match=r"No request succeeds.*--request-timeout"):
        built(options=options, **MANY)
    assert len(server.requests) <= 12
    assert any(e.kind == "waiting" and "Waiting for m" in e.reason for e in events)


def test_the_fallback_takes_over_from_a_provider_that_hangs(server, hanging):
    server.refuse = lambda body: body["model"] == "m" and hanging("")
    options = {"llm": "openai:m", "fallback_llm": "openai:spare", "request_timeout": 1}
    assert len(facts(built(options=options, **dict(list(MANY.items())[:4])))) == 4


def test_a_pause_that_the_provider_asks_for_is_explained(server, kg):
    Path("a.txt").write_text(TEXT)
    faults = iter([Fault(429, "Slow down.", headers={"Retry-After": "1"})])
    server.refuse = lambda body: next(faults, None)
    assert "again in 1 s. m answered HTTP 429" in kg("build", "a.txt", "--llm", "openai:m").err


def test_a_server_that_takes_ten_inputs_gets_smaller_batches_from_then_on(server):
    refused = []

    def refuse(texts):
        if len(texts) > 10:
            refused.append(len(texts))
            return Fault(400, "batch size is invalid, it should not be larger than 10.")

    server.refuse_inputs = refuse
    assert len(facts(built(options={"embed_model": "openai:e"}, **MANY))) == len(MANY)
    assert set(MANY.values()) <= set(server.embedded)
    assert 0 < len(refused) < 5


def test_dimensions_that_cannot_be_had_are_refused(server):
    with pytest.raises(ModelError, match="64 dimensions, not the 8"):
        built(options={"embed_model": "openai:e", "dimensions": 8}, d=TEXT)
    with pytest.raises(InputError, match="on the object"):
        built(options={"dimensions": 8}, d=TEXT)


def test_an_embedder_gets_its_prefixes_unless_the_store_was_begun_without(server):
    options = {"embed_model": "openai:intfloat/multilingual-e5-large"}
    index = built("kg.db", options, d=TEXT)
    index.as_retriever().retrieve("Who?")
    assert {f"passage: {TEXT}", "query: Who?"} <= set(server.embedded)

    as_format_1 = replace(index._backend.read(records.settings_of), embeds_plainly=True)
    index._backend.write(lambda writer: refiltering._save(writer, as_format_1))
    server.embedded.clear()
    built("kg.db", options, e="Bo Ek founded Tessel.").as_retriever().retrieve("Who?")
    assert ":" not in "".join(server.embedded)
    index.insert_documents(documents(d=TEXT), rebuild=True)
    assert f"passage: {TEXT}" in server.embedded


def test_a_local_embedder_that_pools_in_another_way_is_refused_by_name(tmp_path):
    (tmp_path / "odd" / "1_Pooling").mkdir(parents=True)
    (tmp_path / "odd/1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_max_tokens": True})
    )
    for model, why in (
        (tmp_path / "odd", "max_tokens"),
        ("Qwen/Qwen3-Embedding-0.6B", "last token"),
    ):
        with pytest.raises(ModelError, match=why):
            built(options={"embed_model": f"local:{model}"}, d=TEXT)
