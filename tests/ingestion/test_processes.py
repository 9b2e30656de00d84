"""Builds that are killed, interrupted or run at once, as real processes."""

import multiprocessing
import os
import random
import signal
import threading
import time
from collections import Counter

import pytest

from kg_llamaindex.cli.main import main
from tests.support.graphs import exported, new_index, rows
from tests.support.script import reader

WORKERS = 2
BUILD = [
    "build",
    "docs",
    "--llm",
    "openai:any",
    "--embed",
    "openai:any",
    "--chunk-size",
    "100",
    "--workers",
    str(WORKERS),
]

# Children are forked from a clean process that has already imported the package.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["kg_llamaindex.cli.building", "kg_llamaindex.llamaindex.compatible", "openai.resources"]
)
CHILD = """
import os, signal, sys
from kg_llamaindex.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job may ignore it.
os.chdir(folder)
os.environ.update(env)
sys.exit(main(argv))
"""


def start(*arguments):
    names = {"folder": os.getcwd(), "env": dict(os.environ), "argv": list(arguments)}  # noqa: PTH109
    process = processes.Process(target=exec, args=(CHILD, names))
    process.start()
    return process


@pytest.fixture
def clean(server, tmp_path):
    """Write the documents, and return the export and the prompts of an undisturbed build."""
    (tmp_path / "docs").mkdir()
    for number in range(40):
        sentences = (
            f"Firm{number}x{part} acquired Firm{(number + part) % 7}. "
            f"Rain fell on day {number}x{part}, all day."
            for part in range(4)
        )
        (tmp_path / "docs" / f"{number}.txt").write_text("\n\n".join(sentences))
    assert main([*BUILD, "--store", "clean.db"]) == 0
    prompts = server.prompts
    server.requests.clear()
    return exported(new_index("clean.db")), prompts


def after_requests(server, count):
    """Return an event that is set when that many more requests have arrived.

    Replies slow down soon after, so that a busy machine still stops the build before its end.
    """
    reached, goal = threading.Event(), len(server.requests) + count

    def script(prompt):
        if len(server.requests) >= goal:
            reached.set()
        if goal < len(server.requests) <= goal + 2 * WORKERS:
            time.sleep(0.5)
        return reader(prompt)

    server.script = script
    return reached


def test_a_build_killed_20_times_repeats_only_what_was_in_flight(server, clean):
    chance, answered = random.Random(0), set()
    for _ in range(20):
        first, reached = len(server.requests), after_requests(server, chance.randint(1, 5))
        process = start(*BUILD)
        assert reached.wait(60)
        time.sleep(chance.random() * 0.004)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert len(answered.intersection(server.prompts[first:])) <= WORKERS
        answered.update(server.prompts[first:])
    assert main(BUILD) == 0
    assert exported(new_index("kg.db")) == clean[0]
    assert len(server.prompts) - len(clean[1]) <= 20 * WORKERS


def test_ctrl_c_waits_for_the_replies_in_flight_and_repeats_none(server, clean):
    reached = after_requests(server, 30)
    process = start(*BUILD)
    assert reached.wait(60)
    os.kill(process.pid, signal.SIGINT)
    process.join()
    assert process.exitcode == 130
    assert 30 <= len(server.prompts) < len(clean[1])
    assert main(BUILD) == 0
    assert Counter(server.prompts) == Counter(clean[1])
    assert exported(new_index("kg.db")) == clean[0]


def test_two_builds_at_once_with_a_reader_corrupt_nothing(server, clean):
    builds = [start(*BUILD), start(*BUILD)]
    index = new_index("kg.db", embed_model=None)
    while any(build.is_alive() for build in builds):
        index.as_retriever().retrieve("Who acquired Firm3?")
        claims = Counter(
            item["document"] for edge in rows(index, "edge") for item in edge["evidence"]
        )
        assert set(claims.values()) <= {4}
    assert [build.exitcode for build in builds] == [0, 0]
    assert exported(index) == clean[0]
    assert index.stats() == new_index("clean.db").stats()
