"""Runs one piece of work in a process of its own, so that its peak memory is its own."""

import logging
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def in_new_process(work, *arguments):
    """Return what `work` does, with its `seconds`, unless it gives them, and `megabytes`."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work, *arguments):
    logging.disable(logging.WARNING)
    started = time.perf_counter()
    result = work(*arguments) or {}
    seconds = time.perf_counter() - started
    # Unlike ru_maxrss, this does not start from the parent's peak. It needs Linux.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {"seconds": seconds, "megabytes": int(peak) * 1024 / 1e6} | result
