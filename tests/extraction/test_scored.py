import math
import re

from kg_llamaindex import GraphSchema
from kg_llamaindex.extraction.scored import MAX_CANDIDATES
from tests.support.graphs import built, facts, rows
from tests.support.server import Completion

KINDS = {"Ada Lund": "founder", "Norvik": "company", "Tessel": "company", "Oslo": "city"}


def build(server, text, scores, kinds=KINDS, **options):
    def script(prompt):
        if statement := re.search(r"say that (.*)\? Answer", prompt):
            yes = scores.get(statement[1], 0.1)
            return Completion(
                "Yes", "length", logprobs={"Yes": math.log(yes / 2), " no": math.log((1 - yes) / 2)}
            )
        if "closest in meaning" in prompt:
            return '{"type": "something else"}'
        sentence = prompt.splitlines()[-1]
        return "; ".join(
            [*(f"{n} ({kind})" for n, kind in kinds.items() if n in sentence), "Quill (tool)"]
        )

    server.script = script
    return built(options={"llm": "openai:small", "strategy": "scored", **options}, d=text)


def test_confidence_is_the_share_of_yes_and_only_allowed_pairs_are_asked(server):
    index = build(server, "Ada Lund founded Norvik.", {"Ada Lund founded Norvik": 0.8})
    assert [(edge["type"], edge["confidence"]) for edge in rows(index, "edge")] == [
        ("FOUNDED", 0.8)
    ]
    assert [body["logprobs"] for body in server.requests[1:]] == [True]
    assert [row["name"] for row in rows(index, "entity")] == ["Ada Lund", "Norvik"]


def test_only_the_best_relation_of_a_pair_is_kept(server):
    scores = {"Norvik acquired Tessel": 0.9, "Tessel acquired Norvik": 0.7}
    index = build(server, "Norvik bought Tessel.", scores)
    assert facts(index) == {("Norvik", "ACQUIRED", "Tessel")}
    assert rows(index, "rejected")[0]["reason"] == "'Norvik acquired Tessel' scored higher."


def test_a_denied_fact_gives_no_edge_whatever_its_score(server):
    index = build(server, "Norvik did not buy Tessel.", {"Norvik acquired Tessel": 0.9})
    assert [row["code"] for row in rows(index, "rejected")] == ["NEGATED"]


def test_an_opening_pronoun_reaches_into_the_sentence_before(server):
    text = "Ada Lund founded Norvik. It is based in Oslo."
    [edge] = rows(build(server, text, {"Norvik is located in Oslo": 0.9}), "edge")
    assert edge["evidence"][0]["text"] == text


def test_a_kind_that_fits_no_type_is_rejected_with_a_reason(server):
    index = build(server, "Ada Lund tamed Smaug.", {}, {"Smaug": "dragon"})
    assert [(row["source"], row["code"]) for row in rows(index, "rejected")] == [
        ("Smaug", "INVALID_TYPE")
    ]


def test_what_the_cap_cuts_is_reported(server):
    firms = dict.fromkeys(["Alfa", "Bravo", "Coda", "Dune", "Echo", "Fjord"], "company")
    index = build(server, f"{', '.join(firms)} bought each other.", {}, firms)
    assert len(server.requests) == 1 + MAX_CANDIDATES
    assert f"{30 - MAX_CANDIDATES} of 30 candidates" in index.last_report.losses[0]


def test_a_surname_is_completed_and_a_place_loses_its_verb(server):
    kinds = {"Lund": "person", "born in Oslo": "city", "Norvik": "company"}
    index = build(server, "Later President Ada Lund, born in Oslo, left Norvik.", {}, kinds)
    assert [row["name"] for row in rows(index, "entity")] == ["Ada Lund", "Norvik", "Oslo"]


def test_a_person_may_be_of_a_narrower_type_and_the_relation_that_is_worded_wins(server):
    ends = {"source": ["ATHLETE"], "target": ["CLUB"]}
    schema = GraphSchema(
        name="sport",
        entities=["PERSON", "ATHLETE", "CLUB"],
        relations={"CLUB": ends, "YOUTH_CLUB": ends},
    )
    scores = {"the club of Ada is Brann": 0.7, "the youth club of Ada is Brann": 0.75}
    kinds = {"Ada": "person", "Brann": "club"}
    index = build(server, "Ada joined the club Brann.", scores, kinds, schema=schema)
    assert facts(index) == {("Ada", "CLUB", "Brann")}
