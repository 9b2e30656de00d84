"""LlamaIndex models of any name, for a server that speaks OpenAI's protocol."""

from functools import cache
from typing import Any

import openai
from llama_index.core.llms import LLMMetadata
from llama_index.llms.openai import OpenAI
from pydantic import Field, PrivateAttr

from kg_llamaindex.llamaindex.batch_embedding import BatchEmbedding
from kg_llamaindex.providers.prices import window_of
from kg_llamaindex.providers.specs import Spec

UNKNOWN_CONTEXT_WINDOW = 8192


class CompatibleLLM(OpenAI):
    """A chat model of any name. LlamaIndex's own class knows only OpenAI's."""

    context_window: int | None = None
    api_key: str | None = Field(default=None, repr=False, exclude=True)

    @property
    def metadata(self) -> LLMMetadata:
        """Describe the model without needing to recognise its name."""
        return _metadata(self, self.context_window)

    @property
    def _tokenizer(self) -> None:
        return None

    def _should_use_structure_outputs(self) -> bool:
        return True

    def _get_aclient(self) -> openai.AsyncOpenAI:
        # A kept connection would outlive the event loop that opened it.
        settings = self._get_credential_kwargs(is_async=True)
        settings["default_headers"] = {**(self.default_headers or {}), "Connection": "close"}
        return openai.AsyncOpenAI(**settings)


class CompatibleEmbedding(BatchEmbedding):
    """An embedding model of any name."""

    tokens_used: int = 0
    dimensions: int | None = None
    _client: openai.OpenAI = PrivateAttr()

    def __init__(self, client: openai.OpenAI, spec: Spec, dimensions: int | None) -> None:
        # 32 inputs of the most tokens allowed stay under OpenAI's limit for one request.
        super().__init__(model_name=spec.name, embed_batch_size=32)
        self._client, self.dimensions = client, dimensions

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        reply = self._client.embeddings.create(
            model=self.model_name.partition(":")[2],
            input=[_within_limit(text) if text.strip() else "-" for text in texts],
            dimensions=self.dimensions or openai.omit,
        )
        self.tokens_used += (reply.usage and reply.usage.total_tokens) or 0
        # Gemini leaves out an index of 0.
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]


def _within_limit(text: str) -> str:
    """An input may have 8,192 tokens, and no token is shorter than a byte."""
    return text.encode()[:8190].decode(errors="ignore")


@cache
def of_any_name(kind: type, seller: str | None) -> type:
    """Return a subclass of an integration that describes a model without knowing its name."""

    def metadata(llm: Any) -> LLMMetadata:
        window = getattr(llm, "context_window", None) or window_of(llm.model, seller)
        return _metadata(llm, window)

    members = {"metadata": property(metadata), "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members)


def _metadata(llm: Any, window: int | None) -> LLMMetadata:
    return LLMMetadata(
        context_window=window or UNKNOWN_CONTEXT_WINDOW,
        num_output=llm.max_tokens or -1,
        is_chat_model=True,
        is_function_calling_model=True,
        model_name=llm.model,
    )
