import json
from typing import Literal

import pytest
from llama_index.core import Document, PropertyGraphIndex
from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
from llama_index.core.schema import TextNode
from llama_index.llms.openai import OpenAI

from kg_llamaindex import GraphSchema, ModelError, TypedPathExtractor
from tests.support.script import Gauge, ScriptedLLM, entity, reader, relation, reply
from tests.support.server import Completion

TEXT = "Ada Lund founded Norvik. Norvik is based in Oslo."
ENTITIES = [entity(0, "Ada Lund", "PERSON"), entity(1, "Norvik", "ORGANIZATION")]
GOOD = relation(0, "FOUNDED", 1)
FOUNDED = [("Ada Lund", "FOUNDED", "Norvik")]


def extract(script, text=TEXT, **options):
    """Return the triples, the rejections and the node."""
    rejected = []
    llm = (
        script
        if isinstance(script, OpenAI) or script == "openai:any"
        else ScriptedLLM(script=script)
    )
    [node] = TypedPathExtractor(llm, on_reject=rejected.append, **options)([TextNode(text=text)])
    return [(r.source_id, r.label, r.target_id) for r in node.metadata["relations"]], rejected, node


def test_it_is_a_non_strict_extractor_whose_types_reach_the_model_as_enums(server):
    extractor = TypedPathExtractor("openai:any", "llamaindex")
    extractor([TextNode(text=TEXT)])
    shape = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert isinstance(extractor, SchemaLLMPathExtractor)
    assert extractor.strict is False
    assert "MISCELLANEOUS" in shape["entities"]["items"]["properties"]["type"]["enum"]
    assert "HAS_ALIAS" in shape["relations"]["items"]["properties"]["type"]["enum"]


def test_a_model_of_another_provider_gets_the_enums_in_its_prompt():
    llm = ScriptedLLM()
    TypedPathExtractor(llm, possible_entities=Literal["Cat", "Dog"])([TextNode(text=TEXT)])
    assert '"enum":["Cat","Dog"]' in llm.prompts[0]


@pytest.mark.parametrize(
    ("entities", "bad", "code"),
    [
        ([], relation(0, "FOUNDED", 9), "MISSING_ENTITY"),
        ([], relation(-1, "FOUNDED", 1), "MISSING_ENTITY"),
        ([], {"source": 0, "type": "FOUNDED"}, "MALFORMED_ITEM"),
        ([], {"source": 0, "target": 1}, "MALFORMED_ITEM"),
        ([], "Ada founded Norvik", "MALFORMED_ITEM"),
        ([], relation(0, "LEADS", 1, confidence="very"), "MALFORMED_ITEM"),
        ([], relation(0, "ADORES", 1), "INVALID_TYPE"),
        ([], relation(0, "LEADS", 1, lines=[7]), "MISSING_EVIDENCE"),
        ([], relation(0, "LEADS", 1, confidence=0), "NEGATED"),
        ([entity(2, "Smaug", "DRAGON")], relation(0, "OWNS", 2), "INVALID_TYPE"),
        ([entity(2, "", "PERSON")], relation(2, "LEADS", 1), "MALFORMED_ITEM"),
        ([{"id": 2, "name": "Oslo"}], relation(1, "LOCATED_IN", 2), "MALFORMED_ITEM"),
        ([entity(2, "O\0slo", "LOCATION")], relation(1, "LOCATED_IN", 2), "UNSTORABLE"),
    ],
)
def test_one_bad_item_is_rejected_with_a_code_and_the_rest_is_kept(entities, bad, code):
    triples, rejected, node = extract(reply(ENTITIES + entities, [bad, GOOD]))
    assert triples == FOUNDED
    assert [item.code for item in rejected] == [code]
    assert [item.name for item in node.metadata["nodes"]] == ["Ada Lund", "Norvik"]


def test_a_true_fact_outside_the_stock_patterns_survives_and_an_alien_type_does_not():
    named = [("Microsoft", "ORGANIZATION"), ("GitHub", "ORGANIZATION"), ("Octocat", "MASCOT")]
    said = reply([entity(i, *pair) for i, pair in enumerate(named)], [relation(0, "HAS", 1)])
    triples, [rejected], _ = extract(
        said, "Microsoft owns GitHub and Octocat.", schema="llamaindex"
    )
    assert triples == [("Microsoft", "HAS", "GitHub")]
    assert (rejected.source, rejected.code) == ("Octocat", "INVALID_TYPE")
    assert "MASCOT" in rejected.reason


def test_mixed_case_literals_match_any_spelling():
    literals = {"possible_entities": Literal["Person", "Organization"]}
    said = reply(ENTITIES, [relation(0, "WORKS_AT", 1)])
    triples, _, node = extract(said, possible_relations=Literal["worksAt"], **literals)
    assert triples == [("Ada Lund", "worksAt", "Norvik")]
    assert node.metadata["nodes"][0].label == "Person"


@pytest.mark.parametrize(
    "wrapping",
    [
        "```json\n%s\n```",
        "Let me think {about it}. The answer:\n%s\nDone.",
        '<think>Perhaps {"entities": [], "relations": []}</think>%s',
        'A draft: {"entities": [], "relations": []}. Better: %s',
        '{"result": %s}',
    ],
)
def test_json_is_found_behind_fences_and_reasoning(wrapping):
    assert extract(wrapping % reply(ENTITIES, [GOOD]))[0] == FOUNDED


def test_a_trailing_comma_is_forgiven():
    assert extract(reply(ENTITIES, [GOOD]).replace("}]", "},]"))[0] == FOUNDED


def test_ends_are_read_by_id_not_by_position():
    entities = [entity(2, "Norvik", "ORGANIZATION"), entity(1, "Ada Lund", "PERSON")]
    assert extract(reply(entities, [relation("1", "FOUNDED", 2)]))[0] == FOUNDED


def test_evidence_aliases_and_declared_properties_arrive():
    schema = GraphSchema(
        name="x", entity_properties={"age": {"type": "integer"}}, relation_properties=["when"]
    )
    ada = entity(
        0, "Ada Lund", "PERSON", aliases=["Ada"], properties=[{"name": "age", "value": "41"}]
    )
    stated = relation(1, "IN", 0, lines=[2], properties=[{"name": "when", "value": "now"}])
    *_, node = extract(reply([ada, ENTITIES[1]], [stated]), schema=schema)
    properties = node.metadata["relations"][0].properties
    assert node.metadata["nodes"][0].properties == {"age": 41, "aliases": ["Ada"]}
    assert properties["when"] == "now"
    assert (
        properties["evidence"] == "Norvik is based in Oslo." == TEXT[properties["evidence_start"] :]
    )


def test_a_reply_over_the_token_limit_is_replaced_by_those_for_the_halves(server):
    server.script = lambda p: Completion(reader(p)[:90], "length") if "[2]" in p else reader(p)
    triples, _, node = extract("openai:any")
    assert triples == [*FOUNDED, ("Norvik", "LOCATED_IN", "Oslo")]
    assert node.metadata["relations"][1].properties["evidence"] == "Norvik is based in Oslo."
    assert len(server.requests) == 3


def test_one_sentence_over_the_limit_keeps_its_whole_items_and_reports_the_loss(server, caplog):
    server.script = Completion(reply(ENTITIES, [GOOD, relation(0, "LEADS", 1)])[:-12], "length")
    assert extract("openai:any", "Ada Lund founded Norvik.")[0] == FOUNDED
    assert "hit the token limit" in caplog.text


def test_a_cut_reply_is_noticed_even_if_the_provider_does_not_say():
    triples, *_ = extract(lambda p: reader(p)[:90] if "[2]" in p else reader(p))
    assert len(triples) == 2


@pytest.mark.parametrize("answer", ["I cannot help.", "{}", Completion(None, refusal="No.")])
def test_a_failed_chunk_never_looks_like_one_without_facts(server, answer):
    server.script = lambda prompt: answer if "Bad" in prompt else reader(prompt)
    extractor = TypedPathExtractor("openai:any")
    bad, empty = extractor([TextNode(text="Bad."), TextNode(text="Nothing here.")])
    assert bad.metadata["extraction_error"]
    assert "extraction_error" not in empty.metadata
    with pytest.raises(ModelError, match="1 of 1 chunks failed"):
        extractor([TextNode(text="Bad.")])


def test_the_excess_over_the_limit_is_rejected_and_bad_items_do_not_count():
    said = [
        relation(0, "ADORES", 1),
        *(relation(0, kind, 1) for kind in ("FOUNDED", "LEADS", "OWNS")),
    ]
    triples, rejected, _ = extract(reply(ENTITIES, said), max_triplets_per_chunk=2)
    assert [kind for _, kind, _ in triples] == ["FOUNDED", "LEADS"]
    assert [item.code for item in rejected] == ["INVALID_TYPE", "OVER_LIMIT"]


def test_as_many_requests_run_at_once_as_there_are_workers():
    gauge = Gauge(3)
    nodes = [TextNode(text=f"Text {number}.") for number in range(9)]
    TypedPathExtractor(ScriptedLLM(script=gauge), num_workers=3)(nodes)
    assert gauge.most == 3


def test_two_pass_asks_for_relations_among_exactly_the_entities_found():
    prompts = []

    def script(prompt):
        prompts.append(prompt)
        return json.dumps(
            {"relations": [GOOD]} if "Entities, by id" in prompt else {"entities": ENTITIES}
        )

    assert extract(script, strategy="two-pass")[0] == FOUNDED
    assert len(prompts) == 2
    assert prompts[1].endswith("0: Ada Lund (PERSON)\n1: Norvik (ORGANIZATION)")


def test_known_entities_replace_the_first_pass():
    llm = ScriptedLLM(script=json.dumps({"relations": [GOOD]}))
    typed = {"Zed": "PERSON", "Ada Lund": "PERSON", "Norvik": "ORGANIZATION"}
    known = [{"name": name, "type": kind} for name, kind in typed.items()]
    [node] = TypedPathExtractor(llm, known_entities=known)([TextNode(text=TEXT)])
    assert [item.source_id for item in node.metadata["relations"]] == ["Ada Lund"]
    assert len(llm.prompts) == 1
    assert "Zed" not in llm.prompts[0]


def test_context_and_example_phrasings_are_in_the_prompt():
    schema = GraphSchema(
        name="x", context="A fraud case.", relations={"PAID": {"examples": "A wired B."}}
    )
    llm = ScriptedLLM()
    TypedPathExtractor(llm, schema)([TextNode(text=TEXT)])
    assert "Background: A fraud case." in llm.prompts[0]
    assert 'As in "A wired B."' in llm.prompts[0]


def test_it_works_alone_in_a_stock_index_and_copies_no_metadata():
    document = Document(text=TEXT, metadata={"nodes": 3, "file_path": "/home/ada/secret.txt"})
    llm = ScriptedLLM()
    index = PropertyGraphIndex(
        [document], kg_extractors=[TypedPathExtractor(llm)], llm=llm, embed_kg_nodes=False
    )
    [(source, _, target)] = index.property_graph_store.get_triplets(entity_names=["Ada Lund"])
    assert (source.label, target.name) == ("PERSON", "Norvik")
    assert source.properties.keys() == {"triplet_source_id"}
    assert "secret" not in llm.prompts[0]


@pytest.mark.parametrize(
    "names", [["0 Ada Lund | Ada", "1: 3 May 2010"], ["Ada Lund | Ada", "3 May 2010"]]
)
def test_grouped_names_are_read_with_or_without_their_numbers(names):
    said = reply([{"type": "THING", "names": names}], [relation(0, "BORN_ON", 1)])
    triples, _, node = extract(said, schema="open")
    assert triples == [("Ada Lund", "BORN_ON", "3 May 2010")]
    assert node.metadata["nodes"][0].properties == {"aliases": ["Ada"]}
