"""kg doctor."""

import os
from argparse import Namespace
from pathlib import Path

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE
from kg_llamaindex.cli.opening import store_at
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.derivation.vectors import check_size
from kg_llamaindex.errors import KgError, ModelError, ReplyError, StoreError
from kg_llamaindex.extraction.json_reply import read_listing
from kg_llamaindex.ingestion.models import Models
from kg_llamaindex.providers.families import family_of
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.specs import Tuning
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.stores.opening import is_address
from kg_llamaindex.stores.sqlite.store import DEFAULT_PATH

_PROBE = Request(
    (("user", 'Reply with this JSON: {"numbers": [1]}'),),
    json_schema={
        "type": "object",
        "properties": {"numbers": {"type": "array", "items": {"type": "integer"}}},
        "required": ["numbers"],
        "additionalProperties": False,
    },
)


def doctor(options: Namespace) -> int:
    """Try the store, the schema and both models, and say how to mend each that fails."""
    patient, results = _Patient(options), []
    for key, origin in options.origins.items():
        terminal.note(f"{key} is set by {origin}.", "dim")
    for check in (patient.store, patient.schema, patient.model, patient.embedder):
        try:
            is_ok, said = True, check()
        except KgError as error:
            is_ok, said = False, str(error)
        results.append({"check": check.__name__, "ok": is_ok, "message": said})
        if not options.json:
            terminal.say(
                f"{'ok    ' if is_ok else 'FAILED'} {check.__name__:<9}{said}",
                "" if is_ok else "red",
            )
    if options.json:
        terminal.emit({"checks": results, "settings": options.origins})
    return DONE if all(result["ok"] for result in results) else COULD_NOT_RUN


class _Patient:
    """Each check returns what it found, or raises. None of them writes to the store."""

    def __init__(self, options: Namespace) -> None:
        self._options, self._stored = options, Settings()
        tuning = Tuning(options.effort, options.request_timeout)
        self._models = Models(options.llm, None, options.embed, options.dimensions, tuning)

    def store(self) -> str:
        where = self._options.store or DEFAULT_PATH
        if not is_address(where):
            file = Path(where).expanduser().absolute()
            if not file.exists() and not os.access(file.parent, os.W_OK):
                raise StoreError(
                    f"Cannot write {file}. Create its folder, or check the permissions."
                )
            if not file.exists():
                return f"{file} does not exist yet. 'kg build' will make it."
        with store_at(where, self._options.namespace, create=True) as store:
            backend = store._backend
            findings = "".join(f" {finding}" for finding in backend.check())
            self._stored, totals = (
                backend.read(records.settings_of),
                backend.read(records.totals_of),
            )
        counts = ", ".join(f"{totals.get(name, 0):,} {name}" for name in ("documents", "edges"))
        failed = totals.get("failed_chunks")
        more = f" Run 'kg build' again to retry {failed:,} failed chunks." if failed else ""
        return f"{backend.location}, namespace {backend.namespace!r}: {counts}.{findings}{more}"

    def schema(self) -> str:
        stored = self._stored.schema if self._stored.schema_json else None
        schema = GraphSchema.load(self._options.schema or stored or "general")
        if stored and stored.vocabulary != schema.vocabulary:
            raise StoreError(
                f"{schema.name} has other types than the store's {stored.name}. Run 'kg refilter "
                "--schema ...', or build with --rebuild."
            )
        return f"{schema.name} is valid."

    def model(self) -> str:
        chat = self._models.chat()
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

    def embedder(self) -> str:
        stored = self._stored.embedder
        wanted = self._models.with_embedder(self._stored, self._stored, bool(stored))
        name = wanted.embedder
        if stored not in (None, name):
            raise StoreError(
                f"The store was embedded with {stored}, not {name}. Use that, "
                "or build with --rebuild."
            )
        if not (embedder := self._models.embedder(wanted)):
            return "None is used, so search goes by keywords and the graph."
        size = len(embedder.query("a test"))
        check_size(size, self._stored)
        is_handicapped = wanted.embeds_plainly and embedder.opening and family_of(embedder.name)
        advice = " 'kg build --rebuild' would give it the prefixes and pooling that it wants."
        return f"{name} gives {size} dimensions.{advice if is_handicapped else ''}"
