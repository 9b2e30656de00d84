import json
from typing import Literal

import pytest
from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
from llama_index.core.schema import TextNode

from kg_llamaindex import Configuration, GraphSchema, InputError, KgError
from kg_llamaindex.evaluation.stock import Stock
from kg_llamaindex.evaluation.verdicts import stock_verdicts
from kg_llamaindex.providers.transport import Transport
from kg_llamaindex.storage import records
from tests.support.graphs import built, exported, imported, record
from tests.support.script import WordEmbedding, reader
from tests.support.server import NOT_JSON, Completion, Fault

TEXT = "Microsoft has GitHub. Ada was born in Oslo. Ada tamed Smaug. Oslo is part of Norway."
SAID = [
    ("Microsoft:ORGANIZATION", "HAS", "GitHub:ORGANIZATION"),
    ("Ada:person", "born in", "Oslo:Location"),
    ("Ada:person", "TAMED", "Smaug:DRAGON"),
    ("Oslo:Location", "PART_OF", "Norway:LOCATION"),
    ("Oslo:Location", "PART_OF", "OSLO:LOCATION"),
    ("Ada:person", "worksAt", "Microsoft:ORGANIZATION"),
]
SCHEMAS = {
    "defaults": GraphSchema.load("llamaindex"),
    "open": GraphSchema.load("open"),
    "own patterns": GraphSchema.load("llamaindex").replace(
        patterns=[("ORGANIZATION", "HAS", "ORGANIZATION")]
    ),
    "mixed case": GraphSchema.from_literals(
        Literal["Person", "Organization"],
        Literal["worksAt"],
        patterns=[("Person", "worksAt", "Organization")],
    ),
    "own types": GraphSchema.from_literals(Literal["PERSON", "DRAGON"], Literal["TAMED"]),
}


def triplets(said):
    def end(written):
        return dict(zip(("name", "type"), written.split(":"), strict=True))

    listed = [{"subject": end(s), "relation": {"type": r}, "object": end(t)} for s, r, t in said]
    return json.dumps({"triplets": listed})


def columns(result):
    return result.to_dict()["configurations"]


@pytest.mark.parametrize(
    ("name", "strict", "count"),
    [
        ("defaults", True, 2),
        ("open", True, 2),
        ("own patterns", True, 1),
        ("mixed case", True, 0),
        ("own types", True, 0),
        *((name, False, 5) for name in SCHEMAS),
    ],
)
def test_replay_agrees_with_the_real_stock_extractor(server, name, strict, count):
    schema, server.script = SCHEMAS[name], triplets(SAID)
    extractor = SchemaLLMPathExtractor(
        Transport("openai:m").llm,
        possible_entities=schema.entities and schema.entity_literal,
        possible_relations=schema.relations and schema.relation_literal,
        kg_validation_schema=list(schema.patterns),
        strict=strict,
    )
    [node] = extractor([TextNode(text=TEXT)])
    real = [(r.source_id, r.label, r.target_id) for r in node.metadata["relations"]]

    index = imported(record("d", TEXT, *SAID), schema=schema)
    sources = index._backend.read(lambda r: [source for _, source in records.SOURCES.scan(r)])
    assert [v.edge[:3] for v in stock_verdicts(sources, Stock(schema, strict)) if v.edge] == real
    assert columns(index.compare())["strict" if strict else "loose"]["edges"] == len(real) == count


def test_when_strict_keeps_nothing_the_report_names_the_missing_patterns():
    result = imported(record("d", TEXT, SAID[0]), schema="llamaindex").compare()
    assert [column["edges"] for column in columns(result).values()] == [0, 1, 1, 1]
    finding = result.to_dict()["findings"][0]
    assert finding.startswith("strict keeps nothing.")
    assert "LlamaIndex's 27 patterns" in finding
    assert "(ORGANIZATION, HAS, ORGANIZATION)" in finding
    assert "(ORGANIZATION, HAS, ORGANIZATION)" in result.to_html()
    [example] = result.to_dict()["examples"]
    assert (example["quote"], list(example["dropped_by"])) == ("Microsoft has GitHub.", ["strict"])


STORY = {
    "a": "Ada Lund founded Norvik. Norvik did not acquire Tessel. Ada Lund tamed Smaug.",
    "b": "Halden acquired Norvik AS. Voltaris is based in Oslo.",
}


def test_replay_calls_no_model_changes_nothing_and_agrees_with_the_graph(store):
    index = built(store, **STORY)
    before, index._models.llm.script = exported(index), None
    found, stats = columns(index.compare()), index.stats()
    assert exported(index) == before
    assert found["typed+rules"]["edges"] == stats["edges"] == 3
    assert found["typed+rules"]["rejected_by_code"] == stats["rejected_by_code"]
    assert found["typed"]["rejected_by_code"] == {"INVALID_TYPE": 1}
    loose = found["loose"]
    assert (loose["edges"], loose["entities"], loose["components"]) == (5, 8, 3)
    assert (loose["off_schema"], loose["largest_component"]) == (0.2, 0.5)
    assert (found["typed"]["entities"], found["typed"]["components"]) == (6, 2)


def test_an_edge_whose_ends_are_not_in_the_text_is_not_grounded():
    said = ("Ada", "KNOWS", "Bo"), ("Ada", "KNOWS", "Nobody")
    assert (
        columns(imported(record("d", "Ada knows Bo.", *said)).compare())["loose"]["grounded"] == 0.5
    )


GOLD = [
    record("a", "", ("ada_lund", "founder of", "NORVIK"), ("Ada Lund", "TAMED", "Smaug")),
    record("b", "", ("Halden", "ACQUIRED", "Norvik AS"), ("Oslo", "LOCATED_IN", "Norway")),
]


def test_gold_gives_scores_and_what_each_rule_removed():
    result = built(**STORY).compare(gold=GOLD)
    ours, loose = (columns(result)[name]["gold"] for name in ("typed+rules", "loose"))
    assert (ours["right"], ours["predicted"], ours["expected"]) == (2, 3, 4)
    assert [ours[key]["value"] for key in ("precision", "recall", "f1")] == [0.6667, 0.5, 0.5714]
    assert (ours["precision"]["low"], ours["precision"]["high"]) == (0.5, 1)
    assert ours["removed"] == {
        "INVALID_TYPE": {"right": 1, "wrong": 0},
        "negation": {"right": 0, "wrong": 1},
    }
    assert loose["f1"]["value"] == 0.6667
    assert result.choice == "typed+rules"
    assert "too few to tell" in result.to_dict()["grounds"]


def test_a_clear_lead_on_gold_changes_the_choice():
    texts = {f"d{n}": f"Ada{n} tamed Smaug." for n in range(10)}
    gold = [record(f"d{n}", "", (f"Ada{n}", "TAMED", "Smaug")) for n in range(10)]
    assert built(**texts).compare(gold=gold).choice == "loose"


def test_gold_aliases_and_symmetric_relations_match():
    fact = {"source": "Tessel Boats", "type": "COMPETES_WITH", "target": "Norvik"}
    entities = [{"name": "Tessel Boats", "aliases": ["Tessel"]}]
    gold = {"id": "d", "entities": entities, "relations": [fact]}
    found = columns(built(d="Norvik competes with Tessel.").compare(gold=[gold]))["typed"]["gold"]
    assert (found["right"], found["predicted"], found["expected"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gold": [record("aa", "", ("A", "B", "C"))]}, "not in the store.*'a'"),
        ({"gold": [{"id": "a", "relations": [{"source": "A"}]}]}, "record 1: .*no type"),
        ({"gold": []}, "no facts"),
        ({"gold": "none.jsonl"}, "none.jsonl: "),
        ({"questions": [{"question": "Who?"}]}, "record 1: expected"),
        ({"questions": [{"question": "Who?", "documents": ["z"]}]}, "not in the store"),
        ({"configurations": [Configuration("big", llm="openai:m")]}, "--live"),
        ({"configurations": [Configuration("x"), Configuration("x")]}, "Rename one"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        built(**STORY).compare(**options)


def test_questions_show_whether_the_graph_helps():
    texts = {"a": "Ada Lund founded Norvik.", "b": "Norvik is based in Bergen."}
    texts |= {f"x{n}": f"The home town of firm {n} is unknown." for n in range(6)}
    asked = [{"question": "Home town of what Ada Lund founded?", "documents": ["a", "b"]}]
    index = built(options={"embed_model": WordEmbedding()}, **texts)
    methods = index.compare(questions=asked, top_k=1).to_dict()["retrieval"]["methods"]
    assert {name: m["recall"]["value"] for name, m in methods.items()} == dict.fromkeys(
        ["graph", "without the graph", "BM25", "dense"], 0.5
    )
    asked = [{"question": "Ada Lund?", "documents": ["a", "b"]}]
    methods = built(**texts).compare(questions=asked).to_dict()["retrieval"]["methods"]
    assert [m["recall"]["value"] for m in methods.values()] == [1, 0.5, 0.5]


def both_kinds(prompt):
    return triplets(SAID[:2]) if "extracted paths" in prompt else reader(prompt)


def test_live_sends_the_stock_request_and_pays_once(server, store):
    server.script = both_kinds
    index = built(store, {"llm": "openai:m", "schema": "llamaindex"}, d=TEXT)
    before, server.requests = exported(index), []
    result = index.compare(live=True)
    strict, loose, _ = sent = list(server.requests)
    for request, is_strict in ((strict, True), (loose, False)):
        extractor = SchemaLLMPathExtractor(
            Transport("openai:m").llm, strict=is_strict, max_triplets_per_chunk=20
        )
        extractor([TextNode(text=TEXT)])
        assert request == server.requests.pop()
    assert result.to_dict()["mode"] == "live"
    found = columns(result)
    assert (found["strict"]["edges"], found["loose"]["edges"]) == (1, 2)
    assert found["strict"]["rejected_by_code"] == {"PATTERN_NOT_ALLOWED": 1}
    assert {(c["spent"]["calls"], c["spent"]["output_tokens"]) for c in found.values()} == {(1, 7)}
    assert index.compare(live=True).to_dict() == result.to_dict()
    assert server.requests == sent
    assert exported(index) == before


def test_live_counts_a_reply_that_stock_cannot_read_and_retries_a_fault(server):
    index = built(options={"llm": "openai:m"}, d=STORY["b"])
    faults = [Fault(500), NOT_JSON]

    def script(prompt):
        if "extracted paths" not in prompt:
            return reader(prompt)
        return faults.pop() if faults else Completion('{"triplets": [', "length")

    server.script = script
    found = columns(index.compare(live=True))
    assert [(c["failed_chunks"], c["edges"]) for c in found.values()] == [
        (1, 0),
        (1, 0),
        (0, 2),
        (0, 2),
    ]
    assert "cut short" in found["strict"]["first_failure"]
    assert sum("extracted paths" in prompt for prompt in server.prompts) == 4


def test_a_budget_stops_a_live_run_and_loses_nothing(server):
    server.script = both_kinds
    index = built(options={"llm": "openai:m", "num_workers": 1}, **STORY)
    server.requests.clear()
    with pytest.raises(KgError, match="budget"):
        index.compare(live=True, max_tokens=1)
    assert len(server.requests) == 1
    index.compare(live=True)
    assert len(server.requests) == 6


def test_the_command_adds_configurations_and_writes_a_report(kg, server, tmp_path):
    built("kg.db", **STORY).close()
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, GOLD)), encoding="utf-16")
    more = "--with-schema", "open", "--with-rules", "min_confidence=1", "--gold", "gold.jsonl"
    shown = kg("compare", *more, "--html", "report.html")
    assert shown.out.startswith("Replay: ")
    assert "Norvik did not acquire Tessel." in shown.out
    assert "Choose typed+rules." in (tmp_path / "report.html").read_text()
    found = json.loads(kg("compare", *more, "--json").out)["configurations"]
    assert (found["open"]["edges"], found["min_confidence=1"]["edges"]) == (5, 0)

    server.script = both_kinds
    live = kg("compare", "--live", "--sample", 1, "--llm", "openai:a", "--with-llm", "openai:b")
    assert live.out.startswith("Live: ")
    assert [body["model"] for body in server.requests] == ["a", "a", "a", "b"]
    assert "store itself" in kg("compare", "--html", "kg.db").err


def test_a_live_run_that_dies_between_two_passes_keeps_the_first(server):
    index = built(options={"llm": "openai:m", "strategy": "two-pass"}, d=STORY["b"])
    server.script = lambda p: Fault(402) if "Entities, by id" in p else both_kinds(p)
    with pytest.raises(KgError, match="quota"):
        index.compare(live=True)
    server.script, server.requests = both_kinds, []
    index.compare(live=True)
    assert ["Entities, by id" in prompt for prompt in server.prompts] == [True]


def test_gold_may_name_files_by_path_and_a_budget_in_dollars_needs_a_price(kg, server, tmp_path):
    (tmp_path / "a.txt").write_text(STORY["a"])
    (tmp_path / "gold.jsonl").write_text(json.dumps(GOLD[0] | {"id": "a.txt"}))
    kg("build", "a.txt")
    assert json.loads(kg("compare", "--gold", "gold.jsonl", "--json").out)["gold_documents"] == 1
    server.script, live = (
        both_kinds,
        ("compare", "--live", "--llm", "openai:m", "--max-cost", ".01"),
    )
    assert "--price" in kg(*live).err
    assert kg(*live, "--price", 1000, 1000).status == 3
