"""Judges and embeds a batch of documents, and then commits it."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Sequence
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

    `derived` is set once their changes are worked out, and only the writing is left.
    """

    readings: dict[str, Reading]
    vectors: Vectors
    derived: threading.Event


class BatchWriter:
    """Does outside the transaction all that can be. A `donor` lends its chunks' vectors."""

    def __init__(
        self,
        backend: Backend,
        settings: Settings,
        rules: Sequence[Rule],
        embedder: Embedder | None,
        meter: Meter,
        stages: Stages,
        donor: Backend | None = None,
    ) -> None:
        self._backend, self._settings, self._rules = backend, settings, rules
        self._meter, self._stages, self._donor = meter, stages, donor
        self._policy = policy_of(settings, rules)
        self._embedder = embedder
        # Covers the batches that are embedded and not yet committed.
        self._recent: OrderedDict[str, Vector] = OrderedDict()
        self._lock = threading.Lock()

    def prepare(self, sources: Sequence[Source]) -> Prepared:
        """Apply the rules, and embed the chunks and names that are new to the store."""
        readings = {document_key(r.source.id): r for r in self._stages.judge(sources, self._policy)}
        if not self._embedder:
            return Prepared(readings, Vectors(), threading.Event())
        texts, names = self._backend.peek(lambda reader: _unembedded(reader, readings))
        lent = self._donor.peek(lambda old: old.vectors("passage", texts)) if self._donor else {}
        distinct = list(dict.fromkeys(text for key, text in texts.items() if key not in lent))
        by_text = dict(zip(distinct, self._embed(distinct), strict=True))
        passages = {key: by_text[text] for key, text in texts.items() if key not in lent} | lent
        by_name = dict(zip(names, self._embed_names(names), strict=True))
        return Prepared(readings, Vectors(passages, by_name, self._embed_names), threading.Event())

    def commit(self, batch: Prepared) -> Counter[str]:
        """Replace the documents in one transaction, and return their counts."""

        def work(writer: Writer) -> Counter[str]:
            deriver = Deriver(writer, self._rules, batch.vectors, batch.derived.set)
            now, then = deriver.settings, self._settings
            if replace(now, dimensions=None) == replace(then, dimensions=None):
                return deriver.update(batch.readings)
            if (now.schema.vocabulary, now.embedder) != (then.schema.vocabulary, then.embedder):
                raise StoreError(
                    "Another process changed this namespace's schema or embedding model during the "
                    "run. Run again; the replies received so far are kept."
                )
            again = {key: read(old.source, deriver.policy) for key, old in batch.readings.items()}
            return deriver.update(again)

        return self._backend.write(work, batch.vectors.dimensions)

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
