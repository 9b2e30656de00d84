import pytest

from kg_llamaindex import InputError
from kg_llamaindex.vectors import unit
from tests.support.graphs import (
    built,
    codes,
    documents,
    entity_ids,
    exported,
    facts,
    new_index,
    rows,
)
from tests.support.script import WordEmbedding, word_vector

TEXTS = {
    "a": "Ada Lund founded Norvik. Norvik acquired Nordvik Group.",
    "b": "Ada Lund founded Nordvik Group. Nordvik Group competes with Tessel.",
    "c": "Nordvik Group is based in Oslo.",
}


def test_edges_follow_a_merge_and_unmerging_restores_the_graph(store):
    index = built(store, {"embed_model": WordEmbedding()}, **TEXTS)
    before = exported(index)
    index.merge("norvik", "Nordvik Group")
    [founded] = (edge for edge in rows(index, "edge") if edge["type"] == "FOUNDED")
    assert (founded["target"], founded["sources"]) == ("Nordvik Group (ORGANIZATION)", 2)
    assert codes(index) == ["SELF_REFERENTIAL"]
    assert index.why("Norvik")["entities"] == ["Nordvik Group (ORGANIZATION)"]
    index.unmerge("Nordvik Group", "Norvik")
    assert exported(index) == before

    def nearest(reader):
        [(key, cosine)] = reader.nearest("entity", unit(word_vector("Norvik")), 1)
        return reader.entities([key])[key].name, round(cosine, 3)

    assert store._backend.read(nearest) == ("Norvik", 1)


def test_a_merge_outlives_removal_and_rebuilding(store):
    index = built(store, **TEXTS)
    index.merge("Norvik", "Nordvik Group")
    merged = exported(index)
    index.remove_documents(TEXTS)
    assert exported(index) == b""
    for name in "cba":
        index.insert_documents(documents(**{name: TEXTS[name]}))
    assert exported(index) == merged
    index.insert_documents(documents(**TEXTS), rebuild=True)
    assert exported(index) == merged


def test_a_merge_follows_an_alias_that_comes_later_through_a_name_no_longer_used():
    index = built(a="Ada founded Norvik.", b="Bo founded BSL.", c="Cy founded BSL.")
    index.merge("Norvik", "BSL")
    index.remove_documents(["b", "c"])
    index.insert_documents(
        documents(d="Blue Sea Lines is based in Oslo. Blue Sea Lines (BSL) grew.")
    )
    assert sum("ORGANIZATION" in id_ for id_ in entity_ids(index)) == 1


def test_unmerging_two_names_leaves_the_other_merges():
    index = built(**TEXTS)
    index.merge("Norvik", "Nordvik Group")
    two = exported(index)
    index.merge("Tessel", "Norvik")
    index.unmerge("Tessel", "Norvik")
    assert exported(index) == two
    assert [row["kind"] for row in index.decisions()] == ["merge", "unmerged"]


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        ({"a": "Ada Lund founded Norvik. Lund leads Tessel."}, ("Lund", "Ada Lund")),
        ({"a": "Ada Lund founded Norvik. Ms. Lund leads Tessel."}, ("Ada Lund", "Ms. Lund")),
        (
            {"a": "Dr. Ada Lund founded Norvik. Ms. Lund leads Tessel."},
            ("Dr. Ada Lund", "Ms. Lund"),
        ),
        (
            {"a": "Blue Sea Lines makes Skarv. Blue Sea Lines (BSL) grew.", "b": "BSL makes Tern."},
            ("Blue Sea Lines", "BSL"),
        ),
    ],
)
def test_never_merge_overrules_the_text_and_survives_reingestion(texts, names):
    index = built(**texts)
    joined = exported(index)
    assert len({source for source, _, _ in facts(index)}) == 1
    index.never_merge(*names)
    assert {source for source, _, _ in facts(index)} == set(names)
    apart = exported(index)
    index.remove_documents(texts)
    index.insert_documents(documents(**texts))
    assert exported(index) == apart
    assert index.compare().to_dict()["configurations"]["typed"]["components"] == 2
    index.set_decisions([])
    assert exported(index) == joined


def test_merging_overrides_never_merge_and_resolve_does_not():
    index = built(a="Ada founded Tessel Boatyards.", b="Bo founded Tessel Boatyrds.")
    index.never_merge("Tessel Boatyards", "Tessel Boatyrds")
    assert not index.resolve().merged
    index.merge("Tessel Boatyards", "Tessel Boatyrds")
    assert [row["kind"] for row in index.decisions()] == ["merge"]


def test_a_name_of_one_document_can_join_a_general_one():
    index = built(a="Mr. Ek founded Norvik. Mr. Ek leads Norvik.", b="Bo Ek leads Tessel.")
    before = exported(index)
    index.merge("Mr. Ek", "Bo Ek")
    assert entity_ids(index)[0] == "Bo Ek (PERSON)"
    index.unmerge("Mr. Ek", "Bo Ek")
    assert exported(index) == before


def test_two_types_of_one_name_are_told_apart_by_id():
    index = built(a="Ada founded Apple. Norvik makes Apple.")
    before = exported(index)
    with pytest.raises(InputError, match=r"'Apple \(ORGANIZATION\)', 'Apple \(PRODUCT\)'"):
        index.merge("Apple", "Norvik")
    index.merge("Apple (PRODUCT)", "Apple (ORGANIZATION)")
    assert len(entity_ids(index)) == 3
    index.unmerge("Apple")
    assert exported(index) == before


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("merge", ("Norvik", "Nordvyk Group"), "nearest valid name is 'Nordvik Group'"),
        ("unmerge", ("Norvik",), "never-merge"),
        ("unmerge", ("Norvik", "Tessel"), "two entities already"),
        ("never_merge", ("Norvik", "NORVIK AS"), "one name"),
        ("set_decisions", ([{"kind": "merge"}],), "Record 1 is not a decision"),
    ],
)
def test_mistakes_are_named_and_change_nothing(method, arguments, message):
    index = built(**TEXTS)
    with pytest.raises(InputError, match=message):
        getattr(index, method)(*arguments)
    assert index.decisions() == []


def test_decisions_can_be_given_before_the_documents():
    index, other = built(**TEXTS), new_index()
    index.merge("Norvik", "Nordvik Group")
    other.set_decisions(index.decisions())
    other.insert_documents(documents(**TEXTS))
    assert exported(other) == exported(index)


def test_undoing_a_merge_brings_back_the_never_merge_that_it_overrode():
    index = built(a="Blue Sea Lines makes Skarv. Blue Sea Lines (BSL) grew.", b="BSL makes Tern.")
    index.never_merge("BSL", "Blue Sea Lines")
    apart = exported(index)
    index.merge("BSL", "Blue Sea Lines")
    index.unmerge("BSL (ORGANIZATION)", "Blue Sea Lines (ORGANIZATION)")
    assert exported(index) == apart


def test_a_never_merge_pair_that_a_third_name_joins_is_reported():
    index = built(a="Ada founded Norvik Marine. Bo founded Tessel Lines.")
    index.never_merge("Norvik Marine", "Tessel Lines")
    assert index.check() == []
    for name in ("Norvik Marine", "Tessel Lines"):
        entity = {"name": "Halden Group Holdings", "type": "ORGANIZATION", "aliases": [name]}
        index.import_records([{"id": name, "text": name, "entities": [entity]}])
    assert [conflict["names"] for conflict in index.check()] == [["Norvik Marine", "Tessel Lines"]]
