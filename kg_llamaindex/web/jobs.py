"""Builds from uploaded files, one at a time. A job is kept on disk until all of it is built."""

import logging
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, Literal

from llama_index.core.schema import Document
from pydantic import BaseModel

from kg_llamaindex.claims import Failure
from kg_llamaindex.documents.files import read_file
from kg_llamaindex.errors import InputError, KgError, NotFoundError
from kg_llamaindex.ingestion.report import Estimate, Event
from kg_llamaindex.llamaindex.index import EvidenceGraphIndex
from kg_llamaindex.outputs import replacing

logger = logging.getLogger(__name__)

MAX_FILES = 200
MAX_WAITING = 50
MAX_NAME = 200

_SUFFIX = re.compile(r"\.[a-z0-9]{1,10}\Z")
_ACTIVE = ("queued", "running")
_RECORD = "job.json"


class Setback(BaseModel):
    """A file or chunk that failed. The reason ends with the remedy."""

    document: str
    reason: str


class Job(BaseModel):
    """A `ready` job has spent nothing. One that is `stopped` or `failed` can be started again."""

    id: str
    created: float
    files: list[str]
    state: Literal["ready", "queued", "running", "stopped", "failed", "done"] = "ready"
    message: str = ""
    chunks: int = 0
    chunks_done: int = 0
    facts: int = 0
    failures: list[Setback] = []


class Jobs:
    """The jobs whose files are in one folder. Those that a restart cut short go on."""

    def __init__(self, index: EvidenceGraphIndex, folder: Path, *, resume: bool) -> None:
        self._index, self._folder, self._lock = index, folder, threading.RLock()
        self._builder = ThreadPoolExecutor(1)
        self._stops: dict[str, threading.Event] = {}
        self._is_closing = False
        kept = (Job.model_validate_json(file.read_bytes()) for file in folder.glob(f"*/{_RECORD}"))
        self._jobs = {job.id: job for job in sorted(kept, key=lambda job: job.created)}
        for job in (job for job in self._jobs.values() if job.state in _ACTIVE):
            job.state, job.message = "stopped", "The server was stopped."
            if resume:
                self.start(job.id)

    def listed(self) -> list[Job]:
        """Return them, newest first."""
        with self._lock:
            return list(reversed(self._jobs.values()))

    def get(self, id_: str) -> Job:
        """Return one."""
        if job := self._jobs.get(id_):
            return job
        raise NotFoundError("There is no such job. Upload the files again.")

    def add(self, files: Sequence[tuple[str, BinaryIO]]) -> Job:
        """Keep files under numbers. Their names are never part of a path."""
        names = [name for name, _ in files]
        if len(files) > MAX_FILES or not all(0 < len(name) <= MAX_NAME for name in names):
            raise InputError(
                f"An upload has up to {MAX_FILES} files, with names of 1 to {MAX_NAME} characters. "
                "Send fewer, or rename them."
            )
        if len(set(names)) < len(names):
            raise InputError("Two of the files have one name. Rename one of them.")
        if sum(job.state != "done" for job in self.listed()) >= MAX_WAITING:
            raise InputError(f"{MAX_WAITING} uploads are unfinished. Build or discard some.")
        job = Job(id=secrets.token_hex(8), created=time.time(), files=names)
        (self._folder / job.id).mkdir(mode=0o700, parents=True)
        for path, (_, content) in zip(self._paths(job), files, strict=True):
            with path.open("wb") as kept:
                shutil.copyfileobj(content, kept)
        with self._lock:
            self._jobs[job.id] = job
            self._save(job)
        return job

    def estimate(self, id_: str) -> Estimate:
        """Say what is left to do, and what it would cost."""
        job = self.get(id_)
        found = self._index.estimate(() if job.state == "done" else self._documents(job))
        if job.state not in (*_ACTIVE, "done"):
            job.chunks, job.chunks_done = found.chunks, 0
        return found

    def start(self, id_: str) -> Job:
        """Queue a job, unless it is under way or done."""
        with self._lock:
            job = self.get(id_)
            if job.state not in (*_ACTIVE, "done"):
                job.state, job.message, job.failures = "queued", "", []
                self._save(job)
                stop = self._stops[id_] = threading.Event()
                self._builder.submit(self._run, job, stop)
            return job

    def cancel(self, id_: str) -> Job:
        """Stop a job once the requests in flight are answered. Their replies are kept."""
        with self._lock:
            job = self.get(id_)
            if job.state in _ACTIVE:
                self._stops[id_].set()
                job.message = "Stopping."
            if job.state == "queued":
                job.state, job.message = "stopped", "It was cancelled."
                self._save(job)
            return job

    def discard(self, id_: str) -> None:
        """Forget a job and its files. What it has built stays."""
        with self._lock:
            if self.get(id_).state in _ACTIVE:
                raise InputError("That job is under way. Cancel it first.")
            shutil.rmtree(self._folder / self._jobs.pop(id_).id, ignore_errors=True)

    def close(self) -> None:
        """Stop, and leave the jobs on disk as they are, for the next start."""
        self._is_closing = True
        for stop in list(self._stops.values()):
            stop.set()
        self._builder.shutdown()

    def _run(self, job: Job, stop: threading.Event) -> None:
        def follow(event: Event) -> None:
            job.chunks, job.chunks_done = max(job.chunks, event.chunks), event.chunks_done
            if not stop.is_set():
                job.message = (event.reason or "") * (event.kind == "waiting")

        with self._lock:
            if stop.is_set():
                return
            job.state = "running"
        try:
            report = self._index.insert_documents(self._documents(job), on_event=follow, stop=stop)
        except Exception as error:  # The job has to say so, whatever went wrong.
            if not isinstance(error, KgError):
                logger.exception("A build failed.")
            is_ours = isinstance(error, KgError)
            report, message = None, str(error) if is_ours else "It failed. See the server's log."
        with self._lock:
            if report:
                job.failures = [
                    Setback(document=f.document, reason=f.reason) for f in report.failures
                ]
                job.facts += report.accepted
                message = report.stopped or (report.ok and report.why_empty) or ""
            job.message = message
            is_stopped = bool(report and report.stopped)
            job.state = "done" if report and report.ok else "stopped" if is_stopped else "failed"
            if job.state == "done":
                shutil.rmtree(self._folder / job.id)
            elif not self._is_closing:
                self._save(job)

    def _documents(self, job: Job) -> Iterator[Document | Failure]:
        for path, name in zip(self._paths(job), job.files, strict=True):
            for item in read_file(path, f"upload/{name}"):
                if isinstance(item, Document):
                    del item.metadata["file_path"]  # No file stays behind it, for pruning to miss.
                    item.metadata["file_name"] = name
                yield item

    def _paths(self, job: Job) -> list[Path]:
        suffixes = ("".join(_SUFFIX.findall(name.lower())) for name in job.files)
        return [self._folder / job.id / f"{at}{suffix}" for at, suffix in enumerate(suffixes)]

    def _save(self, job: Job) -> None:
        with replacing(self._folder / job.id / _RECORD) as file:
            file.write(job.model_dump_json().encode())
