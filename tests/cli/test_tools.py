import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.graphs import built, exported

TEXTS = {"a": "Ada founded Norvik. Norvik did not acquire Tessel.", "b": "Norvik is based in Oslo."}
CALLS = {
    "search": {"question": "Who founded Norvik?", "top_k": 1},
    "entity": {"name": "norvik"},
    "path": {"source": "Ada", "target": "Oslo"},
    "evidence": {"name": "Norvik", "other": "Tessel"},
    "match": {"pattern": '[["?x", "FOUNDED", "?y"], ["?y", "LOCATED_IN", "Oslo"]]'},
    "context": {"question": "Where is Norvik?"},
    "timeline": {"name": "Ada"},
}


def test_a_real_client_gets_what_an_agent_gets(tmp_path):
    index = built("kg.db", **TEXTS)
    before = exported(index)
    own = {
        tool.metadata.name: tool(**CALLS[tool.metadata.name]).raw_output
        for tool in index.as_tools()
    }
    assert own["search"]["results"][0]["facts"] == ["Ada (PERSON) -FOUNDED-> Norvik (ORGANIZATION)"]
    assert len(own["entity"]["edges"]) == 2
    assert [edge["evidence"][0]["document"] for edge in own["path"]["paths"][0]] == ["a", "b"]
    assert own["evidence"]["rejected"][0]["code"] == "NEGATED"
    assert [row["values"]["x"] for row in own["match"]["rows"]] == ["Ada (PERSON)"]
    assert "Norvik -LOCATED_IN-> Oslo" in own["context"]["text"]

    async def talk():
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "kg_llamaindex", "mcp"], cwd=tmp_path
        )
        with (tmp_path / "errors").open("w") as errors:
            async with stdio_client(command, errors) as streams, ClientSession(*streams) as session:
                await session.initialize()
                wrong = await session.call_tool("entity", {"name": "Norvic"})
                results = {
                    name: await session.call_tool(name, given) for name, given in CALLS.items()
                }
                return (await session.list_tools()).tools, results, wrong

    tools, results, wrong = asyncio.run(talk())
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
        CALLS, True
    )
    assert {name: json.loads(result.content[0].text) for name, result in results.items()} == own
    assert wrong.is_error
    assert "nearest valid name is 'Norvik'" in wrong.content[0].text
    assert exported(index) == before


def test_a_missing_extra_names_its_install_command(kg, monkeypatch, tmp_path):
    (tmp_path / "a.txt").write_text("Text.")
    for module in ("mcp.server", "kg_llamaindex.ingestion.cluster"):
        monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install ".[mcp]"' in kg("mcp").err
    assert 'pip install ".[ray]"' in kg("build", "a.txt", "--ray").err
