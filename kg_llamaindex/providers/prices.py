"""What tokens cost and how many a model reads, as the genai-prices library knows them."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

Price = tuple[float, float]
"""Dollars for a million tokens of input, and of output."""

FREE: Price = (0.0, 0.0)


@cache
def price_of(model: str, seller: str | None = None) -> Price | None:
    """Return a model's list price for short prompts, if it is known."""
    entry = _entry(model, seller)
    prices = entry and entry.get_prices(datetime.now(UTC))
    if not prices or prices.input_mtok is None:
        return None
    read, written = (getattr(p, "base", p) or 0 for p in (prices.input_mtok, prices.output_mtok))
    return float(read), float(written)


def window_of(model: str, seller: str | None = None) -> int | None:
    """Return a model's context window, if it is known."""
    entry = _entry(model, seller)
    return int(entry.context_window) if entry and entry.context_window else None


def cost(price: Price, input_tokens: int, output_tokens: int) -> float:
    """Return the cost in dollars."""
    return (price[0] * input_tokens + price[1] * output_tokens) / 1e6


@cache
def _entry(model: str, seller: str | None) -> Any:
    """`seller` is a provider's id in the library, or its address. Without, the name tells."""
    from genai_prices.data_snapshot import get_snapshot  # Its data takes a moment to load.

    address = seller if seller and "://" in seller else None
    try:
        return get_snapshot().find_provider_model(
            model, None, None if address else seller, address
        )[1]
    except LookupError:
        return None
