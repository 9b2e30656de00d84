"""Sends one request to any LlamaIndex language model. Providers' quirks live here."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from msgspec.json import encode

from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.errors import KgError
from kg_llamaindex.providers.faults import FinalReplyError, TooLongError, classify
from kg_llamaindex.providers.prices import price_of
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.specs import runs_locally
from kg_llamaindex.providers.usage import count_tokens

_TOKENS_AROUND_A_MESSAGE = 6
_LENGTH_REASONS = ("length", "max_tokens", "model_length")
# What a server may refuse, by the words in its complaint. Each is then left out or replaced.
_OPTIONAL = {
    "max_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "logprobs": ("logprobs",),
    "json_schema": ("response_format", "json_schema", "structured output"),
    "json_object": ("response_format", "json_object"),
}


class Transport:
    """One try at one model, with no retry of its own."""

    def __init__(self, llm: LLM) -> None:
        self.is_openai = any(
            kind.__module__ == "llama_index.llms.openai.base" for kind in type(llm).__mro__
        )
        self.llm = _prepared(llm) if self.is_openai else llm
        self.name = str(getattr(llm, "model", None) or self.llm.metadata.model_name)
        self.price = (0.0, 0.0) if runs_locally(llm) else price_of(self.name)
        self._refused: set[str] = set()
        self._connecting = threading.Lock()

    def send(self, request: Request) -> Reply:
        """Return the reply, or raise one of our errors."""
        while True:
            refused = frozenset(self._refused)
            messages, options = self._arguments(request, refused)
            try:
                self._connect()
                return self._read(self.llm.chat(messages, **options), messages)
            except Exception as error:
                fault = self._fault(error)
            if not self._gave_way(fault, refused):
                raise fault

    def stream(self, request: Request) -> Iterator[str]:
        """Yield the reply's text as it is written."""
        while True:
            refused, started = frozenset(self._refused), False
            messages, options = self._arguments(request, refused)
            try:
                for part in self.llm.stream_chat(messages, **options):
                    started = True
                    yield storable_text(part.delta or "")
                return
            except Exception as error:
                fault = self._fault(error)
            if started or not self._gave_way(fault, refused):
                raise fault

    def count_prompt(self, request: Request) -> int:
        """Estimate a request's input tokens without sending it."""
        messages, options = self._arguments(request, frozenset(self._refused))
        count = getattr(self.llm, "count_tokens", count_tokens)
        total = sum(count(message.content or "") + _TOKENS_AROUND_A_MESSAGE for message in messages)
        # OpenAI shows the reply's schema to the model. Most other servers make a grammar of it.
        is_hosted = "openai" in str(getattr(self.llm, "api_base", ""))
        if "response_format" in options and is_hosted and not runs_locally(self.llm):
            total += count(encode(request.json_schema).decode())
        return int(total)

    def _connect(self) -> None:
        """Left to LlamaIndex, each thread of a run would begin by making a client of its own."""
        llm: Any = self.llm
        if self.is_openai and llm.reuse_client and llm._client is None:
            with self._connecting:
                llm._get_client()

    def _fault(self, error: Exception) -> KgError:
        key = getattr(self.llm, "api_key", None)
        return classify(error, self.name, key if isinstance(key, str) and len(key) > 7 else None)

    def _gave_way(self, fault: KgError, refused: frozenset[str]) -> bool:
        if not self.is_openai or type(fault) is not FinalReplyError or "HTTP 4" not in str(fault):
            return False
        for feature, signs in _OPTIONAL.items():
            if feature not in refused and any(sign in str(fault).lower() for sign in signs):
                self._refused.add(feature)
                return True
        return False

    def _arguments(
        self, request: Request, refused: frozenset[str]
    ) -> tuple[list[ChatMessage], dict[str, Any]]:
        options: dict[str, Any] = {}
        messages = list(request.messages)
        if request.json_schema and self.is_openai and "json_schema" not in refused:
            named = {"name": "reply", "strict": True, "schema": request.json_schema}
            options["response_format"] = {"type": "json_schema", "json_schema": named}
        elif request.json_schema:
            shape = encode(request.json_schema).decode()
            role, first = messages[0]
            messages[0] = role, f"{first}\n\nReply with JSON that follows this schema:\n{shape}"
            if self.is_openai and "json_object" not in refused:
                options["response_format"] = {"type": "json_object"}
        if self.is_openai:
            options |= self._sampling(request, refused)
        return [ChatMessage(role=role, content=text) for role, text in messages], options

    def _sampling(self, request: Request, refused: frozenset[str]) -> dict[str, Any]:
        options: dict[str, Any] = {}
        # A model that refuses max_tokens reasons first, and a tight limit would leave no answer.
        if request.max_tokens and "max_tokens" not in refused:
            options["max_tokens"] = request.max_tokens
        if "temperature" in refused:
            options["temperature"] = 1
        if request.grammar and runs_locally(self.llm):
            options["extra_body"] = {"grammar": request.grammar}
        if request.logprobs and "logprobs" not in refused:
            options |= {"logprobs": True, "top_logprobs": 10}
        return options

    def _read(self, response: ChatResponse, messages: list[ChatMessage]) -> Reply:
        raw = response.raw
        choice = (_field(raw, "choices") or _field(raw, "candidates") or [raw])[0]
        reason = str(_field(choice, "finish_reason", "stop_reason", "done_reason")).lower()
        refusal = _field(_field(choice, "message"), "refusal")
        if refusal or reason in ("content_filter", "refusal"):
            raise FinalReplyError(f"{self.name} refused: {str(refusal or reason)[:200]}")
        text = storable_text(response.message.content or "")
        usage = _field(raw, "usage")
        prompt = [message.content or "" for message in messages]
        read = _field(usage, "prompt_tokens", "input_tokens")
        # Ollama cuts the beginning of an overlong prompt in silence.
        length = sum(map(len, prompt))
        if read and length > 8000 and read < length / 4 and read < 0.7 * _tokens_in(prompt):
            raise TooLongError(
                f"{self.name} read only {read} tokens of the prompt. Raise the server's context "
                "length (OLLAMA_CONTEXT_LENGTH for Ollama)."
            )
        first = (_field(_field(choice, "logprobs"), "content") or [None])[0]
        likely = _field(first, "top_logprobs") or ()
        return Reply(
            text=text,
            truncated=None if reason == "none" else reason.rpartition(".")[2] in _LENGTH_REASONS,
            first_token=tuple((_field(top, "token"), _field(top, "logprob")) for top in likely),
            input_tokens=read or _tokens_in(prompt),
            output_tokens=_field(usage, "completion_tokens", "output_tokens") or count_tokens(text),
            model=self.name,
        )


def _tokens_in(prompt: list[str]) -> int:
    return sum(map(_counted_once, prompt[:-1])) + count_tokens(prompt[-1])


_counted_once = lru_cache(maxsize=64)(count_tokens)
"""For the messages that open every prompt."""


def _field(holder: Any, *names: str) -> Any:
    values = (
        holder.get(n) if isinstance(holder, dict) else getattr(holder, n, None) for n in names
    )
    return next((value for value in values if value is not None), None)


def _prepared(llm: Any) -> LLM:
    """Return a copy of an OpenAI model that chats whatever its name, and leaves retries to us."""
    from kg_llamaindex.providers.compatible import CompatibleLLM

    if isinstance(llm, CompatibleLLM):
        return llm
    try:
        chats = llm.metadata.is_chat_model
    except ValueError:
        chats = False
    if chats:
        copy = llm.model_copy(update={"max_retries": 0})
    else:
        kept = ("model", "temperature", "max_tokens", "timeout", "api_key", "api_base")
        kept += ("additional_kwargs", "default_headers", "callback_manager")  # type: ignore[assignment]
        copy = CompatibleLLM(max_retries=0, **{name: getattr(llm, name) for name in kept})
        copy._http_client = llm._http_client
    copy._client = llm._client and llm._client.with_options(max_retries=0)
    prepared: LLM = copy
    return prepared
