"""Runs one piece of work in a process of its own, so that its peak memory is its own."""

import logging
import re
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import psutil


def in_new_process(work, *arguments):
    """Return what `work` does, with its `seconds`, unless it gives them, and `megabytes`.

    The memory of the largest process that it starts counts too.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work, *arguments):
    logging.disable(logging.WARNING)
    helpers = [0.0]
    threading.Thread(target=_watch, args=[helpers], daemon=True).start()
    started = time.perf_counter()
    result = work(*arguments) or {}
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "megabytes": _peak("self") + max(helpers)} | result


def _watch(peaks):
    while not time.sleep(2):
        with suppress(OSError, TypeError, psutil.Error):
            peaks += [_peak(child.pid) for child in psutil.Process().children()]


def _peak(process):
    """Unlike ru_maxrss, this does not start from the parent's peak. It needs Linux."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
