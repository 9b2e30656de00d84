"""The one retry layer, and the concurrency limit that gives way under rate limits."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from kg_llamaindex.errors import ModelError, ReplyError
from kg_llamaindex.providers.faults import FinalReplyError, TransientError, UnreachableError
from kg_llamaindex.providers.usage import Meter

T = TypeVar("T")

ATTEMPTS = 8
"""Tries for a fault of the network or the server."""

UNUSABLE_ATTEMPTS = 4
"""Tries for replies that arrive but cannot be read. Each is paid for."""

FIRST_WAIT = 0.25
LONGEST_WAIT = 20.0
LONGEST_RETRY_AFTER = 300.0
_CONNECT_ATTEMPTS = 4
_OUTAGE = 3
"""After this many calls in a row have used up their tries, each gets one until any succeeds."""


class Retrier:
    """Runs calls to one model. Its limit halves on a 429 and creeps back as calls succeed."""

    def __init__(self, concurrency: int) -> None:
        self._ceiling = self._limit = float(concurrency)
        self._running = self._exhausted = 0
        self._lowered_at = 0.0
        self._changed = threading.Condition()

    def run(self, call: Callable[[], T], meter: Meter) -> T:
        """Return the result of `call`, trying again while there is reason to."""
        faults = unusable = unreachable = 0
        while True:
            try:
                with self._slot(meter):
                    return call()
            except FinalReplyError:
                raise
            except TransientError as error:
                faults += 1
                unreachable = unreachable + 1 if isinstance(error, UnreachableError) else 0
                if unreachable == _CONNECT_ATTEMPTS:
                    remedy = "Start it, or check its address (OPENAI_BASE_URL) and the network."
                    raise ModelError(f"{error} {remedy}") from None
                if (error.wait or 0) > LONGEST_RETRY_AFTER:
                    remedy = f"It asks for a pause of {error.wait:.0f} s. Run again after that."
                    raise ModelError(f"{error} {remedy}") from None
                if faults == ATTEMPTS or self._exhausted >= _OUTAGE:
                    self._exhausted += 1
                    raise
                backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (faults - 1)) * random.uniform(0.5, 1)
                meter.stopping.wait(backoff if error.wait is None else error.wait)
            except ReplyError:
                unusable += 1
                if unusable == UNUSABLE_ATTEMPTS:
                    raise

    @contextmanager
    def _slot(self, meter: Meter) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._running < int(self._limit))
            self._running += 1
        started = time.monotonic()
        try:
            meter.admit()
            yield
        except TransientError as error:
            # Requests that were already under way report the same congestion: count it once.
            with self._changed:
                if error.throttled and started > self._lowered_at:
                    self._limit, self._lowered_at = max(1.0, self._limit / 2), time.monotonic()
            raise
        else:
            with self._changed:
                self._exhausted = 0
                self._limit = min(self._ceiling, self._limit + 1 / self._limit)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify(max(0, int(self._limit) - self._running))
