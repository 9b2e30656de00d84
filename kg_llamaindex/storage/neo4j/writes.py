"""The writes of the store contract in Cypher."""

from collections.abc import Collection, Mapping
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.storage.contract import Changes
from kg_llamaindex.storage.elements import document_of
from kg_llamaindex.storage.neo4j.layout import GRAPH_LABELS, VECTOR_LABELS
from kg_llamaindex.storage.neo4j.reads import IN_STATE, Reading, edge_between, seek, under
from kg_llamaindex.vectors import Vector

_ROWS = 2000

# Another application may have linked to a node of ours. Its relationship stays, on an empty node.
_DELETE_NODE = """
    WITH n, EXISTS { (n)--() } AS is_held
    CALL (n, is_held) { WITH n WHERE is_held SET n = {} REMOVE n:$(labels(n)) }
    CALL (n, is_held) { WITH n WHERE NOT is_held DELETE n }
"""
_MENTION = seek("c", "KgChunk", "row[0]") + seek("e", "KgEntity", "row[1]")


class _Rows(list[Any]):
    """The driver formats each parameter for its debug log, on or not. With vectors that is slow."""

    def __repr__(self) -> str:
        return f"<{len(self)} rows>"


class Writing(Reading):
    """Writes one namespace, whose lock the transaction holds."""

    def apply(self, changes: Changes) -> None:
        for key in IN_STATE.keys() & changes.records.keys():
            self._state()[IN_STATE[key]] = changes.records[key]
        self._delete(changes)
        self._put_nodes(changes)
        space = self._space
        self._write(changes.new_mentions, f"{_MENTION}CREATE (c)-[r:MENTIONS]->(e) SET r = $marks")
        self._write(
            [space.edge_row(edge) for edge in changes.new_edges],
            seek("s", "KgEntity", "row.ends[0]")
            + seek("t", "KgEntity", "row.ends[2]")
            + "CREATE (s)-[r:$(row.ends[1])]->(t) SET r = row.properties",
        )
        self._write(
            [space.edge_row(edge) for edge in changes.edges],
            f"{edge_between('row.ends')}SET r = row.properties",
        )
        self._put_vectors("passage", changes.passage_vectors)
        self._put_vectors("entity", changes.entity_vectors)

    def clear(self) -> None:
        while self.delete_some():
            pass
        self._set_dimensions(None)
        self._state().update(dict.fromkeys(IN_STATE.values()))

    def delete_some(self) -> bool:
        """Delete a batch of the graph or the records, and tell whether there was any."""
        for label in (*GRAPH_LABELS, "KgRecord"):
            query = f"{under(label)}RETURN substring(n.kg_uid, size($prefix)) LIMIT {_ROWS}"
            if keys := [key for (key,) in self._run(query)]:
                self._delete_nodes(label, keys)
                return True
        return False

    def _delete_nodes(self, label: str, keys: Collection[str]) -> None:
        if label in GRAPH_LABELS:
            self._write(
                keys, seek("n", label, "row", "-[r]-()") + "WHERE r.kg_space = $space DELETE r"
            )
        self._write(keys, seek("n", label, "row") + _DELETE_NODE)

    def _write(self, rows: Collection[Any], query: str, **values: Any) -> None:
        for batch in map(_Rows, batches(rows, _ROWS)):
            self._run(f"UNWIND $rows AS row {query}", rows=batch, marks=self._space.marks, **values)

    def _delete(self, changes: Changes) -> None:
        self._write(list(map(list, changes.deleted_edges)), f"{edge_between('row')}DELETE r")
        self._write(
            changes.deleted_mentions,
            seek("c", "KgChunk", "row[0]", "-[r:MENTIONS]->(e)")
            + "WHERE e.kg_uid ENDS WITH row[1] AND r.kg_space = $space DELETE r",
        )
        documents = [key for key, id_ in changes.documents.items() if id_ is None]
        doomed = (documents, changes.deleted_passages, changes.deleted_entities)
        for label, keys in zip(GRAPH_LABELS, doomed, strict=True):
            self._delete_nodes(label, keys)
        records = [key for key, data in changes.records.items() if data is None]
        self._delete_nodes("KgRecord", records)

    def _put_nodes(self, changes: Changes) -> None:
        space = self._space
        self._write(
            [pair for pair in changes.records.items() if pair[1] is not None],
            "MERGE (n:KgRecord {kg_uid: $prefix + row[0]}) SET n.data = row[1]",
        )
        self._write(
            [pair for pair in changes.documents.items() if pair[1] is not None],
            "MERGE (n:KgDocument {kg_uid: $prefix + row[0]}) SET n += $marks, n.id = row[1]",
        )
        self._write(
            [(document_of(p.key), space.chunk_row(p)) for p in changes.new_passages],
            seek("d", "KgDocument", "row[0]")
            + "CREATE (d)-[r:HAS_CHUNK]->(n:KgChunk) SET r = $marks, n = row[1]",
        )
        self._write(
            [(passage.key, space.chunk_row(passage)) for passage in changes.passages],
            f"{seek('n', 'KgChunk', 'row[0]')}SET n += row[1]",
        )
        self._write(
            [space.entity_row(entity) for entity in changes.new_entities],
            "CREATE (n:KgEntity) SET n = row SET n:$(row.kg_labels)",
        )
        self._write(
            [(entity.key, space.entity_row(entity)) for entity in changes.entities],
            seek("n", "KgEntity", "row[0]")
            + """FOREACH (key IN coalesce(n.kg_keys, []) | REMOVE n[key])
            REMOVE n:$([label IN n.kg_labels WHERE NOT label IN row[1].kg_labels])
            SET n += row[1] SET n:$(row[1].kg_labels)""",
        )

    def _put_vectors(self, kind: str, vectors: Mapping[str, Vector]) -> None:
        if not vectors:
            return
        size = len(next(iter(vectors.values())))
        if size != self.dimensions:
            self._set_dimensions(size)
        self._write(
            [(key, vector.tolist()) for key, vector in vectors.items()],
            seek("n", VECTOR_LABELS[kind], "row[0]")
            + "CALL db.create.setNodeVectorProperty(n, $name, row[1])",
            name=self._space.embedding(size),
        )

    def _set_dimensions(self, size: int | None) -> None:
        self._state()["dimensions"] = size
        self._run(seek("n", "KgNamespace", "''") + "SET n.dimensions = $size", size=size)
