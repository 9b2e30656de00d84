"""Under a filter, nothing that rests only on excluded documents appears."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg_llamaindex import InputError
from tests.support.case import case
from tests.support.corpora import DATED, RECORD
from tests.support.graphs import imported
from tests.support.script import ScriptedLLM

OPEN = {"team": "all"}


def reads(graph):
    names = sorted(row["id"] for row in graph.rows() if row["kind"] == "entity")
    return {
        "rows": graph.rows(),
        "counts": graph.counts(),
        "check": graph.check(),
        "match": graph.match([["?x", "?how", "?y"]]),
        "context": graph.context("Who acquired Norvik or BSL?"),
        "named": [(graph.why(n), graph.neighbours(n, depth=2), graph.timeline(n)) for n in names],
        "paths": [graph.paths(names[0], name) for name in names[1:]],
    }


@settings(max_examples=25)
@given(st.lists(st.tuples(RECORD | DATED, st.sampled_from(["all", "audit"])), max_size=5))
def test_a_filtered_read_is_that_of_a_store_with_the_permitted_documents_alone(drawn):
    records = [{"id": str(n), "metadata": {"team": t}} | one for n, (one, t) in enumerate(drawn)]
    permitted = [one for one in records if one["metadata"] == OPEN]
    whole, alone = (imported(*own, schema="general").graph for own in (records, permitted))
    assert reads(whole.where(OPEN)) == reads(alone)


def test_answers_summaries_and_tools_show_nothing_excluded(store):
    index, llm = case(store), ScriptedLLM(script="So ⟦1⟧.")
    index.add("Ada Lund", "OWNS", "Kestrel", note="secret")
    question = "What did Norvik Marine pay Kestrel, and who founded it?"
    index.as_query_engine(llm, whole_corpus=True).query(question)
    assert "paid" in str(llm.prompts)
    llm.prompts.clear()
    for options in ({}, {"whole_corpus": True}):
        index.as_query_engine(llm, filters=OPEN, **options).query(question)
    tools = {tool.metadata.name: tool for tool in index.as_tools(filters=OPEN)}
    shown = str([llm.prompts, str(tools["evidence"](name="Bo Ek", other="Kestrel"))])
    assert "FOUNDED" in shown
    assert [
        word for word in ("PAID", "paid", "says that", "DISPUTED", "secret") if word in shown
    ] == []


def test_a_view_follows_later_writes_and_refuses_what_it_cannot_filter(store):
    index = case(store)
    view = index.graph.where(OPEN)
    assert view.match([["?x", "LEADS", "?y"]])["count"] == 2
    index.remove_documents(["posts"])
    assert view.match([["?x", "LEADS", "?y"]])["count"] == 0
    with pytest.raises(InputError, match="takes no filter"):
        view.cypher("MATCH (n) RETURN n")
    with pytest.raises(InputError, match="for reading"):
        view.merge("Ada Lund", "Bo Ek")
