"""What the package needs to know of a provider, with the answers for one that it does not know."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM, ChatMessage, ChatResponse

from kg_llamaindex.errors import InputError, KgError, MissingExtraError, ModelError
from kg_llamaindex.providers import internals
from kg_llamaindex.providers.faults import Complaint
from kg_llamaindex.providers.prices import Price, price_of
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.specs import DEFAULT_EFFORT, Spec, Tuning

OUR_INTEGRATION = "kg_llamaindex.llamaindex.compatible"
"""Our own model classes are loaded as any integration's are: by name, when they are needed."""

LLAMAINDEX_REPLY_LIMIT = 512
"""What some integrations allow a reply unless told otherwise. A dense chunk needs more."""

CUT, REFUSED, ENDED = "cut", "refused", "ended"
_CUTS = ("length", "max_tokens", "max_output_tokens", "model_length")
_CUTS += ("model_context_window_exceeded",)  # type: ignore[assignment]
_REFUSALS = ("content_filter", "content_filtered", "guardrail_intervened", "refusal", "error")


@dataclass(frozen=True)
class Call:
    """One try at a request, without the features that the server has `refused`."""

    request: Request
    tuning: Tuning
    refused: frozenset[str] = frozenset()

    def effort(self, own: object = None) -> str | None:
        """Return the effort to ask for. By default, an object with its `own` is left alone."""
        if "effort" in self.refused:
            return None
        return self.tuning.effort or (None if own else DEFAULT_EFFORT)


class Outcome(NamedTuple):
    """What a response says beside its text. `ending` is CUT, REFUSED, ENDED or None."""

    ending: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    first_token: tuple[tuple[str, float], ...] = ()
    refusal: str | None = None


class Vendor:
    """Stands for any LlamaIndex integration. A subclass adds what one provider does otherwise."""

    module: str | None = None
    """The integration's module, by which a caller's object is recognised."""
    extra = ""
    seller: str | None = None
    """The provider's id in genai-prices."""
    key_setting = "the model object's key"
    address_setting = "the model object's address"
    timeout = 180.0
    optional: dict[str, tuple[str, ...]] = {}
    """What a server may refuse, by the words in its complaint. Each is then left out."""
    reports_ending = False
    """Whether a stream that does not say why it ended has broken off."""

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        """Return a language model, without using the network."""
        raise NotImplementedError

    def open_embedder(self, spec: Spec, dimensions: int | None, timeout: float) -> BaseEmbedding:
        """Return an embedding model, without using the network."""
        raise NotImplementedError

    def check_tuning(self, tuning: Tuning) -> None:
        """Raise if the settings cannot be applied to a caller's object."""
        if tuning.effort or tuning.timeout:
            raise InputError(
                "effort= and request_timeout= cannot be applied to this kind of model. Set them on "
                "the model object."
            )

    def name_of(self, llm: Any) -> str:
        """Return the name under which the model's replies are kept."""
        return str(getattr(llm, "model", None) or llm.metadata.model_name)

    def address_of(self, llm: Any) -> str | None:
        """Return the address at which another process should open the model, if it may vary."""
        return None

    def secret_of(self, model: Any) -> object:
        """Return the key, so that it can be kept out of messages."""
        client = internals.client_of(model)
        return getattr(model, "api_key", None) or getattr(client, "api_key", None)

    def price(self, name: str, address: str | None = None) -> Price | None:
        """Return the list price of a model."""
        return price_of(name, self.seller)

    def window(self, llm: Any) -> int:
        """Return the model's context window."""
        return int(llm.metadata.context_window)

    def prepared(self, llm: Any) -> Any:
        """Return a copy that leaves retries to us. Its address and credentials stay as they are."""
        return llm.model_copy(update={"max_retries": 0}) if hasattr(llm, "max_retries") else llm

    def of_any_name(self, llm: Any) -> Any:
        """Return the model or, if its integration raises at its name, a copy that does not."""
        try:
            if llm.metadata.is_chat_model or not self.module:
                return llm
        except ValueError:
            if not self.module:
                raise
        copy = llm.model_copy()
        copy.__class__ = self.load(OUR_INTEGRATION).of_any_name(type(llm), self.seller)
        return copy

    def options(self, llm: Any, call: Call) -> dict[str, Any]:
        """Return the arguments of `chat`."""
        return {}

    def with_options(self, llm: Any, options: dict[str, Any]) -> Any:
        """Return a copy that sends these with every request."""
        return llm.model_copy(update={"additional_kwargs": llm.additional_kwargs | options})

    def shows_shape(self, llm: Any, call: Call) -> bool:
        """Tell whether the prompt can do without the schema of the reply."""
        return False

    def parts_thoughts(self, llm: Any) -> bool:
        """Tell whether thoughts are sure to be kept out of a reply's text."""
        return False

    def chat(self, llm: Any, messages: Sequence[ChatMessage], **options: Any) -> ChatResponse:
        """Send a request."""
        response: ChatResponse = llm.chat(messages, **options)
        return response

    def stream(
        self, llm: Any, messages: Sequence[ChatMessage], **options: Any
    ) -> Iterator[ChatResponse]:
        """Send a request, and yield the response in parts."""
        yield from llm.stream_chat(messages, **options)

    def outcome(self, response: ChatResponse) -> Outcome:
        """Read a response, or one part of a streamed one."""
        raw = response.raw
        choice = (field(raw, "choices", "candidates") or [raw])[0]
        reason = field(choice, "finish_reason", "stop_reason", "done_reason")
        usage, noted = field(raw, "usage"), response.additional_kwargs
        return Outcome(
            ending_of(reason or field(field(raw, "incomplete_details"), "reason")),
            field(usage, "prompt_tokens", "input_tokens") or noted.get("prompt_tokens"),
            field(usage, "completion_tokens", "output_tokens") or noted.get("completion_tokens"),
        )

    def exact_window(self, llm: Any) -> int | None:
        """After a reply, return the length to which the server cuts prompts, if it tells."""
        return None

    def complaint(self, error: Exception) -> Complaint | KgError | None:
        """Read an error of the provider's SDK. None leaves it to be judged by its class."""
        response, body = getattr(error, "response", None), getattr(error, "body", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        if not isinstance(status, int):
            return None
        said = field(field(body, "error") or body, "message") or error
        return Complaint(status, str(said), getattr(response, "headers", None) or {})

    def load(self, module: str) -> Any:
        """Import a part of the integration, or name the extra that has it."""
        try:
            return import_module(module)
        except ModuleNotFoundError:
            raise MissingExtraError(f"This {self.extra} model", self.extra) from None


def required(*variables: str) -> str:
    """Return the first of these environment variables that is set."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return value
    raise ModelError(f"{variables[0]} is not set. Set it, or choose another model.")


def reply_limit(llm: Any, call: Call, usual: int, least: int) -> dict[str, Any]:
    """Return the option that raises LlamaIndex's small limit, unless the caller chose one."""
    if llm.max_tokens != LLAMAINDEX_REPLY_LIMIT or "max_tokens" in llm.additional_kwargs:
        return {}
    return {"max_tokens": least if "long_reply" in call.refused else usual}


def ending_of(reason: object) -> str | None:
    """Sort the providers' words for why a reply ended."""
    word = str(reason).lower().rpartition(".")[2]
    return None if not reason else CUT if word in _CUTS else REFUSED if word in _REFUSALS else ENDED


def field(holder: Any, *names: str) -> Any:
    """Return the first of these keys or attributes that has a value."""
    values = (
        holder.get(n) if isinstance(holder, dict) else getattr(holder, n, None) for n in names
    )
    return next((value for value in values if value is not None), None)
