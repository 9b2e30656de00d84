"""The one retry layer, and the concurrency limit that gives way under rate limits."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from kg_llamaindex.errors import ModelError, ReplyError
from kg_llamaindex.providers.faults import (
    FinalReplyError,
    OutageError,
    SilenceError,
    TransientError,
    UnreachableError,
)
from kg_llamaindex.providers.pacing import Pace
from kg_llamaindex.providers.usage import Meter

R = TypeVar("R")
T = TypeVar("T")

ATTEMPTS = 8
"""Tries for a fault of the network or the server."""

UNUSABLE_ATTEMPTS = 4
"""Tries for replies that arrive but cannot be read. Each is paid for."""

SILENT_ATTEMPTS = 2
"""Tries for a request that times out."""

PATIENCE = 15.0
"""Seconds without any reply, after which a run says that it is waiting."""

FIRST_WAIT = 0.25
LONGEST_WAIT = 20.0
LONGEST_RETRY_AFTER = 300.0
_CONNECT_ATTEMPTS = 4
_OUTAGE = 3
"""After this many calls in a row have used up their tries, each gets one until any succeeds."""
_SILENT_OUTAGE = 4
"""After this many timeouts with no reply between them, the run stops."""


class Retrier:
    """Runs calls to one model. Without a `concurrency`, it finds how many at once."""

    def __init__(self, concurrency: int | None, model: str = "the model") -> None:
        self._model = model
        self.pace = Pace(concurrency)
        self._running = self._exhausted = self._silences = 0
        self._heard_at = 0.0
        self._is_watched = False
        self._changed = threading.Condition()

    def run(self, call: Callable[[], T], meter: Meter) -> T:
        """Return the result of `call`, trying again while there is reason to."""
        return self.run_and_read(call, lambda result: result, meter)

    def run_and_read(self, call: Callable[[], R], read: Callable[[R], T], meter: Meter) -> T:
        """Like `run`. The next request goes out while `read` works on this one's reply."""
        faults = unusable = unreachable = silences = 0
        while True:
            try:
                with self._slot(meter) as started:
                    result = call()
                    with self._changed:
                        self.pace.answered(started, getattr(result, "output_tokens", 0))
                return read(result)
            except FinalReplyError:
                raise
            except TransientError as error:
                faults += 1
                unreachable = unreachable + 1 if isinstance(error, UnreachableError) else 0
                if unreachable == _CONNECT_ATTEMPTS:
                    raise ModelError(str(error)) from None
                silences += isinstance(error, SilenceError)
                if silences == SILENT_ATTEMPTS:
                    if self._silences >= _SILENT_OUTAGE:
                        raise OutageError(f"No request succeeds. {error}") from None
                    raise
                if (error.wait or 0) > LONGEST_RETRY_AFTER:
                    remedy = f"It asks for a pause of {error.wait:.0f} s. Run again after that."
                    raise ModelError(f"{error} {remedy}") from None
                if faults == ATTEMPTS or self._exhausted >= _OUTAGE:
                    self._exhausted += 1
                    raise
                backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (faults - 1)) * random.uniform(0.5, 1)
                pause = backoff if error.wait is None else error.wait
                if pause >= 1 or isinstance(error, SilenceError):
                    meter.say_waiting(f"Trying again in {pause:.0f} s. {error}")
                meter.stopping.wait(pause)
            except ReplyError:
                unusable += 1
                if unusable == UNUSABLE_ATTEMPTS:
                    raise

    @contextmanager
    def _slot(self, meter: Meter) -> Iterator[float]:
        with self._changed:
            self._changed.wait_for(lambda: self._running < self._limit(meter))
            if not self._running:
                self._heard_at = time.monotonic()
            self._running += 1
            self.pace.started(self._running)
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, args=[meter], daemon=True).start()
        started = time.monotonic()
        try:
            meter.admit()
            yield started
        except TransientError as error:
            with self._changed:
                self._silences += isinstance(error, SilenceError)
                if error.throttled or (isinstance(error, SilenceError) and not self.pace.is_given):
                    self.pace.throttled(started)
            raise
        else:
            with self._changed:
                self._exhausted = self._silences = 0
                self._heard_at = time.monotonic()
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify(max(0, self.pace.limit - self._running))

    def _limit(self, meter: Meter) -> int:
        """Near the end of a budget, no more are under way than it is likely to pay for."""
        if self.pace.is_given:
            return self.pace.limit
        return int(min(self.pace.limit, max(1, meter.calls_left)))

    def _watch(self, meter: Meter) -> None:
        """Say so while requests are under way and none is answered."""
        while True:
            time.sleep(min(1.0, PATIENCE))
            with self._changed:
                if not self._running:
                    self._is_watched = False
                    return
                silent = time.monotonic() - self._heard_at
            if silent >= PATIENCE:
                meter.say_waiting(f"Waiting for {self._model}: no reply for {silent:.0f} s.")
