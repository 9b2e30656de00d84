"""Counts calls and tokens, and holds a run to its budget."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from kg_llamaindex.errors import InputError, StoppedError
from kg_llamaindex.providers.prices import Price, cost

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_NOTES = 30


@dataclass(frozen=True)
class Usage:
    """Replies received and the tokens they took. `cached` replies cost nothing.

    `cost` is in dollars, and is None if a language model's price is not known.
    """

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    embedding_tokens: int = 0
    cost: float | None = 0.0


class Meter:
    """The usage of one run, shared by its threads, and the switch that stops them.

    `price` is that of the language models, in place of their list prices. A meter `within`
    another counts one part of that one's run, and leaves the budget to it. A `standing` meter
    holds a budget that many runs share.
    """

    def __init__(
        self,
        *,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
        within: "Meter | None" = None,
        standing: "Meter | None" = None,
    ) -> None:
        self.usage, self._whole, self._standing = Usage(), within, standing
        self.stopping: threading.Event = within.stopping if within else threading.Event()
        self.exhausted: str | None = None
        self.max_cost = max_cost
        self.price: Price | None = price or (standing.price if standing else None)
        self._max_tokens = max_tokens
        self._lock = threading.Lock()
        self.on_wait: Callable[[str], None] | None = None
        self._quiet_until = 0.0

    @property
    def has_budget(self) -> bool:
        """Whether tokens or dollars are limited."""
        is_shared = bool(self._standing and self._standing.has_budget)
        return self._max_tokens is not None or self.max_cost is not None or is_shared

    @property
    def calls_left(self) -> float:
        """How many more replies like those so far the budget pays for."""
        usage, left = self.usage, self._standing.calls_left if self._standing else math.inf
        tokens = usage.input_tokens + usage.output_tokens
        for most, used in ((self._max_tokens, tokens), (self.max_cost, usage.cost)):
            if most is not None and used:
                left = min(left, (most - used) / used * usage.calls)
        return left

    def require_price(self, model: str, price: Price | None) -> None:
        """Raise if a budget in dollars could not be kept with this model."""
        if self.max_cost is not None and not self.price and not price:
            raise InputError(
                f"The price of {model} is not known, so a budget in dollars cannot be kept. "
                "Give --price (price=), or a budget in tokens."
            )

    def admit(self) -> None:
        """Raise if no further request may be sent."""
        usage = self.usage
        if self._standing:
            with suppress(StoppedError):
                self._standing.admit()
            self.exhausted = self.exhausted or self._standing.exhausted
        if (
            self._max_tokens is not None
            and usage.input_tokens + usage.output_tokens >= self._max_tokens
        ):
            self.exhausted = f"The budget of {self._max_tokens:,} tokens is spent."
        if self.max_cost is not None and (usage.cost or 0) >= self.max_cost:
            self.exhausted = f"The budget of ${self.max_cost:g} is spent."
        if self.exhausted:
            self.stopping.set()
        self.check()

    def check(self) -> None:
        """Raise if the run is ending."""
        if self.stopping.is_set():
            raise StoppedError(self.exhausted or "The run was stopped.")

    def say_waiting(self, why: str) -> None:
        """Tell the listener each time, and the log now and then."""
        if self._whole:
            return self._whole.say_waiting(why)
        if self.on_wait:
            self.on_wait(why)
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_NOTES
            logger.info("%s", why)

    def record(self, price: Price | None, input_tokens: int, output_tokens: int) -> None:
        """Count a reply that was paid for, usable or not, from a model with that list price."""
        if self._whole:
            self._whole.record(price, input_tokens, output_tokens)
        price = self.price or price
        spent = cost(price, input_tokens, output_tokens) if price else None
        self.add(spent, calls=1, input_tokens=input_tokens, output_tokens=output_tokens)

    def record_cached(self) -> None:
        """Count a reply that came from the cache."""
        self.add(0, cached=1)

    def record_embedding(self, price: Price | None, tokens: int) -> None:
        """Count tokens that were embedded."""
        self.add(cost(price or (0, 0), tokens, 0), embedding_tokens=tokens)

    def add(self, spent: float | None, **counts: int) -> None:
        """Add dollars, and counts by the names in `Usage`."""
        if self._standing:
            self._standing.add(spent, **counts)
        with self._lock:
            usage = self.usage
            total = None if spent is None or usage.cost is None else round(usage.cost + spent, 9)
            sums = {name: getattr(usage, name) + count for name, count in counts.items()}
            self.usage = replace(usage, cost=total, **sums)


def count_tokens(text: str) -> int:
    """Count tokens with the tokenizer that ships with LlamaIndex. Other models differ somewhat."""
    return len(_tokenizer()(text))


@cache
def _tokenizer() -> Any:
    from llama_index.core.utils import get_tokenizer

    return get_tokenizer()
