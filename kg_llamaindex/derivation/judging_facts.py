"""Turns a user's word on a fact into decisions: accept it, reject it, add it, or take that back."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from kg_llamaindex.claims import ADDED, Chunk, Claim, Code, Extraction, Mention, Source
from kg_llamaindex.derivation.assessment import registry_of
from kg_llamaindex.derivation.deciding import Desk, Edits
from kg_llamaindex.derivation.placing import Wishes, edge_between
from kg_llamaindex.documents.storable import plain, storable_text
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.periods import ENDED, FROM, TO, checked_date
from kg_llamaindex.schema.amounts import CURRENCY
from kg_llamaindex.schema.parts import fitted
from kg_llamaindex.schema.spelling import nearest, type_key, upper_snake
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.decisions import FACTS, Decision
from kg_llamaindex.storage.elements import Entity
from kg_llamaindex.storage.lookup import fact_decisions, find_entities
from kg_llamaindex.storage.refs import Ref, family, ref_of
from kg_llamaindex.storage.variants import may_be_one, values_of


class Word(NamedTuple):
    """What a user says of a fact. `properties` pick one event, or belong to an added fact."""

    kind: Literal["accept", "reject", "add", "undo"]
    source: str
    type: str
    target: str
    note: str = ""
    properties: Mapping[str, Any] | None = None
    as_type: str | None = None
    reverse: bool = False


def judging(reader: Reader, word: Word) -> Edits:
    """Return the decision, in the place of any earlier one about the same fact."""
    schema, desk = records.settings_of(reader).schema, Desk(reader)
    kind = _declared(reader, word.type) if word.kind == "add" else schema.relation_type(word.type)
    kind = kind or upper_snake(word.type)
    values = fitted(plain(dict(word.properties or {})), schema.properties_of_relation(kind))
    if word.kind == "add":
        return _adding(reader, desk, word, kind, values)
    ends = desk.entity(word.source), desk.entity(word.target)
    refs = desk.root(ends[0]), desk.root(ends[1])
    edge, relation = edge_between(refs[0], kind, refs[1], schema), schema.relation(kind)
    own = values_of(values, relation)
    if unknown := values.keys() - own.keys() - {CURRENCY}:
        raise InputError(
            f"{min(unknown)!r} does not tell one {kind} from another. Use its distinct_by: "
            f"{', '.join(relation.distinct_by) or 'it has none'}."
        )
    wishes = Wishes(fact_decisions(reader), registry_of(reader), schema)
    earlier = [d for d in wishes.on(edge, values) if not values or d.values]
    if word.kind == "undo":
        if not earlier:
            raise InputError("There is no decision about that fact. 'kg decisions' lists them.")
        return dict.fromkeys(decision.key for decision in earlier)
    siblings = reader.edges([e for e in reader.edges_at([edge.source]) if e.base == edge]).values()
    is_edge = any(may_be_one(values_of(e.properties, relation), own, relation) for e in siblings)
    codes = set() if is_edge else _rejections(reader, ends, kind)
    if not (is_edge or codes or earlier):
        raise InputError(
            f"No document claims {ends[0].name} -{kind}-> {ends[1].name}. 'kg why' shows what is "
            "claimed between them, and 'kg add' adds a fact."
        )
    if word.kind == "accept" and not word.as_type:
        _declared(reader, kind)
    decision = Decision(
        word.kind,
        refs,
        (ends[0].id, ends[1].id),
        reason=storable_text(word.note),
        type=kind,
        values=values,
        becomes=_declared(reader, word.as_type) if word.as_type else None,
        turned=word.reverse,
        over_denial=word.kind == "accept" and codes == {Code.NEGATED},
    )
    stale = (d for d in earlier if d.kind != "add" or word.kind == "reject")
    return dict.fromkeys(d.key for d in stale) | {decision.key: decision}


def added_id(decision: Decision) -> str:
    """Return the id of the document that holds an added fact."""
    return ADDED + decision.key.removeprefix(FACTS)


def added_source(decision: Decision) -> Source:
    """Return that document. It has no text, and its names stand for the decision's refs."""
    claim = Claim(0, decision.type, 1, properties=decision.values)
    chunk = Chunk(added_id(decision), 0, 0, Extraction(decision.ends, (claim,)))
    pinned = {end.name: ref for end, ref in zip(decision.ends, decision.refs, strict=True)}
    return Source(chunk.id, "", (chunk,), pinned=pinned)


def _adding(reader: Reader, desk: Desk, word: Word, kind: str, values: dict[str, Any]) -> Edits:
    (first, one), (second, other) = (
        _end(reader, desk, name) for name in (word.source, word.target)
    )
    if first == second:
        raise InputError(f"{word.source!r} and {word.target!r} are one entity.")
    if one.name == other.name:
        other = Mention(word.target, other.type)
    values |= {
        key: checked_date(values[key]) for key in (FROM, TO) if values.get(key, ENDED) != ENDED
    }
    names, note = (one.name, other.name), storable_text(word.note)
    decision = Decision(
        "add", (first, second), names, reason=note, type=kind, values=values, ends=(one, other)
    )
    return {decision.key: decision}


def _end(reader: Reader, desk: Desk, name: str) -> tuple[Ref, Mention]:
    """Return an entity that there is, or a new one, which is written as an id: `Ada (PERSON)`."""
    if find_entities(reader, [name])[name]:
        entity = desk.entity(name)
        return desk.root(entity), Mention(entity.name, entity.type)
    schema = records.settings_of(reader).schema
    bare, _, written = name.removesuffix(")").rpartition(" (")
    kind = schema.entity_type(written) if bare and name.endswith(")") else None
    if not kind and schema.entities:
        raise InputError(
            f"No entity is called {name!r}. For a new one, give its type, as in "
            f"'{bare or name} ({next(iter(schema.entities))})'."
        )
    mention = read_mention({"name": bare if kind else name, "type": kind}, needs_type=False)
    if mention.defect:
        raise InputError(mention.defect.reason)
    return ref_of(mention.name, family(schema, kind)), mention


def _declared(reader: Reader, written: str) -> str:
    schema = records.settings_of(reader).schema
    if kind := schema.relation_type(written):
        return kind
    hint = nearest(written, schema.relations or ())
    raise InputError(f"The schema has no relation {written!r}.{hint} 'kg schema show' lists them.")


def _rejections(reader: Reader, ends: tuple[Entity, Entity], kind: str) -> set[str]:
    """Return the codes under which claims of the fact were rejected."""
    first, second = ({lookup_key(form) for form in end.forms} for end in ends)
    return {
        item.code
        for _, listed in records.REJECTIONS.scan(reader)
        for item in listed
        if type_key(item.type or "") == type_key(kind)
        and lookup_key(item.source) in first
        and lookup_key(item.target or "") in second
    }
