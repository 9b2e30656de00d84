"""A rule rejects on proof and doubts on a hunch, and the doubt shows wherever the edge does."""

import csv
import io
import json
from pathlib import Path

import pytest

from kg_llamaindex import GraphSchema
from tests.support.graphs import codes, doubts, facts, imported, new_index, record, rows

CASES = Path(__file__).parents[2] / "cases"
NORVIK, TESSEL, ADA = "Norvik:ORGANIZATION", "Tessel:ORGANIZATION", "Ada Lund:PERSON"
ORSK, BO = "Orsk:ORGANIZATION", "Bo Ek:PERSON"
BOUGHT, WORKS = (NORVIK, "ACQUIRED", TESSEL), (ADA, "WORKS_FOR", NORVIK)


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text(encoding="utf-8").splitlines()]


def judged(text, claim, *others, quote=None, schema="general", **options):
    given = record("d", text, (*claim, {"evidence": quote or text}))
    given["entities"] += [dict(zip(("name", "type"), o.split(":"), strict=True)) for o in others]
    return imported(given, schema=schema, **options)


@pytest.mark.parametrize("case", cases("evidence-keep.jsonl"), ids=lambda case: case["id"])
def test_a_true_claim_in_another_language_or_spelling_is_stated(case):
    [edge] = rows(imported(case, schema="general"), "edge")
    assert edge["status"] == "stated"


@pytest.mark.parametrize("case", cases("evidence-reject.jsonl"), ids=lambda case: case["id"])
def test_a_near_name_is_rejected(case):
    assert codes(imported(case, schema="general")) == ["MISSING_EVIDENCE"]


@pytest.mark.parametrize("case", cases("legal-claims.jsonl"), ids=lambda case: case["id"])
def test_a_true_legal_claim_is_kept_and_a_false_one_is_at_least_doubted(case):
    index = imported({k: v for k, v in case.items() if k != "true"}, schema="legal")
    assert facts(index) if case.get("metadata", case)["true"] else codes(index) + doubts(index)


@pytest.mark.parametrize(
    ("text", "claim", "others", "expected"),
    [
        ("Norvik bought Tessel.", BOUGHT, [], []),
        ("Tessel was bought by Norvik.", BOUGHT, [], []),
        ("Tessel was sold to Norvik.", BOUGHT, [], []),
        ("Norvik bought Orsk, Brevik and Tessel.", BOUGHT, ["Orsk:ORGANIZATION"], []),
        ("Ada Lund no longer works for Norvik.", WORKS, [], []),
        ("Ada Lund does not drive, but she works for Norvik.", WORKS, [], []),
        ("Tessel bought Norvik.", BOUGHT, [], ["REVERSED"]),
        ("Norvik was bought by Tessel.", BOUGHT, [], ["REVERSED"]),
        ("Norvik watched as Orsk bought Tessel.", BOUGHT, ["Orsk:ORGANIZATION"], ["WRONG_ACTOR"]),
        ("Norvik and Tessel both fell on Monday.", BOUGHT, [], ["NOT_STATED"]),
        ("The suit alleges that Norvik bought Tessel.", BOUGHT, [], ["ALLEGED"]),
        ("Norvik is eyeing a purchase of Tessel.", BOUGHT, [], ["HYPOTHETICAL"]),
        ("Norvik hat Tessel nicht gekauft.", BOUGHT, [], ["NEGATED"]),
        ("Tessel gehört seit gestern zu Norvik.", BOUGHT, [], []),
        ("Norvik pretende comprar a Tessel.", BOUGHT, [], ["HYPOTHETICAL"]),
        ("Norvik hat angeblich Tessel gekauft.", BOUGHT, [], ["ALLEGED"]),
        ("If the vote passes, Norvik buys Tessel.", BOUGHT, [], ["HYPOTHETICAL"]),
        ("After the claims were settled, Norvik bought Tessel.", BOUGHT, [], []),
        ("Orsk outbid Norvik and bought Tessel.", BOUGHT, [ORSK], ["WRONG_ACTOR"]),
        ("Orsk bought Tessel, and Norvik shrank.", BOUGHT, [ORSK], ["WRONG_ACTOR"]),
        ("Orsk bought Tessel with Norvik.", BOUGHT, [ORSK], []),
        ("Ada Lund plans to retire from Norvik.", WORKS, [], ["HYPOTHETICAL"]),
        ("Ada Lund's brother works for Norvik.", WORKS, [], ["WRONG_ACTOR"]),
        ("Ada Lund's brother works for Norvik, as she does.", WORKS, [], []),
        ("Ada Lund works for Orsk, Bo Ek for Norvik.", WORKS, [ORSK, BO], ["WRONG_ACTOR"]),
        ("Bo Ek works for Orsk, Ada Lund for Norvik.", WORKS, [ORSK, BO], []),
    ],
)
def test_a_hunch_keeps_the_edge_and_marks_it(text, claim, others, expected):
    index = judged(text, claim, *others)
    assert (len(facts(index)), doubts(index)) == (1, expected)


@pytest.mark.parametrize(
    ("text", "rejected", "doubted"),
    [
        ("It is a myth that Norvik bought Tessel.", ["NEGATED"], []),
        ("Reports that Norvik bought Tessel are false.", ["NEGATED"], []),
        ("It is a myth that Norvik bought Tessel cheaply.", [], ["NEGATED"]),
        ("Prosecutors allege that Norvik bought Tessel with stolen money.", [], ["ALLEGED"]),
        ("It is true that Norvik bought Tessel, but the rest is wrong.", [], []),
        ("One rumour was denied. Norvik bought Tessel in May.", [], []),
    ],
)
def test_a_quote_that_cuts_its_sentence_is_read_with_the_rest(text, rejected, doubted):
    index = judged(text, BOUGHT, quote="Norvik bought Tessel")
    assert (codes(index), doubts(index)) == (rejected, doubted)


@pytest.mark.parametrize(
    ("quote", "named", "rejected", "doubted"),
    [
        ("Eva Lund works for Norvik.", "Eva Lund", ["WRONG_ACTOR"], []),
        ("Eva Lund works for Norvik, like her.", "Eva Lund", [], ["WRONG_ACTOR"]),
        ("Eva Lund and Ada work for Norvik.", "Eva Lund", [], []),
        ("Worked for Norvik with Eva Lund.", "Eva Lund", [], ["WRONG_ACTOR"]),
        ("Sie arbeitet mit Eva Lund bei Norvik.", "Eva Lund", [], ["WRONG_ACTOR"]),
        ("Lund works for Norvik.", "Lund", [], []),
    ],
)
def test_a_claim_is_not_pinned_on_a_namesake(quote, named, rejected, doubted):
    index = judged(f"Ada Lund sails. {quote}", WORKS, f"{named}:PERSON", quote=quote)
    assert (codes(index), doubts(index)) == (rejected, doubted)


def test_a_long_list_of_names_is_read_to_its_end():
    firms = [f"Firm{a}{b}" for a in "abcdefgh" for b in "abcdefgh"]
    text = f"Norvik, {', '.join(firms)} and Tessel are partners."
    others = (f"{firm}:ORGANIZATION" for firm in firms)
    assert len(facts(judged(text, (NORVIK, "PARTNER_OF", TESSEL), *others))) == 1


def test_an_end_that_only_the_surroundings_name_is_doubted_unless_the_schema_says_otherwise():
    given = record(
        "d",
        "Work began. Norvik grew. Buying Tessel took a year.",
        (*BOUGHT, {"evidence": "Buying Tessel took a year."}),
    )
    assert doubts(imported(given, schema="general")) == ["MISSING_EVIDENCE"]
    own = GraphSchema(name="own", rules=["evidence"])
    assert codes(imported(given, schema=own)) == ["MISSING_EVIDENCE"]


def mixed(store):
    return imported(
        record("a", "Tessel bought Norvik.", BOUGHT),
        record("b", "Ada Lund works for Norvik.", WORKS),
        schema="general",
        store=store,
    )


def test_the_doubt_shows_everywhere_and_can_be_left_out(store):
    index, reason = mixed(store), "The evidence seems to say the reverse."
    assert index.last_report.doubted == 1
    assert index.stats()["edges_by_status"] == {"doubted": 1, "stated": 1}
    index.export(file := io.BytesIO(), format="csv")
    table = csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig")))
    assert [(r["status"], r["status_reason"]) for r in table] == [
        ("stated", ""),
        ("doubted", reason),
    ]
    [fact] = index.graph.search("Tessel", top_k=1)[0]["facts"]
    assert (fact["status"], fact["status_reason"]) == ("doubted", reason)
    [citation] = index.as_query_engine(similarity_top_k=1).query("Tessel").metadata["citations"]
    assert citation.doubts == (f"Norvik -ACQUIRED-> Tessel. {reason}",)
    assert index.compare().to_dict()["configurations"]["typed+rules"]["doubted"] == 1
    if "://" in index.graph.location:
        found = index.cypher("MATCH ()-[r:ACQUIRED]->() RETURN r.status AS s, r.status_reason AS r")
        assert found["rows"] == [{"s": "doubted", "r": reason}]

    sure = index.graph.without_doubted()
    assert [edge["type"] for edge in sure.neighbours("Norvik")] == ["WORKS_FOR"]
    assert (sure.paths("Ada Lund", "Tessel"), sure.why("Tessel")["edges"]) == ([], [])
    assert [row["type"] for row in sure.rows() if row["kind"] == "edge"] == ["WORKS_FOR"]
    assert index.as_retriever(doubted=False).retrieve("Tessel")[0].metadata["facts"] == []


@pytest.mark.parametrize(
    "command",
    [
        ["search", "Tessel"],
        ["ask", "Tessel", "--top-k", "1"],
        ["neighbours", "Norvik"],
        ["path", "Ada Lund", "Tessel"],
        ["why", "Norvik"],
        ["export", "--format", "text"],
    ],
)
def test_each_reading_command_shows_a_doubt_or_leaves_it_out(kg, server, command):
    mixed("kg.db").close()
    more = ["--embed", "none"] if command[0] in ("search", "ask") else []
    assert "the reverse" in kg(*command, *more).out
    result = kg(*command, *more, "--no-doubted")
    assert (result.status, "ACQUIRED" in result.out) == (0, False)


def test_a_property_called_status_keeps_its_name():
    index = imported(record("d", "Norvik bought Tessel.", (*BOUGHT, {"status": "closed"})))
    [(_, relation, _)] = new_index(index.graph).property_graph_store.get_triplets(["Norvik"])
    assert (relation.properties["status"], relation.properties["edge_status"]) == (
        "closed",
        "stated",
    )
