"""Compares a document with its stored version, to find the least that has to be done."""

import filecmp
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend, Reader
from kg_llamaindex.derivation.graph import document_key
from kg_llamaindex.derivation.reading import version_of
from kg_llamaindex.derivation.records import Header
from kg_llamaindex.documents.sources import title_of
from kg_llamaindex.ingestion.hooks import hook_name, hooked
from kg_llamaindex.ingestion.workers import ChunkWork


@dataclass
class Plan:
    """A document to write. `todo` says, for each chunk that needs a model, whether to extract.

    `parts` are the keys of the nodes that an earlier version was stored as. If `may_fail` is set,
    the stored version stays when any other chunk fails.
    """

    source: Source
    is_new: bool
    todo: dict[int, bool] = field(default_factory=dict)
    unchanged: bool = False
    parts: tuple[str, ...] = ()
    may_fail: frozenset[str] | None = None


class Planner:
    """Plans the documents of one run. With `reextract`, no stored claim is carried over."""

    def __init__(self, backend: Backend, work: ChunkWork, *, reextract: bool = False) -> None:
        self._backend, self._work, self._reextract = backend, work, reextract
        self.seen: set[str] = set()

    def plan(self, source: Source) -> Plan | Failure:
        """Carry over the claims of chunks whose text, title and vocabulary are as they were."""
        hooks, work = tuple(map(hook_name, self._work.hooks)), self._work
        source = replace(source, recipe=work.recipe, model=work.model, hooks=hooks)
        parts = tuple(self._parts.get(source.id, ()))
        planned = self._backend.peek(partial(self._plan, source=source, parts=parts))
        if isinstance(planned, Plan):
            self.seen.add(source.id)
        return planned

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        def look(reader: Reader) -> dict[str, list[str]]:
            found = defaultdict(list)
            for key, header in records.HEADERS.scan(reader):
                if header.parent not in (None, header.id):
                    found[str(header.parent)].append(key)
            return found

        has_parts = self._backend.peek(records.totals_of).get("parts")
        return self._backend.read(look) if has_parts else {}

    def _plan(self, reader: Reader, source: Source, parts: tuple[str, ...]) -> Plan | Failure:
        key, work = document_key(source.id), self._work
        header = records.HEADERS.one(reader, key)
        if header and (clash := _clash(header, source)):
            return clash
        chunk_ids = tuple(chunk.id for chunk in source.chunks)
        is_same = (
            header is not None
            # An id that is repeated in a run is written again, even if it is as it was stored.
            and not (parts or self._reextract or source.id in self.seen)
            and (header.hooks, header.chunks) == (source.hooks, chunk_ids)
            and (header.version, header.recipe) == (version_of(source), source.recipe)
        )
        if header and is_same and source.recipe and not header.failures and not work.verifier:
            return Plan(replace(source, model=header.model), is_new=False, unchanged=True)
        old = records.SOURCES.one(reader, key) if header and not self._reextract else None
        source, todo = self._carried_over(source, old)
        # Imported claims come as they were given, and the stored ones have been through the hooks.
        unchanged = (
            old is not None
            and is_same
            and not todo
            and hooked(source, (), work.schema)
            == hooked(replace(old, root=source.root), (), work.schema)
        )
        may_fail = frozenset[str]() if parts else None
        if header and self._reextract:
            may_fail = frozenset(header.failures).union(set(chunk_ids) - set(header.chunks))
        return Plan(source, not header and not parts, todo, unchanged, parts, may_fail)

    def _carried_over(self, source: Source, old: Source | None) -> tuple[Source, dict[int, bool]]:
        usable, work = {}, self._work
        if (
            old
            and source.recipe
            and (old.recipe, title_of(old)) == (source.recipe, title_of(source))
        ):
            sound = (chunk for chunk in old.chunks if not chunk.extraction.failure)
            usable = {old.text[chunk.start : chunk.end]: chunk.extraction for chunk in sound}
        chunks, todo = list(source.chunks), {}
        for position, chunk in enumerate(chunks):
            if (said := usable.get(source.text[chunk.start : chunk.end])) is not None:
                chunks[position] = replace(chunk, extraction=said)
            if source.recipe and said is None:
                todo[position] = True
            elif work.verifier and work.needs_scores(source, chunks[position]):
                todo[position] = False
        model = old.model if old and not any(todo.values()) else source.model
        return replace(source, chunks=tuple(chunks), model=model), todo


def _clash(stored: Header, source: Source) -> Failure | None:
    """Object if the id is that of another file, which is still there."""
    if not (stored.root and stored.origin and source.root and source.origin):
        return None
    first, second = Path(stored.root, stored.origin), Path(source.root, source.origin)
    try:
        if first == second or filecmp.cmp(first, second, shallow=False):
            return None
    except OSError:
        return None
    return Failure(
        source.id,
        f"{second} would replace {first}, which has the same id. Build both with a --root that "
        "holds them, or use another --namespace. If it should replace it, run 'kg remove' first.",
    )
