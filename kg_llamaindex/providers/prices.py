"""What tokens cost."""

import re

Price = tuple[float, float]
"""Dollars for a million tokens of input, and of output."""

# OpenAI's list prices. They change, so a caller's own price comes first.
_KNOWN: dict[str, Price] = {
    "gpt-4o": (2.5, 10),
    "gpt-4o-mini": (0.15, 0.6),
    "gpt-4.1": (2, 8),
    "gpt-4.1-mini": (0.4, 1.6),
    "gpt-4.1-nano": (0.1, 0.4),
    "gpt-5": (1.25, 10),
    "gpt-5-mini": (0.25, 2),
    "gpt-5-nano": (0.05, 0.4),
    "text-embedding-3-small": (0.02, 0),
    "text-embedding-3-large": (0.13, 0),
}


def price_of(model: str | None) -> Price | None:
    """Return a model's list price, if it is known."""
    return _KNOWN.get(re.sub(r"^openai:|-\d{4}-\d\d-\d\d$", "", model or ""))


def cost(price: Price, input_tokens: int, output_tokens: int) -> float:
    """Return the cost in dollars."""
    return (price[0] * input_tokens + price[1] * output_tokens) / 1e6
