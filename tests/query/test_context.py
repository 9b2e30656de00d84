import io
import json

import numpy as np
import pytest
from llama_index.core import Document

from kg_llamaindex.results import NO_SUPPORT
from tests.support.case import case
from tests.support.graphs import imported, new_index, record
from tests.support.script import ScriptedLLM
from tests.support.server import Completion, Fault


def test_facts_come_by_alias_with_their_periods_amounts_and_disputes(store):
    index = case(store)
    index.add("Kestrel", "LOCATED_IN", "Bergen", note="I went there")
    found = index.context("Whom did NMA pay, and who founded them?")
    assert found["entities"] == ["Norvik Marine (ORGANIZATION)"]
    for told in ("amount: 250", "2001", "Bo Ek denies", "by the user", "[A history", "2020-05-01"):
        assert told in found["text"]
    assert "Ada Lund -LEADS" not in index.context("Who leads NMA?", at="2022")["text"]


@pytest.mark.parametrize("budget", [60, 300, 700])
def test_the_budget_holds_and_what_is_left_out_is_counted(budget):
    found = case().context("Whom did NMA pay?", max_characters=budget)
    assert len(found["text"]) <= budget
    assert found["facts_left_out"] > 0


def test_the_command_gives_a_line_for_each_question_and_calls_no_model(kg, monkeypatch):
    case("kg.db").close()
    monkeypatch.setattr("sys.stdin", io.StringIO("Who founded NMA?\n\nWho leads NMA?\n"))
    lines = list(map(json.loads, kg("context", "-", "--json").out.splitlines()))
    assert ["Ada Lund" in line["text"] for line in lines] == [True, False, True]


def test_a_stock_engine_can_be_given_the_facts():
    first, *_ = case().as_retriever(include_facts=True).retrieve("Who founded NMA?")
    assert "Ada Lund -FOUNDED-> Norvik Marine" in first.text


def test_titles_are_searched_and_label_each_source(store):
    leases = {"Tarn Works lease": 30, "Fjell Bakery lease": 90}
    index = imported(
        *(
            record(str(days), f"The notice period is {days} days.", metadata={"title": title})
            for title, days in leases.items()
        ),
        store=store,
    )
    assert [result["document"] for result in index.graph.search("Fjell Bakery")] == ["90"]
    assert "From Fjell Bakery lease:" in index.context("What is the notice period?")["text"]


def test_numbers_in_metadata_compare_as_numbers(store):
    index = new_index(store)
    years = (2024, 2024.0, np.int64(2024), 2023)
    index.insert_documents(
        [Document(id_=str(n), text="Rain.", metadata={"year": y}) for n, y in enumerate(years)]
    )
    for year in years[:3]:
        assert {r["document"] for r in index.graph.search("rain", where={"year": year})} == {*"012"}


def test_many_small_communities_are_reduced_in_stages():
    filler = "यह एक बहुत लंबा वाक्य है " * 8
    given = [
        record(str(n), f"राम{n} {filler} सीता{n}।", (f"राम{n}", "KNOWS", f"सीता{n}"))
        for n in range(30)
    ]
    llm = ScriptedLLM(script=lambda p: "Friends" + " ⟦1⟧." * ("Question:" in p), window=4000)
    response = imported(*given).as_query_engine(llm, whole_corpus=True).query("कौन?")
    assert str(response) != NO_SUPPORT
    assert response.metadata["supported"]
    assert all(any(f"राम{n} " in prompt for prompt in llm.prompts) for n in range(30))


def test_summaries_are_told_of_periods():
    llm = ScriptedLLM(script="A firm ⟦1⟧.")
    case().as_query_engine(llm, whole_corpus=True).query("What is it about?")
    assert any("2001" in prompt and "2019" in prompt for prompt in llm.prompts)


def test_a_chat_rewrites_a_follow_up_and_answers_small_talk_from_its_history():
    def script(prompt):
        if "Question:" in prompt:
            return "Ada did ⟦1⟧."
        said = {"it?": "LOOK UP: Who founded NMA?", "French": "C'est Ada [1].", "hello": "Hello."}
        return next(reply for end, reply in said.items() if prompt.endswith(end))

    chat = case().as_chat_engine(llm=ScriptedLLM(script=script))
    assert str(chat.chat("hello")) == "Hello."
    [cited] = chat.chat("Who founded it?").metadata["citations"]
    assert cited.fact == "Ada Lund -FOUNDED-> Norvik Marine"
    streamed = chat.stream_chat("Say that in French")
    assert ("".join(streamed.response_gen), streamed.metadata["citations"]) == (
        "C'est Ada [1].",
        [cited],
    )
    assert len(chat.chat_history) == 6


def test_a_model_has_code_add_up_and_cites_what_it_was_shown(server):
    call = "match", {"pattern": '[["?x", "PAID", "Kestrel"]]', "sum_of": "amount"}

    def script(prompt):
        if '"sums"' not in prompt:
            return Completion(None, "tool_calls", call=call)
        return f"Answer: EUR 350 {prompt.splitlines()[-1].split()[0]}."

    server.script = script
    response = case().as_query_engine("openai:gpt-4o", steps=2).query("How much did Kestrel get?")
    [step], [cited] = response.metadata["steps"], response.metadata["citations"]
    assert (step["sums"], step["complete"]) == ({"EUR": 350, "USD": 7}, True)
    assert (str(response), cited.document) == ("EUR 350 [1].", "bank")


def test_steps_are_bounded_and_a_model_without_tools_answers_in_one_call(server):
    endless = Completion(None, "tool_calls", call=("search", {"question": "Kestrel"}))
    server.script = lambda prompt: endless if "call the tools" in prompt else "Ada ⟦1⟧."
    engine = case().as_query_engine("openai:gpt-4o", steps=2)
    response = engine.query("Who founded NMA?")
    assert (str(response), len(response.metadata["steps"])) == ("Ada [1].", 2)
    server.refuse = lambda body: Fault(400, "No tools.") if "tools" in body else None
    assert str(engine.query("Who founded Norvik Marine?")) == "Ada [1]."
