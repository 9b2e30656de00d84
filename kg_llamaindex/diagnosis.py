"""Tries a store, a schema and the models, and says how to mend each that fails."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from kg_llamaindex.derivation.embeddings import check_size
from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import KgError, ModelError, ReplyError, StoreError
from kg_llamaindex.extraction.json_reply import read_listing
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.plurals import counted
from kg_llamaindex.providers.families import family_of
from kg_llamaindex.providers.models import Models
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.specs import Effort, Model, Tuning
from kg_llamaindex.results import Check
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.locations import DEFAULT_PATH, is_address
from kg_llamaindex.storage.records import Settings

_PROBE = Request(
    (("user", 'Reply with this JSON: {"numbers": [1]}'),),
    json_schema={
        "type": "object",
        "properties": {"numbers": {"type": "array", "items": {"type": "integer"}}},
        "required": ["numbers"],
        "additionalProperties": False,
    },
)


def diagnose(
    store: str | Path = DEFAULT_PATH,
    *,
    namespace: str = "default",
    schema: GraphSchema | str | Path | None = None,
    llm: "Model | None" = None,
    embed_model: str | None = None,
    dimensions: int | None = None,
    effort: Effort | None = None,
    request_timeout: float | None = None,
) -> Iterator[Check]:
    """Yield a finding for the store, the schema and each model. Nothing is written."""
    patient, tuning = _Patient(), Tuning(effort, request_timeout)
    checks: dict[str, Callable[[], str]] = {
        "store": lambda: patient.store(store, namespace),
        "schema": lambda: patient.schema(schema),
        "model": lambda: patient.model(Models(llm, tuning=tuning)),
        "embedder": lambda: patient.embedder(
            Embedders(embed_model, dimensions, request_timeout), llm
        ),
    }
    for name, check in checks.items():
        try:
            yield Check(check=name, ok=True, message=check())
        except KgError as error:
            yield Check(check=name, ok=False, message=str(error))


class _Patient:
    """Each check returns what it found, or raises. None of them writes to the store."""

    def __init__(self) -> None:
        self._stored = Settings()

    def store(self, where: str | Path, namespace: str) -> str:
        if not is_address(where):
            file = Path(where).expanduser().absolute()
            if not file.exists() and not os.access(file.parent, os.W_OK):
                raise StoreError(
                    f"Cannot write {file}. Create its folder, or check the permissions."
                )
            if not file.exists():
                return f"{file} does not exist yet. 'kg build' will make it."
        with StoredGraph(where, namespace=namespace) as graph:
            backend = graph.backend
            findings = "".join(f" {finding}" for finding in backend.check())
            self._stored, totals = (
                backend.read(records.settings_of),
                backend.read(records.totals_of),
            )
        counts = ", ".join(
            counted(totals.get(f"{noun}s", 0), noun) for noun in ("document", "edge")
        )
        failed = totals.get("failed_chunks")
        more = f" Run 'kg build' again to retry {failed:,} failed chunks." if failed else ""
        return f"{backend.location}, namespace {backend.namespace!r}: {counts}.{findings}{more}"

    def schema(self, given: GraphSchema | str | Path | None) -> str:
        stored = self._stored.schema if self._stored.schema_json else None
        schema = GraphSchema.load(given or stored or "general")
        if stored and stored.vocabulary != schema.vocabulary:
            raise StoreError(
                f"{schema.name} has other types than the store's {stored.name}. Run 'kg refilter "
                "--schema ...', or build with --rebuild."
            )
        return f"{schema.name} is valid."

    def model(self, models: Models) -> str:
        chat = models.chat()
        name = chat.transport.name
        if not getattr(chat.transport.llm, "is_ready", True):
            return f"{name} is installed, and will be downloaded on first use. It was not tried."
        try:
            chat.asker()(_PROBE, lambda reply: read_listing(reply, ["numbers"]))
        except ReplyError as error:
            raise ModelError(
                f"{error} Check the server, or choose another model with --llm."
            ) from None
        return f"{name} answers in JSON."

    def embedder(self, embedders: Embedders, llm: "Model | None") -> str:
        stored = self._stored.embedder
        wanted = embedders.chosen_for(self._stored, self._stored, bool(stored), llm)
        name = wanted.embedder
        if stored not in (None, name):
            raise StoreError(
                f"The store was embedded with {stored}, not {name}. Use that, "
                "or build with --rebuild."
            )
        if not (embedder := embedders.of(wanted)):
            return "None is used, so search goes by keywords and the graph."
        size = len(embedder.query("a test"))
        check_size(size, self._stored)
        is_handicapped = wanted.embeds_plainly and embedder.opening and family_of(embedder.name)
        advice = " 'kg build --rebuild' would give it the prefixes and pooling that it wants."
        return f"{name} gives {size} dimensions.{advice if is_handicapped else ''}"
