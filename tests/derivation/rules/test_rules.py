import math

import pytest

from kg_llamaindex import Flag, GraphSchema, InputError, Objection, StoreError
from tests.support.graphs import (
    built,
    codes,
    documents,
    exported,
    facts,
    imported,
    new_index,
    record,
    rows,
)
from tests.support.server import Completion

TEXT = "Ada founded Norvik."
ADA, NORVIK = "Ada:PERSON", "Norvik:FIRM"


def judged(rules, *claims, text=TEXT, more=None, options=None, **relations):
    schema = GraphSchema(name="test", relations=relations or None, rules=rules, **more or {})
    return imported(record("d", text, *claims), schema=schema, **options or {})


def test_a_reversed_edge_is_flipped_and_marked_unless_flipping_is_off():
    ends = {"FOUNDED": {"source": "PERSON", "target": "FIRM"}}
    index = judged(["endpoint_types"], (NORVIK, "FOUNDED", ADA), **ends)
    assert facts(index) == {("Ada", "FOUNDED", "Norvik")}
    assert rows(index, "edge")[0]["evidence"][0]["notes"] == ["flipped"]
    assert codes(
        judged([{"endpoint_types": {"flip": False}}], (NORVIK, "FOUNDED", ADA), **ends)
    ) == ["ENDPOINT_TYPE"]


def test_what_is_not_forbidden_is_allowed_and_an_absent_type_passes():
    claims = [(ADA, "MET", NORVIK), ("May:DATE", "MET", "June:DATE"), ("Bo", "MET", "Cy")]
    index = judged(["endpoint_types"], *claims, MET={"not_source": "DATE"})
    assert facts(index) == {("Ada", "MET", "Norvik"), ("Bo", "MET", "Cy")}
    assert rows(index, "rejected")[0]["reason"] == "The source of MET cannot be DATE."


def test_a_pattern_list_names_the_pattern_that_is_missing():
    index = judged(
        ["patterns"],
        (ADA, "OWNS", NORVIK),
        (NORVIK, "OWNS", ADA),
        more={"patterns": [("PERSON", "OWNS", "FIRM")]},
    )
    assert len(facts(index)) == 1
    assert "(FIRM, OWNS, PERSON)" in rows(index, "rejected")[0]["reason"]


def test_confidence_is_checked_overall_and_for_each_relation():
    given = {"A": 0.8, "B": 79, "C": 0.9, "D": None}
    claims = [(ADA, kind, NORVIK, {"confidence": value}) for kind, value in given.items()]
    index = judged([{"min_confidence": 0.8}], *claims, A="", B="", C={"min_confidence": 0.95}, D="")
    assert {kind for _, kind, _ in facts(index)} == {"A", "D"}


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ((ADA, "MET", "Bo"), "No passage names both 'Ada' and 'Bo'."),
        (
            (ADA, "MET", NORVIK, {"evidence": "Ada met Norvik."}),
            "Its quote is not in the document.",
        ),
        ((ADA, "MET", NORVIK, {"evidence": "Ada founded"}), "The evidence does not name 'Norvik'."),
        ((ADA, "MET", NORVIK, {"evidence": "Ada"}), "The evidence is under 5 characters."),
    ],
)
def test_evidence_must_be_there_long_enough_and_name_both_ends(claim, reason):
    [rejected] = rows(judged([{"evidence": 5}], claim), "rejected")
    assert (rejected["code"], rejected["rule"], rejected["reason"]) == (
        "MISSING_EVIDENCE",
        "evidence",
        reason,
    )


def test_without_the_evidence_rule_an_unlocated_claim_cites_its_chunk():
    [evidence] = rows(judged([], (ADA, "MET", "Bo")), "edge")[0]["evidence"]
    assert (evidence["text"], evidence["grounded"]) == (TEXT, False)


def test_a_rule_can_flag_in_place_of_rejecting():
    [edge] = rows(
        judged([{"negation": "flag"}], (ADA, "FOUNDED", NORVIK), text="Ada never founded Norvik."),
        "edge",
    )
    assert edge["evidence"][0]["flags"] == [
        {"code": "NEGATED", "reason": "The evidence denies it: 'never'."}
    ]


def test_hypotheticals_can_be_let_through():
    rules = [{"negation": {"hypotheticals": False}}]
    assert len(facts(judged(rules, (ADA, "BUY", NORVIK), text="Ada may buy Norvik."))) == 1


def test_inverse_symmetric_and_synonymous_relations_are_stored_one_way():
    claims = [
        (ADA, "OWNS", NORVIK),
        (NORVIK, "OWNED_BY", ADA),
        (ADA, "possesses", NORVIK),
        (ADA, "KNOWS", NORVIK),
        (NORVIK, "KNOWS", ADA),
    ]
    kinds = {
        "OWNS": {"synonyms": "POSSESSES"},
        "OWNED_BY": {"inverse_of": "OWNS"},
        "KNOWS": {"symmetric": True},
    }
    index = judged([], *claims, **kinds)
    assert [(edge["type"], edge["occurrences"]) for edge in rows(index, "edge")] == [
        ("KNOWS", 2),
        ("OWNS", 3),
    ]


def test_duplicates_keep_the_best_evidence_every_position_and_both_counts():
    short, long = "Ada founded Norvik.", "Later Ada founded Norvik again."
    first = record(
        "a",
        f"{short} {long}",
        *((ADA, "FOUNDED", NORVIK, {"evidence": q, "confidence": 0.9}) for q in (short, long)),
    )
    second = record("b", short, (ADA, "FOUNDED", NORVIK, {"confidence": 0.6, "year": 1999}))
    index = imported(first, second)
    [edge] = rows(index, "edge")
    assert [(item["document"], item["text"]) for item in edge["evidence"]] == [
        ("a", long),
        ("a", short),
        ("b", short),
    ]
    assert (edge["occurrences"], edge["sources"], edge["confidence"], edge["properties"]) == (
        3,
        2,
        0.9,
        {"year": 1999},
    )
    assert (index.last_report.accepted, index.last_report.merged) == (1, 2)


def no_founders(claim):
    return (
        Objection("FOUNDER", f"{claim.source.name} founded it.")
        if claim.type == "FOUNDED"
        else None
    )


def mark_all(claim):
    return Flag("SEEN", claim.evidence)


def test_python_rules_reject_or_flag_and_the_store_refuses_to_derive_without_them():
    index = built(
        "kg.db",
        {"rules": [no_founders, mark_all]},
        d="Ada Lund founded Norvik. Bo Ek leads Norvik.",
    )
    assert [(row["code"], row["rule"]) for row in rows(index, "rejected")] == [
        ("FOUNDER", "no_founders")
    ]
    assert rows(index, "edge")[0]["evidence"][0]["flags"] == [
        {"code": "SEEN", "reason": "Bo Ek leads Norvik."}
    ]
    without = new_index("kg.db")
    for derive in (without.refilter, lambda: without.import_records([record("e", "x")])):
        with pytest.raises(StoreError, match="no_founders, mark_all"):
            derive()
    assert exported(without) == exported(index)
    assert len(without.refilter(rules=True).gained) == 1


def test_a_python_rule_must_have_a_name_and_return_a_verdict():
    def sloppy(claim):
        return False

    with pytest.raises(InputError, match="named function"):
        new_index(rules=[lambda claim: None])
    with pytest.raises(InputError, match="sloppy returned False"):
        built(options={"rules": [sloppy]}, d="Ada Lund founded Norvik.")


def test_verify_keeps_the_score_so_that_its_threshold_can_change_for_nothing(server):
    def script(prompt):
        yes = 0.9 if "Ada founded Norvik?" in prompt else 0.3
        return Completion("Yes", logprobs={"Yes": math.log(yes), "No": math.log(1 - yes)})

    server.script = script
    index = judged(
        ["verify"], (ADA, "FOUNDED", NORVIK), (ADA, "SOLD", NORVIK), options={"llm": "openai:any"}
    )
    assert (rows(index, "edge")[0]["evidence"][0]["verified"], codes(index)) == (
        0.9,
        ["NOT_VERIFIED"],
    )
    assert len(index.refilter(index.schema.replace(rules=[{"verify": 0.2}])).gained) == 1
    assert len(server.requests) == 2


def test_a_build_scores_claims_that_a_new_verify_rule_found_unscored(server):
    index = built(options={"llm": "openai:any"}, d="Ada Lund founded Norvik.")
    index.refilter(index.schema.replace(rules=["verify"]))
    assert rows(index, "edge")[0]["evidence"][0]["flags"][0]["code"] == "NOT_VERIFIED"
    server.script = "No"
    index.insert_documents(documents(d="Ada Lund founded Norvik."))
    assert (codes(index), len(server.requests)) == (["NOT_VERIFIED"], 2)
