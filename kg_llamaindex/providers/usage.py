"""Counts calls and tokens, and holds a run to its budget."""

import threading
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from llama_index.core.utils import get_tokenizer

from kg_llamaindex.errors import KgError
from kg_llamaindex.providers.requests import Reply


@dataclass(frozen=True)
class Usage:
    """Replies received and the tokens they took. `cached` replies cost nothing."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class StoppedError(KgError):
    """The run is ending, so no further request is sent."""


class Meter:
    """The usage of one run, shared by its threads, and the switch that stops them."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.stopping = threading.Event()
        self._lock = threading.Lock()

    def admit(self) -> None:
        """Raise if no further request may be sent."""
        if self.stopping.is_set():
            raise StoppedError("The run was stopped.")

    def record(self, reply: Reply) -> None:
        """Count a reply that was paid for, usable or not."""
        with self._lock:
            self.usage = replace(
                self.usage,
                calls=self.usage.calls + 1,
                input_tokens=self.usage.input_tokens + reply.input_tokens,
                output_tokens=self.usage.output_tokens + reply.output_tokens,
            )

    def record_cached(self) -> None:
        """Count a reply that came from the cache."""
        with self._lock:
            self.usage = replace(self.usage, cached=self.usage.cached + 1)


def count_tokens(text: str) -> int:
    """Count tokens with the tokenizer that ships with LlamaIndex. Other models differ somewhat."""
    return len(_tokenizer()(text))


@cache
def _tokenizer() -> Any:
    return get_tokenizer()
