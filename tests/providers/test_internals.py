"""Each private member of LlamaIndex and Ray that the package relies on is still there."""

import pytest
from google.genai.types import GenerateContentConfig
from llama_index.core import MockEmbedding, Settings
from llama_index.core.node_parser import MarkdownNodeParser
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.bedrock_converse import BedrockConverse
from llama_index.llms.google_genai import GoogleGenAI
from llama_index.llms.openai import OpenAI

from kg_llamaindex.ingestion import ray_internals
from kg_llamaindex.llamaindex.compatible import CompatibleLLM
from kg_llamaindex.llamaindex.local_llm import LocalLLM
from kg_llamaindex.providers import internals
from tests.support.script import ScriptedLLM


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("llm", ScriptedLLM()),
        ("embed_model", MockEmbedding(2)),
        ("node_parser", MarkdownNodeParser()),
        ("transformations", [MarkdownNodeParser()]),
    ],
)
def test_settings_show_what_was_chosen(name, value):
    assert internals.chosen(name) is None
    setattr(Settings, name, value)
    assert internals.chosen(name) is value


def test_the_hooks_that_we_override_are_openais_and_are_all_listed():
    assert all(name in vars(OpenAI) for name in internals.OVERRIDDEN)
    private = {n for kind in (CompatibleLLM, LocalLLM) for n in vars(kind) if n in vars(OpenAI)}
    hooks = {
        name for name in private if name.startswith("_") and not name.startswith(("__", "_abc"))
    }
    assert hooks == set(internals.OVERRIDDEN)


def test_clients_are_where_we_look():
    llm = OpenAI(api_key="k")
    assert internals.openai_client(llm) is internals.client_of(llm)
    assert internals.client_of(Anthropic(api_key="k")).api_key == "k"
    assert internals.client_of(BedrockConverse("m", client="given")) == "given"


def test_geminis_configuration_and_login_are_where_we_look():
    config, limits = GenerateContentConfig(seed=7), {"max_tokens": 1, "context_window": 1}
    llm = GoogleGenAI("m", "k", generation_config=config, http_options={"timeout": 9}, **limits)
    assert (internals.gemini_config(llm)["seed"], internals.gemini_login(llm)) == (7, ("k", 9))


def test_rays_members_exist_and_are_put_back():
    def now():
        return [getattr(owner, name) for owner, name, _ in ray_internals._MEMBERS]

    before = now()
    with ray_internals.kept_to_this_machine():
        assert now() == [value for _, _, value in ray_internals._MEMBERS]
    assert now() == before
