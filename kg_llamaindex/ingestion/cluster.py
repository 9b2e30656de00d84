"""Runs the stages on a Ray cluster. Workers hold no state, so a lost one's work is simply redone.

No key is sent to them: each opens the models by name, with its own environment.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from llama_index.core.schema import Document

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation.assessment import Assessment
from kg_llamaindex.derivation.second_process import Judge, assess_all
from kg_llamaindex.documents.files import Recall, digest_of, document_id, read_file
from kg_llamaindex.errors import InputError, KgError, MissingExtraError
from kg_llamaindex.ingestion.ray_internals import kept_to_this_machine
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.providers.embedder import Embedder, Opening, embedding_price
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.specs import Spec, Tuning
from kg_llamaindex.providers.transport import Transport
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.vectors import Vector

RETRIES = 5
LARGEST_SENT = 64_000_000
"""A larger file is read by the caller, which can stream it."""
_MOST_REQUESTS = 1000


class RayStages(Stages):
    """Connects to the cluster at `address`, or else uses the running Ray or starts a local one."""

    is_remote = True

    def __init__(self, address: str | None) -> None:
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            try:
                with nullcontext() if address else kept_to_this_machine():
                    ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError) as error:
                raise InputError(
                    f"Cannot reach Ray at {address}: {error} Check the address, or leave it out."
                ) from None
        self._width = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._task = ray.remote(max_retries=RETRIES)(_caught)
        # Requests mostly wait, so one process on each machine takes many at once.
        caller = ray.remote(_Caller).options(
            num_cpus=0,
            max_concurrency=_MOST_REQUESTS,
            max_restarts=-1,
            max_task_retries=RETRIES,
            scheduling_strategy="SPREAD",
        )
        self._callers = [caller.remote() for node in ray.nodes() if node["Alive"]]
        self._turns = cycle(self._callers)

    def read_files(
        self, files: Iterable[Path], root: Path | None, recall: Recall
    ) -> Iterator[Document | Failure]:
        pending: deque[Any] = deque()
        for file in files:
            try:
                is_sent = file.is_file() and file.stat().st_size <= LARGEST_SENT
                data = file.read_bytes() if is_sent else None
            except OSError:
                data = None
            # Workers need not share a file system with the caller.
            arguments = data, document_id(file, root), file.name
            is_here = data is None or recall(arguments[1], digest_of(data))
            pending.append(file if is_here else self._task.remote(_read, *arguments))
            while len(pending) > 2 * self._width:
                yield from self._documents(pending.popleft(), root, recall)
        while pending:
            yield from self._documents(pending.popleft(), root, recall)

    def send(self, transport: Transport, request: Request) -> Reply:
        if not transport.spec:
            raise _not_by_name("language model")
        caller = next(self._turns)
        reply: Reply = _result(caller.send.remote(transport.spec, transport.tuning, request))
        return reply

    def judge(self, sources: Sequence[Source], judge: Judge) -> list[Assessment]:
        return [
            assessment
            for part in self._map(assess_all, sources, 1, judge.policy)
            for assessment in part
        ]

    def embed(self, embedder: Embedder, texts: Sequence[str], meter: Meter) -> list[Vector]:
        if not embedder.opening:
            raise _not_by_name("embedding model")
        parts = self._map(_embed, texts, 32, embedder.opening)
        meter.record_embedding(embedding_price(embedder.name), sum(tokens for _, tokens in parts))
        return [vector for vectors, _ in parts for vector in vectors]

    def close(self) -> None:
        for caller in self._callers:
            ray.kill(caller)
        if self._is_ours:
            ray.shutdown()

    def _documents(
        self, item: Any, root: Path | None, recall: Recall
    ) -> Iterable[Document | Failure]:
        return super().read_files([item], root, recall) if isinstance(item, Path) else _result(item)

    def _map(
        self, work: Callable[..., Any], items: Sequence[Any], least: int, shared: Any
    ) -> list[Any]:
        size = max(least, math.ceil(len(items) / self._width))
        return list(
            map(_result, [self._task.remote(work, part, shared) for part in batches(items, size)])
        )


def _result(reference: Any) -> Any:
    try:
        result = ray.get(reference)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1][:300]
        raise KgError(
            f"Ray could not finish a step: {cause} Check that each worker has this package and "
            "enough memory, and run again; the replies received so far are kept."
        ) from None
    if isinstance(result, KgError):
        raise result
    return result


def _caught(work: Callable[..., Any], *arguments: Any) -> Any:
    """Our errors travel as values, so that the caller gets them with their own types."""
    try:
        return work(*arguments)
    except MissingExtraError as error:
        return KgError(f"On a Ray worker: {error}")
    except KgError as error:
        return error


def _read(data: bytes, id_: str, name: str) -> list[Document | Failure]:
    with TemporaryDirectory() as folder:
        (file := Path(folder, name)).write_bytes(data)
        return list(read_file(file, id_, lambda *_: None))


def _embed(texts: Sequence[str], opening: Opening) -> tuple[list[Vector], int]:
    meter = Meter()
    return Stages().embed(_embedder(opening), texts, meter), meter.usage.embedding_tokens


class _Caller:
    def send(self, spec: Spec, tuning: Tuning, request: Request) -> Any:
        return _caught(lambda: Stages().send(_transport(spec, tuning), request))


def _not_by_name(what: str) -> InputError:
    return InputError(f"Ray's workers open the {what} by name. Give one such as 'openai:MODEL'.")


_transport = cache(Transport)
_embedder = cache(Embedder)
