"""The one place that reaches into LlamaIndex's private members, where it offers no other way.

`tests/providers/test_internals.py` fails when one of them changes.
"""

import sys
from typing import Any, Literal

OVERRIDDEN = (
    "_get_aclient",
    "_get_credential_kwargs",
    "_get_model_kwargs",
    "_should_use_structure_outputs",
    "_tokenizer",
)
"""The hooks of LlamaIndex's `OpenAI` that our subclasses of it replace."""


def chosen(name: Literal["llm", "embed_model", "node_parser", "transformations"]) -> Any:
    """Return what is set in `Settings`. Its public properties would open a default instead."""
    core = sys.modules.get("llama_index.core")
    return getattr(core.Settings, f"_{name}") if core else None


def client_of(model: Any) -> Any:
    """Return the SDK's client that a model holds, if it holds one."""
    return getattr(model, "_client", None)


def set_client(model: Any, client: Any) -> None:
    """Give our own copy of a model another client."""
    model._client = client


def openai_client(llm: Any) -> Any:
    """Return the client of an OpenAI model, making it if need be."""
    return llm._get_client()


def gemini_config(llm: Any) -> dict[str, Any]:
    """Return what a Gemini model sends with every request."""
    return dict(llm._generation_config)


def set_gemini_config(llm: Any, config: dict[str, Any]) -> None:
    """Change that on our own copy of the model."""
    llm._generation_config = config


def gemini_login(model: Any) -> tuple[str | None, int | None]:
    """Return a Gemini model's key, and its timeout in milliseconds."""
    client = model._client._api_client
    return client.api_key, client._http_options.timeout
