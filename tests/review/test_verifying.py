"""A model reads claims, and its verdicts last."""

import json
import re
from pathlib import Path

from tests.support.graphs import built, codes, documents, imported, new_index, record, rows
from tests.support.script import ScriptedLLM, reader

NORVIK = "Norvik:ORGANIZATION"
TEXT = "Allegedly Orsk acquired Brevik. Ada Lund founded Norvik."


def judge(prompt):
    """Confirms each claim, unless it is about a firm whose name ends in an odd number."""
    claims = re.findall(r"^Claim (\d+): (.*?) \[", prompt, re.MULTILINE)
    verdicts = [
        {"claim": int(n), "reason": "As read.", "stated": not re.search("[13579]$", said)}
        for n, said in claims
    ]
    return json.dumps({"verdicts": verdicts}) if claims else reader(prompt)


def doubtful(count, **options):
    texts = {n: f"Norvik and Firm{n} met." for n in range(count)}
    claims = (
        record(f"d{n:02}", text, (NORVIK, "ACQUIRED", f"Firm{n}:ORGANIZATION"))
        for n, text in texts.items()
    )
    sure = record("sure", "Norvik bought Tessel.", (NORVIK, "ACQUIRED", "Tessel:ORGANIZATION"))
    return imported(*claims, sure, schema="general", **options)


def statuses(index):
    return index.stats()["edges_by_status"]


def test_doubted_claims_are_read_many_at_a_time_and_only_once(store):
    llm = ScriptedLLM(script=judge)
    index = doubtful(30, store=store, llm=llm)
    estimate = index.verify(dry_run=True)
    assert (estimate.claims, estimate.usage.calls, llm.prompts) == (30, 2, [])
    result = index.verify()
    assert (result.confirmed, len(result.rejected), result.ok, len(llm.prompts)) == (
        15,
        15,
        True,
        2,
    )
    assert (statuses(index), set(codes(index))) == (
        {"confirmed": 15, "stated": 1},
        {"NOT_VERIFIED"},
    )
    assert index.why("Firm0")["edges"][0]["status_reason"] == "scripted: As read."
    assert (index.verify().claims, index.verify(all_claims=True).claims) == (0, 1)
    for rules in (False, True):
        index.refilter(rules=rules)
        assert statuses(index) == {"confirmed": 16}


def test_verdicts_outlast_an_edit_a_rebuild_and_a_new_extraction(store):
    llm = ScriptedLLM(script=judge)
    index = built(store, {"llm": llm}, d=TEXT)
    assert index.verify(all_claims=True).confirmed == 2
    for options in ({}, {"rebuild": True}, {"reextract": True}):
        index.insert_documents(documents(d=f"{TEXT} It rained."), **options)
        assert (statuses(index), index.verify(all_claims=True).claims) == ({"confirmed": 2}, 0)


def test_a_budget_stops_the_run_and_the_next_carries_on():
    index = doubtful(60, llm=ScriptedLLM(script=judge), num_workers=1)
    first = index.verify(max_tokens=10)
    assert (first.confirmed, first.ok, "Run again" in first.stopped) == (10, False, True)
    assert (index.verify().claims, statuses(index)) == (40, {"confirmed": 30, "stated": 1})


def test_claims_that_a_reply_leaves_out_are_asked_about_again():
    llm = ScriptedLLM(script='{"verdicts": [{"claim": 1, "stated": "Yes"}, {"claim": 9}]}')
    assert (doubtful(3, llm=llm).verify().confirmed, len(llm.prompts)) == (3, 3)


def test_an_unusable_reply_leaves_the_doubt():
    index = doubtful(2, llm=ScriptedLLM(script="I would rather not."))
    result = index.verify()
    assert (result.ok, len(result.failures), statuses(index)["doubted"]) == (False, 1, 2)


def test_the_commands_verify_in_a_build_and_afterwards(kg, server):
    server.script = lambda prompt: judge(prompt.replace("Allegedly, ", ""))
    Path("a.txt").write_text("Allegedly, Orsk acquired Firm1. Ada Lund founded Norvik.")
    result = kg("build", "a.txt", "--verify", "--json")
    assert "0 confirmed and 1 rejected" in result.err
    assert (json.loads(result.out)["edges"], result.status) == (1, 0)
    assert "Would read 1 claim in 1 call" in kg("verify", "--all", "--dry-run").err
    assert json.loads(kg("verify", "--all", "--json").out)["confirmed"] == 1
    assert [edge["status"] for edge in rows(new_index("kg.db", embed_model=None), "edge")] == [
        "confirmed"
    ]
