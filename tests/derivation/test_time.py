"""Periods, events and disputes."""

from datetime import date
from pathlib import Path

import pytest

from kg_llamaindex import GraphSchema, InputError
from tests.support.graphs import codes, exported, imported, new_index, record, rows
from tests.support.script import entity, relation, reply

ADA, NORVIK, KESTREL = "Ada:PERSON", "Norvik:ORGANIZATION", "Kestrel:ORGANIZATION"
ONE_BOSS = GraphSchema(name="s", relations={"LED_BY": {"one_value": True}})


def led(id_, text="Ada leads Norvik.", **more):
    return record(id_, text, (ADA, "LEADS", NORVIK, more))


def paid(id_, *payments):
    return record(id_, "Norvik paid Kestrel.", *((NORVIK, "PAID", KESTREL, p) for p in payments))


def test_each_period_stays_with_its_evidence_and_goes_with_its_document(store):
    given = [
        led("a", valid_from=2001, valid_to="2005", role="chair"),
        led("b", valid_from="2015", confidence=1),
    ]
    index = imported(*given, store=store)
    [edge] = rows(index, "edge")
    assert edge["periods"] == [{"from": "2001", "to": "2005"}, {"from": "2015", "to": None}]
    assert edge["properties"] == {"valid_from": "2015"}
    moments = index.timeline("Ada")["dated"]
    assert [[q["document"] for q in m["edge"]["evidence"]] for m in moments] == [["a"], ["b"]]
    assert [
        len(index.neighbours("Ada", at=day)) for day in ("2005-12", "2010", date(2020, 1, 1))
    ] == [1, 0, 1]
    assert (
        index.paths("Ada", "Norvik", at="2010"),
        index.graph.search("Ada", at="2010")[0]["facts"],
    ) == ([], [])
    assert exported(index) == exported(imported(*given[::-1]))
    index.remove_documents(["b"])
    assert rows(index, "edge")[0]["periods"] == [{"from": "2001", "to": "2005"}]
    with pytest.raises(InputError, match="is not a date"):
        index.neighbours("Ada", at="soon")


def test_no_longer_ends_a_period_by_the_date_of_its_document():
    ended = led("b", "Ada no longer leads Norvik.") | {"metadata": {"date": "1 Sep 2023"}}
    [edge] = rows(imported(led("a", valid_from="2019"), ended, schema="general"), "edge")
    assert edge["periods"] == [{"from": "2019", "to": "2023-09-01", "inferred": True}]


def test_a_later_holder_ends_an_open_period_and_only_overlaps_conflict(store):
    def boss(name, **more):
        return record(name, f"Norvik is led by {name}.", (NORVIK, "LED_BY", name, more))

    index = imported(
        boss("Ada", valid_from="2001"),
        boss("Bo", valid_from="2010", valid_to="2015"),
        schema=ONE_BOSS,
        store=store,
    )
    assert rows(index, "edge")[0]["periods"] == [{"from": "2001", "to": "2010", "inferred": True}]
    assert ([e["target"] for e in index.neighbours("Norvik", at="2012")], index.check()) == (
        ["Bo"],
        [],
    )
    index.import_records([boss("Cy", valid_from="2013")])
    [conflict] = index.check()
    assert [edge["target"] for edge in conflict["edges"]] == ["Bo", "Cy"]


def test_payments_are_edges_of_their_own_and_one_payment_has_two_sources(store):
    statement = paid(
        "bank",
        *({"amount": -sum_, "date": f"2023-0{n}-06"} for n, sum_ in ((3, 48000), (4, 52500))),
    )
    mail = paid("mail", {"amount": "EUR 48,000", "date": "March 2023"})
    index = imported(mail, store=store, schema="general")
    index.import_records([statement])
    edges = rows(index, "edge")
    assert [(e["sources"], e["disputed"]) for e in edges] == [(2, False), (1, False)]
    assert exported(index) == exported(imported(statement, mail, schema="general"))
    assert len(index.neighbours("Kestrel", at="2023-03-31")) == 1
    if "://" in index.graph.location:
        query = "MATCH ()-[r:PAID]->() WHERE r.date > date('2023-04-01') RETURN sum(r.amount) AS s"
        assert index.cypher(query)["rows"] == [{"s": -52500}]
    index.remove_documents(["bank"])
    assert rows(index, "edge")[0]["properties"] == {
        "amount": 48000,
        "currency": "EUR",
        "date": "2023-03",
    }


def test_two_amounts_for_one_event_are_both_shown_and_never_mixed():
    first = paid("a", {"reference": "INV-1", "amount": "EUR 500", "confidence": 1})
    second = paid("b", {"reference": "inv 1", "amount": 600, "date": "2023-01-02"})
    index = imported(first, second, schema="investigation")
    [edge] = rows(index, "edge")
    assert (edge["disagreements"], "date" in edge["properties"]) == ({"amount": [500, 600]}, False)
    assert [conflict["check"] for conflict in index.check()] == ["dispute"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_denial_is_no_edge_and_disputes_one(store, order):
    denial = led("no", "Ada says that she never led Norvik.", denied_by="Ada")
    index = new_index(store, schema="general")
    for given in [led("yes"), denial][::order]:
        index.import_records([given])
    [edge] = index.why("Ada")["edges"]
    assert (edge["disputed"], edge["sources"], codes(index)) == (True, 1, ["NEGATED"])
    assert [(d["by"], d["text"]) for d in edge["denials"]] == [("Ada", denial["text"])]
    index.remove_documents(["no"])
    assert index.check() == []


def test_a_models_periods_and_denials_reach_the_command_line(kg, server):
    def pairs(**values):
        return [{"name": name, "value": value} for name, value in values.items()]

    server.script = lambda _: reply(
        [entity(0, "Ada", "PERSON"), entity(1, "Norvik", "ORGANIZATION")],
        [
            relation(0, "LEADS", 1, properties=pairs(valid_from="2019-01", valid_to="2023")),
            relation(0, "LEADS", 1, [2], confidence=0, properties=pairs(denied_by="Ada")),
        ],
    )
    Path("finance").mkdir()
    Path("finance/a.txt").write_text("Ada led Norvik from 2019 to 2023. Ada denies it.")
    assert kg("build", "finance", "--metadata", "domain={folder}").status == 0
    assert '"domains": ["finance"]' in kg("export", "--kind", "entity").out
    assert kg("timeline", "Ada").out.startswith("from 2019-01 to 2023\n")
    for command in (["why", "Ada"], ["check"]):
        assert 'Denied by Ada: "Ada denies it."' in kg(*command).out
    assert kg("neighbours", "Ada", "--at", "2024").out == ""


def test_a_case_is_good_law_unless_it_or_what_it_follows_is_overruled():
    def treats(source, kind, target):
        ends = [f"{name} v. State:CASE_CITATION" for name in (source, target)]
        text = f"{source} v. State {kind.lower()} {target} v. State."
        return record(source, text, (ends[0], f"{kind}_CASE", ends[1]))

    index = imported(
        treats("Pell", "FOLLOWS", "Orr"), treats("Ito", "OVERRULES", "Orr"), schema="legal"
    )
    found = [index.good_law(f"{name} v. State") for name in ("Orr", "Pell", "Ito")]
    assert [one["standing"] for one in found] == ["overruled", "undermined", "nothing against it"]
    assert found[1]["treatments"][0]["through"][0]["type"] == "FOLLOWS_CASE"
    assert "may be incomplete" in found[2]["caveat"]
