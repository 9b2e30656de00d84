"""After a first run, resolve compares only what changed, and finds what a whole run would."""

import pytest

from kg_llamaindex.review import duplicates
from tests.support.graphs import new_index


def people(id_, *names):
    entities = [{"name": name, "type": "PERSON"} for name in names]
    return {"id": id_, "text": ". ".join(names), "entities": entities, "relations": []}


@pytest.fixture
def index(store, monkeypatch):
    monkeypatch.setattr(duplicates, "LARGE", 10)
    index = new_index(store, schema="open")
    crowd = [f"Agent {number}" for number in range(200)]
    known = ["Margarethe Lindqvist", "Daniel Okafor", "D. Okafor", "Ingeborg Haraldsen", "Jonas"]
    index.import_records([people(name, name) for name in (*known, "Jonas Berglund")])
    index.import_records([people("crowd", *crowd), people("twin", "Ingeborg Haraldssen")])
    assert len(index.resolve().merged) == 1
    return index


def test_only_names_near_the_new_ones_are_compared(index, monkeypatch):
    sizes, find = [], duplicates.find_pairs
    monkeypatch.setattr(
        duplicates, "find_pairs", lambda own, *a, **k: sizes.append(len(own)) or find(own, *a, **k)
    )
    index.import_records([people("new", "Margarethe Lindqvistt", "Jonas Ekholm")])
    whole, again = index.resolve(dry_run=True, all_names=True), index.resolve()
    assert sizes[0] > 200 and sizes[1] < 10
    assert again.merged == whole.merged and len(again.merged) == 1
    assert sorted(map(str, again.doubtful)) == sorted(map(str, whole.doubtful))
    assert not index.resolve().merged


def test_a_name_from_a_later_run_is_found_by_the_next(index):
    index.import_records([people("new", "Bartholomew Quistgaard")])
    assert not index.resolve().merged
    index.import_records([people("newer", "Bartholomew Quisttgaard")])
    assert len(index.resolve().merged) == 1


def test_doubts_go_with_a_decision_or_a_document(index):
    def doubted():
        return {pair[end] for pair in index.resolve().doubtful for end in ("entity", "into")}

    assert {"D. Okafor (PERSON)", "Jonas (PERSON)"} <= doubted()
    index.never_merge("D. Okafor", "Daniel Okafor")
    index.remove_documents(["Jonas"])
    assert doubted() == set()
    index.set_decisions([row for row in index.decisions() if row["kind"] == "merge"])
    assert "D. Okafor (PERSON)" in doubted()
