"""The writes of the store contract in Cypher."""

from collections.abc import Iterator, Mapping
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.storage.contract import Changes
from kg_llamaindex.storage.elements import document_of
from kg_llamaindex.storage.neo4j.known import Known, Remembering
from kg_llamaindex.storage.neo4j.layout import GRAPH_LABELS, VECTOR_LABELS, Space
from kg_llamaindex.storage.neo4j.reads import IN_STATE, Run, each, edge_between, seek, under

Page = dict[str, list[Any]]

PAGE_ROWS = 10_000


def _deleting(label: str) -> dict[str, str]:
    links = seek("n", label, "row", "-[r]-()") + "WHERE r.kg_space = $space DELETE r"
    # Another application may have linked to the node. Its relationship stays, on an empty node.
    node = f"""{seek("n", label, "row")}WITH n, EXISTS {{ (n)--() }} AS is_held
        CALL (n, is_held) {{ WITH n WHERE is_held SET n = {{}} REMOVE n:$(labels(n)) }}
        CALL (n, is_held) {{ WITH n WHERE NOT is_held DELETE n }}"""
    return {f"unlink{label}": links, f"delete{label}": node}


_DELETIONS = {
    "deleted_edges": f"{edge_between('row')}DELETE r",
    "deleted_mentions": seek("c", "KgChunk", "row[0]", "-[r:MENTIONS]->(e)")
    + "WHERE e.kg_uid ENDS WITH row[1] AND r.kg_space = $space DELETE r",
    **{name: part for label in GRAPH_LABELS for name, part in _deleting(label).items()},
    "deleteKgRecord": _deleting("KgRecord")["deleteKgRecord"],
    "passages": f"{seek('n', 'KgChunk', 'row[0]')}SET n += row[1]",
}
"""These take something away from a document that a reader may have begun on."""

_ADDITIONS = {
    "records": "MERGE (n:KgRecord {kg_uid: $prefix + row[0]}) SET n.data = row[1]",
    "documents": "MERGE (n:KgDocument {kg_uid: $prefix + row[0]}) SET n += $marks, n.id = row[1]",
    "new_passages": seek("d", "KgDocument", "row[0]")
    + "CREATE (d)-[r:HAS_CHUNK]->(n:KgChunk) SET r = $marks, n = row[1]",
    "new_entities": "CREATE (n:KgEntity) SET n = row SET n:$(row.kg_labels)",
    "entities": seek("n", "KgEntity", "row[0]")
    + """FOREACH (key IN coalesce(n.kg_keys, []) | REMOVE n[key])
        REMOVE n:$([label IN n.kg_labels WHERE NOT label IN row[1].kg_labels])
        SET n += row[1] SET n:$(row[1].kg_labels)""",
    "new_mentions": seek("c", "KgChunk", "row[0]")
    + seek("e", "KgEntity", "row[1]")
    + "CREATE (c)-[r:MENTIONS]->(e) SET r = $marks",
    "new_edges": seek("s", "KgEntity", "row.ends[0]")
    + seek("t", "KgEntity", "row.ends[2]")
    + "CREATE (s)-[r:$(row.ends[1])]->(t) SET r = row.properties",
    "edges": f"{edge_between('row.ends')}SET r = row.properties",
    **{
        f"{kind}_vectors": seek("n", label, "row[0]")
        + "CALL db.create.setNodeVectorProperty(n, $embedding, row[1])"
        for kind, label in VECTOR_LABELS.items()
    },
}


class _Rows(list[Any]):
    """The driver formats each parameter for its debug log, on or not. With vectors that is slow."""

    def __repr__(self) -> str:
        return f"<{len(self)} rows>"


class Writing(Remembering):
    """Writes one namespace, whose lock is held. `is_additive` stays set while it only adds."""

    def __init__(self, run: Run, known: Known) -> None:
        super().__init__(run, known)
        self.is_additive = True

    def apply(self, changes: Changes) -> None:
        for page in self.pages(changes):
            self.send(page)

    def clear(self) -> None:
        self.is_additive = False
        while self.delete_some():
            pass
        self.known.forget()
        self.state.update(dict.fromkeys((*IN_STATE.values(), "dimensions")))

    def delete_some(self) -> bool:
        """Delete a batch of the graph or the records, and tell whether there was any."""
        for label in (*GRAPH_LABELS, "KgRecord"):
            query = f"{under(label)}RETURN substring(n.kg_uid, size($prefix)) LIMIT 1000"
            if keys := [key for (key,) in self._run(query)]:
                self.send(dict.fromkeys(_DELETIONS.keys() & _deleting(label), keys))
                return True
        return False

    def send(self, page: Page) -> None:
        """Make one page of changes, with a statement for each kind, as those are quick to plan."""
        for name, part in (_DELETIONS | _ADDITIONS).items():
            if name in page:
                self._run(each("rows") + part, lists={"rows": _Rows(page[name])}, **self._shared)

    def in_one(self, page: Page) -> tuple[str, dict[str, Any]]:
        """Return clauses for a page of additions. They are always the same, and so planned once."""
        calls = (f"CALL () {{ {each(name)}{part} }}\n" for name, part in _ADDITIONS.items())
        lists = {name: _Rows(page.get(name, ())) for name in _ADDITIONS}
        return "".join(calls), {"lists": lists} | self._shared | self.parameters

    @property
    def _shared(self) -> dict[str, Any]:
        return {"marks": self.space.marks, "embedding": self.space.embedding(self.dimensions or 0)}

    def pages(self, changes: Changes) -> Iterator[Page]:
        """Take note of changes, and yield their rows in the order in which to send them."""
        held = self.known.of("records")
        records = {k: data for k, data in changes.records.items() if held.get(k, "") != data}
        rows = _rows_of(changes, records, self.space)
        self.known.note(changes)
        self.state.update({IN_STATE[key]: records[key] for key in IN_STATE.keys() & records})
        for vector in (*changes.passage_vectors.values(), *changes.entity_vectors.values())[:1]:
            self.state["dimensions"] = len(vector)
        self.is_additive &= "settings/" not in records and not any(map(rows.get, _DELETIONS))
        named = ((name, row) for name in (*_DELETIONS, *_ADDITIONS) for row in rows[name])
        for batch in batches(named, PAGE_ROWS):
            page: Page = {}
            for name, row in batch:
                page.setdefault(name, []).append(row)
            yield page


def _rows_of(changes: Changes, records: Mapping[str, str | None], space: Space) -> Page:
    documents = [key for key, id_ in changes.documents.items() if id_ is None]
    doomed = (documents, changes.deleted_passages, changes.deleted_entities)
    return {
        "deleted_edges": list(map(list, changes.deleted_edges)),
        "deleted_mentions": changes.deleted_mentions,
        **{
            name: keys
            for label, keys in zip(GRAPH_LABELS, doomed, strict=True)
            for name in (f"unlink{label}", f"delete{label}")
        },
        "deleteKgRecord": [key for key, data in records.items() if data is None],
        "passages": [(passage.key, space.chunk_row(passage)) for passage in changes.passages],
        "records": [pair for pair in records.items() if pair[1] is not None],
        "documents": [pair for pair in changes.documents.items() if pair[1] is not None],
        "new_passages": [(document_of(p.key), space.chunk_row(p)) for p in changes.new_passages],
        "new_entities": [space.entity_row(entity) for entity in changes.new_entities],
        "entities": [(entity.key, space.entity_row(entity)) for entity in changes.entities],
        "new_mentions": changes.new_mentions,
        "new_edges": [space.edge_row(edge) for edge in changes.new_edges],
        "edges": [space.edge_row(edge) for edge in changes.edges],
        "passage_vectors": [(key, v.tolist()) for key, v in changes.passage_vectors.items()],
        "entity_vectors": [(key, v.tolist()) for key, v in changes.entity_vectors.items()],
    }
