"""Finds how many requests a server takes at once, from how quickly it answers."""

import time
from statistics import median

FIRST = 4
MOST = 128
"""The ceiling where the caller gives none."""

_INSTANT = 0.05
"""Seconds. With replies this quick, more threads would only be in each other's way."""

_TOLERATED = 1.5
"""How much slower than at their quickest replies may get."""


class Pace:
    """A limit that halves at a 429 and creeps back. Without a `ceiling` it also follows latency.

    It is not safe for several threads.
    """

    def __init__(self, ceiling: int | None) -> None:
        self.is_given, self._ceiling = ceiling is not None, float(ceiling or MOST)
        self._limit = float(ceiling or FIRST)
        self._is_throttled = self._was_full = self._has_queued = self._was_lowered = False
        self._changed_at = self._throttled_at = 0.0
        self._delays: list[float] = []
        self._quickest = self._latest = float("inf")

    @property
    def limit(self) -> int:
        """How many requests may be under way."""
        return int(self._limit)

    def started(self, running: int) -> None:
        """Note how many are under way. A limit that is not reached shows nothing."""
        self._was_full |= running >= self.limit

    def throttled(self, started: float) -> None:
        """Requests that were already under way report the same congestion, which counts once."""
        if started > self._throttled_at:
            self._is_throttled, self._throttled_at = True, time.monotonic()
            self._change(max(1.0, self._limit / 2))

    def answered(self, started: float, tokens: int) -> None:
        """Note a reply. A long one takes longer, which says nothing of the server's queue."""
        if self._is_throttled or self.is_given:
            self._limit = min(self._ceiling, self._limit + 1 / self._limit)
        seconds = time.monotonic() - started
        if self.is_given or started < self._changed_at or seconds < _INSTANT:
            return
        self._delays.append(seconds / (tokens + 100))
        if len(self._delays) >= max(FIRST, self.limit // 2):
            self._follow(median(self._delays))

    def _follow(self, delay: float) -> None:
        # If fewer requests were no quicker, the server is slower for reasons of its own.
        is_unrelated = self._was_lowered and delay > 0.95 * self._latest
        self._quickest = delay if is_unrelated else min(self._quickest, delay)
        room = _TOLERATED * self._quickest / max(delay, 1e-12)
        self._latest, self._was_lowered = delay, room < 0.85 and self._limit > FIRST
        self._has_queued |= room < 1
        if room < 1:
            self._change(max(min(FIRST, self._limit), self._limit * room))
        elif self._is_throttled or not self._was_full:
            self._change(self._limit)
        else:
            self._change(self._limit * (min(room, 1.25) if self._has_queued else 2))

    def _change(self, limit: float) -> None:
        self._limit, self._changed_at = min(limit, self._ceiling), time.monotonic()
        self._delays, self._was_full = [], False
