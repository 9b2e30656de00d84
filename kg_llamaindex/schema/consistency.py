"""Checks that the names in a schema refer to things that it declares."""

from collections.abc import Iterator, Mapping
from string import Formatter

from kg_llamaindex.schema.parts import EntityType, RelationType
from kg_llamaindex.schema.spelling import nearest, type_key

MAX_TYPE_LENGTH = 200

Place = tuple[str | int, ...]
Mistake = tuple[Place, str]
Types = Mapping[str, EntityType] | Mapping[str, RelationType]


class MistakesError(ValueError):
    """Carries mistakes, each with its place, out of a Pydantic validator."""

    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__(" ".join(f"{'.'.join(map(str, at))}: {what}" for at, what in mistakes))
        self.mistakes = mistakes


def find_mistakes(
    entities: Mapping[str, EntityType] | None,
    relations: Mapping[str, RelationType] | None,
    patterns: tuple[tuple[str, str, str], ...],
) -> Iterator[Mistake]:
    """Yield each name that is unusable, ambiguous or undeclared, and each broken template."""
    yield from _declarations("entities", entities)
    yield from _declarations("relations", relations)
    for name, entity in (entities or {}).items():
        if entity.compatible_with:
            place = ("entities", name, "compatible_with")
            yield from _reference(place, entity.compatible_with, entities, "entity")
    for name, relation in (relations or {}).items():
        at = ("relations", name)
        for field in ("source", "target", "not_source", "not_target"):
            for position, kind in enumerate(getattr(relation, field)):
                yield from _reference((*at, field, position), kind, entities, "entity")
        for position, other in enumerate(relation.displaces):
            yield from _reference((*at, "displaces", position), other, relations, "relation")
        if inverse := relation.inverse_of:
            yield from _reference((*at, "inverse_of"), inverse, relations, "relation")
            if relations and inverse in relations and relations[inverse].inverse_of:
                yield (*at, "inverse_of"), "Put inverse_of only on the relation not to be stored."
        if relation.template is not None and _fields(relation.template) != {"source", "target"}:
            yield (*at, "template"), "A template holds {source} and {target}, and no other braces."
    for position, (source, label, target) in enumerate(patterns):
        yield from _reference(("patterns", position, 0), source, entities, "entity")
        yield from _reference(("patterns", position, 1), label, relations, "relation")
        yield from _reference(("patterns", position, 2), target, entities, "entity")


def _declarations(section: str, types: Types | None) -> Iterator[Mistake]:
    if types is not None and not types:
        yield (section,), f"This would allow nothing. Declare a type, or leave out '{section}'."
    owners: dict[str, str] = {}
    for name, declared in (types or {}).items():
        if not name.strip() or not name.isprintable() or len(name) > MAX_TYPE_LENGTH:
            yield (section, name), f"A type name is 1 to {MAX_TYPE_LENGTH} printable characters."
        for spelling in (name, *declared.synonyms):
            owner = owners.setdefault(type_key(spelling), name)
            if owner != name:
                yield (section, name), f"{spelling!r} is already a spelling of {owner!r}."


def _reference(place: Place, name: str, declared: Types | None, kind: str) -> Iterator[Mistake]:
    if declared is not None and name not in declared:
        yield place, f"There is no {kind} type {name!r}.{nearest(name, declared)}"


def _fields(template: str) -> set[str]:
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return set()
    return {name + (spec or "") + (how or "") for _, name, spec, how in parts if name is not None}
