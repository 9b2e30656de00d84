"""Google's Gemini API."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM, ChatMessage, ChatResponse

from kg_llamaindex.errors import KgError
from kg_llamaindex.providers import internals
from kg_llamaindex.providers.faults import Complaint
from kg_llamaindex.providers.prices import Price, price_of, window_of
from kg_llamaindex.providers.specs import Spec, Tuning
from kg_llamaindex.providers.vendors.vendor import (
    Call,
    Outcome,
    Vendor,
    ending_of,
    field,
    required,
)

_ENDED_EARLY = re.compile(r"Response was terminated early: (\w+)")
_LEAST_WINDOW, _USUAL_REPLY_LIMIT = 32_000, 8192
_LEVELS = {"none": "minimal", "xhigh": "high", "max": "high"}
_BUDGETS = {"none": 0, "minimal": 512, "low": 1024, "medium": 8192}
"""Tokens of thought, for the models that take no level. Above these, the model decides."""


class Gemini(Vendor):
    """Its integration raises where a reply ends at the limit, and starts an event loop to send."""

    module, extra, seller = "llama_index.llms.google_genai.base", "gemini", "google"
    key_setting, address_setting = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    optional = {"effort": ("thinking",), "json_schema": ("schema",), "json_object": ("json mode",)}

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        # With both limits it does not ask the server for them. With a configuration it sends none.
        llm: LLM = self.load("llama_index.llms.google_genai").GoogleGenAI(
            spec.model,
            max_tokens=_USUAL_REPLY_LIMIT,
            context_window=window_of(spec.model, self.seller) or _LEAST_WINDOW,
            generation_config=self.load("google.genai.types").GenerateContentConfig(),
            **self._login(timeout),
        )
        return llm

    def open_embedder(self, spec: Spec, dimensions: int | None, timeout: float) -> BaseEmbedding:
        kind = self.load("llama_index.embeddings.google_genai").GoogleGenAIEmbedding
        size = dimensions and {"output_dimensionality": dimensions}
        embedder: BaseEmbedding = kind(
            spec.model,
            embedding_config=size,
            embed_batch_size=100,
            retries=1,
            **self._login(timeout),
        )
        return embedder

    def check_tuning(self, tuning: Tuning) -> None:
        pass

    def secret_of(self, model: Any) -> object:
        return internals.gemini_login(model)[0]

    def price(self, name: str, address: str | None = None) -> Price | None:
        return price_of(name.removeprefix("models/"), self.seller)

    def options(self, llm: Any, call: Call) -> dict[str, Any]:
        config: dict[str, Any] = {}
        if call.request.json_schema and "json_object" not in call.refused:
            config["response_mime_type"] = "application/json"
            if "json_schema" not in call.refused:
                config["response_json_schema"] = call.request.json_schema
        if effort := call.effort(internals.gemini_config(llm).get("thinking_config")):
            config["thinking_config"] = (
                {"thinking_budget": _BUDGETS.get(effort, -1)}
                if "gemini-2" in llm.model
                else {"thinking_level": _LEVELS.get(effort, effort)}
            )
        if call.tuning.timeout or not internals.gemini_login(llm)[1]:
            config["http_options"] = {
                "timeout": round(1000 * (call.tuning.timeout or self.timeout))
            }
        return {"generation_config": config}

    def with_options(self, llm: Any, options: dict[str, Any]) -> Any:
        copy = llm.model_copy()
        internals.set_gemini_config(
            copy, internals.gemini_config(llm) | options["generation_config"]
        )
        return copy

    def shows_shape(self, llm: Any, call: Call) -> bool:
        return not call.refused & {"json_schema", "json_object"}

    def parts_thoughts(self, llm: Any) -> bool:
        return True

    def chat(self, llm: Any, messages: Any, **options: Any) -> ChatResponse:
        try:
            response: ChatResponse = _off_the_loop(llm.chat, messages, options)
        except (RuntimeError, ValueError) as error:
            return _ended_early(error, llm)
        return response

    def stream(self, llm: Any, messages: Any, **options: Any) -> Iterator[ChatResponse]:
        try:
            yield from _off_the_loop(llm.stream_chat, messages, options)
        except (RuntimeError, ValueError) as error:
            yield _ended_early(error, llm)

    def outcome(self, response: ChatResponse) -> Outcome:
        usage = field(response.raw, "usage_metadata")
        written = (field(usage, f"{kind}_token_count") or 0 for kind in ("candidates", "thoughts"))
        return Outcome(
            ending_of(field(response.raw, "finish_reason")),
            field(usage, "prompt_token_count"),
            sum(written),
            refusal=field(response.raw, "refusal"),
        )

    def complaint(self, error: Exception) -> Complaint | KgError | None:
        if not isinstance(error, self.load("google.genai.errors").APIError):
            return None
        pause = re.search(r"'retryDelay': '([\d.]+)s'", str(error.details))
        return Complaint(error.code, str(error.message), {"retry-after": pause and pause[1]})

    def _login(self, timeout: float) -> dict[str, Any]:
        key = required(self.key_setting, "GOOGLE_API_KEY")
        return {"api_key": key, "http_options": {"timeout": round(1000 * timeout)}}


def _off_the_loop(send: Any, messages: Any, options: dict[str, Any]) -> Any:
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, lambda: send(messages, **options)).result()


def _ended_early(error: Exception, llm: Any) -> ChatResponse:
    """The integration drops the text and the usage. A cut reply is counted at its limit."""
    found = _ENDED_EARLY.match(str(error))
    if not found and "no candidates" not in str(error):
        raise error
    raw: dict[str, Any] = {"finish_reason": "refusal", "refusal": found[1] if found else "blocked"}
    if found and found[1] == "MAX_TOKENS":
        usage = {"candidates_token_count": llm.metadata.num_output}
        raw = {"finish_reason": "max_tokens", "usage_metadata": usage}
    return ChatResponse(message=ChatMessage(role="assistant", content=""), raw=raw)
