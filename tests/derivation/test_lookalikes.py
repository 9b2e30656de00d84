"""Names that must stay two things, and names that are one."""

import json
from pathlib import Path

import pytest

from kg_llamaindex import GraphSchema, SchemaError
from kg_llamaindex.documents.sentences import sentence_spans
from tests.support.graphs import entity_ids, exported, facts, imported, record, rows
from tests.support.script import ScriptedLLM

CASES = Path(__file__).parents[1] / "cases"


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text(encoding="utf-8").splitlines()]


def naming(id_, text, kind, *names, **more):
    return {"id": id_, "text": text, "entities": [{"name": n, "type": kind, **more} for n in names]}


@pytest.mark.parametrize("case", cases("names.jsonl"), ids=lambda case: case["names"][0])
def test_a_pair_is_one_entity_only_if_it_names_one_thing(case):
    index = imported(*(naming(name, name, case["type"], name) for name in case["names"]))
    index.resolve()
    assert len(entity_ids(index)) == 2 - case["same"]


@pytest.mark.parametrize(
    ("kind", "one", "other", "count"),
    [
        ("ORGANIZATION", "Centre for Harbour Defence", "Center for Harbor Defense", 1),
        ("ORGANIZATION", "Tarn Chamber of Commerce", "Chamber of Commerce of Tarn", 1),
        ("ORGANIZATION", "Tarn University", "University of Tarn", 2),
        ("ORGANIZATION", "J. Lund Marine", "Jonas Lund Marine", 2),
        ("WORK", "J. Appl. Ferry Sci.", "Journal of Applied Ferry Science", 1),
        ("WORK", "Skarv II", "Skarv 2", 1),
        ("WORK", "Skarv (novel)", "Skarv (film)", 2),
        ("WORK", "The Queen of Tides", "The Tides of the Queen", 2),
        ("EVENT", "2021 Tarn Regatta", "Tarn Regatta 2021", 1),
        ("EVENT", "第二十一届海港节", "第21届海港节", 1),
        ("EVENT", "第二十届海港节", "第12届海港节", 2),
        ("LOCATION", "Lake Tarnwater", "Tarnwater Lake", 1),
        ("PERSON", "أمينة اللوند", "امينة اللوند", 1),
        ("WORK", "Skarv (novel)", "Skarv", 1),
        ("PRODUCT", "Skarv+", "Skarv Plus", 1),
        ("PRODUCT", "Skarv+", "Skarv", 2),
        ("EVENT", "Twelfth Tarn Regatta", "12th Tarn Regatta", 1),
        ("EVENT", "13th Tarn Regatta", "14th Tarn Regatta", 2),
        ("EVENT", "11th Tarn Regatta", "12th Tarn Regatta", 2),
        ("EVENT", "Norvik Q3 Call", "Norvik Third Quarter Call", 1),
        ("ORGANIZATION", 'Norvik Capital LP ("Norvik")', "Norvik Capital LP", 1),
        ("EVENT", "Tarn Regatta '24", "Tarn Regatta 2024", 1),
        ("ORGANIZATION", "Norvik Marine (NYSE: NVM)", "Norvik Marine", 1),
        ("PERSON", "Sen. Wm. Lund", "William Lund", 1),
        ("ORGANIZATION", "Tarn Football Club (women)", "Tarn Football Club", 2),
        ("ORGANIZATION", "Royal Tarn Bank Insurance (limited)", "Royal Tarn Bank", 2),
        ("LOCATION", "City of Mexico", "Mexico", 2),
        ("LOCATION", "Jackson, Miss.", "Jackson, Missouri", 2),
        ("PRODUCT", "ルビー", "ルビ", 2),
        ("PRODUCT", "コンピューター", "コンピュータ", 1),
        ("CONCEPT", "timbre analysis", "timber analysis", 2),
        ("PERSON", "Jonas (Jr) Lund", "Jonas (Sr) Lund", 2),
        ("PERSON", "Wei (David) Zhang", "Wei (Linda) Zhang", 2),
        ("PERSON", "Jonas Richard", "Jonas Richards", 2),
    ],
)
def test_resolve_sees_through_house_style_and_no_further(kind, one, other, count):
    index = imported(naming("a", one, kind, one), naming("b", other, kind, other))
    index.resolve()
    assert len(entity_ids(index)) == count


def test_a_product_keeps_what_looks_like_a_legal_suffix(store):
    index = imported(*cases("merge-se.jsonl"), schema="general", store=store)
    assert len(facts(index)) == 4
    assert [edge["target"] for edge in index.neighbours("Halden")] == ["Tidal (PRODUCT)"]
    assert index.why("Tidal")["entities"] == ["Tidal (PRODUCT)"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Freud saw patients in Vienna. Later Anna Freud moved to London.", 2),
        ("Anna Freud taught. She was the daughter of Freud.", 2),
        ("Anna Freud taught. Later Freud moved to London.", 1),
    ],
)
def test_a_bare_surname_does_not_join_a_relative(text, count):
    assert len(entity_ids(imported(naming("d", text, "PERSON", "Freud", "Anna Freud")))) == count


@pytest.mark.parametrize("names", [("Acme AG", "Acme Ltd"), ("Polish", "polish")])
def test_never_merge_parts_two_spellings_of_one_name_for_good(store, names):
    given = [naming(f"d{n}", name, "ORGANIZATION", name) for n, name in enumerate(names)]
    index = imported(*given, store=store)
    assert len(entity_ids(index)) == 1
    index.never_merge(*names)
    parted = exported(index)
    assert {row["name"] for row in rows(index, "entity")} == set(names)
    index.import_records(given[::-1], rebuild=True)
    assert (index.resolve().merged, exported(index)) == ([], parted)
    index.merge(*names)
    assert len(entity_ids(index)) == 1


def test_cases_opinions_and_clauses_of_one_name_stay_apart(store):
    index = imported(*cases("legal-identity.jsonl"), schema="legal", store=store)
    index.resolve()
    names = [row["name"] for row in rows(index, "entity")]
    twice = ("State v. Jones", "BREYER's dissenting opinion", "Indemnification")
    once = ("Florida v. Jardines", "Missouri v. McNeely", "Maryland v. King", "Salinas v. Texas")
    assert [names.count(name) for name in (*twice, *once)] == [2, 2, 2, 1, 1, 1, 1]
    assert len(set(entity_ids(index))) == len(names)
    assert ("Bolt LLC", "OBLIGATED_TO", "Acme Inc.") in facts(index)
    index.merge(*(id_ for id_ in entity_ids(index) if id_.startswith("State v. Jones")))
    assert len(entity_ids(index)) == len(names) - 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_case_is_one_node_by_its_caption_short_name_and_citation(order):
    caption = (
        "JESSE JAY MONTEJO v. LOUISIANA\n\nSyllabus\n\nMONTEJO v. LOUISIANA\n\nWe decide this case."
    )
    names = "JESSE JAY MONTEJO v. LOUISIANA", "MONTEJO v. LOUISIANA", "this case"
    citing = "See Montejo v. Louisiana, 556 U. S. 778 (2009). But Montejo is narrow."
    given = [
        naming("own", caption, "CASE_CITATION", *names),
        naming("citing", citing, "CASE_CITATION", "Montejo v. Louisiana", "Montejo"),
        naming("bare", "See 556 U.S. 778.", "CASE_CITATION", "556 U.S. 778"),
    ]
    [entity] = rows(imported(*given[::order], schema="legal"), "entity")
    assert entity["documents"] == ["bare", "citing", "own"]


def test_a_short_citation_joins_the_case_of_its_party_and_volume():
    names = "Tarn v. Orr", "State v. Orr", "Orr, 565 U. S.", "Orr, 750 S. E. 2d, at 886"
    text = (
        "See Tarn v. Orr, 565 U. S. ___ (2012), and State v. Orr, 750 S. E. 2d 883. Compare "
        "Orr, 565 U. S., at ___, with Orr, 750 S. E. 2d, at 886, and Orr, 12 F.3d, at 36."
    )
    given = naming("d", text, "CASE_CITATION", *names, "Orr, 12 F.3d, at 36")
    found = {e["name"]: e["aliases"] for e in rows(imported(given, schema="legal"), "entity")}
    assert found == {names[0]: [names[2]], names[1]: [names[3]], "Orr, 12 F.3d, at 36": []}


def test_a_property_identifies_an_entity_whatever_it_is_called():
    person = {"properties": ["email"], "identified_by": "email"}
    people = [("Jo Berg", "jo@a.no"), ("Jo Berg", "jb@b.se"), ("Joanna Lie", "JO@A.no")]
    index = imported(
        *(naming(mail, name, "PERSON", name, properties={"email": mail}) for name, mail in people),
        schema=GraphSchema(name="mail", entities={"PERSON": person}),
    )
    assert entity_ids(index) == [
        "Jo Berg (PERSON email jb@b.se)",
        "Joanna Lie (PERSON email jo@a.no)",
    ]
    with pytest.raises(SchemaError, match="no property 'email'"):
        GraphSchema.load("open").replace(entities={"PERSON": {"identified_by": "email"}})


def test_nicknames_and_lone_first_names_go_to_the_model_with_their_quotes():
    names = ("Daniel Okafor", "Dan Okafor", "Helen Voss", "Helen", "Robert Lie", "Bob Lie")
    given = [
        record(name, f"{name} leads Firm{n}.", (f"{name}:PERSON", "LEADS", f"Firm{n}"))
        for n, name in enumerate(names)
    ]
    index, llm = imported(*given), ScriptedLLM(script="Yes")
    found = index.resolve()
    assert (found.merged, len(found.doubtful)) == ([], 3)
    assert len(index.resolve(llm=llm).merged) == 3
    assert any("Helen leads Firm3." in prompt for prompt in llm.prompts)


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("한빛전자", "ko"),
        ("서울", "ko"),
        ("Москва", "ru"),
        ("C#", "cs"),
        ("C++", "cpp"),
        ("C", "c"),
    ],
)
def test_keywords_find_inflected_and_signed_names(store, question, first):
    index = imported(*cases("search.jsonl"), store=store, embed_model="none")
    assert index.graph.search(question)[0]["document"] == first


@pytest.mark.parametrize(
    "text",
    [
        "Eva Roth wurde am 3. Oktober 1970 in Bremen geboren.",
        "Завод находится в г. Твери на ул. Мира.",
        "Его основал А. С. Петров.",
        "The rule comes from Tate v. Moss, 974 So. 2d 1238 (La. 2008).",
    ],
)
def test_a_date_an_abbreviation_or_a_citation_ends_no_sentence(text):
    assert sentence_spans(text) == ((0, len(text)),)
