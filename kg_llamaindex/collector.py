"""Makes Python's cycle collector run less often during bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collecting(allocations: int = 100_000) -> Iterator[None]:
    """At its default, the collector takes a sixth of a build, which makes hardly any cycles."""
    before = gc.get_threshold()
    is_raised = 0 < before[0] < allocations  # Not if it is off, or another run has raised it.
    if is_raised:
        gc.set_threshold(allocations, *before[1:])
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(*before)
