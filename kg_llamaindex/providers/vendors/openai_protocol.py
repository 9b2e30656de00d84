"""OpenAI, and the providers that speak its protocol.

Its SDK takes half a second to load, so it is imported where it is used.
"""

import os
import threading
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM, ChatResponse

from kg_llamaindex.errors import InputError, ModelError
from kg_llamaindex.providers import internals
from kg_llamaindex.providers.prices import FREE, Price, price_of, window_of
from kg_llamaindex.providers.specs import Spec, Tuning, checked_address
from kg_llamaindex.providers.vendors.vendor import (
    OUR_INTEGRATION,
    REFUSED,
    Call,
    Outcome,
    Vendor,
    field,
    required,
)

if TYPE_CHECKING:
    import openai

OPENAI_URL = "https://api.openai.com/v1"
OPENROUTER_URL = "https://openrouter.ai/api/v1"
_OLLAMA_PORT = 11434
_OLLAMA_LEAST_WINDOW = 4096
_AZURE_VERSION = "2025-04-01-preview"
_SLOW_SERVER = 600.0
_NO_KEY = "no-key"
_NEVER_REASON = ("gpt-3", "gpt-4", "chatgpt-4")
_connecting = threading.Lock()


class OpenAI(Vendor):
    """OpenAI itself, or whatever OPENAI_BASE_URL names."""

    module = "llama_index.llms.openai.base"
    seller: str | None = "openai"
    key_setting, address_setting = "OPENAI_API_KEY", "OPENAI_BASE_URL, which usually ends in /v1"
    reports_ending = True
    optional = {
        "logprobs": ("logprobs",),
        "temperature": ("temperature",),
        "json_schema": ("response_format", "json_schema", "structured output"),
        "json_object": ("response_format", "json_object"),
        "effort": ("reasoning", "effort", "think"),
    }

    @property
    def timeout(self) -> float:  # type: ignore[override]
        return Vendor.timeout if _is_openai(self.usual_address()) else _SLOW_SERVER

    def usual_address(self) -> str:
        """Return where a model is sought whose name gives no address."""
        return os.environ.get("OPENAI_BASE_URL", "").rstrip("/") or OPENAI_URL

    def login(self, spec: Spec, use: str) -> tuple[str, str]:
        """Return the address and the key. `use` is LLM or EMBED."""
        address, key = spec.address or self.usual_address(), os.environ.get("OPENAI_API_KEY")
        if not key and _is_openai(address):
            raise ModelError(
                "OPENAI_API_KEY is not set. Set it, point OPENAI_BASE_URL at a server that needs "
                "no key, or choose the 'local' model."
            )
        return address, key or _NO_KEY

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        address, key = self.login(spec, "LLM")
        llm: LLM = self.load(OUR_INTEGRATION).CompatibleLLM(
            model=spec.model,
            api_base=address,
            api_key=key,
            temperature=0,
            timeout=timeout,
            max_retries=0,
            context_window=self.usual_window(spec.model, address),
        )
        return llm

    def open_embedder(self, spec: Spec, dimensions: int | None, timeout: float) -> BaseEmbedding:
        import openai

        address, key = self.login(spec, "EMBED")
        client = openai.OpenAI(base_url=address, api_key=key, max_retries=0, timeout=timeout)
        return self.embedder_on(client, spec, dimensions)

    def embedder_on(
        self, client: "openai.OpenAI", spec: Spec, dimensions: int | None
    ) -> BaseEmbedding:
        """Return an embedding model that asks through this client."""
        kind = self.load(OUR_INTEGRATION).CompatibleEmbedding
        embedder: BaseEmbedding = kind(client, spec, dimensions)
        return embedder

    def usual_window(self, model: str, address: str) -> int | None:
        """Return the context window that is known without asking the server."""
        return window_of(model, self.seller or address)

    def lacks(self, embedder: Spec) -> bool:
        """Tell whether the server lists its models, and this is not among them."""
        import openai

        address, key = self.login(embedder, "EMBED")
        if _is_openai(address):
            return False
        try:
            with openai.OpenAI(base_url=address, api_key=key, max_retries=0, timeout=5) as client:
                return all(embedder.model not in model.id for model in client.models.list().data)
        except (openai.OpenAIError, AttributeError, TypeError, ValueError):
            return False

    def check_tuning(self, tuning: Tuning) -> None:
        pass

    def address_of(self, llm: Any) -> str | None:
        client = internals.client_of(llm)
        return str(client.base_url if client else llm.api_base).rstrip("/")

    def prepared(self, llm: Any) -> Any:
        copy = llm.model_copy(update={"max_retries": 0, "reasoning_effort": None})
        if llm.reasoning_effort:  # LlamaIndex sends it only for the names that it knows.
            copy = self.with_options(copy, {"reasoning_effort": llm.reasoning_effort})
        if client := internals.client_of(llm):
            internals.set_client(copy, client.with_options(max_retries=0))
        return copy

    def options(self, llm: Any, call: Call) -> dict[str, Any]:
        request, refused, options = call.request, call.refused, dict[str, Any]()
        if request.json_schema and "json_schema" not in refused:
            named = {"name": "reply", "strict": True, "schema": request.json_schema}
            options["response_format"] = {"type": "json_schema", "json_schema": named}
        elif request.json_schema and "json_object" not in refused:
            options["response_format"] = {"type": "json_object"}
        if "temperature" in refused:
            options["temperature"] = 1
        if request.logprobs and "logprobs" not in refused:
            options |= {"logprobs": True, "top_logprobs": 5}
        if call.tuning.timeout:
            options["timeout"] = call.tuning.timeout
        own = llm.additional_kwargs.get("reasoning_effort") or llm.model.startswith(_NEVER_REASON)
        if effort := call.effort(own):
            # The extra body has the last word over the object's own arguments.
            key = "extra_body" if own else "reasoning_effort"
            options[key] = {"reasoning_effort": effort} if own else effort
        return options

    def shows_shape(self, llm: Any, call: Call) -> bool:
        """Other servers make a grammar of the schema, or ignore it."""
        return "json_schema" not in call.refused and self.parts_thoughts(llm)

    def parts_thoughts(self, llm: Any) -> bool:
        return _is_openai(self.address_of(llm))

    def chat(self, llm: Any, messages: Any, **options: Any) -> ChatResponse:
        # Left to LlamaIndex, each thread of a run would begin by making a client of its own.
        if llm.reuse_client and internals.client_of(llm) is None:
            with _connecting:
                internals.openai_client(llm)
        return super().chat(llm, messages, **options)

    def outcome(self, response: ChatResponse) -> Outcome:
        choice = (field(response.raw, "choices") or [None])[0]
        first = (field(field(choice, "logprobs"), "content") or [None])[0]
        likely = (
            (field(t, "token"), field(t, "logprob")) for t in field(first, "top_logprobs") or ()
        )
        outcome = super().outcome(response)._replace(first_token=tuple(likely))
        if refusal := field(field(choice, "message", "delta"), "refusal"):
            return outcome._replace(ending=REFUSED, refusal=str(refusal))
        return outcome


class Azure(OpenAI):
    """A model is named by its deployment."""

    module, extra, seller = "llama_index.llms.azure_openai.base", "azure", "azure"
    key_setting, address_setting = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"
    timeout = Vendor.timeout

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        kind = self.load("llama_index.llms.azure_openai").AzureOpenAI
        llm: LLM = kind(spec.model, spec.model, temperature=0, timeout=timeout, **self._login())
        return llm

    def open_embedder(self, spec: Spec, dimensions: int | None, timeout: float) -> BaseEmbedding:
        import openai

        client = openai.AzureOpenAI(max_retries=0, timeout=timeout, **self._login())
        return self.embedder_on(client, spec, dimensions)

    def address_of(self, llm: Any) -> None:
        return None

    def price(self, name: str, address: str | None = None) -> Price | None:
        return price_of(name, self.seller) or price_of(name, "openai")

    def parts_thoughts(self, llm: Any) -> bool:
        return False  # It serves other makers' models too.

    def shows_shape(self, llm: Any, call: Call) -> bool:
        return "json_schema" not in call.refused and llm.model.startswith("gpt-")

    def _login(self) -> dict[str, Any]:
        return {
            "azure_endpoint": required(self.address_setting),
            "api_key": required(self.key_setting),
            "api_version": os.environ.get("OPENAI_API_VERSION") or _AZURE_VERSION,
        }


class OpenRouter(OpenAI):
    """LlamaIndex's integration for it cannot be installed beside the current one for OpenAI."""

    module, seller = None, "openrouter"  # type: ignore[assignment]
    key_setting, address_setting = "OPENROUTER_API_KEY", "OPENROUTER_API_BASE"
    timeout = Vendor.timeout

    def login(self, spec: Spec, use: str) -> tuple[str, str]:
        address = spec.address or os.environ.get(self.address_setting) or OPENROUTER_URL
        return address, required(self.key_setting)


class Compatible(OpenAI):
    """Any server at an address of its own. It never gets OpenAI's key."""

    module, seller = None, None  # type: ignore[assignment]
    key_setting = "KG_LLM_KEY, or KG_EMBED_KEY for an embedder"
    address_setting = "the URL after @, which usually ends in /v1"
    timeout = _SLOW_SERVER

    def login(self, spec: Spec, use: str) -> tuple[str, str]:
        address = spec.address or (use == "EMBED" and os.environ.get("KG_EMBED_URL"))
        if not address:
            more = ", or set KG_EMBED_URL. A store does not remember it" * (use == "EMBED")
            raise InputError(f"{spec.name} needs an address. Name it as {spec.name}@URL{more}.")
        return checked_address(address), os.environ.get(f"KG_{use}_KEY") or _NO_KEY

    def price(self, name: str, address: str | None = None) -> Price | None:
        return price_of(name, address) if address else None


class Ollama(Compatible):
    """It thinks by default, and cuts a prompt that is longer than its context without a word."""

    address_setting = "OLLAMA_HOST. A model is fetched with 'ollama pull'"

    def __init__(self) -> None:
        self._window: int | None = None

    def login(self, spec: Spec, use: str) -> tuple[str, str]:
        host = spec.address or os.environ.get("OLLAMA_HOST") or "localhost"
        if "://" not in host:
            host = f"http://{host}" if ":" in host else f"http://{host}:{_OLLAMA_PORT}"
        return f"{host.rstrip('/').removesuffix('/v1')}/v1", _NO_KEY

    def usual_window(self, model: str, address: str) -> int:
        return _OLLAMA_LEAST_WINDOW

    def price(self, name: str, address: str | None = None) -> Price:
        return FREE

    def window(self, llm: Any) -> int:
        return self._window or self._loaded(llm).get(_tagged(llm.model), _OLLAMA_LEAST_WINDOW)

    def exact_window(self, llm: Any) -> int | None:
        """A model that shares its weights with another may be listed under that one's name."""
        if self._window is None:
            loaded = self._loaded(llm)
            only = next(iter(loaded.values())) if len(loaded) == 1 else 0
            self._window = loaded.get(_tagged(llm.model), only)
        return self._window or None

    def _loaded(self, llm: Any) -> dict[str, int]:
        """Return the context length of each model that is in memory."""
        import openai

        try:
            client = internals.openai_client(llm).with_options(timeout=5)
            loaded = client.get(f"{llm.api_base.removesuffix('/v1')}/api/ps", cast_to=object)
            return {_tagged(model["name"]): model["context_length"] for model in loaded["models"]}
        except (openai.OpenAIError, LookupError, TypeError):
            return {}


class Local(Compatible):
    """llama.cpp in this process. Only here is a reply held to its limit and its grammar."""

    module, extra = "kg_llamaindex.llamaindex.local_llm", "local"  # type: ignore[assignment]
    timeout = 3600.0
    optional = OpenAI.optional | {"max_tokens": ()}

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        llm: LLM = self.load("kg_llamaindex.llamaindex.local_llm").LocalLLM(spec.model, timeout)
        return llm

    def open_embedder(self, spec: Spec, dimensions: int | None, timeout: float) -> BaseEmbedding:
        if dimensions:
            raise InputError("A local embedder has one size. Leave out --dimensions.")
        kind = self.load("kg_llamaindex.llamaindex.local_embedding").LocalEmbedding
        embedder: BaseEmbedding = kind(spec.model)
        return embedder

    def address_of(self, llm: Any) -> None:
        return None

    def price(self, name: str, address: str | None = None) -> Price:
        return FREE

    def options(self, llm: Any, call: Call) -> dict[str, Any]:
        options, request = super().options(llm, call), call.request
        options.pop("reasoning_effort", None)
        # On a CPU thinking takes minutes, so it has to be asked for.
        thinks = call.tuning.effort not in (None, "none")
        body: dict[str, Any] = {"chat_template_kwargs": {"enable_thinking": thinks}}
        if thinks or "max_tokens" in call.refused:
            return options | {"extra_body": body, "max_tokens": llm.context_window}
        if request.grammar:
            body["grammar"] = request.grammar
        if request.max_tokens:
            options["max_tokens"] = request.max_tokens
        if request.logprobs:
            options["top_logprobs"] = 10
        return options | {"extra_body": body}

    def shows_shape(self, llm: Any, call: Call) -> bool:
        return True  # A small model gains nothing from it, and reads slowly.

    def parts_thoughts(self, llm: Any) -> bool:
        return True


def _is_openai(address: str | None) -> bool:
    return (urlsplit(address or "").hostname or "").endswith(".openai.com")


def _tagged(model: str) -> str:
    return model.lower().removesuffix(":latest")
