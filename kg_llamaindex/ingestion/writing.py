"""Judges and embeds a batch of documents, and then commits it."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import Source
from kg_llamaindex.derivation.contract import Backend, Reader, Writer
from kg_llamaindex.derivation.deriver import Deriver, name_entries, policy_of
from kg_llamaindex.derivation.graph import document_key, passage_key
from kg_llamaindex.derivation.reading import Reading, read
from kg_llamaindex.derivation.records import HEADERS, Settings
from kg_llamaindex.derivation.vectors import Vectors
from kg_llamaindex.errors import StoreError
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.providers.embedder import Embedder, Vector
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.resolution.refs import split
from kg_llamaindex.rules.candidate import Rule

_REMEMBERED_NAMES = 20_000


class Prepared(NamedTuple):
    """Documents by key, with the vectors that the store lacks.

    `derived` is set once their changes are worked out, and only the writing is left. `parts`
    gives, for each node that stood for an earlier version, the document that takes its place.
    """

    readings: dict[str, Reading]
    vectors: Vectors
    derived: threading.Event
    parts: dict[str, str]


class BatchWriter:
    """Does outside the transaction all that can be."""

    def __init__(
        self,
        backend: Backend,
        settings: Settings,
        rules: Sequence[Rule],
        embedder: Embedder | None,
        meter: Meter,
        stages: Stages,
    ) -> None:
        self._backend, self._settings, self._rules = backend, settings, rules
        self._meter, self._stages = meter, stages
        self._policy = policy_of(settings, rules)
        self._embedder = embedder
        # Covers the batches that are embedded and not yet committed.
        self._recent: OrderedDict[str, Vector] = OrderedDict()
        self._lock = threading.Lock()

    def prepare(self, sources: Sequence[Source], parts: Mapping[str, Sequence[str]]) -> Prepared:
        """Apply the rules, and embed the chunks and names that are new to the store."""
        readings = {document_key(r.source.id): r for r in self._stages.judge(sources, self._policy)}
        heirs = {part: document_key(id_) for id_, own in parts.items() for part in own}
        if not self._embedder:
            return Prepared(readings, Vectors(), threading.Event(), heirs)
        texts, names = self._backend.peek(lambda reader: _unembedded(reader, readings))
        distinct = list(dict.fromkeys(texts.values()))
        by_text = dict(zip(distinct, self._embed(distinct), strict=True))
        passages = {key: by_text[text] for key, text in texts.items()}
        by_name = dict(zip(names, self._embed_names(names), strict=True))
        vectors = Vectors(passages, by_name, self._embed_names)
        return Prepared(readings, vectors, threading.Event(), heirs)

    def commit(self, batch: Prepared) -> Counter[str]:
        """Replace the documents in one transaction, and return their counts."""
        replaced: dict[str, Reading | None] = dict.fromkeys(batch.parts)

        def work(writer: Writer) -> Counter[str]:
            deriver = Deriver(writer, self._rules, batch.vectors, batch.derived.set)
            now, then = deriver.settings, self._settings
            if replace(now, dimensions=None) == replace(then, dimensions=None):
                return deriver.update(replaced | batch.readings)
            if (now.schema.vocabulary, now.embedder) != (then.schema.vocabulary, then.embedder):
                raise StoreError(
                    "Another process changed this namespace's schema or embedding model during the "
                    "run. Run again; the replies received so far are kept."
                )
            again = {key: read(old.source, deriver.policy) for key, old in batch.readings.items()}
            return deriver.update(replaced | again)

        counts, replies = self._backend.write(work, batch.vectors.dimensions), self._backend.replies
        if batch.parts:  # Removing the document has to erase these replies too.
            for request, part, reply in replies.held_for(batch.parts):
                replies.put(request, batch.parts[part], reply)
            replies.forget(batch.parts)
        return counts

    def _embed(self, texts: Sequence[str]) -> list[Vector]:
        assert self._embedder
        return self._stages.embed(self._embedder, texts, self._meter)

    def _embed_names(self, names: Sequence[str]) -> list[Vector]:
        with self._lock:
            known = {name: self._recent[name] for name in names if name in self._recent}
        new = [name for name in dict.fromkeys(names) if name not in known]
        known |= dict(zip(new, self._embed(new), strict=True))
        with self._lock:
            self._recent.update(known)
            while len(self._recent) > _REMEMBERED_NAMES:
                self._recent.popitem(last=False)
        return [known[name] for name in names]


def _unembedded(reader: Reader, readings: dict[str, Reading]) -> tuple[dict[str, str], list[str]]:
    """Return the text of each new passage by key, and a name for each ref that is not in use."""
    headers = HEADERS.get(reader, readings.keys())
    texts, names = {}, dict[str, str]()
    for key, reading in readings.items():
        source, stored = reading.source, set(headers[key].chunks if key in headers else ())
        for chunk in source.chunks:
            if chunk.id not in stored:
                texts[passage_key(source.id, chunk.id)] = source.text[
                    chunk.start : chunk.end
                ].strip()
        for ref, name in reading.names().items():
            names.setdefault(ref, name)
    entries = name_entries(reader, {split(ref)[0] for ref in names})
    parts = ((split(ref), name) for ref, name in names.items())
    return texts, [
        n for (key, own), n in parts if key not in entries or own not in entries[key].uses
    ]
