"""Takes over a graph that one of LlamaIndex's own stores wrote. The original is only read."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from llama_index.core.graph_stores import SimplePropertyGraphStore
from llama_index.core.graph_stores.types import TRIPLET_SOURCE_KEY, ChunkNode, EntityNode, Relation
from llama_index.core.schema import NodeRelationship
from msgspec.structs import replace

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation.refiltering import Schema, check_compatible, ruled_by
from kg_llamaindex.errors import InputError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.llamaindex.stock_writes import Edit, apply_edit, chunk_source
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.locations import is_address, open_backend

_BATCH = 200
_BOOKKEEPING = ("_node_content", "_node_type", "doc_id", "document_id", "embedding", "id", "text")
_LINKS = ["MENTIONS", *(relationship.name for relationship in NodeRelationship)]
_RULES = ["no_self_loops", "evidence"]


@dataclass(frozen=True)
class Adoption:
    """What was taken over, and the edges that the rules would drop, each with its reason."""

    chunks: int
    relations: int
    without_source: int
    would_drop: list[dict[str, str]]
    failures: list[Failure]


class _Stock(NamedTuple):
    chunks: Iterable[ChunkNode]
    entities: Mapping[str, EntityNode]
    relations: Sequence[Relation]


def adopt(graph: StoredGraph, source: str | Path | None, schema: Schema) -> Adoption:
    """Read a Neo4j database or a `persist_dir` into a namespace, with the rules off."""
    where = str(source or graph.location)
    if not source and not is_address(where):
        raise InputError("Name the stock graph: a Neo4j address, or its persist_dir.")
    if not is_address(where):
        return _take(graph, _from_folder(Path(where)), schema)
    with (
        closing(open_backend(where, graph.namespace))
        if source
        else nullcontext(graph.backend) as server
    ):
        return _take(graph, _from_server(server), schema)


def _take(graph: StoredGraph, stock: _Stock, schema: Schema) -> Adoption:
    if not stock.entities and not stock.relations:
        raise InputError(
            "There is no graph of LlamaIndex's there. Check the path, or NEO4J_DATABASE."
        )
    is_used = bool(graph.counts()["documents"])
    if schema or not is_used:
        schema = schema or GraphSchema.load("open").replace(rules=_RULES)
        wanted = graph.backend.read(
            partial(ruled_by, schema=schema, rules=None if is_used else False)
        )
        graph.backend.read(partial(check_compatible, wanted=wanted))
        graph.settle(replace(wanted, embedder=wanted.embedder or graph.embedders.name))
    named: defaultdict[Any, list[str]] = defaultdict(list)
    stated: defaultdict[Any, list[Relation]] = defaultdict(list)
    for id_, entity in stock.entities.items():
        named[entity.properties.get(TRIPLET_SOURCE_KEY)].append(id_)
    for relation in stock.relations:
        stated[relation.properties.get(TRIPLET_SOURCE_KEY)].append(relation)
    # An entity holds a copy of the metadata of whichever chunk was written last.
    copied, count, failures = set[str](), 0, list[Failure]()

    def write(chunks: Sequence[tuple[Source, list[float] | None]], ids: Sequence[Any]) -> None:
        relations = [relation for id_ in ids for relation in stated[id_]]
        entities = [
            entity.model_copy(update={"properties": own | {TRIPLET_SOURCE_KEY: id_}})
            for id_ in ids
            for end in dict.fromkeys(
                [*named[id_], *(e for r in stated[id_] for e in (r.source_id, r.target_id))]
            )
            if (entity := stock.entities.get(end))
            for own in [
                {
                    k: v
                    for k, v in entity.properties.items()
                    if k not in copied and end in named[id_]
                }
            ]
        ]

        def change(edit: Edit, _: Reader) -> None:
            edit.put_chunks(chunks)
            edit.put_entities(entities)
            edit.put_relations(relations)

        vectors = [*(vector for _, vector in chunks), *(entity.embedding for entity in entities)]
        apply_edit(graph, change, next((len(vector) for vector in vectors if vector), None))
        for id_ in ids:
            del named[id_], stated[id_]

    for batch in batches(stock.chunks, _BATCH):
        sources = []
        for chunk in batch:
            copied.update(chunk.properties)
            try:
                sources.append((chunk_source(chunk), chunk.embedding))
            except InputError as error:
                failures.append(Failure(chunk.id[:200], str(error)))
        write(sources, [own.id for own, _ in sources])
        count += len(sources)
    homeless = sum(map(len, stated.values()))
    write([], list({*named, *stated}))
    would_drop = graph.refilter(rules=graph.rules or True, dry_run=True).lost
    return Adoption(count, len(stock.relations), homeless, would_drop, failures)


def _from_folder(folder: Path) -> _Stock:
    file = folder if folder.is_file() else folder / "property_graph_store.json"
    try:
        held = SimplePropertyGraphStore.from_dict(json.loads(file.read_bytes())).graph
        kept = file.with_name("default__vector_store.json")
        vectors = json.loads(kept.read_bytes())["embedding_dict"] if kept.is_file() else {}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{file} cannot be read as a stock graph ({type(error).__name__}). Name the "
            "persist_dir of a PropertyGraphIndex."
        ) from None
    nodes = held.nodes.values()
    relations = [r for r in held.relations.values() if r.label not in _LINKS]
    # The store makes an entity of a link's end, such as a document's id, if it has no such node.
    links = {end for r in held.relations.values() for end in (r.source_id, r.target_id)}
    links.difference_update(end for r in relations for end in (r.source_id, r.target_id))
    entities = {
        node.id: node.model_copy(update={"embedding": vectors.get(node.id, node.embedding)})
        for node in nodes
        if isinstance(node, EntityNode) and node.id not in links
    }
    chunks = [
        _chunk(node.id, node.text, node.properties, node.embedding)
        for node in nodes
        if isinstance(node, ChunkNode) and node.text
    ]
    return _Stock(chunks, entities, relations)


def _from_server(server: Any) -> _Stock:
    def rows(query: str, **values: Any) -> list[Any]:
        return list(server.connection.transact(lambda tx: list(tx.run(query, values)), write=False))

    def paged(label: str) -> Iterator[Any]:
        query = f"""MATCH (n:__Node__) WHERE n.id > $after AND {label}
            RETURN labels(n), properties(n) ORDER BY n.id LIMIT {_BATCH}"""
        after = ""
        while page := rows(query, after=after):
            yield from page
            after = page[-1][1]["id"]

    entities = {
        own["id"]: EntityNode(
            name=own.get("name", own["id"]),
            label=min(set(labels) - {"__Node__", "__Entity__", "Chunk"}, default="entity"),
            properties=_plain(own, (*_BOOKKEEPING, "name")),
            embedding=own.get("embedding"),
        )
        for labels, own in paged("n:__Entity__")
    }
    query = """MATCH (a:__Node__)-[r]->(b:__Node__) WHERE NOT type(r) IN $links
        RETURN a.id, type(r), b.id, properties(r) ORDER BY a.id, type(r), b.id"""
    relations = [
        Relation(label=kind, source_id=source, target_id=target, properties=_plain(own, ()))
        for source, kind, target, own in rows(query, links=_LINKS)
    ]
    chunks = paged("n:Chunk AND NOT n:__Entity__ AND n.text <> ''")
    return _Stock(
        (_chunk(c["id"], c["text"], c, c.get("embedding")) for _, c in chunks), entities, relations
    )


def _chunk(id_: str, text: str, properties: Mapping[str, Any], vector: Any) -> ChunkNode:
    own = _plain(properties, _BOOKKEEPING)
    if own.get("ref_doc_id") == "None":
        del own["ref_doc_id"]
    return ChunkNode(id_=id_, text=text, properties=own, embedding=vector)


def _plain(properties: Mapping[str, Any], left_out: Sequence[str]) -> dict[str, Any]:
    """Neo4j's own kinds of value, such as dates, become text."""
    kept = {key: value for key, value in properties.items() if key not in left_out}
    return dict(json.loads(json.dumps(kept, default=str)))
