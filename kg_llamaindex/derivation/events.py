"""Decides which claims are about one event, when some give fewer of its values than others."""

import json
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.variants import Values, agree, variant_of

_parsed = lru_cache(maxsize=65536)(json.loads)


class Events:
    """The variants that documents give between some pairs of entities.

    A claim joins the one event that has all its values and more. If several do, it stays apart.
    """

    def __init__(self, reader: Reader, edges: Iterable[EdgeId], schema: GraphSchema) -> None:
        self._schema = schema
        bases = {edge.base.key: edge.base for edge in edges if edge.variant}
        stored = records.EVENTS.get(reader, bases)
        self._given = {base: stored.get(key, {}) for key, base in bases.items()}
        self._resolved = {base: self._resolve(base) for base in self._given}

    def edge(self, given: EdgeId) -> EdgeId:
        """Return the edge for a variant that some document gives."""
        if not given.variant:
            return given
        return given._replace(variant=self._resolved[given.base].get(given.variant, given.variant))

    def replace(
        self,
        old: Mapping[str, Collection[EdgeId]],
        new: Mapping[str, Collection[EdgeId]],
        changes: Changes,
    ) -> set[str]:
        """Change what some documents give, and return the others whose claims that moves."""
        for document, edges in old.items():
            for edge in edges:
                self._given[edge.base][edge.variant].remove(document)
        for document, edges in new.items():
            for edge in edges:
                self._given[edge.base].setdefault(edge.variant, []).append(document)
        moved: set[str] = set()
        for base, given in self._given.items():
            now = self._given[base] = {v: sorted(own) for v, own in sorted(given.items()) if own}
            before, after = self._resolved[base], self._resolve(base)
            moved.update(d for v, own in now.items() if before.get(v) != after[v] for d in own)
            self._resolved[base] = after
            records.EVENTS.put(changes, base.key, now or None)
        return moved

    def _resolve(self, base: EdgeId) -> dict[str, str]:
        name = self._schema.relation(base.type).identified_by
        values: dict[str, Values] = {variant: _parsed(variant) for variant in self._given[base]}
        shapes = {variant: _shape(own) for variant, own in values.items()}
        by_shape: dict[object, list[str]] = {}
        for variant, shape in shapes.items():
            by_shape.setdefault(shape, []).append(variant)

        def fuller(variant: str) -> list[str]:
            others = (o for shape, own in by_shape.items() if shape != shapes[variant] for o in own)
            return [other for other in others if _is_within(values[variant], values[other])]

        def identity(variant: str) -> str:
            own = values[variant]
            return variant_of({name: own[name]}) if name and name in own else variant if own else ""

        resolved = {}
        for variant, own in values.items():
            fitting = [] if name in own else fuller(variant)
            events = {identity(o) for o in fitting if name in values[o] or not fuller(o)}
            resolved[variant] = events.pop() if len(events) == 1 else identity(variant)
        return resolved


def _shape(values: Values) -> object:
    """Variants of one shape cannot lie within each other, and so need not be compared."""
    return tuple(
        (key, len(v) if isinstance(v, str) and "-" in v else 0) for key, v in values.items()
    )


def _is_within(few: Values, many: Values) -> bool:
    return all(
        key in many and agree(value, many[key]) and len(str(value)) <= len(str(many[key]))
        for key, value in few.items()
    )
