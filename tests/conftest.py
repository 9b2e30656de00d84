import os
import secrets
import socket
import threading
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from llama_index.core import Settings

from kg_llamaindex import Neo4jStore, SQLiteStore
from kg_llamaindex.cli.main import main
from kg_llamaindex.providers import retry
from kg_llamaindex.storage.neo4j.indexes import Indexes
from scripts import neo4j_server
from tests.support.browser import QUIET, chromium
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_SETTINGS = ("OPENAI_", "NEO4J_", "OLLAMA_", "KG_", "AZURE_", "ANTHROPIC_", "AWS_", "GEMINI_")
_SETTINGS += ("GOOGLE_", "OPENROUTER_")
GIVEN_NEO4J = {
    key: os.environ.get(f"NEO4J_{key}") for key in ("URI", "USERNAME", "PASSWORD", "DATABASE")
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the Neo4j tests on one worker, so that they share one server."""
    for item in items:
        if "neo4j" in item.fixturenames or "neo4j" in item.name:
            item.add_marker(pytest.mark.xdist_group("neo4j"))


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees the user's keys or files, or waits out a real backoff."""
    for name in list(os.environ):
        if name.startswith(_SETTINGS) and name != "NEO4J_VERSION":
            monkeypatch.delenv(name)
    for name in ("_llm", "_embed_model", "_node_parser", "_transformations", "_callback_manager"):
        monkeypatch.setattr(Settings, name, None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-secret-0123456789")
        yield running
        running.shutdown()


@pytest.fixture
def kg(capsys):
    """Run the kg command in this process."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


def _started(home):
    version = os.environ.get("NEO4J_VERSION", neo4j_server.DEFAULT_VERSION)
    running = neo4j_server.Server(home, neo4j_server.free_port(), version, is_short_lived=True)
    try:
        running.start()
    except neo4j_server.MissingToolError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return running


@pytest.fixture
def own_neo4j(tmp_path):
    """A new server that still has its first password, for a test to abuse."""
    running = _started(tmp_path / "neo4j")
    yield running
    running.kill()


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    """The arguments of a Neo4jStore on the server in NEO4J_URI, or on one started for the tests."""
    if GIVEN_NEO4J["URI"]:
        yield dict(
            zip(("url", "username", "password", "database"), GIVEN_NEO4J.values(), strict=True)
        )
        return
    running, password = _started(tmp_path_factory.mktemp("neo4j")), secrets.token_hex(8)
    try:
        running.set_first_password(password)
        yield {"url": running.uri, "username": "neo4j", "password": password, "database": None}
    finally:
        running.kill()


@pytest.fixture(scope="session")
def namespaces(neo4j):
    """Those that the tests have used, by short name. They are dropped at the end."""
    used = {}
    yield used
    for namespace in used.values():
        with Neo4jStore(**neo4j, namespace=namespace) as store:
            store.drop()


@pytest.fixture
def open_neo4j(neo4j, namespaces):
    """Open a namespace that is empty when the test starts.

    Its indexes stay for the next test, as each new index makes the server plan every query again.
    """
    opened = []

    def open_(name="main", **options):
        namespace = namespaces.setdefault(name, f"test-{secrets.token_hex(6)}-{name}")
        opened.append(Neo4jStore(**neo4j, namespace=namespace, **options))
        return opened[-1]

    yield open_
    for store in opened:
        store.close()
    for namespace in {store.namespace for store in opened}:
        with Neo4jStore(**neo4j, namespace=namespace) as store, patch.object(Indexes, "drop"):
            store.drop()


@pytest.fixture(params=["sqlite", "neo4j"])
def open_store(request, tmp_path):
    """Open a namespace by name, on each kind of store in turn."""
    if request.param == "neo4j":
        return request.getfixturevalue("open_neo4j")
    return lambda name="main", **options: SQLiteStore(tmp_path / "kg.db", namespace=name, **options)


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def kg_on(kg, store, server, request, monkeypatch):
    """Like `kg`, with the test's store and the scripted server's model as the settings."""
    monkeypatch.setenv("KG_STORE", store._backend.location)
    monkeypatch.setenv("KG_NAMESPACE", store.namespace)
    monkeypatch.setenv("KG_LLM", "openai:any")
    monkeypatch.setenv("KG_EMBED", "none")
    if isinstance(store, Neo4jStore):
        for key, value in request.getfixturevalue("neo4j").items():
            monkeypatch.setenv(f"NEO4J_{key.upper()}", value or "")
    return kg


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, serve):
    """The test fails on any error, dialog, breach of policy or foreign request that it causes.

    It asks for `serve` so that it closes first: an open page goes on polling.
    """
    opened, trouble = browser.new_page(), []
    opened.set_default_timeout(10_000)
    opened.on("pageerror", lambda error: trouble.append(error))
    opened.on(
        "console",
        lambda m: m.type == "error" and "status of 4" not in m.text and trouble.append(m.text),
    )
    opened.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = ("file:", "http://127.0.0.1:", "blob:")
    opened.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
    yield opened
    opened.close()
    assert not trouble


@pytest.fixture
def serve():
    """Run an application on a free port of loopback, and return its address."""
    import uvicorn

    running = []

    def start(app):
        listener = socket.create_server(("127.0.0.1", 0))
        own = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        running.append((own, threading.Thread(target=own.run, args=[[listener]], daemon=True)))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for own, thread in running:
        own.should_exit = True
        thread.join()
