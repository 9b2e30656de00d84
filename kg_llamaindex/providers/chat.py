"""A language model behind the reply cache, the retry layer and an optional fallback."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice
from typing import Protocol, TypeVar
from weakref import WeakValueDictionary

import msgspec
from llama_index.core.llms import LLM

from kg_llamaindex.errors import ReplyError
from kg_llamaindex.providers.faults import TooLongError
from kg_llamaindex.providers.requests import Ask, Reply, Request
from kg_llamaindex.providers.retry import Retrier
from kg_llamaindex.providers.transport import Transport
from kg_llamaindex.providers.usage import Meter

T = TypeVar("T")
Send = Callable[[Transport, Request], Reply]


class ReplyCache(Protocol):
    """Replies by request, each held for the documents that asked. Writes are durable at once."""

    def get(self, request: str, document: str) -> str | None:
        """Return the reply, and from now on hold it for `document` too."""

    def put(self, request: str, document: str, reply: str) -> None:
        """Hold a reply for `document`."""


class _Uncached:
    def get(self, request: str, document: str) -> None:
        return None

    def put(self, request: str, document: str, reply: str) -> None:
        pass


def held(cache: ReplyCache, request: str, document: str, kind: type[T]) -> T | None:
    """Return what the cache holds. What does not decode counts as missing, and is asked again."""
    text = cache.get(request, document)
    try:
        return msgspec.json.decode(text, type=kind) if text else None
    except msgspec.MsgspecError:
        return None


class Chat:
    """Asks one model, from any number of threads."""

    def __init__(self, llm: LLM, *, concurrency: int = 4, fallback: LLM | None = None) -> None:
        self._models = [
            (Transport(model), Retrier(concurrency)) for model in (llm, fallback) if model
        ]
        self.transports = [transport for transport, _ in self._models]
        self.transport, self.concurrency = self.transports[0], concurrency
        self._turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def asker(
        self,
        meter: Meter | None = None,
        cache: ReplyCache | None = None,
        document: str = "",
        send: Send = Transport.send,
    ) -> Ask:
        """Return a function that asks on behalf of one document. `send` makes each try."""
        counted = meter or Meter()

        def ask(request: Request, read: Callable[[Reply], T]) -> T:
            if cache is None:
                return self._answer(request, read, counted, send, _Uncached(), document)
            # Two chunks with the same text wait for one reply.
            with self._turn(request.key(self.transport.name)):
                return self._answer(request, read, counted, send, cache, document)

        return ask

    def keys(self, request: Request) -> list[str]:
        """Return where a reply may be held: as the model's, or as what stood in for it.

        The second keeps a model from being paid again for a request that it has failed.
        """
        names = accumulate((t.name for t in self.transports), "{} else {}".format)
        return [request.key(name) for name in names]

    def stream(self, request: Request) -> Iterator[str]:
        """Yield a reply as it is written, retrying only until its first piece has arrived."""
        transport, retrier = self._models[0]

        def start() -> Iterator[str]:
            pieces = transport.stream(request)
            return chain(list(islice(pieces, 1)), pieces)

        yield from retrier.run(start, Meter())

    def _turn(self, key: str) -> threading.Semaphore:
        with self._lock:
            return self._turns.setdefault(key, threading.Semaphore())

    def _answer(
        self,
        request: Request,
        read: Callable[[Reply], T],
        meter: Meter,
        send: Send,
        cache: ReplyCache,
        document: str,
    ) -> T:
        def obtain(model: int, keys: Sequence[str]) -> tuple[Reply, T]:
            for key in keys:
                if reply := held(cache, key, document, Reply):
                    with suppress(ReplyError):
                        result = read(reply)
                        meter.record_cached()
                        return reply, result
            transport, retrier = self._models[model]

            def attempt() -> tuple[Reply, T]:
                reply = send(transport, request)
                meter.record(transport.price, reply.input_tokens, reply.output_tokens)
                return reply, read(reply)

            reply, result = retrier.run(attempt, meter)
            cache.put(keys[0], document, msgspec.json.encode(reply).decode())
            return reply, result

        keys = self.keys(request)
        try:
            return obtain(0, keys)[1]
        except ReplyError as error:
            if len(self._models) == 1 or isinstance(error, TooLongError):
                raise
        reply, result = obtain(1, [request.key(self.transports[1].name)])
        cache.put(keys[1], document, msgspec.json.encode(reply).decode())
        return result
