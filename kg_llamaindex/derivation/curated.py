"""Keeps what a model wrote from several documents for as long as all of them stand.

A note adds properties to an entity or an edge. An inference is a claim of its own, with a ledger as
a document has. Both are derived again whenever a document behind them is.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Claim, Code, Extraction, Objection, Rejection, Source
from kg_llamaindex.derivation.placing import Wishes
from kg_llamaindex.derivation.projection import REJECTED, Projection
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.derivation.rules.judge import Policy, judge, rejected
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.elements import EdgeId, document_key
from kg_llamaindex.storage.records import Inference, Ledger, Note

EVER_CURATED = "curated"
"""Among the totals. Without it, a write need not look for notes or inferences."""
INFERRED = "inferred from several documents"
PENDING_REPLIES = document_key("(curation)")
"""Holds the replies of a run until they are stored as notes. Any removal forgets them."""

Item = Note | Inference


class Upkeep(NamedTuple):
    """Ledgers to take out and to put in, and the subjects of notes that came or went."""

    old: list[Ledger] = []
    new: list[Projection] = []
    subjects: list[str | EdgeId] = []


def upkeep(
    reader: Reader,
    changes: Changes,
    policy: Policy,
    ledgers: Mapping[str, Ledger],
    changed: Collection[str],
    given: Mapping[str, Item | None],
    wishes: Wishes,
) -> Upkeep:
    """Drop what rests on `changed` documents, store what is `given`, and derive the inferences.

    `ledgers` are those of the documents that this write derives.
    """
    resting = [
        row.split("/", 1)
        for key in {*ledgers, *changed}
        for row, _ in records.RESTING.scan(reader, f"{key}/")
    ]
    stored = records.CURATED.get(reader, {*given, *(key for _, key in resting)})
    written = dict.fromkeys(key for document, key in resting if document in changed) | dict(given)
    subjects = []
    for key, item in written.items():
        for one, stands in ((stored.get(key), None), (item, True)):
            for document in one.versions if one else ():
                records.RESTING.put(changes, f"{document}/{key}", stands)
            subjects += [one.subject] if isinstance(one, Note) else []
        records.CURATED.put(changes, key, item)
    keys = {ledger_key(key): key for key in stored.keys() | written.keys()}
    old, new = records.LEDGERS.get(reader, keys), []
    for document, key in keys.items():
        item, projection = written.get(key, stored.get(key)), None
        if isinstance(item, Inference):
            known = records.LEDGERS.get(reader, item.versions.keys() - ledgers.keys()) | dict(
                ledgers
            )
            new.append(projection := _project(item, policy, known, wishes))
        if projection or document in old:
            records.LEDGERS.put(changes, document, projection.ledger if projection else None)
            records.REJECTIONS.put(
                changes, document, (projection and projection.rejections) or None
            )
    return Upkeep(list(old.values()), new, subjects)


def ledger_key(inference: str) -> str:
    """Return the key of the ledger that an inference with this key has."""
    return document_key(_name(inference))


def notes_on(reader: Reader, changes: Changes, keys: Collection[str]) -> dict[str, Note]:
    """Return the notes on entities or edges, by their keys, as they will be after `changes`."""
    found = records.CURATED.after(reader, changes, keys)
    return {key: item for key, item in found.items() if isinstance(item, Note)}


def verdict(item: Inference, policy: Policy) -> Rejection | tuple[str, bool]:
    """Judge the claim on all its quotes. If it passes, return its type and whether it turned."""
    text, spans = "", []
    for quote in item.quotes:
        spans.append((len(text), len(text) + len(quote.text)))
        text += f"{quote.text}\n\n"
    claim = Claim(0, item.type, 1, tuple(spans), item.confidence, item.properties)
    claim = replace(claim, verified=item.confidence, model=item.model)
    chunk = Chunk("", 0, len(text), Extraction(item.ends, (claim,)))
    judgement = judge(Source(_documents(item), text, (chunk,)), policy, Grounder(text))
    [(_, kept, rejection)] = judgement.rulings
    if rejection:
        return _refused(item, Objection(rejection.code, rejection.reason), rejection.rule)
    return (kept.type, kept.source is not judgement.screened[0].mentions[0])


def _project(
    item: Inference, policy: Policy, ledgers: Mapping[str, Ledger], wishes: Wishes
) -> Projection:
    outcome, accepted = _edge(item, policy, ledgers), None
    for wish in wishes.on(outcome, item.properties)[:1] if isinstance(outcome, EdgeId) else ():
        if wish.kind == "reject":
            reason = f"The user rejected it. {wish.reason}".strip()
            outcome = _refused(item, Objection(Code.REJECTED_BY_USER, reason))
        elif wish.kind == "accept" and isinstance(outcome, EdgeId):
            ends = (outcome.source, outcome.target)[:: -1 if wish.turned else 1]
            outcome = EdgeId(ends[0], wish.becomes or outcome.type, ends[1])
            accepted = f"Accepted by the user. {wish.reason}".strip()
    counts = Counter(claims=1, inferred=1)
    if isinstance(outcome, Rejection):
        counts[REJECTED + outcome.code] += 1
        return Projection(Ledger(_name(item.key), counts=dict(counts)), [], {}, [outcome])
    shared = {"confidence": item.confidence, "properties": item.properties, "notes": (INFERRED,)}
    ledger = Ledger(_name(item.key), edges=((outcome, 1),), counts=dict(counts))
    return Projection(
        ledger,
        [],
        {
            outcome: [
                replace(quote, model=item.model, confirmed=accepted, **shared)
                for quote in item.quotes
            ]
        },
        [],
    )


def _edge(item: Inference, policy: Policy, ledgers: Mapping[str, Ledger]) -> EdgeId | Rejection:
    outcome = verdict(item, policy)
    if isinstance(outcome, Rejection):
        return outcome
    kind, is_turned = outcome
    source, target = (ledgers[home].refs.get(ref) for home, ref in item.anchors)
    links = {ledgers[document].refs.get(ref) for document, ref in item.link.items()}
    if not source or not target or None in links or len(links) > 1:
        reason = "An end is no longer an entity, or the quotes are no longer about the same one."
        objection = Objection(Code.MISSING_ENTITY, reason)
    elif source == target:
        objection = Objection(Code.SELF_REFERENTIAL, "Its ends are one entity.")
    else:
        is_swapped = source > target if policy.schema.relation(kind).symmetric else is_turned
        return EdgeId(target, kind, source) if is_swapped else EdgeId(source, kind, target)
    return _refused(item, objection)


def _refused(item: Inference, objection: Objection, rule: str | None = None) -> Rejection:
    """A rejection has one quote, which has to stand in one document."""
    first = item.quotes[0]
    claim = Candidate(first.document, item.ends[0], item.type, item.ends[1], first.text)
    reason = f"{objection.reason} It was inferred from {_documents(item)}."
    return rejected(replace(claim, model=item.model), Objection(objection.code, reason), rule)


def _documents(item: Inference) -> str:
    return " + ".join(dict.fromkeys(quote.document for quote in item.quotes))


def _name(key: str) -> str:
    """A document's id cannot hold NUL, so this is no document's."""
    return f"\0{key}"
