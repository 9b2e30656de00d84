"""The reads of the store contract in Cypher. Each starts from an index."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from kg_llamaindex.batching import batches
from kg_llamaindex.storage.contract import Side, VectorKind, Wanted
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, Passage
from kg_llamaindex.storage.neo4j.layout import VECTOR_LABELS, Space
from kg_llamaindex.vectors import Vector

Values = dict[str, Any]
Run = Callable[[str, Values], list[Any]]
"""Runs a query, and returns its rows."""
State = dict[str, Any]
"""The properties of a namespace's node."""

IN_STATE = {"settings/": "settings", "totals/": "totals"}
"""Nearly every transaction reads these records, so they come with the namespace's node."""

_ENTITY = msgspec.json.Decoder(Entity).decode
_EDGE = msgspec.json.Decoder(Edge).decode

_PAGE = 500
_SEARCH_WIDTH = 200
"""The vector index is approximate, and misses less when it is asked for more."""

_LAST = "\uffff"


def seek(name: str, label: str, key: str, onwards: str = "") -> str:
    """Return a clause that finds one node, and the rest of a pattern from there.

    While a database is nearly empty, the planner prefers scans and keeps those plans as it grows.
    Only a hint in the same clause as a relationship stops it from scanning for that too, and
    only SEEK from scanning the whole index for each row.
    """
    node = f"({name}:{label} {{kg_uid: $prefix + {key}}})"
    return f"MATCH {node}{onwards} USING INDEX SEEK {name}:{label}(kg_uid) "


def each(name: str) -> str:
    """Return a clause that takes each `row` of one of the `lists`.

    With a list as a parameter of its own, the server would plan again for each order of its size.
    """
    return f"UNWIND $lists.{name} AS row "


def under(label: str, start: str = "$prefix") -> str:
    """Return a clause that finds, as `n`, the nodes whose uid begins a certain way."""
    return (
        f"MATCH (n:{label}) USING INDEX SEEK n:{label}(kg_uid) WHERE n.kg_uid STARTS WITH {start} "
    )


def edge_between(ends: str) -> str:
    """Return clauses that find `r` from the parts of an `EdgeId`, by way of the lesser end."""
    return (
        seek("t", "KgEntity", f"{ends}[2]")
        + "WITH row, t SKIP 0 "
        + seek("s", "KgEntity", f"{ends}[0]", "-[r]->(t)")
        + f"WHERE type(r) = {ends}[1] AND r.kg_space = $space "
        + f"AND coalesce(r.kg_variant, '') = {ends}[3] "
    )


def space_of(state: State) -> Space:
    """Return the space that holds a namespace's graph."""
    return (
        Space(state["name"], state["space"]) if state.get("space") else Space.named(state["name"])
    )


_RECORDS = f"{seek('n', 'KgRecord', 'row')}RETURN collect([row, n.data])"
_ENTITIES = f"{seek('n', 'KgEntity', 'row')}RETURN collect(n.kg_state)"
_EDGES = f"{edge_between('row')}RETURN collect(r.kg_state)"


class Reading:
    """Reads one namespace, whose node is in the given state."""

    def __init__(self, run: Run, state: State) -> None:
        self._runner, self.state, self.space = run, state, space_of(state)

    @property
    def dimensions(self) -> int | None:
        return self.state.get("dimensions")

    @property
    def parameters(self) -> Values:
        """What every query is given."""
        return {"prefix": self.space.prefix, "space": self.space.key}

    def together(self, wanted: Wanted) -> tuple[dict[Any, Any], ...]:
        """Return records, entities and edges from one query."""
        parts = zip(Wanted._fields, (_RECORDS, _ENTITIES, _EDGES), strict=True)
        query = "".join(f"CALL () {{ {each(k)}{part} AS {k} }} " for k, part in parts)
        given = wanted._asdict() | {"edges": list(map(list, wanted.edges))}
        query += "RETURN records, entities, edges"
        [(records, entities, edges)] = self._run(query, lists=given)
        by_key = {entity.key: entity for entity in map(_ENTITY, entities)}
        return dict(records), by_key, {edge.id: edge for edge in map(_EDGE, edges)}

    def records(self, keys: Collection[str]) -> dict[str, str]:
        found = dict(self._each([key for key in keys if key not in IN_STATE], _RECORDS))
        held = {key: self.state.get(name) for key, name in IN_STATE.items() if key in keys}
        return found | {key: data for key, data in held.items() if data}

    def scan(self, prefix: str) -> Iterator[tuple[str, str]]:
        return self._pages("KgRecord", prefix, "n.data", _PAGE // 5)

    def passages(self, keys: Collection[str]) -> dict[str, Passage]:
        fields = "row, n.id, n.document, n.start, n.text, n[$terms], n.kg_facts"
        query = f"{seek('n', 'KgChunk', 'row')}RETURN collect([{fields}])"
        return {
            key: Passage(key, id_, document, start, text, terms, facts)
            for key, id_, document, start, text, terms, facts in self._each(
                keys, query, terms=self.space.terms
            )
        }

    def entities(self, keys: Collection[str]) -> dict[str, Entity]:
        states = self._each(keys, _ENTITIES)
        return {entity.key: entity for entity in map(_ENTITY, states)}

    def edges(self, ids: Collection[EdgeId]) -> dict[EdgeId, Edge]:
        states = self._each(list(map(list, ids)), _EDGES)
        return {edge.id: edge for edge in map(_EDGE, states)}

    def all_entities(self) -> Iterator[Entity]:
        return (_ENTITY(state) for _, state in self._pages("KgEntity", "", "n.kg_state", _PAGE))

    def all_edges(self) -> Iterator[Edge]:
        query = seek("n", "KgEntity", "row", "-[r]->()") + (
            "WHERE r.kg_space = $space RETURN collect(r.kg_state)"
        )
        keys = (key for key, _ in self._pages("KgEntity", "", "null", _PAGE))
        for batch in batches(keys, _PAGE):
            yield from map(_EDGE, self._each(batch, query))

    def edges_at(
        self, entities: Collection[str], side: Side = None, kind: str | None = None
    ) -> set[EdgeId]:
        arrow = {"source": "-[r]->()", "target": "<-[r]-()", None: "-[r]-()"}[side]
        query = seek("n", "KgEntity", "row", arrow) + (
            f"WHERE {'type(r) = $kind AND ' * bool(kind)}"
            "r.kg_space = $space AND r.occurrences IS NOT NULL "
            "RETURN collect([startNode(r).kg_uid, type(r), endNode(r).kg_uid, r.kg_variant])"
        )
        cut = len(self.space.prefix)
        return {
            EdgeId(s[cut:], label, t[cut:], v or "")
            for s, label, t, v in self._each(entities, query, kind=kind)
        }

    def mentioned_in(self, passages: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self._links(passages, "KgChunk", "-[r:MENTIONS]->")

    def mentioning(self, entities: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self._links(entities, "KgEntity", "<-[r:MENTIONS]-")

    def vectors(self, kind: VectorKind, keys: Collection[str]) -> dict[str, Vector]:
        if not self.dimensions:
            return {}
        query = f"{seek('n', VECTOR_LABELS[kind], 'row')}RETURN collect([row, n[$vector]])"
        found = self._each(keys, query, vector=self.space.embedding(self.dimensions))
        return {key: np.array(values, np.float32) for key, values in found if values}

    def nearest(self, kind: VectorKind, vector: Vector, limit: int) -> list[tuple[str, float]]:
        if not self.dimensions or limit < 1:
            return []
        # Cypher 25 deprecates the procedure, and 5.26 has nothing else.
        query = """CYPHER 5
            CALL db.index.vector.queryNodes($index, $width, $vector) YIELD node, score
            WHERE node.kg_uid STARTS WITH $prefix
            RETURN substring(node.kg_uid, size($prefix)) AS key, 2 * score - 1 AS cosine
            ORDER BY cosine DESC, key LIMIT $limit"""
        index, width = self.space.vector_index(kind, self.dimensions), max(limit, _SEARCH_WIDTH)
        rows = self._run(query, index=index, width=width, vector=vector.tolist(), limit=limit)
        return [(key, cosine) for key, cosine in rows]

    def cosines(self, passages: Collection[str], vector: Vector) -> dict[str, float]:
        if not self.dimensions:
            return {}
        query = (
            f"{seek('n', 'KgChunk', 'row')}"
            "RETURN collect([row, 2 * vector.similarity.cosine(n[$name], $vector) - 1])"
        )
        name = self.space.embedding(self.dimensions)
        found = self._each(passages, query, name=name, vector=vector.tolist())
        return {key: cosine for key, cosine in found if cosine is not None}

    def matching(self, terms: Collection[str], limit: int) -> list[str]:
        if "born" not in self.state or not terms:
            return []
        query = """CALL db.index.fulltext.queryNodes($index, $words, {limit: $limit}) YIELD node
            WHERE node.kg_uid STARTS WITH $prefix RETURN substring(node.kg_uid, size($prefix))"""
        index, words = f"{self.space.index_prefix}terms", " ".join(map(_quoted, terms))
        return [key for (key,) in self._run(query, index=index, words=words, limit=limit)]

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        query = """CALL db.index.fulltext.queryNodes($index, row[1]) YIELD node
            WHERE node.kg_uid STARTS WITH $prefix
            WITH row[0] AS term, count(node) AS passages RETURN collect([term, passages])"""
        rows = [(term, _quoted(term)) for term in terms] if "born" in self.state else []
        return dict(self._each(rows, query, index=f"{self.space.index_prefix}terms"))

    def _run(self, query: str, **values: Any) -> list[Any]:
        return self._runner(query, self.parameters | values)

    def _each(self, rows: Collection[Any], query: str, **values: Any) -> list[Any]:
        """Run a query for each `row`. It returns one list, which the driver reads much faster."""
        if not rows:
            return []
        found = self._run(each("rows") + query, lists={"rows": list(rows)}, **values)
        return list(found[0][0]) if found else []

    def _pages(self, label: str, prefix: str, value: str, size: int) -> Iterator[tuple[str, Any]]:
        query = (
            f"MATCH (n:{label}) USING INDEX SEEK n:{label}(kg_uid) "
            "WHERE n.kg_uid >= $start AND n.kg_uid < $end "
            f"WITH n ORDER BY n.kg_uid LIMIT {size} RETURN collect([n.kg_uid, {value}])"
        )
        start = self.space.prefix + prefix
        end, cut = start + _LAST, len(self.space.prefix)
        while page := self._run(query, start=start, end=end)[0][0]:
            yield from ((uid[cut:], found) for uid, found in page)
            if len(page) < size:
                return
            start = page[-1][0] + " "

    def _links(self, keys: Collection[str], label: str, arrow: str) -> dict[str, list[str]]:
        # An edge of the type MENTIONS has a count, and a chunk's link has none.
        query = seek("n", label, "row", f"{arrow}(m)") + (
            "WHERE r.kg_space = $space AND r.occurrences IS NULL "
            "WITH row, collect(m.kg_uid) AS linked RETURN collect([row, linked])"
        )
        cut = len(self.space.prefix)
        return {key: sorted(u[cut:] for u in uids) for key, uids in self._each(keys, query)}


def _quoted(term: str) -> str:
    """Terms hold only letters and digits, and in quotes none is a Lucene operator."""
    return f'"{term}"'
