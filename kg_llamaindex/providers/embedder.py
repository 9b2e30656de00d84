"""Turns texts into unit vectors with any LlamaIndex embedding model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, cast

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager

from kg_llamaindex.errors import ModelError, ReplyError
from kg_llamaindex.providers.families import Family, family_of
from kg_llamaindex.providers.faults import BadRequestError, TooLongError, classify
from kg_llamaindex.providers.observing import observed
from kg_llamaindex.providers.prices import Price
from kg_llamaindex.providers.retry import Retrier
from kg_llamaindex.providers.specs import LOCAL_EMBEDDER, Spec, identify
from kg_llamaindex.providers.usage import Meter, count_tokens
from kg_llamaindex.providers.vendors.known import VENDORS
from kg_llamaindex.providers.vendors.vendor import Vendor
from kg_llamaindex.vectors import Vector, unit

_SHORTEST_CUT = 200


class Opening(NamedTuple):
    """All that it takes to open an embedding model by name.

    It embeds `plainly`, with no prefix and by the mean, for a store that was begun that way.
    """

    spec: Spec
    dimensions: int | None = None
    plainly: bool = False
    timeout: float | None = None


class Embedder:
    """An embedding model behind the retry layer. A caller's object brings its own prefixes."""

    def __init__(
        self, given: BaseEmbedding | Opening, callbacks: CallbackManager | None = None
    ) -> None:
        self.opening = given if isinstance(given, Opening) else None
        if isinstance(given, Opening):
            self._vendor, self.name = VENDORS[given.spec.provider](), given.spec.name
            timeout = given.timeout or self._vendor.timeout
            self.model = self._vendor.open_embedder(given.spec, given.dimensions, timeout)
        else:
            self._vendor, self.name, self.model = Vendor(), identify(given), given
        self.model = observed(self.model, callbacks)
        self._batch_size = self.model.embed_batch_size
        self._retrier = Retrier(8, self.name)

    def texts(self, texts: Sequence[str], meter: Meter | None = None) -> list[Vector]:
        """Return one vector for each text."""
        vectors: list[Vector] = []
        with self._explained():
            while len(vectors) < len(texts):
                batch = texts[len(vectors) : len(vectors) + self._batch_size]
                before = getattr(self.model, "tokens_used", 0)
                vectors.extend(self._batch([self._family.passage + text for text in batch], meter))
                if meter:
                    price, used = embedding_price(self.name), getattr(self.model, "tokens_used", 0)
                    is_uncounted = used == before and price and any(price)
                    tokens = sum(map(count_tokens, batch)) if is_uncounted else used - before
                    meter.record_embedding(price, tokens)
        return vectors

    def query(self, question: str) -> Vector:
        """Return the vector of a question."""
        with self._explained():
            text = self._family.query + question
            return self._checked([self._call(self.model.get_query_embedding, text, None)], 1)[0]

    @cached_property
    def _family(self) -> Family:
        if not self.opening or self.opening.plainly:
            return Family()
        spec, model = self.opening.spec, cast(Any, self.model)
        family = family_of(spec.model)
        if spec.provider != "local" or spec.model == LOCAL_EMBEDDER:
            return family or Family()
        own: Family = family or model.declared_family()
        if own.pooling == "last":
            raise ModelError(
                f"{spec.model} pools by its last token, which the local embedder cannot do. Serve "
                "it, and name it as ollama:MODEL or compatible:MODEL@URL."
            )
        model.pooling = own.pooling
        return own

    def _batch(self, texts: list[str], meter: Meter | None) -> list[Vector]:
        """What a server refuses is sent in halves. Of one text, the first half stands for all."""
        try:
            rows = self._call(self.model.get_text_embedding_batch, texts, meter)
        except (BadRequestError, TooLongError) as error:
            if len(texts) > 1:
                half = len(texts) // 2
                vectors = self._batch(texts[:half], meter) + self._batch(texts[half:], meter)
                if isinstance(error, BadRequestError):
                    self._batch_size = min(self._batch_size, len(texts) - half)
                return vectors
            if isinstance(error, BadRequestError) or len(texts[0]) < _SHORTEST_CUT:
                raise
            return self._batch([texts[0][: len(texts[0]) // 2]], meter)
        return self._checked(rows, len(texts))

    def _checked(self, rows: Sequence[Sequence[float]], count: int) -> list[Vector]:
        sizes, wanted = {len(row) for row in rows}, self.opening and self.opening.dimensions
        if len(rows) != count or len(sizes) > 1:
            raise ModelError(
                f"{self.name} did not return one vector of one size for each text. "
                "Check that it is an embedding model."
            )
        if wanted and sizes != {wanted}:
            raise ModelError(
                f"{self.name} gave {sizes.pop()} dimensions, not the {wanted} that were asked "
                "for. Leave out --dimensions."
            )
        return list(unit(rows))

    def _call(self, embed: Callable[[Any], Any], argument: Any, meter: Meter | None) -> Any:
        def attempt() -> Any:
            try:
                return embed(argument)
            except Exception as error:
                secret = self._vendor.secret_of(self.model)
                fault = classify(error, self.name, self._vendor, secret)
                raise fault from fault.__cause__

        # What is extracted is embedded and stored even when the budget is spent.
        own = Meter()
        own.on_wait = meter.on_wait if meter else None
        return self._retrier.run(attempt, own)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ReplyError, ModelError) as error:
            raise ModelError(
                f"Embedding failed. {error} To do without this model, choose another with "
                "--embed (embed_model=), or 'none' for keyword search alone."
            ) from error.__cause__


def embedding_price(name: str) -> Price | None:
    """Return the list price of the embedding model that a store remembers by this name."""
    provider, _, model = name.partition(":")
    return None if model == "unknown" else VENDORS.get(provider, Vendor)().price(model)
