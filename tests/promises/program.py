"""A user's program, written against the first release. Add to it, but change and remove nothing."""

import asyncio
import io
from typing import Literal

from llama_index.core import Document, PropertyGraphIndex

from kg_llamaindex import (
    Candidate,
    Configuration,
    EntityDraft,
    EvidenceGraphIndex,
    Flag,
    GraphRetriever,
    GraphSchema,
    HookContext,
    InputError,
    KgError,
    ModelError,
    Neo4jStore,
    Objection,
    RuleFilter,
    SchemaError,
    SQLiteStore,
    StoreError,
    TypedPathExtractor,
)

assert all(issubclass(kind, KgError) for kind in (InputError, ModelError, SchemaError, StoreError))
assert Neo4jStore.supports_structured_queries


def local_only(claim: Candidate) -> Objection | None:
    if claim.target.name == "Paris":
        return Objection("ABROAD", "It is far.")
    return Flag("UNSURE", "Check it.") if claim.confidence < 0.1 else None


def tag(entities: list[EntityDraft], context: HookContext) -> None:
    for entity in entities:
        entity.properties["team"] = context.metadata.get("team", "none")


documents = [
    Document(id_="a", text="Ada Lund founded Norvik.", metadata={"team": "north"}),
    Document(id_="b", text="Nordvik is based in Oslo. Nordvik is based in Paris."),
]
events = []
with EvidenceGraphIndex.from_documents(
    documents,
    property_graph_store=SQLiteStore("graph.db", namespace="one"),
    schema="general",
    rules=[local_only],
    hooks=[tag],
    llm="openai:any",
    embed_model="openai:any",
    strategy="joint",
    chunk_size=500,
    num_workers=2,
    on_event=events.append,
) as index:
    report = index.last_report
    assert (report.ok, report.accepted, report.usage.calls) == (True, 2, 2)
    assert (report.rejected, report.failures, report.why_empty) == ({"ABROAD": 1}, [], None)
    assert events[-1].kind == "finished"
    assert index.estimate(documents).unchanged == 2
    assert index.insert_documents(documents, max_tokens=10_000).unchanged == 2
    assert index.refilter(rules=True, dry_run=True).gained[0]["target"] == "Paris (LOCATION)"

    index.merge("Nordvik", "Norvik")
    [[first, second]] = index.paths("Ada Lund", "Oslo", depth=2)
    assert (first["evidence"][0]["text"], second["type"]) == (documents[0].text, "LOCATED_IN")
    index.unmerge("Nordvik", "Norvik")
    index.never_merge("Nordvik", "Norvik")
    index.set_decisions(index.decisions())
    assert index.resolve(dry_run=True).merged == []
    assert index.neighbours("Norvik", direction="in")[0]["source"] == "Ada Lund (PERSON)"
    assert index.why("Nordvik", "Paris")["rejected"][0]["code"] == "ABROAD"
    assert (index.stats()["edges"], index.check(), index.schema.name) == (2, [], "general")

    [result] = index.as_retriever(similarity_top_k=1, filters={"team": "north"}).retrieve("Who?")
    assert result.metadata["facts"][0]["type"] == "FOUNDED"
    response = asyncio.run(index.as_query_engine().aquery("Who founded Norvik?"))
    assert response.metadata["citations"][0].document == "a"
    assert [tool.metadata.name for tool in index.as_tools()][:2] == ["search", "entity"]

    comparison = index.compare([Configuration("wide", schema="open", rules=False)])
    assert comparison.to_dict()["configurations"]["wide"]["edges"] == 3
    assert comparison.choice in comparison.to_html()
    assert "name: general" in index.suggest_schema()
    assert index.to_networkx().nodes["Norvik (ORGANIZATION)"]["properties"] == {"team": "north"}
    assert "Ada Lund" in index.view("Norvik", max_edges=10).to_html()
    index.export(table := io.BytesIO(), format="csv", kind="entity")
    assert b"Oslo" in table.getvalue()
    index.copy_to("copy.db", namespace="two")
    assert index.import_records([{"id": "c", "text": "Bo.", "entities": ["Bo"]}]).added == ["c"]
    assert index.remove_documents(["c"]) == ["c"]

assert set(EvidenceGraphIndex.from_existing("copy.db", namespace="two").ref_doc_info) == {"a", "b"}

schema = GraphSchema.from_literals(Literal["Person", "Organization"], Literal["founded"])
schema = schema.replace(rules=["evidence"])
store = SQLiteStore(":memory:")
PropertyGraphIndex.from_documents(
    documents[:1],
    kg_extractors=[TypedPathExtractor("openai:any", schema, on_reject=print), RuleFilter(schema)],
    property_graph_store=store,
    embed_kg_nodes=False,
)
assert store.get_triplets(entity_names=["norvik"])[0][1].label == "founded"
assert GraphRetriever(store).retrieve("Norvik")[0].text == documents[0].text
