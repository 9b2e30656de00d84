import pytest

from tests.support.graphs import codes, exported, facts, imported, rows

TEXT = "Ada Lund founded Norvik in 1999."
ENTITIES = [{"name": "Ada Lund", "type": "PERSON"}, {"name": "Norvik"}, {"name": "1999"}]


def one(relation, entities=ENTITIES, **options):
    return imported(
        {"id": "d", "text": TEXT, "entities": entities, "relations": [relation]}, **options
    )


@pytest.mark.parametrize(
    ("end", "name"), [(1, "Norvik"), ("1", "Norvik"), ("NORVIK", "Norvik"), ("1999", "1999")]
)
def test_an_end_is_a_name_or_else_a_position(end, name):
    assert facts(one({"source": 0, "type": "x", "target": end})) == {("Ada Lund", "X", name)}


def test_without_entities_digits_are_a_name():
    assert facts(one({"source": "Norvik", "type": "x", "target": "1"}, entities=None)) == {
        ("Norvik", "X", "1")
    }


@pytest.mark.parametrize("end", [3, "7", -1, "Tessel"])
def test_an_end_outside_the_entities_is_rejected(end):
    assert codes(one({"source": 0, "type": "x", "target": end})) == ["MISSING_ENTITY"]


def test_other_spellings_of_the_keys_give_the_same_graph():
    theirs = {"from_entity": 0, "relation_type": "FOUNDED", "to_entity": 1, "Year": 1999}
    ours = {"source": 0, "type": "FOUNDED", "target": 1, "properties": {"Year": 1999}}
    entities = [{"Name": "Ada Lund", "type_id": "PERSON"}, *ENTITIES[1:]]
    assert exported(one(theirs, entities)) == exported(one(ours))
    assert rows(one(theirs), "edge")[0]["properties"] == {"Year": 1999}


def test_quotes_in_different_chunks_are_all_cited():
    quotes = ["Ada Lund came.", "Norvik grew."]
    text = f"{quotes[0]}\n\n" + "Rain fell on the hills all day. " * 20 + f"\n\n{quotes[1]}"
    relation = {"source": "Ada Lund", "type": "FOUNDED", "target": "Norvik", "evidence": quotes}
    index = imported(
        {"id": "d", "text": text, "relations": [relation]}, schema="general", chunk_size=100
    )
    assert [item["text"] for item in rows(index, "edge")[0]["evidence"]] == quotes
    assert index.as_retriever().retrieve("grew")[0].metadata["facts"][0]["text"] == quotes[1]


def test_a_record_that_is_no_document_fails_alone():
    deep = {"id": "deep", "text": "x", "relations": [], "metadata": {}}
    for _ in range(30):
        deep["metadata"] = {"in": deep["metadata"]}
    good = {
        "id": 7,
        "text": TEXT,
        "relations": [{"source": "Ada Lund", "type": "x", "target": "Norvik"}],
    }
    index = imported([], {"text": "x"}, {"id": "d", "text": "x"}, deep, good)
    assert [failure.document for failure in index.last_report.failures] == [
        f"record {n}" for n in (1, 2, 3, 4)
    ]
    assert index.last_report.added == ["7"]
    assert index.import_records([good]).unchanged == 1


def test_a_rebuild_from_a_file_with_a_damaged_line_keeps_the_old_graph():
    first, second = ({"id": id_, "text": TEXT, "relations": []} for id_ in "ab")
    index = imported(first, second)
    assert "old graph is kept" in index.import_records(["damaged", second], rebuild=True).stopped
    assert list(index.ref_doc_info) == ["a", "b"]


def test_ends_in_another_spelling_are_located_in_a_long_document():
    sentences = [f"Clerk{n} Lund met Büyer{n} Ek." for n in range(500)]
    relation = {"source": "CLERK321 LUND", "type": "MET", "target": "buyer321 ek"}
    index = imported({"id": "d", "text": " ".join(sentences), "relations": [relation]})
    assert rows(index, "edge")[0]["evidence"][0]["text"] == sentences[321]
