"""Builds on a real local Ray, from the command line."""

import json
import subprocess
import sys
import threading

import psutil
import pytest

from kg_llamaindex import InputError
from kg_llamaindex.ingestion.cluster import RayStages
from kg_llamaindex.providers.transport import Transport
from tests.support.script import Gauge, ScriptedLLM
from tests.support.server import Fault

WORKERS = 3
WORKER_TITLES = ("ray::IDLE", "ray::_Caller", "ray::_caught")
# Runs first in every Python process of the build, Ray's own included.
LOOPBACK_ONLY = """
import sys

def guard(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open({log!r}, "a") as log:
            print(host, file=log)
        raise OSError("This test allows loopback only.")

sys.addaudithook(guard)
"""


def test_the_export_equals_the_single_process_one_though_workers_are_killed(
    kg, server, tmp_path, monkeypatch
):
    (folder := tmp_path / "docs").mkdir()
    for n in range(24):
        text = f"Ada{n % 5} founded Firm{n}. Firm{n} did not acquire Firm{n + 1}.\n\n" * (1 + n % 4)
        (folder / f"{n}.txt").write_text(text, encoding="utf-16" if n % 2 else "utf-8")
    (folder / "broken.pdf").write_bytes(b"not a PDF")
    build = ["build", "docs", "--chunk-size", "100", "--workers", str(WORKERS), "--json"]
    alone = json.loads(kg(*build, "--store", "alone.db").out)
    expected, embedded = len(server.requests), sorted(server.embedded)

    gauge, killed, first = Gauge(WORKERS), [], threading.Lock()

    def script(prompt):
        if "Firm12" in prompt and first.acquire(blocking=False):
            # Only this test's own descendants are touched.
            killed.extend(
                p
                for p in psutil.Process(run.pid).children(recursive=True)
                if title(p).startswith(WORKER_TITLES)
            )
            for process in killed:
                process.kill()
        return gauge(prompt) if len(server.requests) != 5 else Fault(429)

    server.script, server.requests, server.embedded = script, [], []
    (strays := tmp_path / "strays").touch()
    (tmp_path / "sitecustomize.py").write_text(LOOPBACK_ONLY.format(log=str(strays)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [sys.executable, "-m", "kg_llamaindex", *build, "--store", "ray.db", "--ray"]
    run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    out, err = run.communicate(timeout=240)

    assert run.returncode == 3, err
    assert killed
    assert strays.read_text() == ""
    assert kg("export", "--store", "ray.db").out == kg("export", "--store", "alone.db").out
    assert json.loads(out)["failures"] == alone["failures"]
    assert gauge.most == WORKERS
    assert expected < len(server.requests) <= expected + 2 * WORKERS
    assert set(server.embedded) == set(embedded)


def title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


def test_a_model_given_as_an_object_is_refused():
    with pytest.raises(InputError, match="by name"):
        RayStages.send(None, Transport(ScriptedLLM()), None)
