"""Replies of the kinds that real models give."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_llamaindex.extraction.near_json import values_in
from tests.support.graphs import built, documents, facts, rows
from tests.support.script import ScriptedLLM, entity, reader, relation, reply
from tests.support.server import Completion

LINES = Path(__file__).with_name("replies.jsonl").read_text().splitlines()
CASES = {case["case"]: case for case in map(json.loads, LINES)}
TEXT = "Ada Lund founded Norvik. Halden acquired Norvik."
FOUNDED, ACQUIRED = ("Ada Lund", "FOUNDED", "Norvik"), ("Halden", "ACQUIRED", "Norvik")
NAMED = [("Ada Lund", "PERSON"), ("Norvik", "ORGANIZATION"), ("Halden", "ORGANIZATION")]
ENTITIES = [entity(number, *pair) for number, pair in enumerate(NAMED)]
FIRST, SECOND = relation(0, "FOUNDED", 1), relation(2, "ACQUIRED", 1, [2])
GOOD, EMPTY = reply(ENTITIES, [FIRST, SECOND]), reply([], [])
WRONG = reply(ENTITIES, [relation(0, "LEADS", 1)])
IN_FULL = {name: {"name": name, "type": kind} for name, kind in NAMED}

READABLE = {name: c["reply"] for name, c in CASES.items() if c["right"].startswith("both")} | {
    "four-digit ids": reply(
        [entity(1001 + number, *pair) for number, pair in enumerate(NAMED)],
        [relation(1001, "FOUNDED", 1002), relation(1003, "ACQUIRED", 1002, [2])],
    ),
    "ids in brackets": GOOD.replace('"0 A', '"[0] A').replace('"1 N', '"1) N'),
    "each part counts from 0": "Line 1:\n{}\nLine 2:\n{}".format(
        reply(ENTITIES[:2], [FIRST]),
        reply([entity(0, *NAMED[2]), entity(1, *NAMED[1])], [relation(0, "ACQUIRED", 1, [2])]),
    ),
    "lists apart": f"```json\n{json.dumps({'entities': ENTITIES})}\n```\nand\n"
    f"```json\n{json.dumps({'Edges': [FIRST, SECOND]})}\n```",
    "a repeated key": GOOD[:-1] + ', "relations": []}',
    "an empty example first": f"The format is {EMPTY}. Here it is: {GOOD}",
    "a corrected draft": f"{WRONG}\nWait, that is wrong. {GOOD}",
    "a draft in unopened thoughts": f"Hm, {WRONG}.\n</think>\n\n{GOOD}",
    "other tags": f"[THINK]{WRONG}[/THINK]{GOOD}",
    "all in a string": json.dumps({"name": "reply", "arguments": GOOD}),
    "a quoted reply": json.dumps(GOOD),
    "comments and bare keys": GOOD.replace('"relations"', "// the facts\n relations"),
    "a missing comma": GOOD.replace("}, {", "} {"),
    "quotes inside a name": reply([*ENTITIES, entity(3, "@", "PRODUCT")], [FIRST, SECOND]).replace(
        "@", 'The "Blue", a boat'
    ),
    "names by type": reply(
        {"PERSON": ["0 Ada Lund"], "ORGANIZATION": ["1 Norvik", "2 Halden"]}, [FIRST, SECOND]
    ),
    "ends in full": reply(
        [],
        [
            {"Subject": IN_FULL[source], "Predicate": kind, "Object": IN_FULL[target]}
            for source, kind, target in (FOUNDED, ACQUIRED)
        ],
    ),
    "triples": reply(ENTITIES, [[0, "FOUNDED", 1], ["Halden", "ACQUIRED", "Norvik"]]),
    "relations inside entities": reply(
        [
            IN_FULL["Ada Lund"] | {"relations": [{"type": "FOUNDED", "target": "Norvik"}]},
            IN_FULL["Norvik"],
            IN_FULL["Halden"] | {"relations": [{"type": "ACQUIRED", "target": "Norvik"}]},
        ],
        [],
    ),
    "a call": f"[extract(entities={ENTITIES}, relations={[FIRST, SECOND]})]",
    "no last brace": GOOD[:-1],
    "doubled braces": GOOD.replace("{", "{{").replace("}", "}}"),
    "keys in the preamble": f'I need {{"entities", "relations"}}. {GOOD}',
    "rows": reply(ENTITIES, [list(FIRST.values()), list(SECOND.values())]),
    "labels as names": reply([{"label": n, "type": t} for n, t in NAMED], [FIRST, SECOND]),
    "lines as words": GOOD.replace("[1]", '"line 1"').replace("[2]", '["[2]"]'),
    "a repeated entity": reply(ENTITIES + ENTITIES, [FIRST, SECOND]),
}
UNREADABLE = {
    "thoughts that never end": Completion(f"<think>{GOOD}", "length"),
    "nothing at the limit": Completion("", "length"),
    "no fact before the limit": Completion(GOOD[: GOOD.index('"source"')], "length"),
    "facts as sentences": reply(ENTITIES, ["Ada Lund founded Norvik"]),
    "facts under strange keys": reply(ENTITIES, [{"who": 0, "did": "FOUNDED", "what": 1}]),
    "facts in a strange list": json.dumps(
        {"entities": ENTITIES, "relations": [], "found": [FIRST, SECOND]}
    ),
    "broken, then an empty example": GOOD.replace('"source":', '"source" ') + f" Or {EMPTY}",
    "a choice": f"Option A: {GOOD} Option B: {WRONG}",
    "empty lists that are only spoken of": f"Send the text, and I fill in {EMPTY} for you.",
    "placeholders": reply([entity("<id>", "<name>", "<type>")], [relation("<a>", "<b>", "<c>")]),
    "cut, though the server says not": Completion(GOOD[:-30]),
}


@pytest.mark.parametrize("case", READABLE)
def test_what_has_one_meaning_is_read_in_one_call(server, case):
    server.script = READABLE[case]
    index = built(options={"llm": "openai:any"}, d=TEXT)
    assert (set(facts(index)), len(server.requests)) == ({FOUNDED, ACQUIRED}, 1)
    assert not rows(index, "rejected")


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_cannot_be_read_fails_is_not_cached_and_goes_to_the_fallback(server, case):
    server.script = UNREADABLE[case]
    index = built(options={"llm": "openai:any"}, d=TEXT)
    assert len(index.last_report.failures) == 1
    spare = built(options={"llm": "openai:any", "fallback_llm": ScriptedLLM()}, d=TEXT)
    assert set(facts(spare)) == {FOUNDED, ACQUIRED}
    server.script = reader
    assert index.insert_documents(documents(d=TEXT)).ok
    assert set(facts(index)) == {FOUNDED, ACQUIRED}


@pytest.mark.parametrize(
    "name", [r"$\beta$-blocker", r"$\theta$ wave", r"C:\new\data", "2019 Fund"]
)
def test_a_name_stays_as_it_was_written(name):
    said = reply([ENTITIES[1], entity(2, "@", "PRODUCT")], [relation(1, "CREATED", 2)])
    llm = ScriptedLLM(script=said.replace("@", name))
    assert set(facts(built(options={"llm": llm}, d=f"Norvik makes {name}."))) == {
        ("Norvik", "CREATED", name)
    }


def test_years_that_begin_names_are_not_taken_for_ids():
    names = [{"type": "ORGANIZATION", "names": ["2019 Fund", "2020 Fund"]}]
    llm = ScriptedLLM(script=reply(names, [relation(0, "ACQUIRED", 1)]))
    index = built(options={"llm": llm}, d="2019 Fund acquired 2020 Fund.")
    assert set(facts(index)) == {("2019 Fund", "ACQUIRED", "2020 Fund")}


def test_a_closing_tag_in_a_name_ends_no_thoughts():
    case = CASES["think tag in a name"]
    index = built(options={"llm": ScriptedLLM(script=case["reply"])}, d=case["text"])
    assert set(facts(index)) == {ACQUIRED}


_TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\\"))
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | _TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3),
    max_leaves=8,
)


@given(_VALUES, st.sampled_from([None, 2]), st.booleans())
def test_sound_json_is_read_as_json_reads_it(value, indent, is_ascii):
    text = json.dumps({"key": value}, indent=indent, ensure_ascii=is_ascii)
    assert [found.value for found in values_in(text)] == [{"key": value}]
