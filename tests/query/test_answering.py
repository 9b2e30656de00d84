import asyncio

import pytest
from llama_index.core import Document
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, TextNode

from kg_llamaindex import KgError
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.results import NO_SUPPORT
from tests.support.graphs import built, new_index
from tests.support.script import ScriptedLLM, reader
from tests.support.server import Completion

TEXT = "Rain fell.\n\nAda Lund founded Norvik.[9] Norvik is based in Bergen."


@pytest.fixture
def index():
    made = new_index()
    made.insert(Document(id_="d", text=TEXT, metadata={"page_offsets": [0, 12]}))
    return made


def answer(index, script, question="Who founded Norvik?", **options):
    return index.as_query_engine(ScriptedLLM(script=script), **options).query(question)


@pytest.mark.parametrize("streaming", [False, True])
def test_citations_resolve_to_document_page_and_quote_and_false_ones_are_removed(index, streaming):
    response = answer(
        index, "<think>[1]</think>It is in Bergen ⟦4, 44⟧. Ada did ⟦1⟧ ⟦9⟧.", streaming=streaming
    )
    assert str(response) == "It is in Bergen [1]. Ada did [2]."
    citations = response.metadata["citations"]
    assert [(c.number, c.document, c.page) for c in citations] == [(1, "d", 2), (2, "d", 2)]
    assert [TEXT[c.start : c.end] for c in citations] == [c.text for c in citations]
    assert citations[0].text == "Norvik is based in Bergen."
    assert [c.fact for c in citations] == [None, "Norvik -LOCATED_IN-> Bergen"]
    assert response.metadata["removed_citations"] == [44, 9]


def test_an_answer_streams_asynchronously_from_a_server(index, server):
    server.script = "Answer: It was Ada Lund, as the sources say ⟦2⟧."

    async def run():
        response = await index.as_query_engine("openai:any", streaming=True).aquery(
            "Who founded Norvik?"
        )
        return [piece async for piece in response.async_response_gen()], response.metadata

    pieces, metadata = asyncio.run(run())
    assert (len(pieces) > 1, "".join(pieces), metadata["supported"]) == (
        True,
        "It was Ada Lund, as the sources say [1].",
        True,
    )


def test_an_uncited_answer_gets_the_quotes_that_hold_its_words_or_is_marked_unsupported(index):
    [citation] = answer(index, "Ada Lund founded Norvik.").metadata["citations"]
    assert (citation.inferred, citation.start) == (True, 12)
    assert not answer(index, "Bo Ek founded Norvik.").metadata["supported"]


def test_with_no_support_it_says_so(index):
    llm = ScriptedLLM()
    assert (
        str(index.as_query_engine(llm).query("zebras"))
        == str(answer(index, "No answer."))
        == NO_SUPPORT
    )
    assert llm.prompts == []


def test_the_context_fits_the_window_and_keeps_the_sentence_that_matters():
    filler = " ".join(f"Norvik logged entry number {n} in the book." for n in range(200))
    llm = ScriptedLLM(window=400)
    built(d=f"{filler} Ada Lund founded Norvik. {filler}").as_query_engine(llm).query(
        "Who founded Norvik?"
    )
    assert count_tokens(llm.prompts[0]) <= 300
    assert "Ada Lund founded Norvik." in llm.prompts[0]


def test_summaries_are_made_on_demand_kept_and_dropped_when_a_member_changes(store):
    def script(prompt):
        return f"About {prompt.split()[1]}." if "say what these facts" in prompt else reader(prompt)

    def summarised():
        llm = ScriptedLLM(script=script)
        response = index.as_query_engine(llm, whole_corpus=True).query("What are the themes?")
        [citation] = response.metadata["citations"]
        assert texts[citation.document][citation.start : citation.end] == citation.text
        assert llm.prompts[-1].count("Theme: About") == len(response.source_nodes)
        return len(llm.prompts) - 1, len(response.source_nodes)

    texts = {
        "a": "Ada Lund founded Norvik. Ada Lund leads Norvik.",
        "b": "Zygmunt Ek founded Tessel.",
        "c": "Cy Orr leads Tessel.",
    }
    index = built(store, a=texts["a"], b=texts["b"])
    assert [summarised(), summarised()] == [(2, 2), (0, 2)]
    index.insert(Document(id_="c", text=texts["c"]))
    assert summarised() == (1, 2)
    index.remove_documents(["b", "c"])
    assert len(store._backend.read(lambda reader: list(reader.scan("summary/")))) == 1
    assert summarised() == (0, 1)


@pytest.mark.parametrize("streaming", [False, True])
def test_markers_are_read_in_any_style_and_a_year_is_not_one(index, streaming):
    said = "No answer was filed in Orr [2019] UKSC 5 ⟦Source 3⟧, nor ⟦^8⟧ later ⟦ 2,  9 and 3 ⟧."
    response = answer(index, said, streaming=streaming)
    assert str(response) == "No answer was filed in Orr [2019] UKSC 5 [1], nor later [2][1]."
    assert response.metadata["removed_citations"] == [8, 9]
    with pytest.raises(KgError, match="empty"):
        str(answer(index, "", streaming=streaming))


def test_only_stored_text_is_cited_whatever_a_postprocessor_does(index):
    class Rewriting(BaseNodePostprocessor):
        def _postprocess_nodes(self, nodes, query_bundle=None):
            nodes[0].node.text = "An invention. Norvik is based in Bergen."
            return [NodeWithScore(node=TextNode(text="Another invention.")), *nodes]

    [citation] = answer(index, reader, node_postprocessors=[Rewriting()]).metadata["citations"]
    assert TEXT[citation.start : citation.end] == citation.text == "Norvik is based in Bergen."


def test_a_sentence_larger_than_the_window_is_cut_to_fit():
    engine = built(d="天气很好" * 200 + "王伟创立了华星").as_query_engine(ScriptedLLM(window=400))
    assert "王伟创立了华星" in engine.query("谁创立了华星").metadata["citations"][0].text


CODE = "The port is in argv[2], and the gain lies in [0, 100] [2]."


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("said", "printed"),
    [
        (f"{CODE} ⟦1⟧", f"{CODE} [1]"),
        (CODE, f"{CODE} [1]"),
        ("Take [1, 2]. That is the gain ⟦2⟧.", "Take [1, 2]. That is the gain [1]."),
        ("It is rows[0] and x[7] [2].", "It is rows[0] and x[7] [1]."),
        ("Hm ⟦2⟧, so the port it is, I would say.\n</think>\n\nargv[2] ⟦1⟧", "argv[2] [1]"),
    ],
)
def test_square_brackets_are_content_and_thoughts_are_not(said, printed, streaming):
    index, llm = built(d=f"{CODE} Mind the port."), ScriptedLLM(script=said)
    assert str(index.as_query_engine(llm, streaming=streaming).query("Which port?")) == printed
    assert f"⟦1⟧ {CODE}" in llm.prompts[0]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_source_may_hold_our_marks_or_a_closing_tag(streaming):
    text = "Norvik writes ⟦1⟧ before the </think> tag."
    response = answer(built(d=text), f"{text} ⟪1⟫", streaming=streaming)
    assert str(response) == f"{text} [1]"


@pytest.mark.parametrize(
    ("finish", "streaming", "why"),
    [("length", False, "token limit"), ("length", True, "token limit"), (None, True, "broke off")],
)
def test_an_answer_that_is_not_whole_says_so(index, server, caplog, finish, streaming, why):
    server.script = Completion("Ada Lund ⟦2⟧ and", finish)
    response = index.as_query_engine("openai:any", streaming=streaming).query("Who founded Norvik?")
    assert (str(response), response.metadata["truncated"]) == ("Ada Lund [1] and", True)
    assert why in caplog.text
