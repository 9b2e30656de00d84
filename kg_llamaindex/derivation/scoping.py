"""Derives a graph of its own from the documents that a reader may see.

Hiding rows would not do: an alias or a date in one document changes what others' claims come to.
"""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Source
from kg_llamaindex.derivation.assessment import assess
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.errors import InputError
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Changes, Reader, Writer
from kg_llamaindex.storage.elements import passage_key
from kg_llamaindex.storage.records import Header
from kg_llamaindex.storage.sqlite.database import IN_MEMORY
from kg_llamaindex.storage.sqlite.file_backend import SQLiteBackend

T = TypeVar("T")
Permit = Callable[[Header], Collection[str] | None]
"""Returns the ids of a document's chunks that may be seen, or None if the document may not."""

_BATCH = 200


class Scope:
    """A backend for reading. It is made in memory at its first read, and follows later writes."""

    def __init__(self, whole: Backend, permit: Permit, rules: Sequence[Rule]) -> None:
        self.whole, self._permit, self._rules = whole, permit, rules
        self.namespace, self.location, self.replies = whole.namespace, whole.location, whole.replies
        self._own, self._lock = SQLiteBackend(IN_MEMORY, whole.namespace), threading.Lock()
        self._stamp: object = None
        self._held: dict[str, int] = {}

    def read(self, work: Callable[[Reader], T], *, may_grow: bool = False) -> T:
        with self._lock:
            if (stamp := self.whole.peek(records.stamp_of)) != self._stamp:
                self._held = self.whole.read(
                    lambda whole: self._own.write(lambda own: self._follow(whole, own))
                )
                self._stamp = stamp
        return self._own.read(work)

    peek = read

    def is_absent(self) -> bool:
        return self.whole.is_absent()

    def close(self) -> None:
        self._own.close()
        self.whole.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError("A filter on metadata is for reading the graph. Leave it out for this.")

    def _follow(self, whole: Reader, own: Writer) -> dict[str, int]:
        """Derive again what has changed. Return a hash of each document that is now held."""
        settings, held = records.settings_of(whole), self._held
        if settings != records.settings_of(own):
            own.clear()
            records.SETTINGS.put(changes := Changes(), "", settings)
            own.apply(changes)
            held = {}
        decisions = {key: one for key, one in records.DECISIONS.scan(whole) if one.kind != "add"}
        old = dict(records.DECISIONS.scan(own))
        edits = {
            key: decisions.get(key) for key in old | decisions if old.get(key) != decisions.get(key)
        }
        Deriver(own, self._rules).decide(edits)
        seen = {
            k: ids for k, h in records.HEADERS.scan(whole) if (ids := self._permit(h)) is not None
        }
        Deriver(own, self._rules).update(dict.fromkeys(held.keys() - seen.keys()))
        now: dict[str, int] = {}
        for batch in batches(seen, _BATCH):
            sources = {k: _only(s, seen[k]) for k, s in records.SOURCES.get(whole, batch).items()}
            now |= {key: hash(records.encode(source)) for key, source in sources.items()}
            changed = {key: source for key, source in sources.items() if held.get(key) != now[key]}
            keys = [
                passage_key(source.id, c.id) for source in changed.values() for c in source.chunks
            ]
            deriver = Deriver(
                own, self._rules, Vectors(whole.vectors("passage", keys) if keys else {})
            )
            deriver.update({key: assess(source, deriver.policy) for key, source in changed.items()})
        stored, curated = dict(records.CURATED.scan(own)), dict(records.CURATED.scan(whole))
        Deriver(own, self._rules).curate(dict.fromkeys(stored.keys() - curated.keys()) | curated)
        return now


def _only(source: Source, chunks: Collection[str]) -> Source:
    """Blank the chunks that may not be seen, so that no quote's surroundings show them."""
    if len(chunks) == len(source.chunks):
        return source
    kept, text = tuple(c for c in source.chunks if c.id in chunks), [" "] * len(source.text)
    for chunk in kept:
        text[chunk.start : chunk.end] = source.text[chunk.start : chunk.end]
    return replace(source, text="".join(text), chunks=kept)
