"""The store contract in SQL.

Rows go in and out as one JSON value for each statement. Python's lock is released at every row that
a cursor steps over, and taking it back is slow while other threads are busy.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar
from zlib import crc32

import msgspec
import numpy as np

from kg_llamaindex.storage.contract import Changes, Side, VectorKind
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, Passage
from kg_llamaindex.storage.records import encode
from kg_llamaindex.storage.sqlite.matrices import STORED_TYPE, MatrixCache
from kg_llamaindex.vectors import Vector

T = TypeVar("T")

# An edge's key is its source's, its target's and its type, so one index finds outgoing edges.
_INCOMING = (
    "CREATE INDEX incoming_edges ON edges (space, substr(key, 25, 24), substr(key, 49), key)"
)
FROM_FORMAT_1 = f"DROP INDEX incoming_edges; {_INCOMING}"
TABLES = f"""
CREATE TABLE namespaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL);
CREATE TABLE records (
    id INTEGER PRIMARY KEY, space INTEGER, key TEXT, data TEXT, UNIQUE (space, key));
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, space INTEGER, key TEXT, data TEXT, UNIQUE (space, key));
CREATE TABLE entities (
    id INTEGER PRIMARY KEY, space INTEGER, key TEXT, data TEXT, UNIQUE (space, key));
CREATE TABLE edges (
    id INTEGER PRIMARY KEY, space INTEGER, key TEXT, data TEXT, UNIQUE (space, key));
{_INCOMING};
CREATE TABLE mentions (
    space INTEGER, passage TEXT, entity TEXT, PRIMARY KEY (space, passage, entity)) WITHOUT ROWID;
CREATE INDEX mentions_of_entity ON mentions (space, entity);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, space INTEGER, kind TEXT, key TEXT, vector BLOB,
    UNIQUE (space, kind, key))
"""
_GIVEN = "(SELECT value FROM json_each(:given))"
_LINK = """INSERT INTO mentions
    SELECT :space, substr(value, 1, 36), substr(value, 37) FROM json_each(:given)"""
# Given whole rows to match, SQLite would search by the namespace alone.
_UNLINK = f"""DELETE FROM mentions WHERE space = :space AND passage || entity IN {_GIVEN}
    AND passage IN (SELECT substr(value, 1, 36) FROM json_each(:given))"""
_PAGE = 1000
_LAST = "\U0010ffff"


class Transaction:
    """Reads and writes one namespace. `space` is 0 for one that does not exist yet."""

    def __init__(self, db: sqlite3.Connection, space: int, matrices: MatrixCache) -> None:
        self._db, self._space, self._matrices = db, space, matrices
        self._index = f"terms_{space}"

    def create_index(self) -> None:
        """Give the namespace a full-text index of its own, so that its statistics are its own."""
        self._run(f"CREATE VIRTUAL TABLE {self._index} USING fts5(terms, content='')")
        self._run(f"CREATE VIRTUAL TABLE {self._index}_counts USING fts5vocab({self._index}, row)")

    def drop_index(self) -> None:
        """Remove the full-text index."""
        self._run(f"DROP TABLE {self._index}_counts")
        self._run(f"DROP TABLE {self._index}")

    def records(self, keys: Collection[str]) -> dict[str, str]:
        sql = f"""SELECT json_group_object(key, data) FROM records
                  WHERE space = :space AND key IN {_GIVEN}"""
        return self._json(sql, dict[str, str], given=encode(list(keys)))

    def scan(self, prefix: str) -> Iterator[tuple[str, str]]:
        sql = """SELECT key, data FROM records WHERE space = :space AND key >= :start AND key < :end
                 ORDER BY key"""
        start = prefix
        # Pages, so that the caller may write between rows. They are short, as a row may be large.
        while page := self._run(f"{sql} LIMIT 100", start=start, end=prefix + _LAST).fetchall():
            yield from page
            start = page[-1][0] + " "

    def passages(self, keys: Collection[str]) -> dict[str, Passage]:
        return {row.key: row for row in self._rows("passages", keys, list[Passage])}

    def entities(self, keys: Collection[str]) -> dict[str, Entity]:
        return {row.key: row for row in self._rows("entities", keys, list[Entity])}

    def edges(self, ids: Collection[EdgeId]) -> dict[EdgeId, Edge]:
        return {row.id: row for row in self._rows("edges", map(_edge_key, ids), list[Edge])}

    def all_entities(self) -> Iterator[Entity]:
        return self._all("entities", list[Entity])

    def all_edges(self) -> Iterator[Edge]:
        return self._all("edges", list[Edge])

    def edges_at(
        self, entities: Collection[str], side: Side = None, kind: str | None = None
    ) -> set[EdgeId]:
        # A line break comes between a type and a variant, and the next character is a vertical tab.
        typed = "AND substr(edges.key, 49) BETWEEN :kind_ AND :kind_ || char(11)" if kind else ""
        ways = {
            "source": f"""SELECT edges.key FROM json_each(:given) AS given CROSS JOIN edges
                WHERE space = :space AND edges.key BETWEEN given.value AND given.value || 'g'
                {typed}""",
            "target": f"""SELECT key FROM edges INDEXED BY incoming_edges
                WHERE space = :space AND substr(key, 25, 24) IN {_GIVEN} {typed}""",
        }
        rows = ways[side] if side else " UNION ALL ".join(ways.values())
        sql = f"SELECT json_group_array(key) FROM ({rows})"
        keys = self._json(sql, list[str], given=encode(list(entities)), kind_=kind)
        return {
            EdgeId(key[:24], own, key[24:48], variant)
            for key in keys
            for own, _, variant in [key[48:].partition("\n")]
        }

    def mentioned_in(self, passages: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self._links("passage", "entity", passages)

    def mentioning(self, entities: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self._links("entity", "passage", entities)

    def vectors(self, kind: VectorKind, keys: Collection[str]) -> dict[str, Vector]:
        sql = f"""SELECT key, vector FROM vectors
                  WHERE space = :space AND kind = :kind AND key IN {_GIVEN}"""
        rows = self._run(sql, kind=kind, given=encode(list(keys)))
        return {key: np.frombuffer(blob, STORED_TYPE) for key, blob in rows}

    def nearest(self, kind: VectorKind, vector: Vector, limit: int) -> list[tuple[str, float]]:
        return self._matrices.get(self._db, self._space, kind).nearest(vector, limit)

    def cosines(self, passages: Collection[str], vector: Vector) -> dict[str, float]:
        return self._matrices.get(self._db, self._space, "passage").cosines(passages, vector)

    def matching(self, terms: Collection[str], limit: int) -> list[str]:
        if not terms or not self._space:
            return []
        sql = f"""SELECT key FROM (
                SELECT rowid, rank FROM {self._index}
                WHERE terms MATCH :query ORDER BY rank LIMIT :most
            ) AS found CROSS JOIN passages ON id = found.rowid ORDER BY found.rank"""
        query = " OR ".join(map(_token, terms))
        return [key for (key,) in self._run(sql, query=query, most=limit)]

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        if not self._space:
            return {}
        sql = (
            f"SELECT json_group_object(term, doc) FROM {self._index}_counts WHERE term IN {_GIVEN}"
        )
        counts = self._json(sql, dict[str, int], given=encode([_token(term) for term in terms]))
        return {term: counts[_token(term)] for term in terms if _token(term) in counts}

    def apply(self, changes: Changes) -> None:
        stored = (
            self.passages([passage.key for passage in changes.passages]) if changes.passages else {}
        )
        reworded = [one for one in changes.passages if one.terms != stored[one.key].terms]
        self._unindex([*changes.deleted_passages, *(one.key for one in reworded)])
        self._delete("passages", changes.deleted_passages)
        self._delete("entities", changes.deleted_entities)
        self._delete("edges", [_edge_key(edge) for edge in changes.deleted_edges])
        self._delete("records", [key for key, data in changes.records.items() if data is None])
        self._put(
            "records", {key: data for key, data in changes.records.items() if data is not None}
        )
        self._put("passages", {p.key: p for p in changes.new_passages + changes.passages})
        self._put("entities", {e.key: e for e in changes.new_entities + changes.entities})
        self._put("edges", {_edge_key(e.id): e for e in changes.new_edges + changes.edges})
        self._index_terms("", changes.new_passages + reworded)
        for statement, links in (
            (_UNLINK, changes.deleted_mentions),
            (_LINK, changes.new_mentions),
        ):
            if links:
                self._run(statement, given=encode([passage + entity for passage, entity in links]))
        self._put_vectors("passage", changes.passage_vectors, changes.deleted_passages)
        self._put_vectors("entity", changes.entity_vectors, changes.deleted_entities)

    def clear(self) -> None:
        for table in ("records", "passages", "entities", "edges", "mentions", "vectors"):
            self._run(f"DELETE FROM {table} WHERE space = :space")
        self._run(f"INSERT INTO {self._index}({self._index}) VALUES ('delete-all')")
        self._run("UPDATE namespaces SET revision = revision + 1 WHERE id = :space")

    def _run(self, sql: str, **values: Any) -> sqlite3.Cursor:
        return self._db.execute(sql, {"space": self._space, **values})

    def _json(self, sql: str, kind: type[T], **values: Any) -> T:
        return msgspec.json.decode(self._run(sql, **values).fetchone()[0], type=kind)

    def _rows(self, table: str, keys: Iterable[str], kind: type[list[T]]) -> list[T]:
        if not (listed := list(keys)):
            return []
        sql = f"""SELECT '[' || coalesce(group_concat(data), '') || ']' FROM {table}
                  WHERE space = :space AND key IN {_GIVEN}"""
        return self._json(sql, kind, given=encode(listed))

    def _all(self, table: str, kind: type[list[T]]) -> Iterator[T]:
        sql = f"""SELECT max(key), '[' || group_concat(data) || ']' FROM (
                  SELECT key, data FROM {table}
                  WHERE space = :space AND key > :after ORDER BY key LIMIT {_PAGE})"""
        after, page = self._run(sql, after="").fetchone()
        while page:
            yield from msgspec.json.decode(page, type=kind)
            after, page = self._run(sql, after=after).fetchone()

    def _links(self, given: str, wanted: str, keys: Collection[str]) -> dict[str, list[str]]:
        index = "INDEXED BY mentions_of_entity" if given == "entity" else ""
        sql = f"""SELECT json_group_object({given}, linked) FROM (
            SELECT {given}, group_concat({wanted}) AS linked FROM mentions {index}
            WHERE space = :space AND {given} IN {_GIVEN} GROUP BY {given})"""
        found = self._json(sql, dict[str, str], given=encode(list(keys)))
        return {key: sorted(linked.split(",")) for key, linked in found.items()}

    def _put(self, table: str, rows: Mapping[str, object]) -> None:
        """Store text as it is, and a structure as JSON."""
        if rows:
            sql = f"""INSERT INTO {table} (space, key, data)
                      SELECT :space, key, value FROM json_each(:given) WHERE true
                      ON CONFLICT (space, key) DO UPDATE SET data = excluded.data"""
            self._run(sql, given=encode(rows))

    def _delete(self, table: str, keys: Sequence[str]) -> None:
        if keys:
            sql = f"DELETE FROM {table} WHERE space = :space AND key IN {_GIVEN}"
            self._run(sql, given=encode(keys))

    def _unindex(self, keys: Sequence[str]) -> None:
        self._index_terms("delete", list(self.passages(keys).values()))

    def _index_terms(self, command: str, passages: Sequence[Passage]) -> None:
        if not passages:
            return
        sql = f"""INSERT INTO {self._index} ({self._index}, rowid, terms)
                  SELECT nullif(:command, ''), passages.id, given.value
                  FROM json_each(:given) AS given CROSS JOIN passages
                  ON space = :space AND passages.key = given.key ORDER BY passages.id"""
        tokens = {passage.key: " ".join(map(_token, passage.terms.split())) for passage in passages}
        self._run(sql, command=command, given=encode(tokens))

    def _put_vectors(self, kind: str, vectors: Mapping[str, Vector], deleted: list[str]) -> None:
        if not vectors and not deleted:
            return
        sql = f"DELETE FROM vectors WHERE space = :space AND kind = :kind AND key IN {_GIVEN}"
        self._run(sql, kind=kind, given=encode([*deleted, *vectors]))
        self._run("UPDATE namespaces SET revision = revision + 1 WHERE id = :space")
        if vectors:
            matrix = np.array(list(vectors.values()), STORED_TYPE)
            sql = """INSERT INTO vectors (space, kind, key, vector)
                     SELECT :space, :kind, value, substr(:matrix, key * :size + 1, :size)
                     FROM json_each(:given)"""
            size, keys = matrix[0].nbytes, encode(list(vectors))
            self._run(sql, kind=kind, matrix=matrix.tobytes(), size=size, given=keys)


def _edge_key(edge: EdgeId) -> str:
    return edge.source + edge.target + edge.type + (edge.variant and f"\n{edge.variant}")


@lru_cache(maxsize=65536)
def _token(term: str) -> str:
    """Index a checksum: FTS5 keeps deleted words for a while, and it has a query syntax."""
    return f"t{crc32(term.encode()):x}"
