"""Judges and embeds a batch of documents, and then commits it."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kg_llamaindex.claims import Rejection, Source
from kg_llamaindex.derivation.assessment import Assessment, policy_of
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.derivation.foresight import likely_reads
from kg_llamaindex.derivation.replacement import Replacement
from kg_llamaindex.derivation.second_process import Judge
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion.stages import Stages
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import document_key, passage_key
from kg_llamaindex.storage.lookup import name_entries
from kg_llamaindex.storage.records import HEADERS, Settings
from kg_llamaindex.storage.refs import split
from kg_llamaindex.vectors import Vector

_REMEMBERED_NAMES = 20_000
_FEW_CHUNKS = 40


class Prepared(NamedTuple):
    """Documents by key, with the vectors that the store lacks.

    `derived` is set once their changes are worked out, and only the writing is left. `parts`
    gives, for each node that stood for an earlier version, the document that takes its place.
    """

    assessments: dict[str, Assessment]
    vectors: Vectors
    derived: threading.Event
    parts: dict[str, str]

    def rejections(self) -> Iterator[Rejection]:
        """Yield what the documents' claims and entities were rejected for."""
        for assessment in self.assessments.values():
            yield from assessment.judgement.rejected_entities
            yield from (r.rejection for r in assessment.judgement.rulings if r.rejection)


class BatchWriter:
    """Does outside the transaction all that can be."""

    def __init__(
        self,
        graph: StoredGraph,
        settings: Settings,
        meter: Meter,
        stages: Stages,
    ) -> None:
        self._graph, self._settings = graph, settings
        self._meter, self._stages = meter, stages
        self._policy = policy_of(settings, graph.rules)
        self._judge = Judge(self._policy)
        self._embedder = graph.embedders.of(settings)
        # Covers the batches that are embedded and not yet committed.
        self._recent: OrderedDict[str, Vector] = OrderedDict()
        self._lock = threading.Lock()

    def prepare(self, sources: Sequence[Source], parts: Mapping[str, Sequence[str]]) -> Prepared:
        """Apply the rules, and embed the chunks and names that are new to the store."""
        judged = self._stages.judge(sources, self._judge)
        assessments = {document_key(one.source.id): one for one in judged}
        heirs = {part: document_key(id_) for id_, own in parts.items() for part in own}
        if sum(len(source.chunks) for source in sources) <= _FEW_CHUNKS:
            self._graph.backend.preload(lambda: likely_reads(assessments, self._policy.schema))
        if not self._embedder:
            return Prepared(assessments, Vectors(), threading.Event(), heirs)
        texts, names = self._graph.backend.peek(lambda reader: _unembedded(reader, assessments))
        distinct = list(dict.fromkeys(texts.values()))
        by_text = dict(zip(distinct, self._embed(distinct), strict=True))
        passages = {key: by_text[text] for key, text in texts.items()}
        by_name = dict(zip(names, self._embed_names(names), strict=True))
        vectors = Vectors(passages, by_name, self._embed_names)
        return Prepared(assessments, vectors, threading.Event(), heirs)

    def commit(self, batch: Prepared) -> Counter[str]:
        """Replace the documents in one transaction, and return their counts."""
        change = Replacement(
            {**dict.fromkeys(batch.parts), **batch.assessments},
            self._settings,
            batch.vectors,
            heirs=batch.parts,
            on_derived=batch.derived.set,
        )
        return self._graph.replace(lambda _: change, batch.vectors.dimensions)

    def close(self) -> None:
        """Release what the run started."""
        self._judge.close()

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


def _unembedded(
    reader: Reader, assessments: dict[str, Assessment]
) -> tuple[dict[str, str], list[str]]:
    """Return the text of each new passage by key, and a name for each ref that is not in use."""
    headers = HEADERS.get(reader, assessments.keys())
    texts, names = {}, dict[str, str]()
    for key, assessment in assessments.items():
        source, stored = assessment.source, set(headers[key].chunks if key in headers else ())
        for chunk in source.chunks:
            if chunk.id not in stored:
                texts[passage_key(source.id, chunk.id)] = source.text[
                    chunk.start : chunk.end
                ].strip()
        for ref, name in assessment.names().items():
            names.setdefault(ref, name)
    entries = name_entries(reader, {split(ref)[0] for ref in names})
    parts = ((split(ref), name) for ref, name in names.items())
    return texts, [
        n for (key, own), n in parts if key not in entries or own not in entries[key].uses
    ]
