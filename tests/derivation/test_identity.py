from itertools import permutations

import pytest

from tests.support.graphs import codes, entity_ids, facts, imported, record, rows


def naming(id_, text, *entities):
    listed = [dict(zip(("name", "type", "aliases"), item, strict=False)) for item in entities]
    return {"id": id_, "text": text, "entities": listed}


def test_six_spellings_are_one_firm_and_the_fruit_is_not():
    spellings = ["Apple", "Apple", "APPLE", "Apple Inc.", "Apple, Inc", "apple  inc.", "Ａpple"]
    firms = [naming(str(i), name, (name, "ORGANIZATION")) for i, name in enumerate(spellings)]
    index = imported(*firms, naming("fruit", "apple", ("apple", "FOOD")))
    assert entity_ids(index) == ["Apple (ORGANIZATION)", "apple (FOOD)"]
    assert rows(index, "entity")[0]["aliases"] == [
        "APPLE",
        "Apple Inc.",
        "Apple, Inc",
        "apple inc.",
        "Ａpple",
    ]


def test_names_that_differ_in_a_sign_or_a_digit_stay_apart():
    names = ["C", "C++", "C#", "1.5", "15", "-15", "1 5", "$15", "15%"]
    assert len(entity_ids(imported(naming("d", "x", *([name] for name in names))))) == len(names)


def test_a_description_is_scoped_to_its_document():
    opinions = [naming(id_, "It is so.", ("the majority opinion", "OPINION")) for id_ in "ab"]
    assert entity_ids(imported(*opinions)) == [
        "the majority opinion (OPINION in a)",
        "the majority opinion (OPINION in b)",
    ]


def test_an_abbreviation_that_one_document_defines_holds_in_the_others_until_it_goes():
    defining = naming("a", "Blue Sea Lines (BSL) grew.", ("Blue Sea Lines", "ORGANIZATION"))
    using = record("b", "BSL bought Norvik.", ("BSL:ORGANIZATION", "BOUGHT", "Norvik"))
    for order in permutations([defining, using]):
        index = imported(order[0])
        index.import_records([order[1]])
        assert facts(index) == {("Blue Sea Lines", "BOUGHT", "Norvik")}
        index.delete_ref_doc("a")
        assert facts(index) == {("BSL", "BOUGHT", "Norvik")}


def test_an_abbreviation_with_two_meanings_joins_neither():
    meanings = [
        naming(n, f"{n} (BSL) grew.", (n, "ORG")) for n in ("Blue Sea Lines", "Big Sky Labs")
    ]
    assert len(entity_ids(imported(*meanings, naming("c", "BSL.", ("BSL", "ORG"))))) == 3


def test_a_surname_joins_the_one_person_it_fits_in_its_own_document_only():
    people = [("Ingrid Dahl", "PERSON"), ("Ms. Dahl", "PERSON")]
    assert entity_ids(imported(naming("a", "x", *people))) == ["Ingrid Dahl (PERSON)"]
    assert len(entity_ids(imported(naming("a", "x", *people, ("Kari Dahl", "PERSON"))))) == 3
    assert len(entity_ids(imported(naming("a", "x", people[0]), naming("b", "x", people[1])))) == 2


def test_compatible_and_absent_types_join():
    typed = [
        naming(str(i), "x", ("Skarv", kind))
        for i, kind in enumerate(["PRODUCT", "TECHNOLOGY", None])
    ]
    assert entity_ids(imported(*typed, schema="general")) == ["Skarv (PRODUCT)"]


def test_a_loop_that_resolution_makes_is_rejected():
    text = "Blue Sea Lines (BSL) grew."
    assert codes(imported(record("d", text, ("Blue Sea Lines", "IS", "BSL")))) == [
        "SELF_REFERENTIAL"
    ]


@pytest.mark.parametrize(
    ("text", "kind", "names"),
    [
        (
            "John Quincy Adams was the son of John Adams.",
            "PERSON",
            ["John Quincy Adams", "John Adams"],
        ),
        ("John Smith met Mrs. Smith.", "PERSON", ["John Smith", "Mrs. Smith"]),
        ("x", "PERSON", ["Mr. John Smith", "Mrs. John Smith"]),
        ("x", "PERSON", ["Li Na", "Lina"]),
        ("Google DeepMind is here. Google is there.", "ORG", ["Google DeepMind", "Google"]),
        ("x", "CASE", ["Pell v. Orr", "Pell v. Orr II"]),
        ("x", "LAW", ["Section 2(ii)", "Section 2(i)(i)"]),
        ("Helix is our rival. We grew.", "ORG", ["Helix", "We"]),
        (
            "Helix has a rival. Norvik came. The company grew.",
            "ORG",
            ["Helix", "Norvik", "The company"],
        ),
    ],
)
def test_lookalikes_stay_apart(text, kind, names):
    assert len(entity_ids(imported(naming("d", text, *((name, kind) for name in names))))) == len(
        names
    )


@pytest.mark.parametrize(
    "name", ["Mr. Smith", "Exhibit A", "Section 5.2", "Purchaser", "the Court of Appeals"]
)
def test_a_name_that_means_something_else_in_each_document_does_not_travel(name):
    assert len(entity_ids(imported(*(naming(id_, "x", (name, "THING")) for id_ in "ab")))) == 2


def test_the_company_is_the_one_firm_that_it_can_be():
    news = record(
        "d",
        "Norvik Marine grew. Norvik hired. The company bought Helix.",
        ("The company:ORG", "BOUGHT", "Helix:ORG"),
    )
    news["entities"] += [{"name": name, "type": "ORG"} for name in ("Norvik Marine", "Norvik")]
    assert facts(imported(news)) == {("Norvik Marine", "BOUGHT", "Helix")}


def test_a_claim_between_two_legal_forms_of_one_name_shows_two_firms():
    index = imported(record("d", "Acme AG owns Acme Ltd.", ("Acme AG:ORG", "OWNS", "Acme Ltd:ORG")))
    assert facts(index) == {("Acme AG", "OWNS", "Acme Ltd")}
