"""What is asked of a language model, and what comes back."""

import math
import re
from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeVar

from msgspec.json import encode

from kg_llamaindex.claims import Data
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.keys import digest

T = TypeVar("T")
Message = tuple[Literal["system", "user", "assistant"], str]

_OPENS_WITH_VERDICT = re.compile(r"\W*(?:(?:final )?answer\W+)?(?P<word>yes|no)\b", re.IGNORECASE)
_ENDS_WITH_VERDICT = re.compile(r"(?:[\n:*.]|\bis)[\s\"]{0,4}(?P<word>yes|no)\W{0,6}$", re.I)


class Request(Data, frozen=True):
    """Messages, with the JSON schema that the reply should follow, if any.

    Only the local model is held to `max_tokens`, which would leave others no room to reason, and
    to `grammar`, which is in llama.cpp's notation. The cache knows the last message by `known_as`,
    if that is given. `formerly` is the request as format 1 wrote it, whose reply still serves.
    """

    messages: tuple[Message, ...]
    json_schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    logprobs: bool = False
    grammar: str | None = None
    known_as: str | None = None
    formerly: "Request | None" = None

    def key(self, model: str) -> str:
        """Identify this request to this model."""
        settings = encode([self.json_schema, self.max_tokens, self.logprobs, self.grammar]).decode()
        parts = [part for message in self.messages for part in message]
        return digest(model, settings, *parts[:-1], self.known_as or parts[-1])


class Reply(Data, frozen=True):
    """A model's text. `first_token` gives the log-probabilities of its likeliest first tokens.

    `truncated` is None where the provider does not say why the model stopped. `model` is None in
    replies that were stored in format 1.
    """

    text: str
    truncated: bool | None = None
    first_token: tuple[tuple[str, float], ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    model: str | None = None

    def probability_of_yes(self) -> float:
        """Weigh Yes against No. A model that gives no probabilities scores 1 or 0 by its word."""
        opening = _OPENS_WITH_VERDICT.match(self.text)
        found = opening or _ENDS_WITH_VERDICT.search(self.text)
        word = found["word"].lower() if found else ""
        # Probabilities are those of the first token, which may be a star or a preamble.
        is_first = self.text.lstrip().lower().startswith(word) and (opening or self.truncated)
        likely = self.first_token if is_first and self.text.strip() else ()
        weights = {"yes": 0.0, "no": 0.0}
        for token, logprob in likely or ((word, 0.0),):
            if (answer := token.strip().lower()) in weights:
                weights[answer] += math.exp(logprob)
        if not any(weights.values()):
            raise ReplyError(f"Asked for Yes or No, the model began {self.text[:40]!r}.")
        return round(weights["yes"] / sum(weights.values()), 3)


def weighed(reply: Reply) -> tuple[float, str | None]:
    """Return the probability of Yes, and the model that gave it."""
    return reply.probability_of_yes(), reply.model


class Ask(Protocol):
    """Sends a request and reads the reply. `read` raises `ReplyError` if the reply is unusable."""

    def __call__(self, request: Request, read: Callable[[Reply], T]) -> T: ...
