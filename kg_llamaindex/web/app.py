"""The application that `kg serve` runs, and that another one can mount."""

import threading
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from kg_llamaindex.errors import InputError, MissingExtraError

try:
    from fastapi import APIRouter, Depends, FastAPI, Response
except ImportError:
    raise MissingExtraError("The workbench", "serve") from None
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from kg_llamaindex.catalogue import Catalogue
from kg_llamaindex.export.pages import asset, render
from kg_llamaindex.keys import digest
from kg_llamaindex.llamaindex.index import EvidenceGraphIndex
from kg_llamaindex.providers.usage import Usage
from kg_llamaindex.results import Counts
from kg_llamaindex.web.answer_routes import answer_routes
from kg_llamaindex.web.document_routes import document_routes
from kg_llamaindex.web.graph_routes import graph_routes
from kg_llamaindex.web.guard import LOOPBACK, Guard
from kg_llamaindex.web.jobs import Jobs
from kg_llamaindex.web.problems import Problem, explain_errors
from kg_llamaindex.web.review_routes import review_routes


class Overview(BaseModel):
    """The namespace, and what the server has spent since it started."""

    namespace: str
    read_only: bool
    counts: Counts
    spent: Usage


def create_app(
    index: EvidenceGraphIndex,
    *,
    token: str,
    read_only: bool = False,
    hosts: Collection[str] = (),
    uploads: str | Path | None = None,
) -> FastAPI:
    """Return the API and the workbench for an index.

    `hosts` are the names that it goes by, besides loopback's. Files wait in `uploads` until they
    are built: by default in `.kg-uploads`, beside a SQLite file or else in the current folder.
    """
    if not token or not (token.isascii() and token.isprintable()) or " " in token:
        raise InputError("The token must be printable ASCII with no space. Choose another.")
    graph, catalogue = index.graph, Catalogue(index.graph)
    beside = Path(graph.location).parent if Path(graph.location).is_file() else Path.cwd()
    own = digest(Path(graph.location).name, graph.namespace)
    jobs = Jobs(
        index, Path(uploads or beside / ".kg-uploads").absolute() / own, resume=not read_only
    )
    # On a large graph the names take seconds to read, which the first visitor is spared.
    threading.Thread(target=catalogue.entities, daemon=True).start()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.close()

    # FastAPI's pages of documentation would load scripts from the network.
    app = FastAPI(
        title="kg_llamaindex",
        version=version("kg-llamaindex"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    names = {*LOOPBACK, *(host.lower() for host in hosts)}
    app.add_middleware(Guard, token=token, hosts=names, read_only=read_only)
    explain_errors(app)
    data = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # It tells clients. Guard checks.
        responses={"default": {"model": Problem}, 422: {"model": Problem}},
    )

    @data.get("/api/overview", tags=["graph"])
    def overview() -> Overview:
        """Give the counts that need no scan."""
        counts = graph.counts()
        return Overview(
            namespace=graph.namespace, read_only=read_only, counts=counts, spent=index.spent
        )

    data.include_router(document_routes(graph, catalogue, jobs), prefix="/api")
    data.include_router(graph_routes(graph, catalogue), prefix="/api")
    data.include_router(review_routes(index), prefix="/api")
    data.include_router(answer_routes(index))
    app.include_router(data)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return Response(render("workbench.html", data=None), media_type="text/html")

    @app.get("/workbench.js", include_in_schema=False)
    def script() -> Response:
        return Response(asset("workbench.js").text, media_type="text/javascript")

    @app.get("/workbench.css", include_in_schema=False)
    def style() -> Response:
        return Response(asset("workbench.css").text, media_type="text/css")

    return app
