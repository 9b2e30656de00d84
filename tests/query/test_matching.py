import json

import pytest

from kg_llamaindex import InputError
from tests.support.case import case

PAID = ["?x", "PAID", "Kestrel"]


def values(found):
    return [tuple(name.split(" (")[0] for name in row["values"].values()) for row in found["rows"]]


def test_a_chain_is_followed_by_alias_type_and_date(store):
    match = case(store).match
    found = match([["?x", "FOUNDED", "?y"], ["?y", "located in", "bergen"]])
    assert values(found) == [("Ada Lund", "Norvik Marine")]
    assert [edge["evidence"][0]["document"] for edge in found["rows"][0]["edges"]] == [
        "history"
    ] * 2
    assert values(match([["?x:PERSON", "?how", "NMA"]], select=["x"])) == [
        ("Ada Lund",),
        ("Bo Ek",),
    ]
    assert values(match([["NMA", "?how", "?y:LOCATION"]])) == [("LOCATED_IN", "Bergen")]
    assert values(match([["?x", "LEADS", "NMA"]], at="2010")) == [("Ada Lund",)]
    assert match([["?x", "FOUNDED", "?y"]])["disputed"] == 1
    assert match([["?x", "FOUNDED", "?y", {"status": "confirmed"}]])["count"] == 0


def test_code_counts_and_adds_and_keeps_currencies_apart(store):
    match = case(store).match
    found = match([PAID], sum_of="amount", limit=1)
    assert (found["count"], found["sums"], found["truncated"]) == (3, {"EUR": 350, "USD": 7}, True)
    [group] = match([PAID], select=["?x"], sum_of="amount")["rows"]
    assert (group["count"], group["sums"]) == (3, {"EUR": 350, "USD": 7})
    assert match([[*PAID, {"amount": {">": 99}, "date": {"<": "2023-02"}}]])["count"] == 1
    twice = [PAID, ["?p", "LEADS", "?x"]]
    assert match(twice, sum_of="amount")["sums"] == {"EUR": 350, "USD": 7}


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("[[?x", "not JSON"),
        ([["?x", "FOUNDED"]], "is not a source"),
        ([["?x", "FOUNDD", "?y"]], "no relation type"),
        ([["?x", "FOUNDED", "Kestral"]], "Kestrel"),
        ([[*PAID, {"amount": {"~": 1}}]], "no operator"),
        ([[*PAID, {"?z.name": "a"}]], "not in the pattern"),
        ([PAID] * 9, "at most 8"),
    ],
)
def test_a_wrong_pattern_says_what_is_wrong(pattern, said):
    with pytest.raises(InputError, match=said):
        case().match(pattern)


def test_the_command_counts_and_says_when_it_is_cut_short(kg):
    case("kg.db").close()
    pattern = json.dumps([PAID])
    assert kg("match", pattern, "--count", "--sum", "amount").out == "3; sum 350 EUR; sum 7 USD\n"
    assert "Raise --limit" in kg("match", pattern, "--limit", 2).err
    assert kg("match", pattern, "--count", "--where", "team=all").out == "0\n"
