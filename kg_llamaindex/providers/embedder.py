"""Turns texts into unit vectors with any LlamaIndex embedding model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from numpy.typing import NDArray

from kg_llamaindex.batching import batches
from kg_llamaindex.errors import InputError, ModelError, ReplyError
from kg_llamaindex.providers.faults import classify
from kg_llamaindex.providers.retry import Retrier
from kg_llamaindex.providers.usage import Meter

Vector = NDArray[np.float32]


def unit(values: Any) -> Vector:
    """Scale a vector, or each row of a matrix, to length one."""
    array = np.asarray(values, dtype=np.float32)
    lengths = np.linalg.norm(array, axis=-1, keepdims=True)
    if not array.size or not np.isfinite(lengths).all() or not lengths.all():
        raise InputError(
            "An embedding is empty, all zeros or not finite, so nothing could ever find it. "
            "Check the embedding model."
        )
    scaled: Vector = array / lengths
    return scaled


def identify(model: BaseEmbedding) -> str:
    """Return the name by which a store remembers an embedding model."""
    name = model.model_name
    if name.startswith(("openai:", "local:")):
        return name
    return f"{type(model).__name__}:{name}"


class Embedder:
    """An embedding model behind the retry layer."""

    def __init__(self, model: BaseEmbedding) -> None:
        self.model = model
        self.name = identify(model)
        self._retrier = Retrier(concurrency=8)

    def texts(self, texts: Sequence[str], meter: Meter | None = None) -> list[Vector]:
        """Return one vector for each text."""
        vectors: list[Vector] = []
        for batch in batches(texts, self.model.embed_batch_size):
            before = getattr(self.model, "tokens_used", 0)
            rows = self._call(self.model.get_text_embedding_batch, batch)
            if meter:
                meter.record_embedding(self.name, getattr(self.model, "tokens_used", 0) - before)
            if len(rows) != len(batch) or len({len(row) for row in rows}) > 1:
                raise ModelError(
                    f"{self.name} did not return one vector of one size for each text. "
                    "Check that it is an embedding model."
                )
            vectors.extend(unit(rows))
        return vectors

    def query(self, question: str) -> Vector:
        """Return the vector of a question."""
        return unit(self._call(self.model.get_query_embedding, question))

    def _call(self, embed: Callable[[Any], Any], argument: Any) -> Any:
        def attempt() -> Any:
            try:
                return embed(argument)
            except Exception as error:
                key = getattr(getattr(self.model, "_client", None), "api_key", None)
                fault = classify(error, self.name, key if isinstance(key, str) else None)
                raise fault from fault.__cause__

        try:
            return self._retrier.run(attempt, Meter())
        except (ReplyError, ModelError) as error:
            raise ModelError(
                f"Embedding failed. {error} To do without this model, choose another with "
                "--embed (embed_model=), or 'none' for keyword search alone."
            ) from error.__cause__
