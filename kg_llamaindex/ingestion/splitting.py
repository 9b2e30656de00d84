"""Makes a document's chunks of the nodes that a caller's splitter gave, so that offsets hold."""

import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from llama_index.core.schema import BaseNode, Document, MetadataMode
from msgspec.structs import replace

from kg_llamaindex.claims import Extraction, Source, Span
from kg_llamaindex.documents.chunks import chunk_spans, chunks_at
from kg_llamaindex.documents.sources import PAGES_KEY, new_source
from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH, plain, storable_text
from kg_llamaindex.extraction.handover import brought_by
from kg_llamaindex.extraction.nodes import GRAPH_KEYS

logger = logging.getLogger(__name__)


class Piece(NamedTuple):
    """A node: where it says that it starts, the metadata it adds, and any claims it brings."""

    text: str
    start: int | None = None
    metadata: dict[str, Any] = {}
    hidden: tuple[str, ...] = ()
    said: Extraction | None = None


def pieces_of(nodes: Sequence[BaseNode], inherited: dict[str, Any]) -> list[Piece]:
    """Return the nodes of a document that has this metadata. Of a hierarchy, only the leaves."""
    by_id = {node.node_id: node for node in nodes}

    def start_of(node: BaseNode) -> int | None:
        start = getattr(node, "start_char_idx", None)
        if not node.parent_node:
            return start
        # A child's offset counts from its parent.
        parent = by_id.get(node.parent_node.node_id)
        before = start_of(parent) if parent else None
        return None if before is None or start is None else before + start

    leaves = (n for n in nodes if not any(c.node_id in by_id for c in n.child_nodes or ()))
    return [_piece(node, start_of(node), inherited) for node in leaves]


def _piece(node: BaseNode, start: int | None, inherited: dict[str, Any]) -> Piece:
    said = brought_by(node)
    skipped = (*GRAPH_KEYS, PAGES_KEY)
    own = {k: v for k, v in node.metadata.items() if k not in skipped and inherited.get(k) != v}
    hidden = tuple(key for key in node.excluded_llm_metadata_keys if key in node.metadata)
    return Piece(
        storable_text(node.get_content(MetadataMode.NONE)), start, plain(own), hidden, said
    )


def cut_into(
    whole: Source,
    pieces: Sequence[Piece],
    mark: str,
    size: int | None = None,
    *,
    drops_gaps: bool = False,
) -> Source:
    """Return the document with these chunks, each cut further if a `size` is given.

    If they are not all in its text, their texts take the place of that. So they do with
    `drops_gaps`, if they leave any word out.
    """
    pieces = [piece for piece in pieces if piece.text.strip()]
    spans = _located(whole.text, pieces)
    if spans is None or (drops_gaps and _leave_words_out(whole.text, spans)):
        logger.warning("The text of %r was changed, so offsets count in the new text.", whole.id)
        whole = replace(whole, text="\n\n".join(piece.text for piece in pieces), pages=())
        spans = _located(whole.text, [piece._replace(start=None) for piece in pieces], True) or []
    placed = []
    for (start, end), piece in sorted(zip(spans, pieces, strict=True), key=lambda pair: pair[0]):
        is_exact = whole.text[start:end] == piece.text
        parts = chunk_spans(whole.text[start:end], size) if size and not piece.said else None
        piece = piece if is_exact else piece._replace(said=None)
        placed += [((start + a, start + b), piece) for a, b in parts or [(0, end - start)]]
    chunks = (
        replace(
            chunk, metadata=p.metadata, extraction=p.said or Extraction(), is_given=bool(p.said)
        )
        for chunk, (_, p) in zip(
            chunks_at(whole.id, whole.text, (s for s, _ in placed)), placed, strict=True
        )
    )
    hidden = {*whole.hidden_keys, *(key for piece in pieces for key in piece.hidden)}
    hidden.difference_update(GRAPH_KEYS)
    return replace(whole, chunks=tuple(chunks), hidden_keys=tuple(sorted(hidden)), cut_from=mark)


def reassembled(nodes: Sequence[BaseNode], stored: Source | None) -> Source:
    """Return the document that nodes were cut from, as far as they and earlier ones show it.

    Each node is put at its own offset, with blanks for what lies between.
    """
    origin = nodes[0].source_node
    assert origin and origin.hash
    metadata = {key: value for key, value in origin.metadata.items() if key not in GRAPH_KEYS}
    pieces = pieces_of(nodes, metadata)
    if stored and Document(text=stored.text, metadata=origin.metadata).hash == origin.hash:
        return cut_into(stored, [*_not_covered(stored, pieces), *pieces], origin.hash)
    if stored and stored.cut_from == origin.hash:
        pieces = [*_not_covered(stored, pieces), *pieces]
    if (text := _laid_out(pieces)) is None:
        logger.warning(
            "The nodes of %r do not say where they lie, so offsets count in their joined texts.",
            origin.node_id,
        )
        text = "\n\n".join(piece.text for piece in pieces)
        pieces = [piece._replace(start=None) for piece in pieces]
    return cut_into(
        new_source(origin.node_id, text, metadata, MAX_DOCUMENT_LENGTH), pieces, origin.hash
    )


def _leave_words_out(text: str, spans: Sequence[Span]) -> bool:
    reached = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        if any(map(str.isalnum, text[reached:start])):
            return True
        reached = max(reached, end)
    return False


def _not_covered(stored: Source, new: Sequence[Piece]) -> list[Piece]:
    blanked, texts = list(stored.text), {piece.text for piece in new}
    for piece in new:
        if piece.start is not None and stored.text.startswith(piece.text, piece.start):
            blanked[piece.start : piece.start + len(piece.text)] = " " * len(piece.text)
    return [
        Piece(text, c.start, c.metadata, stored.hidden_keys, c.extraction if c.is_given else None)
        for c in stored.chunks
        if "".join(blanked[c.start : c.end]).strip()
        and (text := stored.text[c.start : c.end]) not in texts
    ]


def _laid_out(pieces: Sequence[Piece]) -> str | None:
    text = ""
    for piece in sorted(pieces, key=lambda piece: piece.start or 0):
        start = piece.start
        if start is None or not 0 <= start <= MAX_DOCUMENT_LENGTH:
            return None
        gap = start - len(text)
        text += " " if gap == 1 else "\n" * gap
        if not piece.text.startswith(text[start : start + len(piece.text)]):
            return None
        text += piece.text[len(text) - start :]
    return text


def _located(text: str, pieces: Sequence[Piece], are_apart: bool = False) -> list[Span] | None:
    """A splitter may join sentences with other white space than the text has."""
    spans: list[Span] = []
    for piece in pieces:
        after = (spans[-1][1] if are_apart else spans[-1][0] + 1) if spans else 0
        says = piece.start is not None and text.startswith(piece.text, piece.start)
        start = (
            piece.start if says and (piece.start or 0) >= after else text.find(piece.text, after)
        )
        start = text.find(piece.text) if start is None or start < 0 else start
        if start >= 0:
            spans.append((start, start + len(piece.text)))
            continue
        loose = re.compile(r"\s*".join(map(re.escape, piece.text.split())))
        if not (found := loose.search(text, after)):
            return None
        spans.append(found.span())
    return spans
