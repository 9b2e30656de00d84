"""One lasting event loop for other people's coroutines.

Their HTTP clients keep connections between calls, and fail once the loop that opened them closes.
"""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_MOST_THREADS = 1000
_lock = threading.Lock()


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Wait for `coroutine`, whether or not the calling thread has a running loop."""
    with _lock:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    # By default only a few threads would serve the coroutines that hand their work to one.
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    threading.Thread(target=loop.run_forever, name="kg-loop", daemon=True).start()
    return loop
