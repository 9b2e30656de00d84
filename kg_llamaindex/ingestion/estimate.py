"""Works out what a run would cost, with no model call and no write."""

from collections.abc import Iterable
from dataclasses import asdict

from kg_llamaindex.claims import Failure
from kg_llamaindex.ingestion.planning import Plan
from kg_llamaindex.ingestion.report import Estimate
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.providers.cache import ReplyCache
from kg_llamaindex.providers.embedder import embedding_price
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.specs import is_spec
from kg_llamaindex.providers.usage import Meter, count_tokens
from kg_llamaindex.storage.contract import Backend
from kg_llamaindex.storage.elements import passage_key

_REPLY_TOKENS_FOR_EACH_OF_TEXT = 2
"""A guess: only the model knows how many facts a chunk holds."""


class Estimator:
    """Follows the plans made against `stored`, and counts in place of asking."""

    def __init__(
        self,
        stored: Backend,
        replies: ReplyCache,
        work: ChunkWork,
        embedder: str | None,
        meter: Meter,
    ) -> None:
        self._stored, self._replies, self._work = stored, replies, work
        self._embedder, self._meter = embedder, meter
        self._asked: set[str] = set()

    def run(self, plans: Iterable[Plan | Failure]) -> Estimate:
        """Return the totals."""
        extractor = self._work.extractor
        is_exact = extractor is not None and extractor.strategy == "joint"
        documents = unchanged = chunks = 0
        failures = []
        for planned in plans:
            if isinstance(planned, Failure):
                failures.append(planned)
                continue
            documents += 1
            unchanged += planned.unchanged
            chunks += len(planned.todo)
            if not planned.unchanged:
                self._count(planned)
        return Estimate(
            **asdict(self._meter.usage),
            documents=documents,
            unchanged=unchanged,
            chunks=chunks,
            rough=not is_exact or bool(self._work.verifier or self._work.others),
            failures=failures,
        )

    def _count(self, planned: Plan) -> None:
        source = planned.source
        texts = [source.text[chunk.start : chunk.end] for chunk in source.chunks]
        for position, extract in planned.todo.items():
            requests = self._work.forecast(source, source.chunks[position], extract)
            listings = max(1, sum(not request.max_tokens for request in requests))
            reply = _REPLY_TOKENS_FOR_EACH_OF_TEXT * count_tokens(texts[position]) // listings
            for request in requests:
                self._count_request(request, reply)
        if self._embedder and is_spec(self._embedder) and not self._embedder.startswith("local:"):
            keys = [passage_key(source.id, chunk.id) for chunk in source.chunks]
            held = self._stored.peek(lambda reader: reader.passages(keys))
            new = (text for key, text in zip(keys, texts, strict=True) if key not in held)
            self._meter.record_embedding(
                embedding_price(self._embedder), sum(map(count_tokens, new))
            )

    def _count_request(self, request: Request, reply: int) -> None:
        chat = self._work.chat
        assert chat
        transport, keys = chat.transport, chat.keys(request)
        keys += chat.inherited_keys(request, self._replies)
        if keys[0] in self._asked or any(self._replies.get(key, "") for key in keys):
            self._meter.record_cached()
            return
        self._asked.add(keys[0])
        written = max(1, request.max_tokens // 2) if request.max_tokens else reply
        self._meter.record(transport.price, transport.count_prompt(request), written)
