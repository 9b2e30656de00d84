"""A GGUF model served by llama.cpp inside this process."""

import atexit
import secrets
import threading
from functools import cache
from pathlib import Path
from typing import Any

import openai
import xllamacpp
from tokenizers import Tokenizer

from kg_llamaindex.errors import ModelError
from kg_llamaindex.llamaindex.compatible import CompatibleLLM
from kg_llamaindex.providers.local import hub
from kg_llamaindex.providers.local.weights import gguf_file, is_ready
from kg_llamaindex.providers.usage import count_tokens

CONTEXT_WINDOW = 4096
LONGEST_REPLY = 768
"""Small models fall into loops, so every reply is bounded."""

_servers: dict[str, tuple[Any, str]] = {}
_lock = threading.Lock()
atexit.register(_servers.clear)


class LocalLLM(CompatibleLLM):
    """Loads on first use, and is shared by every instance that names the same model."""

    is_local: bool = True

    def __init__(self, model: str, timeout: float) -> None:
        super().__init__(
            model=model,
            api_key="set-on-first-use",
            temperature=0,
            timeout=timeout,
            max_retries=0,
            context_window=CONTEXT_WINDOW,
        )

    @property
    def is_ready(self) -> bool:
        """Whether it can be used with no download."""
        return is_ready(self.model)

    def count_own_tokens(self, text: str) -> int:
        """Count with the model's own tokenizer, if that is on this machine."""
        tokenizer = _tokenizer(self.model)
        return len(tokenizer.encode(text)) if tokenizer else count_tokens(text)

    def _get_model_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        return {"max_tokens": LONGEST_REPLY} | dict(super()._get_model_kwargs(**kwargs))

    def _get_credential_kwargs(self, is_async: bool = False) -> dict[str, Any]:
        with _lock:
            if self.model not in _servers:
                _servers[self.model] = _start(self.model)
            server, key = _servers[self.model]
        # Loopback traffic must not go through a proxy that the environment names.
        client = openai.DefaultAsyncHttpxClient if is_async else openai.DefaultHttpxClient
        return dict(super()._get_credential_kwargs(is_async)) | {
            "api_key": key,
            "base_url": f"{server.listening_address}/v1",
            "http_client": client(trust_env=False),
        }


@cache
def _tokenizer(model: str) -> Tokenizer | None:
    is_path = Path(model).expanduser().exists() or model.endswith(".gguf")
    file = None if is_path else hub.cached(model, "tokenizer.json")
    return Tokenizer.from_file(str(file)) if file else None


def _start(model: str) -> tuple[Any, str]:
    path = gguf_file(model)
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF file. Download the model again.")
    # The server listens on loopback with open CORS, so only a key keeps web pages out.
    key = secrets.token_urlsafe(24)
    settings = xllamacpp.CommonParams()
    settings.model.path = str(path)
    settings.api_keys = [key]
    settings.ui = False
    settings.n_ctx = CONTEXT_WINDOW
    settings.n_parallel = 1
    settings.cache_ram_mib = 1024
    settings.verbosity = 0
    # Text that repeats earlier text is guessed ahead and checked in one pass, with the same result.
    settings.speculative.types = [
        xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_MOD
    ]
    guesses = settings.speculative.ngram_mod
    guesses.n_match, guesses.n_min, guesses.n_max = 32, 7, 15
    try:
        return xllamacpp.Server(settings), key
    except RuntimeError as error:
        raise ModelError(
            f"llama.cpp cannot load {path} ({error}). Check that the file is whole and that the "
            "model fits in memory."
        ) from None
