from dataclasses import replace

import pytest

from kg_llamaindex import InputError, StoreError
from tests.support.graphs import (
    built,
    documents,
    exported,
    facts,
    imported,
    new_index,
    record,
    rows,
)
from tests.support.script import ScriptedLLM

TEXT = "Ada founded Big Blue. Big Blue is based in Oslo."


def rename(entities, context):
    return [replace(e, name=f"{e.name} Two") if e.name == "Big Blue" else e for e in entities]


def enrich(entities, context):
    for entity in entities:
        entity.properties["seen_in"] = context.document


def test_relations_keep_their_ends_and_their_evidence(store):
    index = built(store, {"hooks": [rename, enrich]}, d=TEXT)
    assert facts(index) == {
        ("Ada", "FOUNDED", "Big Blue Two"),
        ("Big Blue Two", "LOCATED_IN", "Oslo"),
    }
    firm = rows(index, "entity")[1]
    assert (firm["aliases"], firm["properties"]) == ([], {"seen_in": "d"})


def test_retyping_comes_before_the_rules():
    def retype(entities, context):
        entities[1].type = "organization"

    wrong = record("d", "Ada founded Norvik.", ("Ada:PERSON", "FOUNDED", "Norvik:LOCATION"))
    assert not facts(imported(wrong, schema="general"))
    index = imported(wrong, schema="general", hooks=[retype])
    assert facts(index) == {("Ada", "FOUNDED", "Norvik")}
    assert index.import_records([wrong]).unchanged == 1


def test_hooks_start_from_the_original_and_changing_them_costs_no_call():
    llm, edited = ScriptedLLM(), f"{TEXT}\n\n{'It rained all day. ' * 5}"
    index = built("kg.db", {"llm": llm, "hooks": [rename], "chunk_size": 100}, d=TEXT + "\n\n")
    index.insert_documents(documents(d=edited))
    assert ("Ada", "FOUNDED", "Big Blue Two") in facts(index)
    calls = len(llm.prompts)
    with pytest.raises(StoreError, match=r"hooks \(rename\)"):
        built("kg.db", d=edited)
    plain = built("kg.db", {"llm": llm, "hooks": []}, d=edited)
    assert exported(plain) == exported(built(options={"chunk_size": 100}, d=edited))
    assert len(llm.prompts) == calls


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entities: entities.reverse(), "reordered"),
        (lambda entities: entities[::-1], "reordered"),
        (lambda entities: entities[1:], "removed or added"),
        (lambda entities: entities + entities[:1], "removed or added"),
        (lambda entities: entities[0], "removed or added"),
        (lambda entities: ["Ada"], "something other"),
        (lambda entities: [replace(e, name=" ") for e in entities], "without a name"),
    ],
)
def test_a_hook_that_disturbs_the_list_is_refused_and_no_reply_is_lost(change, message):
    def meddle(entities, context):
        return change(entities)

    llm = ScriptedLLM()
    with pytest.raises(InputError, match=f"meddle .*{message}.* in 'd'"):
        built("kg.db", {"llm": llm, "hooks": [meddle]}, d=TEXT)
    assert exported(new_index("kg.db")) == b""
    assert len(facts(built("kg.db", {"llm": llm, "hooks": [enrich]}, d=TEXT))) == 2
    assert len(llm.prompts) == 1


def test_renaming_parts_two_namesakes():
    def place(entities, context):
        entities[1].name = "Georgia, US" if context.document == "a" else entities[1].name

    index = built(
        options={"hooks": [place]}, a="Ada is based in Georgia.", b="Bo is based in Georgia."
    )
    assert {target for _, _, target in facts(index)} == {"Georgia", "Georgia, US"}
