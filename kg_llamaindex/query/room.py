"""How much a model can be shown."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kg_llamaindex.errors import InputError
from kg_llamaindex.providers.usage import count_tokens

if TYPE_CHECKING:
    from kg_llamaindex.providers.chat import Chat

ANSWER_TOKENS = 512
_MOST_TOKENS = 12_000

_LOCAL_TOKENS = 700
"""A small model on a CPU reads slowly, and loses its way in more."""

_TOKENIZER_MARGIN = 0.8
_MARK_CHARACTERS, _MARK_TOKENS = 7, 9


class Room:
    """A budget of characters and, for a model, of tokens as well."""

    def __init__(self, characters: int, tokens: int | None = None) -> None:
        if characters < 1:
            raise InputError("The budget must be at least one character.")
        self.characters, self.tokens = characters, tokens

    def share(self, part: float) -> "Room":
        """Return a budget of its own that is a part of what is left."""
        return Room(max(1, int(self.characters * part)), self.tokens and int(self.tokens * part))

    def fits(self, line: str) -> bool:
        """Tell whether a line, with its mark, fits in what is left."""
        is_short = len(line) + _MARK_CHARACTERS <= self.characters
        return is_short and (
            self.tokens is None or count_tokens(line) + _MARK_TOKENS <= self.tokens
        )

    def take(self, line: str) -> bool:
        """Spend what a line costs, if it fits."""
        if is_taken := self.fits(line):
            self.characters -= len(line) + _MARK_CHARACTERS
            self.tokens = self.tokens and self.tokens - count_tokens(line) - _MARK_TOKENS
        return is_taken


def room_for_quotes(chat: "Chat", rest_of_prompt: str) -> int:
    """Return how many tokens of quotes fit beside the rest of the prompt and the answer."""
    window = chat.transport.window
    usable = (window - min(ANSWER_TOKENS, window // 4)) * _TOKENIZER_MARGIN
    room = int(usable) - count_tokens(rest_of_prompt)
    if room < 20:
        raise InputError(
            f"The question leaves no room for sources in the model's {window} tokens. "
            "Shorten it, or use a model with a larger context window."
        )
    return min(room, _LOCAL_TOKENS if chat.is_local else _MOST_TOKENS)


def windows(texts: Sequence[str], room: int) -> Iterator[range]:
    """Yield runs of texts that fit in that many tokens. A longer text is a run of its own."""
    start = used = 0
    for at, text in enumerate(texts):
        cost = count_tokens(text) + _MARK_TOKENS
        if used and used + cost > room:
            yield range(start, at)
            start, used = at, 0
        used += cost
    if texts:
        yield range(start, len(texts))
