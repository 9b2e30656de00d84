"""OpenAI, and any server that speaks its protocol."""

from typing import Any

import openai
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLMMetadata
from llama_index.llms.openai import OpenAI
from llama_index.llms.openai.utils import openai_modelname_to_contextsize
from pydantic import Field, PrivateAttr

from kg_llamaindex.errors import ModelError

UNKNOWN_CONTEXT_WINDOW = 8192
_NO_KEY = "no-key"


def connect(base_url: str | None = None, api_key: str | None = None) -> openai.OpenAI:
    """Return a client that never retries. The SDK finds OPENAI_API_KEY and OPENAI_BASE_URL."""
    try:
        return openai.OpenAI(base_url=base_url, api_key=api_key, max_retries=0)
    except openai.OpenAIError:
        client = openai.OpenAI(base_url=base_url, api_key=_NO_KEY, max_retries=0)
    if client.base_url.host == "api.openai.com":
        raise ModelError(
            "OPENAI_API_KEY is not set. Set it, point OPENAI_BASE_URL at a server that needs no "
            "key, or choose the 'local' model."
        )
    return client


class CompatibleLLM(OpenAI):
    """A chat model of any name. LlamaIndex's own class knows only OpenAI's."""

    spec: str | None = None
    context_window: int | None = None
    api_key: str | None = Field(default=None, repr=False, exclude=True)

    @classmethod
    def at(cls, client: openai.OpenAI, model: str, **options: Any) -> "CompatibleLLM":
        """Return `model` on the server that `client` speaks to."""
        address: dict[str, Any] = {"api_key": client.api_key, "api_base": str(client.base_url)}
        return cls(model=model, temperature=0, timeout=600, max_retries=0, **address, **options)

    @property
    def metadata(self) -> LLMMetadata:
        """Describe the model without needing to recognise its name."""
        try:
            window = self.context_window or openai_modelname_to_contextsize(self.model)
        except ValueError:
            window = UNKNOWN_CONTEXT_WINDOW
        return LLMMetadata(
            context_window=window,
            num_output=self.max_tokens or -1,
            is_chat_model=True,
            is_function_calling_model=True,
            model_name=self.model,
        )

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


class CompatibleEmbedding(BaseEmbedding):
    """An embedding model of any name."""

    tokens_used: int = 0
    _client: openai.OpenAI = PrivateAttr()

    def __init__(self, model: str) -> None:
        # 32 inputs of the most tokens allowed stay under OpenAI's limit for one request.
        super().__init__(model_name=f"openai:{model}", embed_batch_size=32)
        self._client = connect()

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        inputs = [_within_limit(text) if text.strip() else "-" for text in texts]
        model = self.model_name.removeprefix("openai:")
        reply = self._client.embeddings.create(model=model, input=inputs)
        self.tokens_used += reply.usage.total_tokens if reply.usage else 0
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)


def _within_limit(text: str) -> str:
    """An input may have 8,192 tokens, and no token is shorter than a byte."""
    return text.encode()[:8190].decode(errors="ignore")
