"""Runs a caller's `transformations` on a document, paying for each result once."""

from collections.abc import Sequence

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.extractors import BaseExtractor
from llama_index.core.node_parser import NodeParser
from llama_index.core.schema import BaseNode, TransformComponent

from kg_llamaindex.claims import Source
from kg_llamaindex.errors import InputError, KgError
from kg_llamaindex.extraction.fingerprint import Fingerprint
from kg_llamaindex.ingestion.splitting import Piece, cut_into, pieces_of
from kg_llamaindex.keys import digest
from kg_llamaindex.providers import loop
from kg_llamaindex.providers.cache import ReplyCache, held
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.records import encode


class Transformer:
    """`size` is a limit that the caller set beside any splitter. A dry run pays for nothing."""

    def __init__(
        self, steps: Sequence[TransformComponent], cache: ReplyCache, size: int | None, is_dry: bool
    ) -> None:
        self._steps, self._cache, self._size, self._is_dry = steps, cache, size, is_dry
        self._key = digest(*(Fingerprint(step).value for step in steps))
        self._splits = any(isinstance(step, NodeParser) for step in steps)
        self._may_edit = not all(isinstance(step, NodeParser | BaseExtractor) for step in steps)

    def source(self, document: BaseNode, whole: Source, usual_size: int) -> Source:
        """Return the document in the chunks that the steps make of it."""
        is_paid = any(map(_asks_a_model, self._steps))
        key = digest("transformed", self._key, whole.text, encode(whole.metadata))
        owner = "" if self._is_dry else document_key(whole.id)
        pieces = held(self._cache, key, owner, list[Piece]) if is_paid else None
        if pieces is None:
            pieces = pieces_of(self._run(document), document.metadata)
            if is_paid and not self._is_dry:
                self._cache.put(key, owner, encode(pieces))
        size = self._size if self._splits or len(pieces) > 1 else usual_size
        return cut_into(whole, pieces, document.hash, size, drops_gaps=self._may_edit)

    def _run(self, document: BaseNode) -> Sequence[BaseNode]:
        nodes: Sequence[BaseNode] = [document.model_copy(deep=True)]
        for step in self._steps:
            try:
                if not _asks_a_model(step):
                    nodes = _called(step, nodes)
                elif not self._is_dry:
                    nodes = loop.run(step.acall(nodes))
            except KgError:
                raise
            except Exception as error:
                raise InputError(
                    f"{type(step).__name__} failed on it with {type(error).__name__}: "
                    f"{str(error)[:300]} Mend that transformation, or leave it out."
                ) from error
        return nodes


def _called(step: TransformComponent, nodes: Sequence[BaseNode]) -> Sequence[BaseNode]:
    try:
        return step(nodes)
    except PermissionError:
        # Installed by uv, nltk refuses its hard-linked stop words, once. No splitter needs them.
        return step(nodes)


def _asks_a_model(step: TransformComponent) -> bool:
    return hasattr(step, "llm") or isinstance(getattr(step, "embed_model", None), BaseEmbedding)
