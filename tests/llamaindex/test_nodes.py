"""A caller's splitters, nodes and pipelines."""

import pytest
from llama_index.core import Document, Settings
from llama_index.core.extractors import KeywordExtractor
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import (
    HierarchicalNodeParser,
    MarkdownNodeParser,
    SentenceSplitter,
    TokenTextSplitter,
)
from llama_index.core.schema import TransformComponent
from msgspec.structs import replace

from kg_llamaindex import ContentSplitter, TypedPathExtractor
from kg_llamaindex.storage import records
from tests.support.graphs import built, documents, exported, facts, new_index, rows
from tests.support.script import ScriptedLLM, reader

TEXT = "# Firms\n\nAda Lund founded Norvik.\n\n## Places\n\nNorvik is based in Oslo.\n"
BOTH = {("Ada Lund", "FOUNDED", "Norvik"), ("Norvik", "LOCATED_IN", "Oslo")}
LONG = " ".join(f"Ada Lund founded Firm{n}." for n in range(40))


def quotes_hold(index, text):
    quotes = [item for edge in rows(index, "edge") for item in edge["evidence"]]
    return quotes and all(text[q["start"] : q["end"]] == q["text"] for q in quotes)


@pytest.mark.parametrize("in_settings", [False, True])
def test_a_splitters_chunks_are_used_with_their_metadata(store, in_settings):
    llm, steps = ScriptedLLM(), [MarkdownNodeParser()]
    if in_settings:
        Settings.transformations, steps = steps, None
    index = built(store, {"transformations": steps, "llm": llm}, d=TEXT)
    assert (facts(index), len(llm.prompts), quotes_hold(index, TEXT)) == (BOTH, 2, True)
    assert any("header_path: /Firms/" in prompt for prompt in llm.prompts)
    [found] = index.as_retriever(filters={"header_path": "/Firms/"}).retrieve("Norvik")
    assert (found.text, found.metadata["header_path"]) == (TEXT[TEXT.index("##") : -1], "/Firms/")
    assert index.insert_documents(documents(d=TEXT)).unchanged == 1


@pytest.mark.parametrize("kind", [SentenceSplitter, TokenTextSplitter])
def test_overlapping_chunks_keep_their_offsets_and_quote_a_sentence_once(kind):
    splitter = kind(chunk_size=60, chunk_overlap=20)
    index = built(options={"transformations": [splitter]}, d=LONG)
    assert index.stats()["chunks"] == len(splitter(documents(d=LONG)))
    assert {("Ada Lund", "FOUNDED", f"Firm{n}") for n in range(40)} <= facts(index)
    assert quotes_hold(index, LONG)
    assert {len(edge["evidence"]) for edge in rows(index, "edge")} == {1}


def test_the_default_splitter_that_a_stock_index_leaves_in_settings_changes_nothing():
    usual = exported(built(d=LONG * 5)), built(d=LONG * 5).stats()["chunks"]
    assert Settings.transformations
    index = built(d=LONG * 5)
    assert (exported(index), index.stats()["chunks"]) == usual


def test_a_metadata_extractor_is_paid_once_and_not_in_a_dry_run():
    llm = ScriptedLLM(script="shipping, founders")
    index = new_index(
        transformations=[MarkdownNodeParser(), KeywordExtractor(llm, show_progress=False)]
    )
    assert (index.estimate(documents(d=TEXT)).chunks, llm.prompts) == (2, [])
    for rebuild in (False, False, True):
        index.insert_documents(documents(d=TEXT), rebuild=rebuild)
    [found, _] = index.as_retriever().retrieve("Norvik")
    assert (found.metadata["excerpt_keywords"], len(llm.prompts)) == ("shipping, founders", 2)


def test_offsets_count_in_the_new_text_if_a_transformation_changes_it(caplog):
    class Renaming(TransformComponent):
        def __call__(self, nodes, **options):
            for node in nodes:
                node.set_content(node.get_content().replace("NVK", "Norvik"))
            return nodes

    index = built(options={"transformations": [Renaming()]}, d=TEXT.replace("Norvik", "NVK"))
    assert (facts(index), quotes_hold(index, TEXT)) == (BOTH, True)
    assert "offsets count in the new text" in caplog.text


def test_a_document_from_format_1_keeps_the_chunks_that_were_paid_for():
    llm, old = ScriptedLLM(), built("kg.db", d=TEXT)
    old.graph.settle(replace(old._backend.read(records.settings_of), inherited={}))
    index = built("kg.db", {"transformations": [MarkdownNodeParser()], "llm": llm}, d=TEXT)
    assert (llm.prompts, "reextract=True" in index.last_report.notes[0]) == ([], True)
    assert index.insert_documents(documents(d=TEXT), reextract=True).chunks == 2


def test_nodes_keep_their_document_across_runs_and_batches(store):
    llm = ScriptedLLM()
    index, parser = new_index(store, llm=llm), MarkdownNodeParser()
    for node in parser(documents(d=TEXT)):
        index.insert_nodes([node])
    before = exported(index)
    index.build_index_from_nodes(parser(documents(d=TEXT)))
    assert (exported(index), len(llm.prompts), list(index.ref_doc_info)) == (before, 2, ["d"])
    assert (facts(index), quotes_hold(index, TEXT)) == (BOTH, True)
    index.insert_nodes(parser(documents(d="# Firms\n\nBo Ek founded Tessel.")))
    assert facts(index) == {("Bo Ek", "FOUNDED", "Tessel")}
    index.delete_ref_doc("d")
    assert exported(index) == b""


def test_nodes_that_stood_for_documents_are_not_paid_for_again():
    llm = ScriptedLLM()
    index = new_index(llm=llm)
    index.insert_documents(MarkdownNodeParser()(documents(d=TEXT)))
    index.insert_nodes(MarkdownNodeParser()(documents(d=TEXT)))
    assert (list(index.ref_doc_info), facts(index), len(llm.prompts)) == (["d"], BOTH, 2)


@pytest.mark.parametrize("splitters", [[], [ContentSplitter()], [MarkdownNodeParser()]])
def test_what_a_pipeline_has_extracted_is_not_paid_for_again(splitters):
    llm, text = ScriptedLLM(script=reader), TEXT + "\nAda Lund tamed Smaug."
    extractor = TypedPathExtractor(llm)
    pipeline = IngestionPipeline(transformations=[*splitters, extractor])
    pipeline.run(documents=[Document(id_="d", text=text)])
    paid = len(llm.prompts)
    nodes = extractor(pipeline.run(documents=[Document(id_="d", text=text)]))
    index = new_index(llm=llm)
    index.insert_nodes(nodes)
    assert (facts(index), len(llm.prompts), quotes_hold(index, text)) == (BOTH, paid, True)
    assert [row["code"] for row in rows(index, "rejected")] == ["INVALID_TYPE"]
    assert index.ref_doc_info["d"].metadata == {}


def test_text_that_a_transformation_removes_is_not_stored():
    class Redacting(TransformComponent):
        def __call__(self, nodes, **options):
            nodes[0].set_content(nodes[0].get_content().replace(" SSN 123-45.", ""))
            return nodes

    index = built(
        options={"transformations": [Redacting()]}, d="Ada Lund founded Norvik. SSN 123-45."
    )
    assert b"Norvik" in exported(index)
    assert b"SSN" not in exported(index)


def test_nodes_of_a_stored_document_join_it():
    index = built(d=TEXT)
    index.insert_nodes(MarkdownNodeParser()(documents(d=TEXT))[:1])
    assert (facts(index), quotes_hold(index, TEXT)) == (BOTH, True)


@pytest.mark.parametrize("as_nodes", [False, True])
def test_a_hierarchy_gives_its_leaves_at_their_offsets(as_nodes):
    parser = HierarchicalNodeParser.from_defaults(chunk_sizes=[128, 64], chunk_overlap=0)
    index = new_index() if as_nodes else built(options={"transformations": [parser]}, d=LONG)
    index.insert_nodes(parser(documents(d=LONG)) if as_nodes else [])
    assert [edge["occurrences"] for edge in rows(index, "edge")] == [1] * 40
    assert quotes_hold(index, LONG)


def test_reopening_without_the_splitter_pays_nothing():
    llm = ScriptedLLM()
    built("kg.db", {"transformations": [MarkdownNodeParser()]}, d=TEXT)
    assert new_index("kg.db", llm=llm).refresh_ref_docs(documents(d=TEXT)) == [False]
    assert llm.prompts == []


def test_inserting_a_pipelines_nodes_leaves_its_cache_as_it_was(tmp_path):
    pipeline = IngestionPipeline(
        transformations=[ContentSplitter(), TypedPathExtractor(ScriptedLLM())]
    )
    nodes = [pipeline.run(documents=documents(d=TEXT)) for _ in range(2)][1]
    index = new_index()
    index.insert_nodes(nodes)
    pipeline.persist(str(tmp_path / "pipeline"))
    assert facts(index) == BOTH
