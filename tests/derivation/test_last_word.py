"""A user accepts, rejects, corrects and adds facts."""

import csv
from pathlib import Path

import pytest

from kg_llamaindex import InputError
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

TEXT = "Ada Lund founded Norvik. Norvik acquired Tessel. Norvik did not acquire Orsk."
FOUNDED, BOUGHT = ("Ada Lund", "FOUNDED", "Norvik"), ("Norvik", "ACQUIRED", "Tessel")


def test_each_word_outlasts_everything_and_can_be_undone(store):
    index = built(store, d=TEXT)
    before, added = exported(index), ("Bo Ek (PERSON)", "works for", "Norvik")
    index.reject(*FOUNDED, note="It was her father.")
    index.accept(*BOUGHT, as_type="OWNS", reverse=True)
    index.accept("Norvik", "ACQUIRED", "Orsk")
    index.add(*added, note="He told me.", properties={"valid_from": "May 2020"})
    wanted = {
        ("Tessel", "OWNS", "Norvik"),
        ("Norvik", "ACQUIRED", "Orsk"),
        ("Bo Ek", "WORKS_FOR", "Norvik"),
    }
    [edge] = index.neighbours("Bo Ek")
    assert (edge["status_reason"], edge["periods"][0]["from"]) == (
        "Added by the user. He told me.",
        "2020-05",
    )
    assert (facts(index), codes(index)) == (wanted, ["REJECTED_BY_USER"])
    decided = exported(index)
    for options in ({"rebuild": True}, {"reextract": True}):
        assert index.insert_documents(documents(d=TEXT), **options).removed == []
    index.refilter(rules=True)
    index.copy_to("copy.db")
    assert (
        exported(index)
        == decided
        == exported(new_index("copy.db", namespace=index.graph.namespace))
    )
    assert sorted(row["kind"] for row in index.decisions()) == ["accept", "accept", "add", "reject"]
    for fact in (FOUNDED, BOUGHT, ("Norvik", "ACQUIRED", "Orsk"), added):
        index.undo(*fact)
    assert exported(index) == before


def test_a_rejection_follows_a_merge_into_documents_that_used_the_other_name():
    index = built(
        a="Ada Lund founded Norvik.",
        b="Ada Lund founded NVK. NVK acquired Orsk.",
        c="NVK acquired Tessel.",
    )
    index.reject(*FOUNDED)
    index.merge("Norvik", "NVK")
    assert codes(index) == ["REJECTED_BY_USER"] * 2
    index.unmerge("Norvik", "NVK")
    assert ("Ada Lund", "FOUNDED", "NVK") in facts(index)


def test_accepting_an_edge_does_not_turn_its_denial_into_evidence():
    index = built(d="Norvik acquired Orsk. Norvik did not acquire Orsk.")
    index.accept("Norvik", "ACQUIRED", "Orsk")
    [edge] = rows(index, "edge")
    assert (edge["status"], len(edge["evidence"]), len(edge["denials"])) == ("confirmed", 1, 1)


@pytest.mark.parametrize(
    ("word", "fact", "message"),
    [
        ("reject", ("Tessel", "ACQUIRED", "Norvik"), "No document claims"),
        ("add", ("Bo", "LEADS", "Norvik"), "give its type"),
        ("add", ("Ada Lund", "LEEDS", "Norvik"), "LEADS"),
        ("undo", FOUNDED, "no decision"),
    ],
)
def test_a_slip_is_refused_with_the_way_to_go(word, fact, message):
    with pytest.raises(InputError, match=message):
        getattr(built(d=TEXT), word)(*fact)


def test_verdicts_score_the_configurations():
    index = built(d=TEXT)
    index.accept(*BOUGHT)
    index.reject("Norvik", "ACQUIRED", "Orsk")
    data = index.compare().to_dict()
    scores = {name: column["reviewed"] for name, column in data["configurations"].items()}
    assert [
        (scores[n]["right_kept"], scores[n]["wrong_kept"]) for n in ("typed", "typed+rules")
    ] == [(1, 1), (1, 0)]
    assert "2 of your 2 verdicts" in data["grounds"]


def test_a_spreadsheet_is_read_back_as_excel_saves_it(kg):
    payments = [
        ("Nörvik:ORGANIZATION", "PAID", "Kestrel:ORGANIZATION", {"amount": n}) for n in (5, 7)
    ]
    imported(
        record("d", "Nörvik paid Kestrel.", *payments), schema="general", store="kg.db"
    ).close()
    kg("export", "--format", "csv", "-o", "edges.csv")
    table = list(csv.DictReader(Path("edges.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (table[0]["source_name"], table[0]["status"], table[0]["verdict"]) == (
        "Nörvik",
        "stated",
        "",
    )

    def review(*verdicts):
        with Path("edges.csv").open("w", encoding="cp1252", newline="") as file:
            writer = csv.DictWriter(file, table[0], delimiter=";")
            writer.writeheader()
            writer.writerows(
                r | {"verdict": v, "note": "Seen."} for r, v in zip(table, verdicts, strict=True)
            )
        return kg("review", "edges.csv")

    assert "Row 3" in review("Reject", "maybe").err
    assert "no decisions" in kg("decisions").err
    assert "1 edges (-1)" in review("Reject", "yes").err
    assert "amount: 7" in kg("neighbours", "Kestrel").out
    assert kg("undo", "Nörvik", "PAID", "Kestrel", "--property", "amount=5").status == 0
    assert kg("add", "Kestrel", "SUED", "Nörvik", "--note", "See the docket.").status == 0
    assert "Added by the user. See the docket." in kg("why", "Kestrel").out
