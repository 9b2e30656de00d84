"""The reply cache of a Neo4j store. It takes no lock on the namespace."""

from collections.abc import Collection
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.storage.neo4j.connection import Connection
from kg_llamaindex.storage.neo4j.layout import Space
from kg_llamaindex.storage.neo4j.reads import under

_HELD = """UNWIND $documents AS document
    MATCH (n:KgReply {kg_owner: $prefix + document}) USING INDEX SEEK n:KgReply(kg_owner) """


class Neo4jReplies:
    """One node for each reply and document."""

    def __init__(self, connection: Connection, space: Space) -> None:
        self._connection, self._prefix = connection, space.prefix

    def get(self, request: str, document: str) -> str | None:
        query = under("KgReply", "$start") + (
            "RETURN n.data, n.kg_owner = $prefix + $document AS own ORDER BY own DESC LIMIT 1"
        )
        found = self._run(query, False, start=f"{self._prefix}{request}/", document=document)
        if found and document and not found[0][1]:
            self.put(request, document, found[0][0])
        return found[0][0] if found else None

    def put(self, request: str, document: str, reply: str) -> None:
        query = """MERGE (n:KgReply {kg_uid: $prefix + $request + '/' + $document})
                   SET n.kg_owner = $prefix + $document, n.data = $reply"""
        self._run(query, True, request=request, document=document, reply=reply)

    def forget(self, documents: Collection[str]) -> None:
        query = f"{_HELD}DETACH DELETE n"
        for batch in batches(documents, 200):
            self._run(query, True, documents=batch)

    def held_for(self, documents: Collection[str]) -> list[tuple[str, str, str]]:
        query = f"{_HELD}RETURN split(n.kg_uid, '/')[1], document, n.data"
        return list(map(tuple, self._run(query, False, documents=list(documents))))

    def documents(self) -> set[str]:
        found = self._run(under("KgReply") + "RETURN DISTINCT n.kg_owner", False)
        return {owner.removeprefix(self._prefix) for (owner,) in found}

    def _run(self, query: str, write: bool, **values: Any) -> list[Any]:
        run = self._connection.write if write else self._connection.run
        return run(query, {"prefix": self._prefix, **values})
