"""Cuts a document into chunks whose boundaries follow its content.

Each gap between sentences has a strength that depends only on the text beside it, and text is cut
at its strongest gap until every piece fits. An edit therefore moves only the boundaries near it.
"""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

from kg_llamaindex.claims import Chunk, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.keys import digest

DEFAULT_CHUNK_SIZE = 2000


def split_document(document: str, text: str, size: int) -> tuple[Chunk, ...]:
    """Return chunks that cover `text`."""
    return chunks_at(document, text, chunk_spans(text, size))


def chunks_at(document: str, text: str, spans: Iterable[Span]) -> tuple[Chunk, ...]:
    """Return these stretches as chunks. A chunk's id lasts as long as its text does."""
    seen: Counter[str] = Counter()
    chunks = []
    for start, end in spans:
        content = digest(text[start:end])[:12]
        repeat = f"-{seen[content]}" if seen[content] else ""
        seen[content] += 1
        chunks.append(Chunk(f"{document}#{content}{repeat}", start, end))
    return tuple(chunks)


def chunk_spans(text: str, size: int) -> list[Span]:
    """Return adjoining spans of whole sentences, each of at most `size` characters if it can be."""
    if len(text) <= size:
        return [(0, len(text))] if text.strip() else []
    sentences = sentence_spans(text)
    if not sentences:
        return []
    starts = [0, *(start for start, _ in sentences[1:]), len(text)]
    strengths = [_strength(text, sentences, i) for i in range(len(sentences))]
    margin = size // 6
    spans, pending = [], [(0, len(sentences))]
    while pending:
        low, high = pending.pop()
        if starts[high] - starts[low] <= size or high - low == 1:
            spans.append((starts[low], starts[high]))
            continue
        gaps = range(low + 1, high)
        inner = [i for i in gaps if starts[low] + margin <= starts[i] <= starts[high] - margin]
        # Among equal gaps, as in repeated text, the middle one keeps the work near n log n.
        cut = max(inner or gaps, key=lambda i: (strengths[i], -abs(2 * i - low - high)))
        pending += [(cut, high), (low, cut)]
    return spans


def _strength(text: str, sentences: tuple[Span, ...], position: int) -> tuple[int, int]:
    start, end = sentences[position]
    before_start, before_end = sentences[position - 1] if position else (0, 0)
    if text.startswith("#", before_start):
        level = 0  # A heading belongs with what follows it.
    elif text.startswith("#", start):
        level = 3
    else:
        level = 2 if text.count("\n", before_end, start) > 1 else 1
    return level, crc32(text[start:end].encode("utf-8", "replace"))
