import pytest

from kg_llamaindex import GraphSchema, InputError
from tests.support.graphs import built, imported, record
from tests.support.script import ScriptedLLM

SCHEMA = GraphSchema(
    name="cases", relations={"OVERRULES": "", "CITES": "", "NEAR": {"symmetric": True}}
)
CLAIMS = ["W OVERRULES X", "X OVERRULES Y", "Y OVERRULES Z", "W CITES Z", "Z CITES W", "Z NEAR V"]


@pytest.fixture
def index(store):
    return imported(
        *(record(claim, claim, claim.split()) for claim in CLAIMS), store=store, schema=SCHEMA
    )


def quotes(edges):
    return [edge["evidence"][0]["text"] for edge in edges]


def test_neighbours_follow_chosen_types_and_directions_to_a_depth(index, caplog):
    chain = index.neighbours("z", relation_types=["overrules"], direction="in", depth=2)
    assert (quotes(chain), [edge["distance"] for edge in chain]) == (CLAIMS[2:0:-1], [1, 2])
    assert quotes(index.neighbours("Z", direction="out")) == ["Z NEAR V", "Z CITES W"]
    assert len(index.neighbours("Z", limit=2)) == 2
    assert "more than 2 edges" in caplog.text


def test_paths_come_shortest_first_and_keep_to_their_limits(index):
    assert list(map(quotes, index.paths("W", "Z", direction="out"))) == [["W CITES Z"], CLAIMS[:3]]
    assert list(map(quotes, index.paths("W", "Z", relation_types=["OVERRULES"]))) == [CLAIMS[:3]]
    assert index.paths("W", "Z", relation_types=["OVERRULES"], depth=2) == []
    assert index.paths("Z", "W", relation_types=["OVERRULES"], direction="out") == []
    assert [len(path) for path in index.paths("X", "V")] == [3, 3, 3]


def test_a_model_writes_cypher_from_the_schema_and_may_repair_it_once(open_neo4j):
    index = built(open_neo4j(), d="Ada Lund founded Norvik.")
    replies = iter(
        [
            "MATCH (p:PERSON) RETURN q",
            "```cypher\nMATCH (p)-[:FOUNDED]->() RETURN p.name AS who\n```",
        ]
    )
    llm = ScriptedLLM(script=lambda prompt: next(replies))
    assert index.text_to_cypher("Who founded it?", llm=llm)["rows"] == [{"who": "Ada Lund"}]
    assert "(:PERSON|ORGANIZATION)-[:FOUNDED]->(:ORGANIZATION)" in llm.prompts[0]
    assert "Variable `q` not defined" in llm.prompts[1]
    stubborn = ScriptedLLM(script="MATCH (n) DETACH DELETE n")
    with pytest.raises(InputError, match="read-only"):
        index.text_to_cypher("Delete it all", llm=stubborn)
    assert (len(stubborn.prompts), index.stats()["edges"]) == (2, 1)


def test_cypher_on_sqlite_says_what_to_use():
    with pytest.raises(InputError, match="needs a Neo4j store"):
        built(d="Text.").cypher("RETURN 1")
