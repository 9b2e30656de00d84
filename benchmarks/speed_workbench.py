"""How soon each screen opens in a real browser, and how readers fare during a build."""

import shutil
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from urllib.parse import urlencode

import corpus
import httpx
from speed_sqlite import ours, timed

CLIENTS, UPLOADED = 20, 500
AUTH = {"Authorization": "Bearer benchmark"}


def _serve(folder, listener):
    import uvicorn

    from kg_llamaindex import create_app

    app = create_app(ours(folder), token="benchmark")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def screens(address, hub):
    """The slowest of three loads of the whole page, until its content is there."""
    from playwright.sync_api import sync_playwright

    wanted = {
        "documents": ("documents", ".rows li"),
        "a document": ("document?id=d0", ".text mark"),
        "ask": ("ask", ".actions button"),
        "explore": ("explore", ".legend label"),
        "the best-connected entity": (f"explore?{urlencode({'entity': hub})}", ".legend label"),
        "its sources": (f"explore?{urlencode({'entity': hub, 'tab': 'sources'})}", ".rows li"),
        "review": ("review", ".tabs .count"),
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{address}/#token=benchmark")

        def load(route, content):
            page.goto("about:blank")
            started = time.perf_counter()
            page.goto(f"{address}/#/{route}")
            page.wait_for_function(f"() => document.querySelector('{content}')", polling=10)
            return time.perf_counter() - started

        return {name: max(load(*how) for _ in range(3)) for name, how in wanted.items()}


def readers_during_a_build(client, chunks):
    """Return each read's status and time. What is built is removed again."""
    added = [corpus.document(chunks + first, 5, chunks) for first in range(0, UPLOADED, 5)]
    files = [("files", (f"{one.id_}.txt", one.text.encode())) for one in added]
    job = f"/api/jobs/{client.post('/api/documents', files=files).json()['id']}"
    states = [client.post(f"{job}/start").json()["state"]]

    def read(seed):
        found = []
        while states[-1] in ("queued", "running"):
            name = corpus.firm(seed * 1000 + len(found), chunks)
            route, key = [("search", "q"), ("facts", "entity"), ("entities", "q")][len(found) % 3]
            started = time.perf_counter()
            status = client.get(f"/api/{route}", params={key: name}).status_code
            found.append((status, time.perf_counter() - started))
        return found

    with ThreadPoolExecutor(CLIENTS) as pool:
        reads = pool.map(read, range(CLIENTS))
        while states[-1] in ("queued", "running"):
            time.sleep(0.5)
            states.append(client.get(job).json()["state"])
    assert states[-1] == "done"
    for one in added:
        client.delete("/api/documents", params={"id": f"upload/{one.id_}.txt"})
    return [one for own in reads for one in own]


def at_scale(folder, chunks):
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = get_context("spawn").Process(target=_serve, args=[folder, listener])
    server.start()
    try:
        client = httpx.Client(base_url=address, headers=AUTH, timeout=300)
        start = timed(client.get, "/api/entities")
        yield "Start the server there, and list the names", "", f"{start:.1f} s", ""
        for name, seconds in screens(address, corpus.commonest_firm(chunks)).items():
            yield f"Open the screen: {name}", "", f"{seconds:.2f} s", ""
        statuses, times = zip(*readers_during_a_build(client, chunks), strict=True)
        yield (
            f"{CLIENTS} clients that read without pause while {UPLOADED} chunks are built",
            "",
            f"{sum(s != 200 for s in statuses)} errors in {len(times):,} reads",
            f"median {statistics.median(times):.2f} s",
        )
    finally:
        server.terminate()
