import pytest

from kg_llamaindex import GraphSchema, InputError
from tests.support.graphs import built, exported, imported, record
from tests.support.script import ScriptedLLM, WordEmbedding

TEXTS = {
    "a": "Ada Lund founded Norvik. Norvik did not acquire Tessel. Ada Lund tamed Smaug.",
    "b": "NORVIK AS acquired Halden. Halden competes with Norvik. Norvik makes Skarv.",
}
GENERAL = GraphSchema.load("general")


@pytest.mark.parametrize(
    "change",
    [
        {"rules": False},
        {"schema": GENERAL.replace(rules=[{"min_confidence": 0.85}, {"negation": "flag"}])},
        {"schema": "open"},
        {"schema": GraphSchema(name="fewer", entities=["ORGANIZATION", "DRAGON"])},
    ],
)
def test_refiltering_gives_the_clean_build_with_no_model_call(store, change):
    llm = ScriptedLLM()
    index = built(store, {"llm": llm, "embed_model": WordEmbedding()}, **TEXTS)
    before = exported(index)
    planned = index.refilter(**change, dry_run=True)
    assert exported(index) == before
    assert index.refilter(**change) == planned
    assert planned.gained or planned.lost
    assert exported(index) == exported(built(options=change, **TEXTS))
    index.refilter("general", rules=True)
    assert (exported(index), len(llm.prompts)) == (before, 2)
    entities = store._backend.read(lambda reader: [entity.key for entity in reader.all_entities()])
    assert len(store._backend.read(lambda reader: reader.vectors("entity", entities))) == len(
        entities
    )


def test_a_lost_edge_says_which_rule_took_it():
    index = built(options={"rules": False}, **TEXTS)
    [lost] = index.refilter(rules=True).lost
    assert (lost["target"], lost["code"]) == ("Tessel (ORGANIZATION)", "NEGATED")


def test_why_shows_evidence_for_edges_and_the_rule_for_missing_ones(store):
    index = built(store, **TEXTS)
    assert [edge["type"] for edge in index.why("halden", "Norvik")["edges"]] == [
        "COMPETES_WITH",
        "ACQUIRED",
    ]
    missing = index.why("Tessel", "norvik as")
    assert (missing["edges"], missing["rejected"][0]["rule"]) == ([], "negation")
    assert index.why("Smaug")["rejected"][0]["code"] == "INVALID_TYPE"
    assert index.why("Ada Lund", "Skarv") | {"entities": []} == {
        "entities": [],
        "edges": [],
        "rejected": [],
        "chunks": 0,
    }
    with pytest.raises(InputError, match="nearest valid name is 'Halden'"):
        index.why("Haldn")


def test_checks_report_conflicts_with_their_quotes_and_delete_nothing(store):
    schema = GraphSchema(
        name="x", relations={"BORN_IN": {"one_value": True}, "IN": {"acyclic": True}}
    )
    claims = [("Ada", "BORN_IN", "Oslo"), ("Ada", "BORN_IN", "Rome"), ("Bo", "BORN_IN", "Rome")]
    claims += [
        ("Oslo", "IN", "Viken"),
        ("Viken", "IN", "Norway"),
        ("Norway", "IN", "Oslo"),
        ("Norway", "IN", "Europe"),
    ]
    index = imported(
        *(record(" ".join(c), " ".join(c), c) for c in claims), store=store, schema=schema
    )
    before = exported(index)
    quotes = {
        c["check"]: [edge["evidence"][0]["text"] for edge in c["edges"]] for c in index.check()
    }
    assert quotes == {
        "one_value": ["Ada BORN_IN Oslo", "Ada BORN_IN Rome"],
        "acyclic": ["Norway IN Oslo", "Oslo IN Viken", "Viken IN Norway"],
    }
    assert exported(index) == before
