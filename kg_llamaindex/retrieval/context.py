"""Chooses the sentences that a model is shown, within its context window."""

import re
from collections.abc import Sequence
from itertools import groupby

from llama_index.core.llms import LLM
from llama_index.core.schema import NodeWithScore

from kg_llamaindex.derivation.reading import page_at
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.errors import InputError
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.retrieval.citations import Citation

ANSWER_TOKENS = 512
_MOST_TOKENS = 12_000
_LOCAL_TOKENS = 700
"""A small model on a CPU reads slowly, and loses its way in more."""

_TOKENIZER_MARGIN = 0.8
_OWN_MARKERS = re.compile(r"\[\d+\]")


def room_for_quotes(llm: LLM, rest_of_prompt: str) -> int:
    """Return how many tokens of quotes fit beside the rest of the prompt and the answer."""
    window = llm.metadata.context_window
    usable = (window - min(ANSWER_TOKENS, window // 4)) * _TOKENIZER_MARGIN
    room = int(usable) - count_tokens(rest_of_prompt)
    if room < 20:
        raise InputError(
            f"The question leaves no room for sources in the model's {window} tokens. "
            "Shorten it, or use a model with a larger context window."
        )
    return min(room, _LOCAL_TOKENS if hasattr(llm, "is_local") else _MOST_TOKENS)


def choose_quotes(question: str, nodes: Sequence[NodeWithScore], room: int) -> list[Citation]:
    """Return the passages' sentences in order, dropping the least relevant until they fit."""
    asked = set(terms(question))
    ranked = []
    for place, result in enumerate(nodes):
        about, text = result.node.metadata, result.node.get_content()
        linked = set(terms(about["path"]["name"])) if about.get("path") else set()
        pages = [(at, number) for at, number in about["pages"]]
        for position, (start, end) in enumerate(sentence_spans(text)):
            own, offset = set(terms(text[start:end])), about["start"]
            worth = len(own & asked) + bool(own & linked) + 0.5 * (position == 0) - 0.3 * place
            page = page_at(pages, offset + start)
            quote = Citation(
                0, about["document"], offset + start, offset + end, text[start:end], page
            )
            ranked.append((-worth, place, position, quote))
    kept = []
    for _, place, position, quote in sorted(ranked, key=lambda row: row[:3]):
        if (cost := count_tokens(quote.text) + 5) <= room:
            kept.append((place, position, quote))
            room -= cost
    ordered = (quote for _, _, quote in sorted(kept, key=lambda row: row[:2]))
    return [
        Citation(n, q.document, q.start, q.end, q.text, q.page) for n, q in enumerate(ordered, 1)
    ]


def laid_out(quotes: Sequence[Citation], *, numbered: bool = True) -> str:
    """Lay out quotes for a prompt, without footnote marks that would pass for ours."""
    paragraphs = []
    for _, group in groupby(quotes, key=lambda quote: quote.document):
        texts = [
            (quote.number, " ".join(_OWN_MARKERS.sub("", quote.text).split())) for quote in group
        ]
        lines = (f"[{number}] {text}" if numbered else text for number, text in texts)
        paragraphs.append(("\n" if numbered else " ").join(lines))
    return "\n\n".join(paragraphs)
