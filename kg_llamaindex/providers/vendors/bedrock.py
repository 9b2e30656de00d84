"""Amazon Bedrock, through its Converse API."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM, ChatResponse

from kg_llamaindex.errors import InputError, KgError, ModelError
from kg_llamaindex.providers import internals
from kg_llamaindex.providers.faults import Complaint
from kg_llamaindex.providers.specs import Spec, Tuning
from kg_llamaindex.providers.vendors.anthropic import lowest_is_low
from kg_llamaindex.providers.vendors.vendor import (
    Call,
    Outcome,
    Vendor,
    ending_of,
    field,
    reply_limit,
    required,
)

_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_is_ours = ContextVar("is_ours", default=False)


class Bedrock(Vendor):
    """Both its integration and botocore retry, and a stream does not say why it ended."""

    module, extra, seller = "llama_index.llms.bedrock_converse.base", "bedrock", "aws"
    key_setting, address_setting = "the AWS credentials", "AWS_REGION"
    reports_ending = True
    optional = {"temperature": ("temperature",), "effort": ("effort", "outputconfig")}
    optional |= {"long_reply": ("maximum tokens", "max_tokens", "maxtokens")}

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        kind = self.load("llama_index.llms.bedrock_converse").BedrockConverse
        # The constructor raises at an inference profile that is newer than the integration.
        llm: LLM = kind("unnamed", 0, client=self._client(timeout), timeout=timeout)
        return llm.model_copy(update={"model": spec.model})

    def open_embedder(self, spec: Spec, dimensions: int | None, timeout: float) -> BaseEmbedding:
        if dimensions and "titan-embed-text-v2" not in spec.model:
            raise InputError(f"{spec.name} has one size. Leave out --dimensions.")
        embedder: BaseEmbedding = self.load("llama_index.embeddings.bedrock").BedrockEmbedding(
            spec.model,
            client=self._client(timeout),
            additional_kwargs=dimensions and {"dimensions": dimensions},
        )
        return embedder

    def check_tuning(self, tuning: Tuning) -> None:
        if tuning.timeout:
            raise InputError("A Bedrock object has its timeout when it is made. Give it timeout=.")

    def prepared(self, llm: Any) -> Any:
        # Another client might find other credentials, so this one is told when not to retry.
        events = internals.client_of(llm).meta.events
        events.register_first("needs-retry.bedrock-runtime", _retries, "kg-once")
        return llm.model_copy(update={"max_retries": 1})

    def options(self, llm: Any, call: Call) -> dict[str, Any]:
        options = reply_limit(llm, call, 8192, 2048)
        if "temperature" in call.refused:
            options["temperature"] = None
        if effort := call.effort(llm.thinking or "outputConfig" in llm.additional_kwargs):
            own = llm.additional_kwargs.get("outputConfig", {})
            options["outputConfig"] = own | {"effort": lowest_is_low(effort)}
        return options

    def chat(self, llm: Any, messages: Any, **options: Any) -> ChatResponse:
        with _trying_once():
            return super().chat(llm, messages, **options)

    def stream(self, llm: Any, messages: Any, **options: Any) -> Iterator[ChatResponse]:
        with _trying_once():
            parts = llm.stream_chat(messages, **options)
        for part in parts:
            if usage := field(field(part.raw, "metadata"), "usage"):
                is_cut = usage["outputTokens"] >= options.get("max_tokens", llm.max_tokens)
                part.raw = {"usage": usage, "stopReason": "max_tokens" if is_cut else "end_turn"}
            yield part

    def outcome(self, response: ChatResponse) -> Outcome:
        usage = field(response.raw, "usage")
        return Outcome(
            ending_of(field(response.raw, "stopReason")),
            sum(field(usage, name) or 0 for name in _INPUTS),
            field(usage, "outputTokens"),
        )

    def complaint(self, error: Exception) -> Complaint | KgError | None:
        errors = self.load("botocore.exceptions")
        if isinstance(error, errors.NoCredentialsError | errors.TokenRetrievalError):
            return ModelError("No AWS credentials were found. Log in, or set AWS_PROFILE.")
        if isinstance(error, errors.ParamValidationError):
            return Complaint(400, str(error), {})
        if not isinstance(error, errors.ClientError):
            return None
        about, said = error.response.get("ResponseMetadata", {}), error.response["Error"]
        status = about.get("HTTPStatusCode", 503)
        if "model identifier" in str(said) or "inference profile" in str(said):
            status = 404
        return Complaint(status, str(said.get("Message")), about.get("HTTPHeaders", {}))

    def _client(self, timeout: float) -> Any:
        session = self.load("boto3").Session()
        config = self.load("botocore.config").Config(
            retries={"total_max_attempts": 1}, read_timeout=timeout, max_pool_connections=256
        )
        region = session.region_name or required(self.address_setting)
        return session.client("bedrock-runtime", region, config=config)


@contextmanager
def _trying_once() -> Iterator[None]:
    token = _is_ours.set(True)
    try:
        yield
    finally:
        _is_ours.reset(token)


def _retries(**event: Any) -> bool | None:
    return False if _is_ours.get() else None
