"""Chooses the sentences that a model is shown, within its context window."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from llama_index.core.schema import NodeWithScore

from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.errors import InputError
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.query.citations import Citation, Marks
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Passage
from kg_llamaindex.storage.lookup import ends_of, find_passages, page_at, with_headers
from kg_llamaindex.storage.records import Header

logger = logging.getLogger(__name__)

ANSWER_TOKENS = 512
_MOST_TOKENS = 12_000
_MOST_QUOTES = 999

_LOCAL_TOKENS = 700
"""A small model on a CPU reads slowly, and loses its way in more."""

_TOKENIZER_MARGIN = 0.8
_AROUND_A_QUOTE = 9


def room_for_quotes(chat: Chat, rest_of_prompt: str) -> int:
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


def choose_quotes(
    reader: Reader, question: str, nodes: Sequence[NodeWithScore], room: int
) -> list[Citation]:
    """Return the passages' sentences in order, dropping the least relevant until they fit."""
    asked = set(terms(question))
    stored = with_headers(reader, find_passages(reader, [n.node_id for n in nodes]).values())
    originals = {passage.id: (passage, header) for passage, header in stored}
    edges = reader.edges({edge for passage, _ in stored for edge, _, _ in passage.facts})
    ends = ends_of(reader, [edge.id for edge in edges.values() if edge.status == "doubted"])
    ranked = []
    for place, result in enumerate(nodes):
        path = result.node.metadata.get("path")
        linked = set(terms(path["name"])) if isinstance(path, dict) else set()
        quotes = (
            list(_quotes(result, *originals[result.node_id], room))
            if result.node_id in originals
            else []
        )
        if not quotes:
            logger.warning("A result is left out, as its text is not in a stored document.")
        for position, quote in enumerate(quotes):
            doubts = (
                f"{ends[id_.source].name} -{id_.type}-> {ends[id_.target].name}. "
                f"{edges[id_].status_reason}"
                for id_, start, end in originals[result.node_id][0].facts
                if start < quote.end and quote.start < end and edges[id_].status == "doubted"
            )
            own, quote = set(terms(quote.text)), replace(quote, doubts=tuple(doubts))
            worth = len(own & asked) + bool(own & linked) + 0.5 * (position == 0) - 0.3 * place
            ranked.append((-worth, place, position, quote))
    kept: list[tuple[int, int, Citation]] = []
    for _, place, position, quote in sorted(ranked, key=lambda row: row[:3]):
        if (cost := count_tokens(quote.text) + _AROUND_A_QUOTE) <= room and len(
            kept
        ) < _MOST_QUOTES:
            kept.append((place, position, quote))
            room -= cost
    ordered = (quote for _, _, quote in sorted(kept, key=lambda row: row[:2]))
    return [replace(quote, number=number) for number, quote in enumerate(ordered, 1)]


def _quotes(
    result: NodeWithScore, passage: Passage, header: Header, room: int
) -> Iterator[Citation]:
    """Yield the stored sentences that the result still holds after any postprocessor."""
    shown, pending = result.node.get_content(), list(reversed(sentence_spans(passage.text)))
    while pending:
        start, end = pending.pop()
        text, offset = passage.text[start:end], passage.start + start
        if count_tokens(text) + _AROUND_A_QUOTE > room and end - start > 1:
            pending += [((start + end) // 2, end), (start, (start + end) // 2)]
        elif text in shown:
            page = page_at(header.pages, offset)
            yield Citation(0, passage.document, offset, offset + len(text), text, page)


def laid_out(quotes: Sequence[Citation], marks: Marks | None) -> str:
    """Lay out quotes for a prompt, each after its mark if there are `marks`."""
    paragraphs = []
    for _, group in groupby(quotes, key=lambda quote: quote.document):
        texts = [(quote.number, " ".join(quote.text.split())) for quote in group]
        lines = (f"{marks.around(number)} {text}" if marks else text for number, text in texts)
        paragraphs.append(("\n" if marks else " ").join(lines))
    return "\n\n".join(paragraphs)
