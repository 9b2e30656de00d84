"""The steps of a build that need no store. Here they run in place; a cluster runs them afar."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from llama_index.core.schema import Document

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation.assessment import Assessment
from kg_llamaindex.derivation.second_process import Judge
from kg_llamaindex.documents.files import Recall, document_id, read_file
from kg_llamaindex.providers.embedder import Embedder
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.transport import Transport
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.vectors import Vector


class Stages:
    """The pipeline, the reply cache, the request limit and the store stay with the caller."""

    is_remote = False

    def read_files(
        self, files: Iterable[Path], root: Path | None, recall: Recall
    ) -> Iterator[Document | Failure]:
        """Yield the documents of files, in order. Those that are recalled are not parsed."""
        for file in map(Path, files):
            yield from read_file(file, document_id(file, root), recall)

    def send(self, transport: Transport, request: Request) -> Reply:
        """Ask a language model once."""
        return transport.send(request)

    def judge(self, sources: Sequence[Source], judge: Judge) -> list[Assessment]:
        """Apply the rules to documents, and resolve each one's names."""
        return judge(sources)

    def embed(self, embedder: Embedder, texts: Sequence[str], meter: Meter) -> list[Vector]:
        """Return one vector for each text."""
        return embedder.texts(texts, meter)

    def close(self) -> None:
        """Release what was started."""
