"""What several routes take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict

from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.results import Page

T = TypeVar("T")

Name = Annotated[str, Query(min_length=1, max_length=2000, description="An id, name or alias")]
Text = Annotated[str, Query(max_length=2000)]


class Body(BaseModel):
    """A request's JSON. A key that would have no effect is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass
class _Window:
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0
    limit: Annotated[int, Query(ge=0, le=500)] = 50

    def of(self, items: Sequence[T]) -> Page[T]:
        return Page(items=list(items[self.offset : self.offset + self.limit]), total=len(items))


@dataclass
class _Sight:
    at: Annotated[str | None, Query(description="Keep the facts that held on this date")] = None
    doubted: Annotated[bool, Query(description="Keep doubted facts")] = True
    where: Annotated[list[str] | None, Query(description="KEY=VALUE, of documents")] = None

    @property
    def metadata(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, _, value in (pair.partition("=") for pair in self.where or ()):
            found.setdefault(key, []).append(value)
        return found

    def unscoped(self, graph: StoredGraph) -> StoredGraph:
        return (graph if self.doubted else graph.without_doubted()).at(self.at)

    def of(self, graph: StoredGraph) -> StoredGraph:
        return self.unscoped(graph).where(self.metadata)


Window = Annotated[_Window, Depends()]
Sight = Annotated[_Sight, Depends()]
