"""Refs: a name's key together with the family of its type. An entity is one ref or several."""

from functools import lru_cache

from kg_llamaindex.grounding.names import Kind, kind_of, name_key
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import type_key

Ref = str
"""`name key <tab> family`. The key of a name that is scoped to a document ends with that."""

UNTYPED = ""
_IDENTIFIER = "\r"
_PLACES = {"LOCATION", "LOC", "GPE", "PLACE"}


def family(schema: GraphSchema, entity_type: str | None) -> str:
    """Return the one type that stands for all those compatible with `entity_type`."""
    if entity_type is None:
        return UNTYPED
    if schema.entities is None:
        kind, key = kind_of(entity_type), type_key(entity_type)
        return (
            "LOCATION" if key in _PLACES else key if kind in (Kind.THING, Kind.OTHER) else kind.name
        )
    chain = [entity_type]
    while following := schema.entities[chain[-1]].compatible_with:
        if following in chain:
            return min(chain[chain.index(following) :])
        chain.append(following)
    return chain[-1]


@lru_cache(maxsize=32768)
def ref_of(name: str, type_family: str, scope: str = "") -> Ref:
    """Return the ref of a name, within one document if `scope` is that document's key."""
    key = name_key(name, kind_of(type_family))
    return join(f"{key}\n{scope}" if scope else key, type_family)


def identified(identifier: str, type_family: str) -> Ref:
    """Return the ref of whatever has this docket, citation or the like, by any name."""
    return join(f"{_IDENTIFIER}{identifier}", type_family)


def identifier_of(ref: Ref) -> str | None:
    """Return what `identified` was given."""
    return split(ref)[0].removeprefix(_IDENTIFIER) if ref.startswith(_IDENTIFIER) else None


def spelled(ref: Ref, name: str) -> Ref:
    """Return the ref of one spelling, which a decision has parted from the others of `ref`."""
    key, type_family = split(ref)
    return join(f"{key} \r{' '.join(name.split())}", type_family)


def join(key: str, type_family: str) -> Ref:
    """Make a ref from its parts."""
    return f"{key}\t{type_family}"


def split(ref: Ref) -> tuple[str, str]:
    """Return a ref's name key and family."""
    key, _, type_family = ref.partition("\t")
    return key, type_family


def is_scoped(ref: Ref) -> bool:
    """Tell whether the ref means something in one document only."""
    return "\n" in ref


def scope_of(ref: Ref) -> str:
    """Return the key of the one document in which the ref means something, or else nothing."""
    return split(ref)[0].partition("\n")[2].partition(" ")[0]
