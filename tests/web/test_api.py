import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import openai
import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import Phase, given, settings

from kg_llamaindex import create_app
from tests.support.case import case
from tests.support.graphs import exported, facts
from tests.support.script import ScriptedLLM, reader

AUTH = {"Authorization": "Bearer t0k"}


def client_of(index, **options):
    return TestClient(create_app(index, token="t0k", **options), "http://localhost", headers=AUTH)


def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, own in paths.items() for method in own]


def upload(client, **texts):
    files = [("files", (name, text.encode())) for name, text in texts.items()]
    return f"/api/jobs/{client.post('/api/documents', files=files).json()['id']}"


def until(holds):
    for _ in range(1200):
        if found := holds():
            return found
        time.sleep(0.05)
    raise TimeoutError


def ended(client, job):
    until(lambda: client.get(job).json()["state"] not in ("queued", "running"))
    return client.get(job).json()


def test_every_route_needs_the_token():
    client = client_of(case())
    assert len(operations(client)) > 30
    for method, path in operations(client):
        for wrong in ("", "Bearer t0", "Basic t0k", "Bearer é".encode()):
            response = client.request(method, path, headers={"Authorization": wrong})
            assert (response.status_code, set(response.json()["error"])) == (
                401,
                {"message", "cause", "remedy"},
            )


def test_read_only_refuses_every_route_that_changes():
    client = client_of(index := case(), read_only=True)
    before = exported(index)
    allowed = [
        path
        for method, path in operations(client)
        if method != "GET" and client.request(method, path).status_code != 403
    ]
    assert allowed == ["/api/match", "/api/answers", "/v1/chat/completions"]
    assert client.post("/api/answers", json={"question": "Who founded NMA?"}).status_code == 200
    assert exported(index) == before


def test_other_hosts_other_sites_and_large_bodies_are_refused():
    client = client_of(case(), hosts=["KG.example"])
    given_ = [
        ({"Host": "kg.example:8000", "Origin": "https://kg.example:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost.other.example"}, 421),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for headers, status in given_:
        response = client.get("/api/overview", headers=headers)
        assert response.status_code == status
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    for body in (b" " * 1_000_001, iter([b" " * 600_000] * 2)):
        assert client.post("/api/match", content=body).status_code == 413
    assert (
        client.post("/api/answers", json={"question": "Who?", "llm": "openai:x"}).status_code == 422
    )


def test_reads_are_paged_and_filtered(store):
    client = client_of(case(store))

    def get(path, **values):
        return client.get(f"/api/{path}", params=values).json()

    page = get("facts", entity="NMA", offset=5, limit=5)
    assert (len(page["items"]), page["total"], page["relations"]["PAID"]) == (2, 7, 3)
    assert get("fact", source=(fact := page["items"][0])["source"], id=fact["id"]) == fact
    assert [
        f["source_name"] for f in get("facts", entity="NMA", relation="LEADS", at="2010")["items"]
    ] == ["Ada Lund"]
    assert [f["target_name"] for f in get("facts", status="disputed")["items"]] == ["Kestrel"]
    assert get("entities", q="NORVÍC marine")["items"][0]["aliases"] == ["NMA"]
    assert [d["id"] for d in get("documents", q="HISTO")["items"]] == ["history"]
    assert get("search", q="paid Kestrel")["results"][0]["document"] == "bank"
    assert "PAID" not in get("context", q="Whom did NMA pay?", where="team=all")["text"]
    assert len(get("paths", source="Bergen", target="Ada Lund")[0]) == 2
    assert get("timeline", name="NMA", limit=1)["total"] == 5
    assert len(get("neighbours", name="NMA", limit=2)["items"]) == 2
    assert (get("check")["total"], len(get("why", name="Bo Ek")["rejected"])) == (1, 1)
    assert (
        get("statistics")["edges"]
        == len(client.get("/api/export?format=csv").text.splitlines()) - 1
    )
    assert "Kestrel" in get("entity", name="Kestral")["error"]["remedy"]
    summed = {"pattern": [["NMA", "PAID", "?x"]], "sum_of": "amount"}
    assert client.post("/api/match", json=summed).json()["sums"] == {"EUR": 350, "USD": 7}


def test_undo_restores_the_verdict_that_was_replaced(store):
    client = client_of(index := case(store))
    event = {
        "source": "NMA",
        "type": "PAID",
        "target": "Kestrel",
        "properties": {"date": "2023-01-05"},
    }
    client.post("/api/verdicts", json=event | {"verdict": "accept", "note": "Seen"})
    accepted = exported(index)
    receipt = client.post("/api/verdicts", json=event | {"verdict": "reject"}).json()["undo"]
    assert index.match([["NMA", "PAID", "?x"]])["count"] == 2
    assert [client.post(f"/api/undo/{receipt}").status_code for _ in "ab"] == [204, 404]
    assert exported(index) == accepted
    assert client.get("/api/decisions").json()["items"][0]["reason"] == "Seen"
    assert (
        client.post(
            "/api/verdicts", json=event | {"verdict": "reject", "reverse": True}
        ).status_code
        == 400
    )


def test_reads_go_on_during_a_build_and_an_uploads_name_is_no_path(store, tmp_path):
    gate = threading.Event()
    client = client_of(
        index := case(store, llm=ScriptedLLM(script=lambda p: gate.wait(20) and reader(p)))
    )
    job = upload(client, **{"../../escape.txt": "Kestrel acquired Tessel."})
    assert client.get(f"{job}/estimate").json()["calls"] == 1
    client.post(f"{job}/start")
    until(lambda: client.get(job).json()["state"] == "running")
    assert client.get("/api/facts?entity=Kestrel").json()["total"] == 4
    assert client.delete(job).status_code == 400
    gate.set()
    assert ended(client, job)["state"] == "done"
    assert ("Kestrel", "ACQUIRED", "Tessel") in facts(index)
    assert [*tmp_path.parent.rglob("escape.txt"), *tmp_path.rglob(".kg-uploads/*/*")] == []
    assert client.delete("/api/documents", params={"id": tmp_path}).status_code == 404
    assert (
        client.delete("/api/documents", params={"id": "upload/../../escape.txt"}).status_code == 204
    )


def test_builds_and_answers_share_the_servers_budget():
    index = case("kg.db", llm=(llm := ScriptedLLM()))
    index.limit_spending(max_tokens=50)
    client, question = client_of(index), {"question": "Who founded NMA?"}
    assert client.post("/api/answers", json=question | {"steps": 1}).status_code == 400
    assert '"citations": [{' in client.post("/api/answers", json=question).text
    assert (
        "budget of 50 tokens" in client.post("/api/answers", json=question).json()["error"]["cause"]
    )
    client.post(f"{(job := upload(client, **{'a.txt': 'Kestrel acquired Tessel.'}))}/start")
    assert (ended(client, job)["state"], len(llm.prompts)) == ("stopped", 1)


def test_openais_client_can_talk_to_a_graph(serve):
    def script(prompt):
        return "Ada did ⟦1⟧." if "Question:" in prompt else "LOOK UP: Who founded NMA?"

    address = serve(create_app(case(llm=ScriptedLLM(script=script)), token="t0k"))
    client = openai.OpenAI(base_url=f"{address}/v1", api_key="t0k")
    [model] = client.models.list()
    asked = {
        "model": model.id,
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Who?"}]}],
    }
    whole = client.chat.completions.create(**asked).choices[0].message.content
    assert whole.startswith('Ada did [1].\n\n[1] "Ada Lund founded Norvik Marine')
    chunks = client.chat.completions.create(**asked, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole
    with pytest.raises(openai.AuthenticationError, match="token is missing or wrong"):
        client.with_options(api_key="other").models.list()


def test_the_command_resumes_a_build_that_a_kill_cut_short(server):
    gate, texts = threading.Event(), {f"{n}.txt": f"Norvik acquired Firm{n}." for n in range(3)}
    server.script = lambda prompt: ("Firm2" not in prompt or gate.wait(60)) and reader(prompt)
    command = [sys.executable, "-m", "kg_llamaindex", "serve", "--port=0", "--no-open", "--json"]
    command += ["--llm=openai:any", "--embed=none", "--workers=1"]

    def started(**more):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | more)
        address, _, token = json.loads(process.stdout.readline())["url"].partition("#token=")
        assert address.startswith("http://127.0.0.1:")
        assert bool(token) != bool(more)
        headers = {"Authorization": f"Bearer {token or 't0k'}"}
        return process, httpx.Client(base_url=address, headers=headers, timeout=30)

    process, client = started()
    try:
        client.post(f"{(job := upload(client, **texts))}/start")
        until(lambda: len(server.requests) == 3)
        process.kill()
        gate.set()
        process, client = started(KG_TOKEN="t0k")
        assert ended(client, job)["state"] == "done"
        assert (client.get("/api/overview").json()["counts"]["edges"], len(server.requests)) == (
            3,
            4,
        )
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    finally:
        process.kill()
    assert list(Path(".kg-uploads").glob("*/*")) == []


def test_no_request_that_the_document_allows_or_forbids_gives_a_server_error(serve):
    address = serve(create_app(case("kg.db", llm=ScriptedLLM(script="Yes ⟦1⟧.")), token="t0k"))
    api, seen = schemathesis.openapi.from_url(f"{address}/openapi.json"), set()
    for operation in (found.ok() for found in api.get_all_operations()):
        modes = (
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        )

        @settings(max_examples=25, phases=[Phase.generate])
        @given(next(modes) | next(modes))
        def call(request):
            response = request.call(headers=AUTH)
            seen.add(response.status_code)
            assert response.status_code < 500, request.as_curl_command()

        call()
    assert {200, 400, 404, 422} <= seen
