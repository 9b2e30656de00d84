"""Compares a document with its stored version, to find the least that has to be done."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Extraction, Failure, Reading, Source
from kg_llamaindex.derivation.assessment import version_of
from kg_llamaindex.documents.chunks import DEFAULT_CHUNK_SIZE
from kg_llamaindex.documents.sources import title_of
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.ingestion.hooks import hook_name, hooked
from kg_llamaindex.ingestion.rereading import around_old_chunks
from kg_llamaindex.ingestion.workers import ChunkWork
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.integrity import sound_records
from kg_llamaindex.storage.records import Header

Stored = TypeVar("Stored", Header, Source)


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
    """Plans the documents of one run. With `reextract`, no stored claim is carried over.

    `former` is the namespace that a rebuild replaces. `is_resized` says that the chunk size is new.
    """

    def __init__(
        self,
        backend: Backend,
        work: ChunkWork,
        *,
        reextract: bool = False,
        former: Backend | None = None,
        is_resized: bool = False,
        chunk_size: int = DEFAULT_CHUNK_SIZE,
    ) -> None:
        self._former, self._is_resized = former, is_resized
        self._backend, self._work, self._reextract = backend, work, reextract
        self.seen: set[str] = set()
        self.kept_chunks = 0
        self.asked_less: set[str] = set()
        self._chunk_size = chunk_size
        self.read_again: set[str] = set()
        self.readings: dict[str, Reading] = {}

    def plan(self, source: Source) -> Plan | Failure:
        """Carry over the claims of chunks whose text, title and vocabulary are as they were."""
        hooks, work = tuple(map(hook_name, self._work.hooks)), self._work
        source = replace(source, recipe=work.recipe, model=work.model, hooks=hooks)
        parts = tuple(self._parts.get(source.id, ()))
        planned = self._backend.peek(partial(self._plan, source=source, parts=parts))
        if isinstance(planned, Plan):
            self.seen.add(source.id)
        return planned

    def notes(self) -> list[str]:
        """Say why documents are not treated as a new build would treat them."""
        notes = {
            "unchanged documents keep their earlier chunks, which are paid for. With "
            "reextract=True they are cut anew": self.kept_chunks,
            "documents keep claims from before the schema had periods and its newer relations. "
            "--reextract asks for those": 0 if self._reextract else len(self.asked_less),
            "documents were stored without their file's digest, and now read differently: the "
            "file or its reader has changed. Only the chunks that differ are extracted again": len(
                self.read_again
            ),
        }
        return [f"{count:,} {note}." for note, count in notes.items() if count]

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
        header = self._current(records.HEADERS.one(reader, key))
        if header and (clash := _clash(header, source)):
            return clash
        if header and not self._reextract and header.chunks != tuple(c.id for c in source.chunks):
            source = self._as_paid_for(reader, source)
        chunk_ids = tuple(chunk.id for chunk in source.chunks)
        is_undigested = header and source.reading and header.file_digest != source.reading.file
        is_same = (
            header is not None
            # An id that is repeated in a run is written again, even if it is as it was stored.
            and not (parts or self._reextract or source.id in self.seen)
            and (header.hooks, header.chunks) == (source.hooks, chunk_ids)
            and (header.version, header.recipe) == (version_of(source), source.recipe)
        )
        if is_same and is_undigested and source.reading:
            self.readings[key] = source.reading
        is_open = work.verifier or any(chunk.is_given for chunk in source.chunks)
        if header and is_same and source.recipe and not header.failures and not is_open:
            return Plan(replace(source, model=header.model), is_new=False, unchanged=True)
        old = self._current(records.SOURCES.one(reader, key)) if header else None
        if before := old or self._replaced(key):
            source = replace(source, verdicts=before.verdicts)
        if before and not old and self._is_from_format_1(before, source):
            old, source = before, replace(source, chunks=before.chunks)
        old = None if self._reextract else old
        nodes = records.SOURCES.get(reader, () if self._reextract else parts).values()
        source, todo = self._carried_over(source, old, nodes)
        # Imported claims come as they were given, and the stored ones have been through the hooks.
        unchanged = (
            old is not None
            and is_same
            and not todo
            and hooked(source, (), work.schema)
            == hooked(replace(old, root=source.root, reading=source.reading), (), work.schema)
        )
        may_fail = frozenset[str]() if parts else None
        if header and self._reextract:
            may_fail = frozenset(header.failures).union(set(chunk_ids) - set(header.chunks))
        return Plan(source, not header and not parts, todo, unchanged, parts, may_fail)

    def _current(self, stored: Stored | None) -> Stored | None:
        """Claims that were made before a built-in schema grew stay, until `reextract`."""
        work = self._work
        if stored and stored.recipe == work.former_recipe != work.recipe:
            self.asked_less.add(stored.id)
            return replace(stored, recipe=work.recipe)
        return stored

    def _replaced(self, key: str) -> Source | None:
        if not self._former:
            return None
        return self._current(
            self._former.peek(lambda r: records.SOURCES.one(sound_records(r), key))
        )

    def _is_from_format_1(self, old: Source, source: Source) -> bool:
        """Format 1 found other sentences, so its replies may not answer today's requests."""
        claims = [claim for chunk in old.chunks for claim in chunk.extraction.claims]
        chat = self._work.chat
        return (
            (old.text, old.recipe) == (source.text, source.recipe)
            and chat is not None
            and old.model in (source.model, *chat.former_names)
            and bool(claims)
            and not (self._is_resized or source.cut_from or any(claim.model for claim in claims))
        )

    def _as_paid_for(self, reader: Reader, source: Source) -> Source:
        """Keep the chunks of an unchanged text, if nobody chose to cut it otherwise.

        A splitter is not stored. Format 1 cut its own chunks whatever the splitter, and at other
        sentences.
        """
        old = self._current(records.SOURCES.one(reader, document_key(source.id)))
        if not old or not old.recipe or old.recipe != source.recipe:
            return source
        if old.text != source.text:
            if old.reading or not source.reading or source.cut_from or self._is_resized:
                return source
            self.read_again.add(source.id)
            return around_old_chunks(source, old, self._chunk_size)
        is_inherited = records.settings_of(reader).inherited is not None
        is_chosen = source.cut_from if old.cut_from else not is_inherited
        if is_chosen or self._is_resized:
            return source
        self.kept_chunks += bool(old.cut_from or source.cut_from)
        hidden = old.hidden_keys if old.cut_from else source.hidden_keys
        return replace(source, chunks=old.chunks, cut_from=old.cut_from, hidden_keys=hidden)

    def _carried_over(
        self, source: Source, old: Source | None, nodes: Iterable[Source]
    ) -> tuple[Source, dict[int, bool]]:
        """`nodes` stood for documents of their own, and are now this one's chunks."""
        work = self._work
        paid = (n for n in nodes if n.recipe and n.recipe == source.recipe)
        usable = {
            n.text: _whole(n) for n in paid if not any(c.extraction.failure for c in n.chunks)
        }
        if (
            old
            and source.recipe
            and (old.recipe, title_of(old)) == (source.recipe, title_of(source))
            # A caller's steps may read any metadata. What they paid for is in the cache.
            and (old.metadata == source.metadata or not (work.others or work.subclass))
        ):
            sound = (chunk for chunk in old.chunks if not chunk.extraction.failure)
            usable |= {old.text[chunk.start : chunk.end]: chunk.extraction for chunk in sound}
        chunks, todo = list(source.chunks), {}
        for position, chunk in enumerate(chunks):
            text = source.text[chunk.start : chunk.end]
            if (said := chunk.extraction if chunk.is_given else usable.get(text)) is not None:
                chunks[position] = replace(chunk, extraction=said)
            if source.recipe and said is None:
                todo[position] = True
            elif work.verifier and work.needs_scores(source, chunks[position]):
                todo[position] = False
        model = old.model if old and not any(todo.values()) else source.model
        return replace(source, chunks=tuple(chunks), model=model), todo


def _whole(source: Source) -> Extraction:
    """Return a document's claims as those of one chunk."""

    def shifted(chunk: Chunk) -> Extraction:
        claims = (
            replace(claim, spans=tuple((a + chunk.start, b + chunk.start) for a, b in claim.spans))
            for claim in chunk.extraction.claims
        )
        return replace(chunk.extraction, claims=tuple(claims))

    return joined(map(shifted, source.chunks))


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
