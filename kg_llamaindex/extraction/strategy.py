"""What every extraction strategy offers, and how their partial results are joined."""

from collections.abc import Iterable
from typing import Protocol

from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Extraction, Mention
from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.providers.requests import Ask, Request


class Strategy(Protocol):
    """A way to get claims about a chunk from a model."""

    name: str

    def extract(self, text: str, about: Briefing, ask: Ask) -> Extraction:
        """Return the claims, or raise `ReplyError`."""

    def forecast(self, text: str, about: Briefing) -> list[Request]:
        """Return the requests that `extract` would send, or likenesses of those not yet known."""


def joined(parts: Iterable[Extraction]) -> Extraction:
    """Join extractions of one chunk, whose claims each count their own mentions from zero."""
    mentions: list[Mention] = []
    claims: list[Claim] = []
    losses: list[str] = []
    for part in parts:
        moved: dict[int | str, int] = {}
        for position, mention in enumerate(part.mentions):
            if mention not in mentions:
                mentions.append(mention)
            moved[position] = mentions.index(mention)
        claims += [
            replace(c, source=moved.get(c.source, c.source), target=moved.get(c.target, c.target))
            for c in part.claims
        ]
        losses += part.losses
    return Extraction(tuple(mentions), tuple(claims), losses=tuple(losses))
