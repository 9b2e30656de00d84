"""A language model behind the reply cache, the retry layer and an optional fallback."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import TypeVar, cast
from weakref import WeakValueDictionary

import msgspec
from llama_index.core.callbacks import CallbackManager

from kg_llamaindex.errors import InputError, ReplyError
from kg_llamaindex.providers.cache import ReplyCache, held
from kg_llamaindex.providers.faults import OutageError, TooLongError
from kg_llamaindex.providers.pacing import MOST
from kg_llamaindex.providers.requests import Ask, Reply, Request
from kg_llamaindex.providers.retry import Retrier
from kg_llamaindex.providers.specs import DEFAULT_TUNING, Model, Tuning, runs_locally
from kg_llamaindex.providers.thoughts import without_thoughts
from kg_llamaindex.providers.transport import Transport
from kg_llamaindex.providers.usage import Meter, count_tokens

T = TypeVar("T")
Send = Callable[[Transport, Request], Reply]


class _Uncached:
    def get(self, request: str, document: str) -> None:
        return None

    def put(self, request: str, document: str, reply: str) -> None:
        pass


class Chat:
    """Asks one model, from any number of threads."""

    def __init__(
        self,
        llm: Model,
        tuning: Tuning = DEFAULT_TUNING,
        *,
        concurrency: int | None = None,
        fallback: "Model | None" = None,
        budget: Meter | None = None,
    ) -> None:
        if concurrency is not None and concurrency < 1:
            raise InputError("num_workers must be at least 1.")
        self.budget = budget
        self.transports = [Transport(model, tuning) for model in (llm, fallback) if model]
        self._models = [(each, Retrier(concurrency, each.name)) for each in self.transports]
        self.transport, self.concurrency = self.transports[0], concurrency
        self.is_local = runs_locally(self.transport.llm)
        # The local model serves one request at a time, and turns would evict its prompt cache.
        self.workers = 1 if self.is_local else concurrency or MOST
        self._turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()
        self.report_to(None)

    @property
    def at_once(self) -> int:
        """How many requests may be under way at present."""
        return self._models[0][1].pace.limit

    def report_to(self, callbacks: CallbackManager | None) -> None:
        """Let these handlers, or those in LlamaIndex's `Settings`, see the calls."""
        for transport in self.transports:
            transport.report_to(callbacks)

    def asker(
        self,
        meter: Meter | None = None,
        cache: ReplyCache | None = None,
        document: str = "",
        send: Send = Transport.send,
    ) -> Ask:
        """Return a function that asks on behalf of one document. `send` makes each try."""
        counted = meter or Meter(standing=self.budget)

        def ask(request: Request, read: Callable[[Reply], T]) -> T:
            if cache is None:
                return self._answer(request, read, counted, send, _Uncached(), document, ["", ""])
            # Two chunks with the same text wait for one reply.
            keys = self.keys(request)
            with self._turn(keys[0]):
                keys += self.inherited_keys(request, cache)
                return self._answer(request, read, counted, send, cache, document, keys)

        return ask

    def keys(self, request: Request) -> list[str]:
        """Return where a reply may be held: as the model's, or as what stood in for it.

        The second keeps a model from being paid again for a request that it has failed.
        """
        names = accumulate((t.key for t in self.transports), "{} else {}".format)
        return [request.key(name) for name in (*names, *self.former_names)]

    def inherited_keys(self, request: Request, cache: ReplyCache) -> list[str]:
        """Return where format 1, which sent less context and no system prompt, left a reply."""
        if not (request.formerly or self.transport.llm.system_prompt):
            return []
        bare = request.formerly or request
        keys = (bare.key(name) for name in (self.transport.name, *self.former_names))
        return [key for key in keys if (old := held(cache, key, "", Reply)) and old.model is None]

    @property
    def former_names(self) -> list[str]:
        """The earlier default model, if this one was chosen by default. Its replies still serve."""
        spec, is_usual = self.transport.spec, self.transport.key == self.transport.name
        return [spec.formerly] if spec and spec.formerly and is_usual else []

    def stream(self, request: Request) -> Generator[str | None, None, str | None]:
        """Like `Transport.stream`, retrying until the first piece has arrived."""
        transport, retrier = self._models[0]

        def start() -> tuple[str | None, Generator[str | None, None, str | None]]:
            pieces = transport.stream(request)
            return next(pieces, ""), pieces

        meter = Meter(standing=self.budget)
        piece, rest = retrier.run(start, meter)
        written = ""
        try:
            while True:
                written += piece or " x"  # A piece of thought is about a token.
                yield piece
                piece = next(rest)
        except StopIteration as end:
            return cast(str | None, end.value)
        finally:  # Few providers report the usage of a stream.
            meter.record(transport.price, transport.count_prompt(request), count_tokens(written))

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
        keys: Sequence[str],
    ) -> T:
        def obtain(model: int, keys: Sequence[str]) -> tuple[Reply, T]:
            for key in keys:
                if reply := held(cache, key, document, Reply):
                    with suppress(ReplyError):
                        result = read(_answer_in(reply, request))
                        meter.record_cached()
                        return reply, result
            transport, retrier = self._models[model]

            def attempt() -> Reply:
                reply = send(transport, request)
                meter.record(transport.price, reply.input_tokens, reply.output_tokens)
                return reply

            reply, result = retrier.run_and_read(
                attempt, lambda got: (got, read(_answer_in(got, request))), meter
            )
            cache.put(keys[0], document, msgspec.json.encode(reply).decode())
            return reply, result

        try:
            return obtain(0, keys)[1]
        except (ReplyError, OutageError) as error:
            if len(self._models) == 1 or isinstance(error, TooLongError):
                raise
        reply, result = obtain(1, [request.key(self.transports[1].key)])
        cache.put(keys[1], document, msgspec.json.encode(reply).decode())
        return result


def _answer_in(reply: Reply, request: Request) -> Reply:
    """Without the thoughts, the probabilities of their first token go too."""
    text = without_thoughts(reply.text, request)
    return (
        reply if text == reply.text else msgspec.structs.replace(reply, text=text, first_token=())
    )
