"""Documents, and the jobs that build them."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel

from kg_llamaindex.catalogue import Catalogue
from kg_llamaindex.errors import NotFoundError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.results import DocumentCard, DocumentText, Page
from kg_llamaindex.web.jobs import Job, Jobs, Setback
from kg_llamaindex.web.parameters import Text, Window

Id = Annotated[str, Query(alias="id", min_length=1, max_length=4000)]


class Cost(BaseModel):
    """What a job would still take. `cost` is in dollars, and null if the price is not known."""

    documents: int
    unchanged: int
    chunks: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    rough: bool
    failures: list[Setback]


def document_routes(graph: StoredGraph, catalogue: Catalogue, jobs: Jobs) -> APIRouter:
    """Return the routes."""
    api = APIRouter(tags=["documents"])

    @api.get("/documents")
    def list_documents(
        window: Window, q: Text = "", entity: str | None = None
    ) -> Page[DocumentCard]:
        """List the documents whose id or title holds `q`, or that mention an entity."""
        return catalogue.documents(q, entity=entity, offset=window.offset, limit=window.limit)

    @api.get("/documents/text")
    def read_document(
        document: Id, at: Annotated[int, Query(ge=0, le=10**9)] = 0, quote: Text = ""
    ) -> DocumentText:
        """Give the text around an offset or a quote, with its facts and rejected claims."""
        return catalogue.document(document, at=at, quote=quote)

    @api.post("/documents", status_code=201)
    def upload(files: list[UploadFile]) -> Job:
        """Take up to 200 files and 200 MB. Nothing is spent until the job is started."""
        return jobs.add([(file.filename or "", file.file) for file in files])

    @api.delete("/documents", status_code=204)
    def remove_document(document: Id) -> None:
        """Remove a document, its replies, and the facts that it alone states."""
        if not graph.remove_documents([document]):
            raise NotFoundError(f"There is no document {document!r}. Choose one from the list.")

    @api.get("/jobs")
    def list_jobs(window: Window) -> Page[Job]:
        """List the jobs, newest first."""
        return window.of(jobs.listed())

    @api.get("/jobs/{job}")
    def read_job(job: str) -> Job:
        """Give a job's progress."""
        return jobs.get(job)

    @api.get("/jobs/{job}/estimate")
    def estimate_job(job: str) -> Cost:
        """Say what a job would cost, with no model call."""
        return Cost(**jobs.estimate(job).to_dict())

    @api.post("/jobs/{job}/start")
    def start_job(job: str) -> Job:
        """Start a job, or resume it. No reply is paid for twice."""
        return jobs.start(job)

    @api.post("/jobs/{job}/cancel")
    def cancel_job(job: str) -> Job:
        """Stop a job once its requests in flight are answered."""
        return jobs.cancel(job)

    @api.delete("/jobs/{job}", status_code=204)
    def discard_job(job: str) -> None:
        """Forget a job and its files. What it has built stays."""
        jobs.discard(job)

    return api
