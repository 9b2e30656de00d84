"""All that is read from the graph with no language model."""

from tempfile import TemporaryFile
from typing import Annotated, Any, BinaryIO, Literal, cast

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from kg_llamaindex import results
from kg_llamaindex.catalogue import Catalogue, Standpoint
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.results import EdgeRow, Page
from kg_llamaindex.web.parameters import Body, Name, Sight, Text, Window

Question = Annotated[str, Query(min_length=1)]
TopK = Annotated[int, Query(ge=1, le=100)]
Types = Annotated[list[str] | None, Query()]
Direction = Literal["out", "in", "both"]

_MEDIA = {"jsonl": "application/jsonl", "csv": "text/csv", "graphml": "application/xml"}


class Pattern(Body):
    """Triples with variables, as for `kg match`."""

    pattern: list[list[str | dict[str, Any]]] = Field(examples=[[["?x", "FOUNDED", "?y"]]])
    select: list[str] = []
    sum_of: str | None = None
    limit: int = Field(100, ge=0, le=500)


class Found(BaseModel):
    """Passages, best first."""

    question: str
    results: list[results.SearchResult]


def graph_routes(graph: StoredGraph, catalogue: Catalogue) -> APIRouter:
    """Return the routes."""
    api = APIRouter(tags=["graph"])

    @api.get("/search")
    def search(q: Question, sight: Sight, top_k: TopK = 5) -> Found:
        """Find the passages that bear on a question."""
        found = sight.unscoped(graph).search(q, top_k=top_k, where=sight.metadata)
        return Found(question=q, results=found)

    @api.get("/context")
    def context(
        q: Question,
        sight: Sight,
        top_k: TopK = 5,
        max_characters: Annotated[int, Query(ge=1, le=100_000)] = 12_000,
    ) -> results.Context:
        """Give all that an answer would be given."""
        view = sight.unscoped(graph)
        return view.context(q, top_k=top_k, max_characters=max_characters, where=sight.metadata)

    @api.post("/match")
    def match(body: Pattern, sight: Sight) -> results.Matches:
        """List, count or add up what fits a pattern."""
        return sight.of(graph).match(**body.model_dump())

    @api.get("/entities")
    def list_entities(window: Window, q: Text = "") -> Page[results.EntityCard]:
        """Find entities by name, despite accents, word order and slips. Commonest first."""
        return catalogue.entities(q, offset=window.offset, limit=window.limit)

    @api.get("/entity")
    def read_entity(name: Name) -> results.EntityCard:
        """Give one entity."""
        return catalogue.entity(name)

    @api.get("/facts")
    def list_facts(
        window: Window,
        entity: str | None = None,
        document: str | None = None,
        relation: str | None = None,
        status: Standpoint | None = None,
        at: str | None = None,
        dated: bool = False,
    ) -> results.Facts:
        """List an entity's or a document's facts, all doubted or disputed ones, or an overview."""
        return catalogue.facts(
            entity,
            document=document,
            relation=relation,
            status=status,
            at=at,
            dated=dated,
            **vars(window),
        )

    @api.get("/fact")
    def read_fact(source: Name, id: str) -> results.Fact:
        """Give one fact, with up to 50 quotes."""
        return catalogue.fact(source, id)

    @api.get("/rejected")
    def list_rejected(window: Window, entity: str | None = None) -> Page[results.RejectedClaim]:
        """List the rejected claims about an entity, or all that await a reviewer."""
        return catalogue.rejected(entity, offset=window.offset, limit=window.limit)

    @api.get("/neighbours")
    def neighbours(
        name: Name,
        sight: Sight,
        window: Window,
        relation: Types = None,
        direction: Direction = "both",
        depth: int = 1,
    ) -> Page[EdgeRow]:
        """List the edges within some steps. `total` counts no further than one past the page."""
        most = window.offset + window.limit + 1
        how: dict[str, Any] = {"relation_types": relation, "direction": direction, "depth": depth}
        return window.of(sight.of(graph).neighbours(name, limit=most, **how))

    @api.get("/paths")
    def paths(source: Name, target: Name, sight: Sight) -> list[list[results.Fact]]:
        """Give up to five shortest chains of up to four facts."""
        return Catalogue(sight.of(graph)).paths(source, target)

    @api.get("/timeline")
    def timeline(name: Name, sight: Sight, window: Window) -> Page[results.Moment]:
        """List an entity's periods and events in order."""
        return window.of(sight.of(graph).timeline(name)["dated"])

    @api.get("/why")
    def why(
        name: Name, sight: Sight, window: Window, other: str | None = None
    ) -> results.Explanation:
        """Give a page of the edges, and of the rejected claims, at an entity or between two."""
        found = sight.of(graph).why(name, other)
        found["edges"] = window.of(found["edges"])["items"]
        found["rejected"] = window.of(found["rejected"])["items"]
        return found

    @api.get("/check")
    def check(sight: Sight, window: Window) -> Page[results.Conflict]:
        """List disputes, and breaches of the schema's constraints. It reads every edge."""
        return window.of(sight.of(graph).check())

    @api.get("/statistics")
    def statistics(sight: Sight) -> results.Statistics:
        """Count by type and status. It reads every edge."""
        return sight.of(graph).stats()

    @api.get("/export", response_class=StreamingResponse)
    def export(
        sight: Sight,
        format: Literal["jsonl", "csv", "graphml"] = "jsonl",
        kind: Literal["entity", "edge", "rejected"] | None = None,
    ) -> StreamingResponse:
        """Download the graph, as `kg export` writes it."""
        file = cast(BinaryIO, TemporaryFile())  # noqa: SIM115
        sight.of(graph).export(file, format=format, kind=kind)
        file.seek(0)
        named = {"Content-Disposition": f"attachment; filename=graph.{format}"}
        blocks = iter(lambda: file.read(1 << 16), b"")
        return StreamingResponse(blocks, headers=named, media_type=_MEDIA[format])

    return api
