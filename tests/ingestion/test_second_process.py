"""A fast build applies its rules in a second process, and gives the same graph."""

import os
import subprocess

import pytest

from kg_llamaindex.derivation import second_process
from tests.support.graphs import built, exported

TEXTS = {f"d{n}": f"Ada Lund founded Firm{n}. Firm{n} did not acquire Tern." for n in range(12)}


@pytest.fixture
def started(monkeypatch):
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr("kg_llamaindex.ingestion.pipeline.BATCH_CHUNKS", 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1]
    )
    return processes


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_graph_is_the_same_even_if_that_process_dies(started, monkeypatch, is_killed):
    clean, here, assess = exported(built(**TEXTS)), [], second_process.assess
    assert not started

    def counted(source, policy):
        here.append(source.id)
        if is_killed and started:
            started[0].kill()
        return assess(source, policy)

    monkeypatch.setattr(second_process, "BUSY", 1)
    monkeypatch.setattr(second_process, "assess", counted)
    assert exported(built(**TEXTS)) == clean
    assert (len(here) == len(TEXTS)) == is_killed
    assert [process.returncode is not None for process in started] == [True]


def test_rules_written_in_python_stay_in_the_callers_process(started, monkeypatch):
    seen = []

    def noting(claim):
        seen.append(claim)

    monkeypatch.setattr(second_process, "BUSY", 1)
    built(options={"rules": [noting]}, **TEXTS)
    assert (len(seen), started) == (len(TEXTS), [])
