"""Has a model read each entity's evidence. Each entity's results are stored as they arrive."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from kg_llamaindex.claims import Evidence, Mention, Rejection
from kg_llamaindex.curation.questions import Questions, room_in
from kg_llamaindex.curation.quotes import flat, quotes_on, versions_of, windows
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend, Reader
from kg_llamaindex.derivation.curation import PENDING_REPLIES, Item, verdict
from kg_llamaindex.derivation.deriver import Deriver, policy_of
from kg_llamaindex.derivation.graph import EdgeId, Entity, document_key
from kg_llamaindex.derivation.lookup import all_evidence, ends_of
from kg_llamaindex.derivation.records import Inference, Note
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.scored import weighing
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Reply
from kg_llamaindex.providers.specs import runs_locally
from kg_llamaindex.providers.usage import Meter, StoppedError, Usage
from kg_llamaindex.rules.candidate import Rule

logger = logging.getLogger(__name__)

CONFIRMED = 0.9
"""The P(yes) at which a model, asked again, must hold that the quotes say what it proposed."""
_QUOTES_OF_AN_EDGE = 3
_LONGEST_QUOTE = 500
_MOST_NEIGHBOURS = 30


@dataclass
class Curation:
    """What a run did. `skipped` says why items were not used. Failures are tried again."""

    described: int = 0
    labelled: int = 0
    inferred: int = 0
    rejected: int = 0
    unchanged: int = 0
    merged: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def ok(self) -> bool:
        """Whether every entity was finished."""
        return not self.failures and not self.stopped

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON data."""
        return asdict(self) | {"ok": self.ok}


class _Fact(NamedTuple):
    edge: EdgeId
    statement: str
    quotes: str
    versions: dict[str, str]


class _Neighbour(NamedTuple):
    entity: Entity
    anchors: dict[str, str]
    """Its ref in each document that was quoted."""


class _Dossier(NamedTuple):
    """What there is to read on one entity. With no `basis`, it has been read before."""

    entity: Entity
    quotes: list[Evidence]
    versions: dict[str, str]
    basis: str | None
    facts: list[_Fact]
    neighbours: list[_Neighbour]


class Curator:
    """One run."""

    def __init__(self, backend: Backend, rules: Sequence[Rule], chat: Chat, meter: Meter) -> None:
        self._backend, self._rules, self._meter = backend, rules, meter
        self._policy = policy_of(backend.read(records.settings_of), rules)
        self._ask = chat.asker(meter, backend.replies, PENDING_REPLIES)
        llm = chat.transport.llm
        self._room, self._bounded = room_in(llm, self._policy.schema), runs_locally(llm)
        self._lock = threading.Lock()
        self.report = Curation()

    def run(self, min_chunks: int, workers: int) -> None:
        """Curate the entities that at least that many chunks mention, the commonest first."""
        listed = self._backend.read(lambda r: [(-e.chunks, e.id, e.key) for e in r.all_entities()])
        keys = [key for chunks, _, key in sorted(listed) if -chunks >= min_chunks]
        logger.info("Entities to read: %s.", f"{len(keys):,}")
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(self._curate, keys))
        finally:
            pool.shutdown(cancel_futures=True)
        if self.report.ok and not self._meter.exhausted:
            self._backend.replies.forget([PENDING_REPLIES])

    def _curate(self, key: str) -> None:
        if self._meter.stopping.is_set() or not (
            dossier := self._backend.read(partial(self._dossier, key))
        ):
            return
        name, report = dossier.entity.id, self.report

        def skip(reason: str) -> None:
            report.skipped.append(f"{name}: {reason}")

        questions = Questions(self._policy.schema, self._ask, self._room, self._bounded, skip)
        items: list[Item] = []
        try:
            items += self._labels(dossier.facts, questions)
            if dossier.basis:
                items += self._inferences(dossier, questions, skip)
                said = (
                    questions.describe(name, [flat(quote.text) for quote in dossier.quotes])
                    if dossier.quotes
                    else {}
                )
                items.append(
                    Note(
                        dossier.versions,
                        key,
                        dossier.basis,
                        dict(said),
                        tuple(dossier.entity.forms),
                    )
                )
        except ReplyError as error:
            report.failures.append(f"{name}: {error}")
        except StoppedError:
            pass
        if items:
            self._backend.write(lambda w: Deriver(w, self._rules).curate({i.key: i for i in items}))
        with self._lock:
            report.unchanged += not dossier.basis and not dossier.facts
            for item in items:
                if isinstance(item, Inference):
                    is_rejected = isinstance(verdict(item, self._policy), Rejection)
                    report.rejected += is_rejected
                    report.inferred += not is_rejected
                elif item.properties:
                    report.described += item.subject == key
                    report.labelled += item.subject != key

    def _dossier(self, key: str, reader: Reader) -> _Dossier | None:
        if not (entity := reader.entities([key]).get(key)):
            return None
        quotes, edges = quotes_on(reader, entity), sorted(reader.edges_at([key]))
        versions, ends = versions_of(reader, quotes), ends_of(reader, edges)
        own = reader.edges([edge for edge in edges if edge.source == key])
        notes = records.CURATED.get(reader, [key, *(edge.key for edge in own)])

        def is_new(subject: str, basis: str) -> bool:
            return getattr(notes.get(subject), "basis", None) != basis

        facts = []
        for edge, stored in sorted(own.items()):
            cited = [item for item in all_evidence(reader, stored) if item.text][
                :_QUOTES_OF_AN_EDGE
            ]
            statement = self._policy.schema.statement(
                entity.name, edge.type, ends[edge.target].name
            )
            quoted = " ".join(flat(item.text)[:_LONGEST_QUOTE] for item in cited)
            if cited and is_new(edge.key, digest(statement, quoted)):
                facts.append(_Fact(edge, statement, quoted, versions_of(reader, cited)))
        basis = digest(*sorted(entity.forms), *(quote.text for quote in quotes))
        if not quotes or not is_new(key, basis):
            return _Dossier(entity, quotes, versions, None, facts, [])
        neighbours = []
        if len(versions) > 1:
            anchors: dict[str, dict[str, str]] = {}
            for document, ledger in sorted(records.LEDGERS.get(reader, versions).items()):
                for ref, owner in sorted(ledger.refs.items()):
                    anchors.setdefault(owner, {}).setdefault(document, ref)
            near = sorted((ends | {key: entity}).values(), key=lambda e: (e.key != key, e.id))
            neighbours = [_Neighbour(e, anchors[e.key]) for e in near if e.key in anchors]
        return _Dossier(entity, quotes, versions, basis, facts, neighbours)

    def _labels(self, facts: Sequence[_Fact], questions: Questions) -> Iterator[Note]:
        said = questions.label([(fact.statement, fact.quotes) for fact in facts])
        for fact, properties in zip(facts, said, strict=True):
            yield Note(fact.versions, fact.edge, digest(fact.statement, fact.quotes), properties)

    def _inferences(
        self, dossier: _Dossier, questions: Questions, skip: Callable[[str], None]
    ) -> Iterator[Inference]:
        by_document: dict[str, list[Evidence]] = {}
        for quote in dossier.quotes if len(dossier.neighbours) > 1 else ():
            by_document.setdefault(quote.document, []).append(quote)
        # Taking the documents in turn gives each window several of them.
        mixed = [quote for row in zip_longest(*by_document.values()) for quote in row if quote]
        for run in windows([quote.text for quote in mixed], questions.room):
            quotes = [mixed[at] for at in run]
            numbers = {d: n for n, d in enumerate(dict.fromkeys(q.document for q in quotes), 1)}
            near = [n for n in dossier.neighbours if any(_spelled(n.entity, q) for q in quotes)][
                :_MOST_NEIGHBOURS
            ]
            if len(numbers) < 2 or len(near) < 2:
                continue
            shown = [f"(document {numbers[q.document]}) {flat(q.text)}" for q in quotes]
            for one, kind, other, cited, _ in questions.propose([n.entity.id for n in near], shown):
                found = self._inference(
                    near[one], kind, near[other], [quotes[at] for at in cited], dossier
                )
                if isinstance(found, Inference):
                    yield found
                else:
                    skip(f"{near[one].entity.name} {kind} {near[other].entity.name} {found}")

    def _inference(
        self,
        source: _Neighbour,
        kind: str,
        target: _Neighbour,
        quotes: list[Evidence],
        dossier: _Dossier,
    ) -> Inference | str:
        """Return a proposal as a claim, or say why it is none."""
        schema, documents = self._policy.schema, sorted({document_key(q.document) for q in quotes})
        if len(documents) < 2:
            return "does not quote several documents."
        homes = [next((d for d in documents if d in end.anchors), None) for end in (source, target)]
        if not homes[0] or not homes[1] or source is target:
            return "does not quote a document for each of two ends."
        label, keys = schema.stored_relation(kind) or kind, (source.entity.key, target.entity.key)
        ways = [EdgeId(keys[0], label, keys[1]), EdgeId(keys[1], label, keys[0])]
        if self._backend.read(lambda reader: reader.edges(ways)):
            return "is an edge already."
        statement = schema.statement(
            source.entity.name, schema.relation_type(kind) or kind, target.entity.name
        )
        chance = self._ask(
            weighing(" ".join(q.text for q in quotes), statement), Reply.probability_of_yes
        )
        if chance < CONFIRMED:
            return f"was not confirmed: P(yes) is {chance}."
        one, other = (
            Mention(n.entity.name, n.entity.type, tuple(n.entity.aliases), n.entity.properties)
            for n in (source, target)
        )
        return Inference(
            versions={document: dossier.versions[document] for document in documents},
            ends=(one, other),
            anchors=((homes[0], source.anchors[homes[0]]), (homes[1], target.anchors[homes[1]])),
            type=schema.relation_type(kind) or kind,
            quotes=tuple(quotes),
            confidence=chance,
        )


def _spelled(entity: Entity, quote: Evidence) -> bool:
    return any(find_name(quote.text, form) for form in entity.forms)
