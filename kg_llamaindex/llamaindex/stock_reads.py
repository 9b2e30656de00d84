"""The reads of LlamaIndex's `PropertyGraphStore`, on the store contract."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

from llama_index.core.graph_stores.types import TRIPLET_SOURCE_KEY, LabelledNode, Triplet
from llama_index.core.vector_stores.types import VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

from kg_llamaindex.claims import is_manual
from kg_llamaindex.derivation.embeddings import check_size
from kg_llamaindex.errors import InputError
from kg_llamaindex.llamaindex import views
from kg_llamaindex.schema.spelling import type_key
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity, passage_key
from kg_llamaindex.storage.lookup import find_entities, find_passages, with_headers
from kg_llamaindex.vectors import unit

logger = logging.getLogger(__name__)

_RANK_AMONG = 2000


def nodes(
    reader: Reader, properties: Mapping[str, Any] | None, ids: Sequence[str] | None
) -> list[LabelledNode]:
    """Return the entities and chunks that have one of the ids and all of the properties."""
    wanted = dict(properties or {})
    chunk = wanted.pop(TRIPLET_SOURCE_KEY, None)
    found: list[LabelledNode]
    if chunk is not None:
        keys = [passage.key for passage in find_passages(reader, [str(chunk)]).values()]
        mentioned = reader.entities([*chain(*reader.mentioned_in(keys).values())])
        among = mentioned.keys() if ids is None else entities_named(reader, ids).keys()
        found = [views.entity_node(e, chunk) for e in _by_id(mentioned.values()) if e.key in among]
    else:
        if ids is None:
            entities = _by_id(reader.all_entities())
            headers = (h for _, h in records.HEADERS.scan(reader) if not is_manual(h.id))
            keys = [passage_key(header.id, id_) for header in headers for id_ in header.chunks]
            passages = sorted(reader.passages(keys).values(), key=lambda p: (p.document, p.start))
        else:
            entities = list(entities_named(reader, ids).values())
            passages = list(find_passages(reader, ids).values())
        found = [views.entity_node(entity) for entity in entities]
        found += [views.chunk_node(*pair) for pair in with_headers(reader, passages)]
    return [node for node in found if _has(node, wanted)]


def entities_named(reader: Reader, names: Iterable[str]) -> dict[str, Entity]:
    """Return the entities that have these ids, names or aliases, by key."""
    return {e.key: e for group in find_entities(reader, names).values() for e in group}


def triplets(
    reader: Reader,
    entity_names: Sequence[str] | None,
    relation_names: Sequence[str] | None,
    properties: Mapping[str, Any] | None,
    ids: Sequence[str] | None,
) -> list[Triplet]:
    """Return the triplets that pass every filter that is given."""
    touching = [
        reader.edges_at(entities_named(reader, names))
        for names in (entity_names, ids)
        if names is not None
    ]
    edges: Iterable[Edge] = (
        reader.edges(set.intersection(*touching)).values() if touching else reader.all_edges()
    )
    if relation_names is not None:
        types = set(map(type_key, relation_names))
        edges = (edge for edge in edges if type_key(edge.id.type) in types)
    found = views.triplets(reader, list(edges))
    kept = (t for t in found if not properties or any(_has(part, properties) for part in t))
    return sorted(kept, key=lambda t: (t[0].id, t[1].label, t[2].id))


def neighbourhood(
    reader: Reader, starts: Sequence[str], depth: int, limit: int, ignored: Collection[str]
) -> list[Triplet]:
    """Return the edges within `depth` steps: nearest first, each entity's best in turn."""
    skipped = set(map(type_key, ignored))
    frontier = list(entities_named(reader, starts))
    seen, found = set(frontier), dict[EdgeId, Edge]()
    for _ in range(depth):
        step = {
            e for e in reader.edges_at(frontier) if type_key(e.type) not in skipped
        } - found.keys()
        edges = reader.edges(_in_turn(sorted(step), frontier)[: max(limit, _RANK_AMONG)])
        best = sorted(edges, key=lambda e: (-edges[e].sources, -(edges[e].lead.confidence or 0), e))
        room = limit - len(found)
        found |= {edge: edges[edge] for edge in _in_turn(best, frontier)[:room]}
        if len(step) > room:
            logger.warning("%d edges were left out. Raise limit=%d.", len(step) - room, limit)
            break
        frontier = sorted({key for edge in step for key in (edge.source, edge.target)} - seen)
        seen.update(frontier)
    return views.triplets(reader, found.values())


def nearest(reader: Reader, query: VectorStoreQuery) -> tuple[list[LabelledNode], list[float]]:
    """Return the entities nearest the query's embedding that pass its filters, with cosines."""
    if query.query_embedding is None:
        raise InputError("A vector query needs query_embedding.")
    vector, wanted = unit(query.query_embedding), query.similarity_top_k
    check_size(len(vector), records.settings_of(reader))
    limit = wanted
    while True:
        scored = reader.nearest("entity", vector, limit)
        entities = reader.entities([key for key, _ in scored])
        found = {key: views.entity_node(entity) for key, entity in entities.items()}
        described = {key: _described(node) for key, node in found.items()}
        passes = build_metadata_filter_fn(described.__getitem__, query.filters)
        kept = [(found[key], score) for key, score in scored if passes(key)][:wanted]
        if len(kept) >= wanted or len(scored) < limit:
            return [node for node, _ in kept], [score for _, score in kept]
        limit *= 8


def _in_turn(edges: Sequence[EdgeId], entities: Sequence[str]) -> list[EdgeId]:
    """Interleave each entity's edges, so that a hub does not crowd out the others."""
    own = defaultdict(list)
    for edge in edges:
        own[edge.source].append(edge)
        own[edge.target].append(edge)
    rounds = zip_longest(*(own[key] for key in entities))
    return list(dict.fromkeys(filter(None, chain.from_iterable(rounds))))


def _by_id(entities: Iterable[Entity]) -> list[Entity]:
    return sorted(entities, key=lambda entity: entity.id)


def _described(item: Any) -> dict[str, Any]:
    own = {"name": item.name} if hasattr(item, "name") else {}
    return {"label": item.label, **own, **item.properties}


def _has(item: Any, properties: Mapping[str, Any]) -> bool:
    described = _described(item)
    return all(key in described and described[key] == value for key, value in properties.items())
