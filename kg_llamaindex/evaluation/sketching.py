"""Reads sample documents for a draft schema."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Extraction, Source
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.evaluation.live import Asking
from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.extraction.spotting import Spotter
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.schema.graph_schema import GraphSchema

_LINK = re.compile(
    r",? (?:(?:is|are|was|were|has|have|had|been|an?|the|and|who|which) )*"
    r"((?:[a-z]+ ){1,4}?)(?:an? |the )?"
)


class Sketch:
    """For the local model, which cannot name relations itself.

    It lists names with their kinds, and the few words between two names are their relation.
    """

    def __init__(self, chat: Chat) -> None:
        self._chat, self._spotter = chat, Spotter(GraphSchema(name="any"))
        self.key = digest("sketch", chat.transport.name)

    def extract(self, text: str, about: Briefing, asking: Asking) -> Extraction:
        """Return a chunk's names, and the claims that join neighbouring ones."""
        parts = []
        for start, end in sentence_spans(text):
            sentence = " ".join(text[start:end].split())
            spotted = self._spotter.spot(sentence, asking.of(self._chat))
            mentions, claims = [one.mention for one in spotted], []
            for at, (one, other) in enumerate(pairwise(mentions)):
                between = sentence.partition(one.name)[2].partition(other.name)[0]
                link = _LINK.fullmatch(between)
                if link and (said := set(link[1].split())) - STOP_WORDS and "not" not in said:
                    claims.append(Claim(at, link[1].strip(), at + 1, ((start, end),)))
            parts.append(Extraction(tuple(mentions), tuple(claims)))
        return joined(parts)


def spread(sources: Sequence[Source], most: int) -> list[Source]:
    """Keep at most that many chunks, evenly spaced within each document."""
    share = max(1, most // len(sources))
    steps = (math.ceil(len(source.chunks) / share) for source in sources)
    return [replace(s, chunks=s.chunks[::step]) for s, step in zip(sources, steps, strict=True)]
