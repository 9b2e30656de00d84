import pytest

from kg_llamaindex import GraphSchema, InputError, SQLiteStore
from kg_llamaindex.evaluation.live import Asking
from kg_llamaindex.evaluation.sketching import Sketch
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.schema.graph_schema import builtin_schemas
from tests.support.graphs import built, codes, facts, imported, record
from tests.support.script import ScriptedLLM


def loaded(text, tmp_path):
    (tmp_path / "new.yaml").write_text(text)
    return GraphSchema.load("new.yaml")


def test_a_draft_from_sample_documents_builds_them_and_is_paid_once(kg, server, tmp_path):
    (tmp_path / "a.txt").write_text("Ada Lund tamed Smaug. Ada Lund founded Norvik.")
    text = kg("schema", "suggest", "a.txt").out
    assert '# Relation TAMED: 1 claim, such as "Ada Lund" -> "Smaug"' in text
    draft = loaded(text, tmp_path)
    assert set(draft.entities) == {"PERSON", "DRAGON", "ORGANIZATION"}
    assert (draft.relations["TAMED"].source, draft.relations["TAMED"].target) == (
        ("PERSON",),
        ("DRAGON",),
    )
    assert kg("schema", "suggest", "a.txt").out == text
    assert len(server.requests) == 1
    assert "2 edges" in kg("build", "a.txt", "--schema", "new.yaml").err


def test_additions_recover_the_frequent_rejected_facts(tmp_path):
    index = built(d="Ada tamed Smaug. Bo tamed Fafnir. Ada founded Norvik.")
    assert codes(index) == ["INVALID_TYPE"] * 2
    assert index.suggest_schema(min_count=3).startswith("# Nothing to add")
    index.refilter(loaded(index.suggest_schema(), tmp_path))
    assert len(facts(index)) == 3


def test_observed_ends_and_patterns_are_proposed(tmp_path):
    schema = GraphSchema(
        name="s",
        entities=["A", "B"],
        relations={"R": {"source": "A", "target": "A"}},
        patterns=[("A", "R", "A")],
        rules=["endpoint_types", "patterns"],
    )
    index = imported(record("d", "x y", ("x:A", "R", "y:B")), schema=schema)
    new = loaded(index.suggest_schema(), tmp_path)
    assert new.relations["R"].target == ("A", "B")
    assert new.patterns == (("A", "R", "A"), ("A", "R", "B"))


def test_names_cannot_break_out_of_the_yaml(tmp_path):
    name = 'x\u2028rules\x85 "\x1b # {a}'
    index = imported(record("d", name, (f"{name}:no", "on", "y:null")))
    assert set(loaded(index.suggest_schema(), tmp_path).entities) == {"NO", "NULL"}


def test_text_without_facts_is_refused():
    with pytest.raises(InputError, match="more text"):
        built(options={"schema": "open"}, d="It rained.").suggest_schema()


def test_a_small_model_is_asked_for_names_and_the_text_gives_the_relation():
    chat = Chat(ScriptedLLM(script="Norvik (company); Bergen (city); Oslo (city)"))
    said = Sketch(chat).extract(
        "Norvik is based in Bergen, not Oslo.",
        "",
        Asking(Meter(), SQLiteStore(":memory:")._backend.replies, "d"),
    )
    assert [mention.type for mention in said.mentions] == ["COMPANY", "CITY", "CITY"]
    assert [(c.source, c.type, c.target) for c in said.claims] == [(0, "based in", 1)]


@pytest.mark.parametrize("name", builtin_schemas())
def test_a_schema_survives_being_written(name, tmp_path):
    assert loaded(GraphSchema.load(name).to_yaml(), tmp_path) == GraphSchema.load(name)
