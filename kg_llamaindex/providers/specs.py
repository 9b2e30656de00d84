"""Opens models from short names such as `openai:gpt-4.1-mini` and `local`."""

import importlib
from types import ModuleType

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM

from kg_llamaindex.errors import InputError, MissingExtraError

OPENAI_LLM = "openai:gpt-4.1-mini"
OPENAI_EMBEDDER = "openai:text-embedding-3-small"
LOCAL_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LOCAL_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
OLLAMA_URL = "http://localhost:11434"
NO_EMBEDDER = "none"


def default_llm() -> str:
    """Return OpenAI if LlamaIndex finds a key for it, and otherwise the local model."""
    from llama_index.llms.openai.utils import resolve_openai_credentials

    return OPENAI_LLM if resolve_openai_credentials()[0] else "local"


def default_embedder(llm: str | None) -> str:
    """Return OpenAI's embedder beside an OpenAI model, so that text goes to no new place."""
    return OPENAI_EMBEDDER if (llm or default_llm()).lower().startswith("openai:") else "local"


def runs_locally(llm: object) -> bool:
    """Tell the built-in model from others, without importing the extra that it needs."""
    return bool(getattr(llm, "is_local", False))


def embedder_name(spec: str) -> str:
    """Return the full name of an embedding model, as a store remembers it."""
    provider, _, model = spec.partition(":")
    provider = provider.lower()
    if provider == "local":
        return f"local:{model or LOCAL_EMBEDDER}"
    if (provider == "openai" and model) or (provider == NO_EMBEDDER and not model):
        return f"{provider}:{model}".removesuffix(":")
    raise InputError(
        f"{spec!r} is not an embedding model. Use openai:MODEL, local, local:HUB_REPO or none."
    )


def open_llm(spec: str, address: str | None = None) -> LLM:
    """Return the language model that `spec` names, at another `address` than the usual if given.

    Nothing is downloaded until it is used.
    """
    from kg_llamaindex.providers.compatible import CompatibleLLM, connect

    provider, _, model = spec.partition(":")
    llm: CompatibleLLM
    if provider.lower() == "local":
        llm = _local("llm").LocalLLM(model or LOCAL_LLM)
    elif provider.lower() == "openai" and model:
        llm = CompatibleLLM.at(connect(address), model)
    elif provider.lower() == "ollama" and model:
        client = connect(address or f"{OLLAMA_URL}/v1", api_key="ollama")
        llm = CompatibleLLM.at(client, model, context_window=4096)
    else:
        raise InputError(
            f"{spec!r} is not a language model. "
            "Use openai:MODEL, ollama:MODEL, local, local:HUB_REPO or local:PATH."
        )
    llm.spec = spec
    return llm


def open_embedder(spec: str) -> BaseEmbedding | None:
    """Return the embedding model that `spec` names."""
    provider, _, model = embedder_name(spec).partition(":")
    if provider == "openai":
        from kg_llamaindex.providers.compatible import CompatibleEmbedding

        return CompatibleEmbedding(model)
    embedder: BaseEmbedding | None = _local("embedding").LocalEmbedding(model) if model else None
    return embedder


def _local(module: str) -> ModuleType:
    try:
        return importlib.import_module(f"kg_llamaindex.providers.local.{module}")
    except ModuleNotFoundError:
        feature = "The local model" if module == "llm" else "The local embedder (--embed local)"
        raise MissingExtraError(feature, "local") from None
