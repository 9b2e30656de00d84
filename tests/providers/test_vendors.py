"""Each provider's real SDK, through its integration, against an imitation on loopback."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.azure_openai import AzureOpenAI
from llama_index.llms.bedrock_converse import BedrockConverse

from kg_llamaindex import EvidenceGraphIndex, ModelError
from kg_llamaindex.providers import retry
from tests.support import vendors
from tests.support.graphs import built, documents, facts
from tests.support.script import reader
from tests.support.vendors import KEY, RefusedError

TEXT = "Ada Lund founded Norvik. Norvik is based in Oslo."
PROVIDERS = {
    "openai": (vendors.OpenAI, "gpt-6.1-terra", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "azure": (vendors.OpenAI, "our-own", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    "openrouter": (vendors.OpenAI, "a/b", "OPENROUTER_API_BASE", "OPENROUTER_API_KEY"),
    "anthropic": (vendors.Anthropic, "claude-new", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "gemini": (vendors.Gemini, "gemini-3.8-flash", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "bedrock": (vendors.Bedrock, "us.maker.new-v1:0", "AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID"),
}
EMBEDDERS = {"bedrock": "amazon.titan-embed-text-v2:0", "gemini": "gemini-embedding-2"}


@pytest.fixture(params=PROVIDERS)
def provider(request, server, monkeypatch):
    """A provider's imitation. `server` stands for OpenAI, and has to get nothing."""
    kind, model, address, key = PROVIDERS[request.param]
    with kind() as running:
        aws = {"AWS_SECRET_ACCESS_KEY": "s", "AWS_REGION": "r", "AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in (aws | {address: running.url, key: KEY}).items():
            monkeypatch.setenv(name, value)
        llm = f"{request.param}:{model}"
        yield SimpleNamespace(name=request.param, llm=llm, server=running, key=key)
        running.shutdown()
    assert (server.requests, server.embedded) == ([], [])


def only(*names):
    return pytest.mark.parametrize("provider", names, indirect=True)


def refusing(status, message, where=""):
    def trouble(prompt):
        if where in prompt:
            raise RefusedError(status, message)

    return trouble


def every_feature(prompt):
    if "Yes or No" in prompt:
        return "**Yes**, it does."
    if '{"numbers"' in prompt:
        return '{"numbers": [1]}'
    if "say what these facts" in prompt:
        return "They are about a firm."
    if "numbered lines" in prompt or "Question:" in prompt:
        return reader(prompt)
    return json.dumps({key: [] for key in ("entities", "edges", "relations")})


def test_a_thinking_model_serves_every_command(provider, kg):
    provider.server.script = every_feature
    Path("a.txt").write_text(TEXT)
    Path("s.yaml").write_text("name: checked\nrules: [verify]\n")
    llm = "--llm", provider.llm
    report = json.loads(
        kg("build", "a.txt", *llm, "--schema", "s.yaml", "--embed", "none", "--json").out
    )
    assert (report["edges"], report["failures"]) == (2, [])
    usage = report["usage"]
    assert (usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (3, 3000, 900)
    assert '"low"' in json.dumps(provider.server.requests[-1]).lower()
    for asked in (("Who founded Norvik?", "--effort", "high"), ("What is there?", "--global")):
        answer = json.loads(kg("ask", *asked, *llm, "--json").out)
        assert (answer["supported"], answer["truncated"]) == (True, False)
        assert "MUSING" not in answer["answer"]
    assert '"high"' in json.dumps(provider.server.requests).lower()
    assert kg("doctor", *llm).status == 0
    assert "FOUNDED" in kg("schema", "suggest", "a.txt", *llm).out


def test_a_reply_cut_at_the_limit_is_asked_for_in_halves(provider):
    provider.server.trouble = lambda prompt: "[2]" in prompt
    assert len(facts(built(options={"llm": provider.llm}, d=TEXT))) == 2


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_streamed_answer_says_whether_it_is_whole_also_inside_an_event_loop(provider, is_cut):
    provider.server.trouble = lambda prompt: is_cut
    engine = built(d=TEXT).as_query_engine(provider.llm, streaming=True)

    async def in_a_notebook():
        response = engine.query("Who founded Norvik?")
        return str(response), response.metadata["truncated"]

    text, truncated = asyncio.run(in_a_notebook())
    assert (text[:16], truncated) == ("Ada Lund -FOUNDE", is_cut)


@pytest.mark.parametrize("status", [429, 529])
def test_an_overloaded_provider_is_retried_by_one_layer_alone(provider, status):
    tries = []
    provider.server.trouble = lambda prompt: tries.append(1) or refusing(status, "Busy")(prompt)
    [failure] = built(options={"llm": provider.llm}, d=TEXT).last_report.failures
    assert (len(tries), "Busy" in failure.reason) == (retry.ATTEMPTS, True)


def test_a_bad_key_stops_the_run_and_names_its_setting(provider, monkeypatch):
    monkeypatch.setenv(provider.key, "a-wrong-key")
    setting = "AWS credentials" if provider.name == "bedrock" else provider.key
    with pytest.raises(ModelError, match=setting):
        built(options={"llm": provider.llm, "num_workers": 1}, a=TEXT, b="Bo Ek founded Tessel.")
    assert len(provider.server.requests) == 1


@only("openai", "azure", "openrouter", "gemini", "bedrock")
def test_its_embedder_is_remembered_with_its_dimensions(provider, kg):
    Path("a.txt").write_text(TEXT)
    embed = f"{provider.name}:{EMBEDDERS.get(provider.name, 'vectors')}"
    build = "build", "a.txt", "--llm", provider.llm
    assert kg(*build, "--embed", embed, "--dimensions", 32).status == 0
    assert "gives 32 dimensions" in kg("doctor", "--llm", provider.llm).out
    assert "Ada Lund" in kg("search", "nothing in common").out
    assert "--rebuild" in kg(*build, "--dimensions", 16).err


@only("anthropic")
def test_an_empty_account_stops_the_run(provider):
    provider.server.trouble = refusing(400, "Your credit balance is too low to access the API.")
    with pytest.raises(ModelError, match="Add credit"):
        built(options={"llm": provider.llm}, d=TEXT)


@only("openrouter")
def test_one_flagged_input_fails_alone_with_the_providers_words(provider):
    provider.server.trouble = refusing(403, "Your input was flagged for violence", "Tessel")
    index = built(options={"llm": provider.llm}, a="Bo Ek founded Tessel.", b=TEXT)
    [failure] = index.last_report.failures
    assert ("flagged for violence" in failure.reason, len(facts(index))) == (True, 2)


@only("openai")
def test_a_request_too_large_for_the_rate_limit_is_split(provider):
    provider.server.trouble = refusing(429, "Request too large on tokens per min", "[2]")
    assert len(facts(built(options={"llm": provider.llm}, d=TEXT))) == 2


@only("azure")
@pytest.mark.parametrize("model", ["our-own", "gpt-6-luna"])
def test_an_azure_object_keeps_its_endpoint_and_key_and_openai_gets_nothing(provider, model):
    login = {"azure_endpoint": provider.server.url, "api_key": KEY, "api_version": "2025-01-01"}
    llm = AzureOpenAI(model=model, engine="deployed", **login)
    before = llm.model_dump()
    index = EvidenceGraphIndex.from_existing(llm=llm)
    assert not index.estimate(documents(d=TEXT)).embedding_tokens
    index = built(options={"llm": llm}, d=TEXT)
    assert len(facts(index)) == 2
    assert index.as_query_engine().query("Who founded Norvik?").metadata["supported"]
    assert {body["model"] for body in provider.server.requests} == {"deployed"}
    assert (type(llm), llm.model_dump()) == (AzureOpenAI, before)


@only("anthropic", "bedrock")
def test_a_callers_object_at_its_defaults_gets_room_to_reply_and_one_retry_layer(provider):
    kind = Anthropic if provider.name == "anthropic" else BedrockConverse
    options = {"region_name": "r"} if kind is BedrockConverse else {}
    llm, tries = kind(model="a-new-model", **options), []
    assert len(facts(built(options={"llm": llm}, d=TEXT))) == 2
    provider.server.trouble = lambda prompt: tries.append(1) or refusing(503, "Busy")(prompt)
    assert not built(options={"llm": llm}, d=TEXT).last_report.ok
    assert (len(tries), llm.max_tokens, llm.max_retries) == (retry.ATTEMPTS, 512, 10)
