"""A user's program for the second release. Add to it, but change and remove nothing."""

from pathlib import Path

from fastapi.testclient import TestClient

from kg_llamaindex import (
    Catalogue,
    Citation,
    Estimate,
    EvidenceGraphIndex,
    Report,
    Resolution,
    StoredGraph,
    Usage,
    Verification,
    create_app,
    diagnose,
    find_files,
    read_files,
)

Path("papers").mkdir()
Path("papers/founding.txt").write_text("Ada Lund founded Norvik.")
files = find_files(["papers"])
assert [document.text for document in read_files(files)] == ["Ada Lund founded Norvik."]


def record(id_, text, source, kind, target, properties):
    entities = [{"name": source, "type": "ORGANIZATION"}, {"name": target, "type": "ORGANIZATION"}]
    relations = [{"source": 0, "type": kind, "target": 1, "properties": properties}]
    return {"id": id_, "text": text, "entities": entities, "relations": relations}


models = {"llm": "openai:any", "embed_model": "openai:any", "effort": "low", "request_timeout": 30}
with EvidenceGraphIndex.from_existing("graph.db", schema="general", **models) as index:
    index.limit_spending(max_tokens=1_000_000)
    estimate = index.estimate(index.read_files(files, root=Path("papers")))
    assert isinstance(estimate, Estimate) and (estimate.chunks, estimate.notes) == (1, [])
    report = index.insert_documents(index.read_files(files, root=Path("papers")), root="papers")
    assert isinstance(report, Report) and report.added == ["founding.txt"]
    again = index.read_files(files, root=Path("papers"), reread=True)
    assert index.insert_documents(again, root="papers", reextract=True).usage.calls == 0
    assert isinstance(index.spent, Usage) and index.spent.calls == 1

    paid = ("Norvik paid Kestrel.", "Norvik", "PAID", "Kestrel")
    bought = ("Halden acquired Norvik.", "Halden", "ACQUIRED", "Norvik")
    index.import_records(
        [
            record("one", *paid, {"amount": "EUR 100", "date": "2023-01-05"})
            | {"metadata": {"team": "audit"}},
            record("two", *paid, {"amount": "EUR 250", "date": "2023-02-05"}),
            record("deal", *bought, {"valid_from": "2022"}),
            record("denial", *bought, {"denied": True, "denied_by": "Halden"}),
        ]
    )
    assert isinstance(index.verify(dry_run=True), Verification)
    assert isinstance(index.resolve(all_names=True), Resolution)
    response = index.as_query_engine().query("Who founded Norvik?")
    assert isinstance(response.metadata["citations"][0], Citation)
    assert "citations" in index.as_chat_engine().chat("Who founded Norvik?").metadata

    client = TestClient(
        create_app(index, token="a-long-token", read_only=True, hosts=["testserver"])
    )
    assert client.get("/api/documents").status_code == 401
    client.headers["Authorization"] = "Bearer a-long-token"
    assert client.get("/api/documents", params={"limit": 2}).json()["total"] == 5
    assert client.get("/api/entities").json()["items"][0]["name"] == "Norvik"

with StoredGraph("graph.db", embed_model="none") as graph:
    assert graph.counts()["edges"] == 4
    assert graph.search("Who founded Norvik?", top_k=1)[0]["document"] == "founding.txt"
    assert "Halden" in graph.context("Who acquired Norvik?", max_characters=4000)["text"]
    assert len(graph.match([["Norvik", "PAID", "?whom"]])["rows"]) == 2
    assert len(graph.at("2023-01-31").neighbours("Kestrel")) == 1
    assert len(graph.where({"team": "audit"}).neighbours("Kestrel")) == 1
    [deal] = graph.without_doubted().neighbours("Halden")
    assert (deal["status"], deal["disputed"], deal["periods"][0]["from"]) == (
        "stated",
        True,
        "2022",
    )
    assert len(graph.timeline("Norvik")["dated"]) == 3
    assert Catalogue(graph).documents()["total"] == 5

    graph.reject("Ada Lund", "FOUNDED", "Norvik", note="She joined later.")
    assert graph.why("Ada Lund")["rejected"][0]["code"] == "REJECTED_BY_USER"
    graph.undo("Ada Lund", "FOUNDED", "Norvik")
    graph.accept("Ada Lund", "FOUNDED", "Norvik")
    graph.add("Bo Ek (PERSON)", "LEADS", "Norvik", properties={"valid_from": "2020"})
    assert graph.neighbours("Bo Ek")[0]["status"] == "confirmed"
    assert graph.remove_documents(graph.find_documents(["two"])["two"]) == ["two"]

assert list(diagnose("graph.db", llm="openai:any"))
