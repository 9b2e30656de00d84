"""Entities as sums over documents: take the old shares out, put the new ones in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from kg_llamaindex.derivation.curated import Upkeep, notes_on
from kg_llamaindex.derivation.resolution.registry import tally
from kg_llamaindex.documents.citations import is_citation
from kg_llamaindex.grounding.references import is_description, is_local
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.parts import with_defaults
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.elements import (
    Entity,
    Trait,
    document_key,
    entity_id,
    leading,
    merged_properties,
)
from kg_llamaindex.storage.records import TRAITS, Ledger, Share


def sum_entities(
    reader: Reader,
    changes: Changes,
    old: Sequence[Ledger],
    new: Sequence[Ledger],
    schema: GraphSchema,
    curated: Upkeep | None,
) -> list[tuple[Entity | None, Entity | None]]:
    """Add the entities' changes to `changes`, and return each one before and after."""
    steps: dict[str, list[tuple[Ledger, Share, int]]] = defaultdict(list)
    for step, ledgers in ((-1, old), (1, new)):
        for ledger in ledgers:
            document = document_key(ledger.document)
            for key, share in ledger.shares.items():
                steps[key].append((ledger, share, step))
                if share.trait:
                    TRAITS.put(changes, f"{key}/{document}", share.trait if step > 0 else None)
    noted = [key for key in curated.subjects if isinstance(key, str)] if curated else []
    stored = reader.entities({*steps, *noted})
    steps |= {key: steps[key] for key in noted if key in stored}
    notes = notes_on(reader, changes, steps) if curated else {}
    leaving = {ledger.document for ledger in old}
    pairs = []
    for key, moves in steps.items():
        before = stored.get(key)
        traits = list(before.traits) if before else []
        if any(trait.document in leaving for trait in traits):
            traits = [t for _, t in TRAITS.scan(reader, f"{key}/") if t.document not in leaving]
        traits += [share.trait for _, share, step in moves if share.trait and step > 0]
        after = _entity(key, before, moves, leading(traits) if traits else (), schema)
        if after and (note := notes.get(key)) and after.forms.keys() >= {*note.forms}:
            after = replace(after, properties=after.properties | note.properties)
        if after is None:
            changes.deleted_entities.append(key)
        elif after != before:
            (changes.entities if before else changes.new_entities).append(after)
        pairs.append((before, after))
    return pairs


def _entity(
    key: str,
    before: Entity | None,
    moves: Sequence[tuple[Ledger, Share, int]],
    traits: tuple[Trait, ...],
    schema: GraphSchema,
) -> Entity | None:
    heads = {kind: dict(names) for kind, names in before.heads.items()} if before else {}
    forms, domains = (dict(before.forms), dict(before.domains)) if before else ({}, {})
    chunks, scopes = (before.chunks, dict(before.scopes)) if before else (0, {})
    for ledger, share, step in moves:
        chunks += step * share.chunks
        for kind, names in share.heads.items():
            for name, count in names.items():
                tally(heads.setdefault(kind, {}), name, step * count)
        for form, count in share.forms.items():
            tally(forms, form, step * count)
        for domain in ledger.domains:
            tally(domains, domain, step)
        if share.scoped:
            tally(scopes, ledger.document, step)
    if not chunks:
        return None
    heads = {kind: names for kind, names in heads.items() if names}
    kind, name, scope = _identity(heads, scopes)
    properties = with_defaults(merged_properties(traits), schema.properties_of_entity(kind))
    identifier = next((share.identifier for _, share, _ in moves), None)
    own_id = entity_id(name, f"{kind} {identifier}" if identifier else kind or None, scope)
    return Entity(
        key=key,
        id=before.id if before and not moves else own_id,
        name=name,
        type=kind or None,
        heads=heads,
        forms=forms,
        chunks=chunks,
        domains=domains,
        scopes=scopes,
        traits=traits,
        properties=properties,
    )


def _identity(
    heads: Mapping[str, Mapping[str, int]], scopes: Mapping[str, int]
) -> tuple[str, str, str | None]:
    """Return an entity's type, its name, and the document that its id has to name."""
    kind = next(iter(heads))
    if len(heads) > 1:
        kind = min(heads, key=lambda kind: (not kind, -sum(heads[kind].values()), kind))
    names = heads[kind]
    if len(names) == 1:
        return kind, next(iter(names)), min(scopes, default=None)
    # Where a decision merged a name of one document with a general one, the latter leads.
    general = [name for name in names if not is_local(name, kind)] if scopes else []
    name = min(general or names, key=lambda name: _commonness(name, names[name]))
    return kind, name, None if 0 < len(general) < len(names) else min(scopes, default=None)


def _commonness(name: str, count: int) -> tuple[bool, int, bool, bool, int, str]:
    """A true name before a description, then the commonest, capitalised, mixed-case and longest."""
    return (
        is_description(name) or is_citation(name),
        -count,
        name.islower(),
        name.isupper(),
        -len(name),
        name,
    )
