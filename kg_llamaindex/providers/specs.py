"""Models' short names, such as `openai:gpt-6-luna` and `local`, and the settings for all models."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args
from urllib.parse import urlsplit

from kg_llamaindex.errors import InputError

if TYPE_CHECKING:
    from llama_index.core.base.embeddings.base import BaseEmbedding
    from llama_index.core.llms import LLM

LOCAL_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LOCAL_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
NO_EMBEDDER = "none"
_NAMED = ("openai", "azure", "anthropic", "gemini", "bedrock", "openrouter", "ollama")
PROVIDERS = (*_NAMED, "compatible", "local")

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
DEFAULT_EFFORT: Effort = "low"

_ADDRESS = re.compile(r"@(?=https?://)", re.IGNORECASE)


@dataclass(frozen=True)
class Spec:
    """A model by name. Replies that were paid for under the name it had `formerly` serve it too."""

    provider: str
    model: str
    address: str | None = None
    formerly: str | None = None

    @property
    def name(self) -> str:
        """The name without the address, as a store remembers an embedding model."""
        return f"{self.provider}:{self.model}".removesuffix(":")


Model: TypeAlias = "LLM | Spec | str"

OPENAI_LLM = Spec("openai", "gpt-6-luna", formerly="gpt-4.1-mini")
OPENAI_EMBEDDER = Spec("openai", "text-embedding-3-small")


@dataclass(frozen=True)
class Tuning:
    """How hard a language model reasons, and how many seconds any model may stay silent."""

    effort: Effort | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.effort not in (None, *get_args(Effort)):
            choices = ", ".join(get_args(Effort))
            raise InputError(f"There is no effort {self.effort!r}. Use one of {choices}.")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise InputError("request_timeout is a number of seconds above 0.")


DEFAULT_TUNING = Tuning()


def llm_spec(written: str) -> Spec:
    """Read the name of a language model."""
    return _read(written, "a language model", LOCAL_LLM)


def embedder_spec(written: str) -> Spec:
    """Read the name of an embedding model, or `none`."""
    if written.lower() == NO_EMBEDDER:
        return Spec(NO_EMBEDDER, "")
    spec = _read(written, "an embedding model", LOCAL_EMBEDDER)
    if spec.provider == "anthropic":
        raise InputError("Anthropic offers no embedding model. Use another's, local or none.")
    return spec


def is_spec(name: str) -> bool:
    """Tell the remembered name of a model that can be opened from that of a caller's object."""
    return name.partition(":")[0] in PROVIDERS


def runs_locally(llm: object) -> bool:
    """Tell the built-in model from others, without importing the extra that it needs."""
    return bool(getattr(llm, "is_local", False))


def _read(written: str, what: str, local: str) -> Spec:
    name, *address = _ADDRESS.split(written.strip(), maxsplit=1)
    provider, _, model = name.partition(":")
    provider = provider.lower()
    if provider not in PROVIDERS or not (model or provider == "local"):
        raise InputError(
            f"{name!r} is not {what}. Use local, local:HUB_REPO, local:PATH, compatible:MODEL@URL "
            f"or PROVIDER:MODEL, where PROVIDER is one of {', '.join(_NAMED)}."
        )
    if address and provider not in ("compatible", "ollama"):
        raise InputError(f"{name} takes no address. For a server, use compatible:{model}@URL.")
    return Spec(provider, model or local, checked_address(address[0]) if address else None)


def checked_address(address: str) -> str:
    """Return a server's address, or raise without showing what may be a secret in it."""
    try:
        parts = urlsplit(address)
        is_plain = parts.hostname and parts.port != 0 and not (parts.username or parts.query)
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("http", "https"):
        raise InputError(
            "A server's address looks like http://localhost:8000/v1, with no login or query in "
            "it. A key goes in KG_LLM_KEY or KG_EMBED_KEY."
        )
    return address.rstrip("/")


def identify(model: "BaseEmbedding") -> str:
    """Return the name by which a store remembers an embedding model."""
    name = model.model_name
    if name.startswith(("openai:", "local:")):
        return name
    return f"{type(model).__name__}:{name}"
