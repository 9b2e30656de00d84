"""Turns a wish about two entities into decisions about refs, and reads decisions back."""

import logging
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import msgspec

from kg_llamaindex.derivation.assessment import registry_of
from kg_llamaindex.derivation.placing import entity_key
from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.errors import InputError
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.grounding.references import is_local
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.decisions import Decision, merge_key
from kg_llamaindex.storage.elements import Entity, document_of
from kg_llamaindex.storage.lookup import find_entities, require_entities
from kg_llamaindex.storage.records import Ledger
from kg_llamaindex.storage.refs import Ref, family, ref_of, spelled, split

logger = logging.getLogger(__name__)

Edits = dict[str, Decision | None]
"""Decisions to store or, for None, to forget, by key."""


def merging(reader: Reader, name: str, other: str) -> Edits:
    """Make two entities one. This overrides any decision to keep them apart."""
    desk = Desk(reader)
    lesser, greater = sorted(map(desk.entity, (name, other)), key=lambda e: (e.chunks, e.key))
    if lesser.key == greater.key:
        return {}
    ours, theirs = (desk.refs(entity, aliases=True) for entity in (lesser, greater))
    apart = [Decision("never", pair, ("", "")).key for pair in product(ours, theirs)]
    old = records.DECISIONS.get(reader, apart)
    overridden = tuple(decision for _, decision in sorted(old.items()) if decision.kind == "never")
    # The lesser's documents are the ones that have to be derived again.
    refs, names = (desk.root(lesser), desk.root(greater)), (lesser.id, greater.id)
    decision = Decision("merge", refs, names, overrides=overridden)
    return dict.fromkeys(old) | {decision.key: decision}


def unmerging(reader: Reader, name: str, other: str | None) -> Edits:
    """Undo the merge that joins two names, or all the merges of one entity."""
    # The ids that a merge lists may since have come to mean several entities, or none.
    listed = [d for _, d in records.DECISIONS.scan(reader, "merge/") if d.names == (name, other)]
    cut = listed if len(listed) == 1 else _merges_of(Desk(reader), name, other)
    undone = [Decision("unmerged", decision.refs, decision.names) for decision in cut]
    undone += [earlier for decision in cut for earlier in decision.overrides]
    return dict.fromkeys(decision.key for decision in cut) | {d.key: d for d in undone}


def _merges_of(desk: "Desk", name: str, other: str | None) -> list[Decision]:
    entity = desk.entity(name)
    if other is None:
        cut = [d for ref in desk.refs(entity) for d in desk.merges_from(ref)]
    elif desk.entity(other).key != entity.key:
        raise InputError(f"{name!r} and {other!r} are two entities already.")
    else:
        cut = desk.merge_between(desk.called(entity, name)[0], desk.called(entity, other)[0])
    if not cut:
        raise InputError(
            f"No merge decision made {entity.id}: its names are one by their spelling, or by what "
            "documents say. To part two of them, use 'kg never-merge' (never_merge)."
        )
    return cut


def parting(reader: Reader, name: str, other: str) -> Edits:
    """Keep two names apart for good, undoing whatever joins them now."""
    desk = Desk(reader)
    one, two = desk.entity(name), desk.entity(other)
    firsts, seconds = desk.called(one, name), desk.called(two, other)
    if firsts == seconds:
        return _parting_spellings(one, firsts, (name, other))
    pairs, cut = list(product(firsts, seconds)), list[Decision]()
    for first, second in list(pairs) if one.key == two.key else ():
        cut += (merges := desk.merge_between(first, second))
        # They may meet at a third name, which is then kept from the one that leads to it.
        own = second if first in desk.path(second) else first
        pairs += [] if merges else [(own, ref) for ref in desk.path(own)[1:2]]
    kept = [Decision("never", pair, (name, other)) for pair in pairs if pair[0] != pair[1]]
    return dict.fromkeys(decision.key for decision in cut) | {d.key: d for d in kept}


def _parting_spellings(entity: Entity, refs: Iterable[Ref], names: tuple[str, str]) -> Edits:
    """Give the rarer of two spellings of one name a ref of its own."""
    by_case = {form.casefold(): form for form in entity.forms}
    forms = {name if name in entity.forms else by_case.get(name.casefold(), "") for name in names}
    if len(forms) < 2 or "" in forms:
        raise InputError(
            f"{names[0]!r} and {names[1]!r} are one name. To part its spellings, give two of: "
            f"{', '.join(map(repr, sorted(entity.forms)[:8]))}."
        )
    rarer = min(forms, key=lambda form: (entity.forms[form], -len(form), form))
    kept = [Decision("never", (ref, spelled(ref, rarer)), names) for ref in refs]
    return {decision.key: decision for decision in kept}


def decision_rows(reader: Reader) -> list[dict[str, Any]]:
    """Return every decision as JSON data, in a fixed order."""
    found = sorted(
        (d for _, d in records.DECISIONS.scan(reader)),
        key=lambda d: (d.kind, d.names, d.refs, d.key),
    )
    rows = (msgspec.json.decode(records.encode(decision)) for decision in found)
    return [row | {"by": d.by, "reason": d.reason} for row, d in zip(rows, found, strict=True)]


def broken_pairs(reader: Reader) -> list[Decision]:
    """Return the never-merge pairs that are one all the same, by way of a third name."""
    desk = Desk(reader)
    pairs = (d for _, d in records.DECISIONS.scan(reader, "apart/") if d.kind == "never")
    return [d for d in pairs if desk.path(d.refs[0])[-1] == desk.path(d.refs[1])[-1]]


def read_decisions(placed: Iterable[tuple[str, Any]]) -> list[Decision]:
    """Read rows as `decision_rows` gives them."""
    decisions = []
    for place, row in placed:
        try:
            decision = msgspec.convert(row, Decision)
            records.encode(decision)
            is_loop = len(set(decision.refs)) < 2 and not decision.type
            if is_loop or any(ref.count("\t") != 1 for ref in decision.refs):
                raise ValueError("its refs are not two of ours")
            if (decision.kind in ("accept", "reject", "add")) != bool(decision.type):
                raise ValueError("only a decision about a fact has a type, and it needs one")
            if decision.kind == "add" and len(decision.ends) != 2:
                raise ValueError("an added fact has two ends")
        except ValueError as error:
            raise InputError(
                f"{place} is not a decision ({error}). Use what 'kg decisions --json' prints."
            ) from None
        decisions.append(decision)
    return decisions


def head_refs(entity: Entity, schema: GraphSchema) -> dict[Ref, list[str]]:
    """Return the refs that lead an unscoped entity, with their spellings, commonest first."""
    found: dict[Ref, list[str]] = {}
    for kind, names in sorted(entity.heads.items()):
        for name in sorted(names, key=lambda name: (-names[name], name)):
            found.setdefault(ref_of(name, family(schema, kind or None)), []).append(name)
    return found


class Desk:
    """Finds the entities that a user names, and their refs."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._registry = reader, registry_of(reader)
        self._schema = records.settings_of(reader).schema

    def entity(self, name: str) -> Entity:
        # A merge may have changed an id, and its old form is what the user has seen.
        bare = name.rpartition(" (")[0] if name.endswith(")") else name
        known = find_entities(self._reader, [name, bare])
        of_type = [e for e in known[bare] if name.casefold().endswith(f"({e.type})".casefold())]
        found = known[name] or of_type or known[bare] or require_entities(self._reader, name)
        called = [e for e in found if lookup_key(e.name) == lookup_key(storable_text(name))]
        called = [entity for entity in found if entity.id == name] or called
        called = [entity for entity in called if name in entity.forms] or called
        if len(found) > 1 and len(called) != 1:
            ids = ", ".join(repr(entity.id) for entity in found[:8])
            raise InputError(f"{name!r} could be any of {ids}. Give one of these ids.")
        return (called or found)[0]

    def path(self, ref: Ref) -> list[Ref]:
        self._registry.load([split(ref)[0]])
        return self._registry.path(ref)

    def refs(self, entity: Entity, aliases: bool = False) -> list[Ref]:
        """Return the refs that lead to an entity, or with `aliases` all that it is called."""
        found = list(head_refs(entity, self._schema))
        has_local = entity.scopes or any(is_local(form, entity.type or "") for form in entity.forms)
        is_plain = any(entity_key(self.path(ref)[-1]) == entity.key for ref in found)
        for _, ledger in self._ledgers(entity) if has_local or not is_plain else ():
            found += [ref for ref, key in ledger.refs.items() if key == entity.key]
        paths = (self.path(ref) for ref in found)
        own = [ref for path in paths if entity_key(path[-1]) == entity.key for ref in path]
        if aliases:
            own += [ref_of(form, family(self._schema, entity.type)) for form in entity.forms]
        return sorted(set(own))

    def root(self, entity: Entity) -> Ref:
        return self.path(self.refs(entity)[0])[-1]

    def called(self, entity: Entity, name: str) -> list[Ref]:
        """Return the ref of one of an entity's names, which may be written as an id.

        A name like "Ms. Lund" has a ref in each document that uses it.
        """
        spellings = {lookup_key(form): form for form in entity.forms}
        bare = (name, name.rpartition(" (")[0])
        form = next((spellings[k] for k in map(lookup_key, bare) if k in spellings), entity.name)
        form = name if name in entity.forms else form
        kinds = [kind for kind, names in entity.heads.items() if form in names]
        stated = [kind for kind in kinds if name.casefold().endswith(f"({kind.casefold()})")]
        own = family(self._schema, (stated or kinds or [entity.type or ""])[0] or None)
        if not is_local(form, own):
            general, refs = ref_of(form, own), self.refs(entity)
            key = split(general)[0]
            twins = [ref for ref in refs if ref.startswith((f"{key}\n", f"{key} \r"))]
            return [general] if general in refs or not twins else twins
        using = (key for key, one in self._ledgers(entity) if form in one.shares[entity.key].forms)
        return [ref_of(form, own, document) for document in using]

    def _ledgers(self, entity: Entity) -> list[tuple[str, Ledger]]:
        passages = self._reader.mentioning([entity.key])[entity.key]
        return sorted(records.LEDGERS.get(self._reader, set(map(document_of, passages))).items())

    def merges_from(self, ref: Ref) -> list[Decision]:
        return list(records.DECISIONS.get(self._reader, [merge_key(ref)]).values())

    def merge_between(self, one: Ref, other: Ref) -> list[Decision]:
        """Return the merge on the way from one ref to the other that is nearest the first."""
        up, down = self.path(one), self.path(other)
        way = [ref for ref in up if ref not in down] + [ref for ref in down[::-1] if ref not in up]
        if one != other and one in down and other in up:  # A merge and an alias form a ring.
            way = up
        return [decision for ref in way for decision in self.merges_from(ref)][:1]


def replacing_all(reader: Reader, rows: Iterable[Mapping[str, Any]]) -> Edits:
    """Return the edits that make these the only decisions."""
    placed = ((f"Record {number}", row) for number, row in enumerate(rows, 1))
    new = {decision.key: decision for decision in read_decisions(placed)}
    old = dict(records.DECISIONS.scan(reader))
    for lost in (decision for key, decision in old.items() if key not in new):
        logger.warning("Forgetting the decision: %s %s and %s.", lost.kind, *lost.names)
    return {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
