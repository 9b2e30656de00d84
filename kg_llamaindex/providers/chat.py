"""A language model behind the reply cache, the retry layer and an optional fallback."""

import threading
from collections.abc import Callable, Iterator
from itertools import chain, islice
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
                return self._send(request, read, counted, send)[1]
            key = request.key(self.transport.name)
            # Two chunks with the same text wait for one reply.
            with self._turn(key):
                if held := cache.get(key, document):
                    counted.record_cached()
                    return read(msgspec.json.decode(held, type=Reply))
                reply, result = self._send(request, read, counted, send)
                cache.put(key, document, msgspec.json.encode(reply).decode())
                return result

        return ask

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

    def _send(
        self, request: Request, read: Callable[[Reply], T], meter: Meter, send: Send
    ) -> tuple[Reply, T]:
        def run(transport: Transport, retrier: Retrier) -> tuple[Reply, T]:
            def attempt() -> tuple[Reply, T]:
                reply = send(transport, request)
                meter.record(transport.price, reply.input_tokens, reply.output_tokens)
                return reply, read(reply)

            return retrier.run(attempt, meter)

        try:
            return run(*self._models[0])
        except ReplyError as error:
            if len(self._models) == 1 or isinstance(error, TooLongError):
                raise
            return run(*self._models[1])
