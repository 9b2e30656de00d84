"""Applies the rules in a second process, since a fast build is bound by Python's lock.

It is a program of its own, because `multiprocessing` would run the caller's script again.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from kg_llamaindex.claims import Source
from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.derivation.assessment import Assessment, assess
from kg_llamaindex.derivation.rules.judge import Policy

logger = logging.getLogger(__name__)

BUSY = 40
"""A batch with this many chunks shows that they come faster than a hosted model usually answers."""

_BATCHES_BEFORE = 2


def assess_all(sources: Sequence[Source], policy: Policy) -> list[Assessment]:
    """Apply the rules to documents in this process."""
    return [assess(source, policy) for source in sources]


class Judge:
    """Serves one run, from one thread. Rules written in Python stay in the caller's process."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self._busy_batches = policy, 0
        is_python = bool(sys.executable) and not getattr(sys, "frozen", False)
        self._may_start = is_python and not policy.functions and (os.cpu_count() or 1) > 1
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, sources: Sequence[Source]) -> list[Assessment]:
        """Return each document's assessment. It is the same wherever it is made."""
        self._busy_batches += sum(len(source.chunks) for source in sources) >= BUSY
        try:
            if self._process:
                return self._exchange(self._process, sources)
            if self._may_start and self._busy_batches == _BATCHES_BEFORE:
                self._start()  # It loads while this batch is judged here.
        except Exception as error:
            logger.debug("Applying the rules in this process, as the second one failed: %r", error)
            self.close()
        return assess_all(sources, self.policy)

    def close(self) -> None:
        """End the second process."""
        process, self._process, self._may_start = self._process, None, False
        if process:
            process.kill()
            with suppress(OSError), process:
                pass

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def _exchange(
        self, process: subprocess.Popen[bytes], sources: Sequence[Source]
    ) -> list[Assessment]:
        assert process.stdin and process.stdout
        process.stdin.write(pickle.dumps((self.policy, sources)))
        process.stdin.flush()
        size = int.from_bytes(process.stdout.read(8))
        assessments: list[Assessment] = pickle.loads(process.stdout.read(size))
        return assessments


@seldom_collecting()
def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller finishes its documents first.
    with suppress(EOFError):
        while True:
            policy, sources = pickle.load(sys.stdin.buffer)
            answer = pickle.dumps(assess_all(sources, policy))
            sys.stdout.buffer.write(len(answer).to_bytes(8) + answer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
