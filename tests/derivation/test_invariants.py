"""Cited, accounted for, and the same graph from any order of writes."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from llama_index.core import Document

from tests.support.corpora import RECORD, TEXT
from tests.support.graphs import built, exported, imported, new_index, rows
from tests.support.script import ScriptedLLM, entity, relation

SMALL = {"chunk_size": 100}
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def spoiled(items):
    """Items as they should be, or with a field replaced by junk, or junk altogether."""
    keys = st.sampled_from(
        [
            "id",
            "name",
            "type",
            "aliases",
            "source",
            "target",
            "lines",
            "names",
            "confidence",
            "properties",
        ]
    )
    return items | st.builds(lambda item, key, junk: item | {key: junk}, items, keys, JUNK) | JUNK


def assert_cited(index, texts):
    for edge in rows(index, "edge"):
        assert edge["evidence"]
        for item in edge["evidence"]:
            text, start, end = texts[item["document"]], item["start"], item["end"]
            assert text[start:end] == item["text"]
            assert item["context_before"] == text[max(0, start - 100) : start]
            assert item["context_after"] == text[end : end + 100]


@settings(max_examples=50)
@given(TEXT, TEXT)
def test_extracted_evidence_is_the_documents_own_characters_even_after_an_edit(first, inserted):
    index = built(options=SMALL, d=first)
    assert_cited(index, {"d": first})
    index.insert(Document(id_="d", text=inserted + first))
    assert_cited(index, {"d": inserted + first})


@settings(max_examples=60)
@given(RECORD, st.booleans())
def test_imported_evidence_is_the_documents_own_characters(record, rules):
    index = imported(record | {"id": "d"}, schema="general", rules=rules, **SMALL)
    assert_cited(index, {"d": record["text"]})


@settings(max_examples=120)
@given(
    st.lists(
        spoiled(
            st.builds(
                entity,
                st.integers(0, 3),
                st.sampled_from(["Ada", "Norvik", "NORVIK", "Oslo"]),
                st.sampled_from(["PERSON", "ORGANIZATION", "ELF"]),
            )
        ),
        max_size=5,
    ),
    st.lists(
        spoiled(
            st.builds(
                relation,
                st.integers(0, 3),
                st.sampled_from(["FOUNDED", "owns", "ATE"]),
                st.integers(0, 3),
            )
        ),
        max_size=8,
    ),
)
def test_every_relation_in_a_reply_is_kept_merged_or_rejected_with_a_code(entities, relations):
    llm = ScriptedLLM(script=json.dumps({"entities": entities, "relations": relations}))
    index = built(options={"llm": llm}, d="Ada founded Norvik.")
    report, edges = index.last_report, rows(index, "edge")
    rejected = [row for row in rows(index, "rejected") if row["target"] is not None]
    if report.failures:  # Not one of them could be read, so the chunk is to be tried again.
        assert (bool(relations), report.claims, len(rows(index, "failed"))) == (True, 0, 1)
        return
    assert sum(edge["occurrences"] for edge in edges) + len(rejected) == len(relations)
    assert (report.claims, report.accepted) == (len(relations), len(edges))
    assert report.merged == sum(edge["occurrences"] - 1 for edge in edges)
    assert all(row["code"] and row["reason"] for row in rejected)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("abc"), TEXT), min_size=2, max_size=6))
def test_any_order_of_extracted_documents_gives_the_clean_build(steps):
    index = new_index(**SMALL)
    for name, text in steps:
        index.insert(Document(id_=name, text=text))
    assert exported(index) == exported(built(options=SMALL, **dict(sorted(dict(steps).items()))))


@settings(max_examples=120)
@given(st.lists(st.tuples(st.sampled_from("abcd"), RECORD), min_size=2, max_size=7))
def test_any_order_of_aliases_types_and_spellings_gives_the_clean_build(steps):
    index = new_index(schema="open", **SMALL)
    for name, record in steps:
        index.import_records([record | {"id": name}])
    final = [record | {"id": name} for name, record in sorted(dict(steps).items(), reverse=True)]
    clean = imported(*final, **SMALL)
    assert exported(index) == exported(clean)
    assert index.stats() == clean.stats()
    ids = [row["id"] for row in rows(index, "entity")]
    assert len(ids) == len(set(ids))
