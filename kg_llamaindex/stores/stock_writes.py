"""The writes of LlamaIndex's `PropertyGraphStore`, as changes to claims."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from llama_index.core.graph_stores.types import (
    TRIPLET_SOURCE_KEY,
    ChunkNode,
    EntityNode,
    LabelledNode,
    Relation,
)
from llama_index.core.schema import BaseNode, MetadataMode, NodeRelationship
from msgspec.structs import replace

from kg_llamaindex.claims import MANUAL_SOURCE, Chunk, Claim, Extraction, Mention, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Changes, Writer
from kg_llamaindex.derivation.curation import ledger_key
from kg_llamaindex.derivation.deriver import Deriver, registry_of
from kg_llamaindex.derivation.graph import EdgeId, document_key, document_of, passage_key
from kg_llamaindex.derivation.lookup import all_evidence, find_entities, find_passages, parts_of
from kg_llamaindex.derivation.projection import placed
from kg_llamaindex.derivation.reading import enrolled, read
from kg_llamaindex.derivation.records import Inference
from kg_llamaindex.derivation.vectors import Vectors
from kg_llamaindex.documents.sources import new_source
from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.nodes import FAILURE_KEY, ClaimReader
from kg_llamaindex.providers.embedder import Vector, unit
from kg_llamaindex.rules.candidate import Rule
from kg_llamaindex.schema.spelling import type_key

_MANUAL = Source(MANUAL_SOURCE, "", (Chunk(MANUAL_SOURCE, 0, 0),))
_STRUCTURAL = {relationship.name for relationship in NodeRelationship}


def chunk_source(node: BaseNode | ChunkNode) -> Source:
    """Return a chunk that stands for a document."""
    if isinstance(node, ChunkNode):
        source = new_source(node.id, node.text, node.properties, MAX_DOCUMENT_LENGTH)
        parent, failure = node.properties.get("ref_doc_id"), None
    else:
        metadata = {key: value for key, value in node.metadata.items() if key != FAILURE_KEY}
        text, hidden = node.get_content(MetadataMode.NONE), node.excluded_llm_metadata_keys
        source = new_source(node.node_id, text, metadata, MAX_DOCUMENT_LENGTH, hidden)
        parent, failure = node.ref_doc_id, node.metadata.get(FAILURE_KEY)
    chunk = Chunk(source.id, 0, len(source.text), Extraction(failure=failure and str(failure)))
    return replace(source, chunks=(chunk,), parent=parent and str(parent))


class Edit:
    """Collects changes to the claims of some documents, and derives them in one step."""

    def __init__(self, writer: Writer, rules: Sequence[Rule]) -> None:
        self._writer, self._rules = writer, rules
        self._sources: dict[str, Source | None] = {}
        self._readers: dict[tuple[str, str], tuple[ClaimReader, list[Claim]]] = {}
        self._homes: dict[str, tuple[str, str]] = {}
        self._passage_vectors: dict[str, Vector] = {}
        self._embedded: list[tuple[str, Mention, Vector]] = []

    def put_chunks(self, chunks: Sequence[tuple[Source, list[float] | None]]) -> None:
        """Store chunks. One whose text is unchanged keeps its claims."""
        stored = find_passages(self._writer, [source.id for source, _ in chunks])
        self._load(document_key(source.id) for source, _ in chunks)
        for source, embedding in chunks:
            key, held = document_key(source.id), stored.get(source.id)
            if held and held.document != source.id:
                raise InputError(
                    f"The chunk {source.id!r} is part of {held.document!r}. Insert that again."
                )
            if (old := self._sources[key]) and old.text == source.text and held:
                failure = source.chunks[0].extraction.failure
                kept = replace(old.chunks[0].extraction, failure=failure)
                source = replace(source, chunks=(replace(old.chunks[0], extraction=kept),))
            elif old:
                # Its key is the same, so the old text's vector and terms have to go first.
                Deriver(self._writer, self._rules).update({key: None})
            self._sources[key], self._homes[source.id] = source, (key, source.id)
            if embedding is not None:
                self._passage_vectors[passage_key(source.id, source.id)] = unit(embedding)

    def put_entities(self, nodes: Sequence[EntityNode]) -> None:
        """Store each entity as a mention in the chunk that it names, or in the manual source."""
        self._find_homes(node.properties.get(TRIPLET_SOURCE_KEY) for node in nodes)
        for node in nodes:
            home = self._home(node.properties.get(TRIPLET_SOURCE_KEY))
            reader, _ = self._reader(home)
            mention = reader.mentions[reader.add(node)]
            if node.embedding is not None:
                self._embedded.append((home[0], mention, unit(node.embedding)))

    def put_relations(self, relations: Sequence[Relation]) -> None:
        """Store each relation as a claim, in place of an equal one with the same evidence."""
        self._find_homes(
            id_
            for item in relations
            for id_ in (item.properties.get(TRIPLET_SOURCE_KEY), item.source_id, item.target_id)
        )
        for item in relations:
            chunks = [end for end in (item.source_id, item.target_id) if end in self._homes]
            if not chunks:
                reader, claims = self._reader(self._home(item.properties.get(TRIPLET_SOURCE_KEY)))
                claim = reader.claim(item)
                claims[:] = [*(c for c in claims if _identity(c) != _identity(claim)), claim]
            elif len(chunks) == 1 and item.label not in _STRUCTURAL:
                other = item.target_id if chunks[0] == item.source_id else item.source_id
                self._reader(self._homes[chunks[0]])[0].end(other)

    def delete_entities(self, keys: Collection[str]) -> None:
        """Remove every mention of these entities, and the claims that point at them."""
        passages = self._writer.mentioning(keys).values()
        documents = {document_of(passage) for group in passages for passage in group}
        policy = Deriver(self._writer, self._rules).policy
        for key, ledger in records.LEDGERS.get(self._writer, documents).items():
            if source := self._source(key):
                reading = read(source, policy)
                named, chunks = reading.naming.named, []
                for chunk, screened in zip(source.chunks, reading.judgement.screened, strict=True):
                    doomed = {
                        position
                        for position, m in enumerate(screened.mentions)
                        if not m.defect and ledger.refs[named[m.name, m.type].ref] in keys
                    }
                    chunks.append(replace(chunk, extraction=_without(chunk.extraction, doomed)))
                self._sources[key] = replace(source, chunks=tuple(chunks))

    def delete_claims(self, types: Collection[str], properties: Mapping[str, Any] | None) -> None:
        """Remove the claims of these types, and those that have all these properties."""
        schema = records.settings_of(self._writer).schema
        keys = {type_key(schema.relation_type(name) or name) for name in types}

        def stays(claim: Claim | Inference) -> bool:
            if properties and all(claim.properties.get(k) == v for k, v in properties.items()):
                return False
            label = schema.relation_type(claim.type) or claim.type
            return keys.isdisjoint(
                map(type_key, (label, schema.relation(label).inverse_of or label))
            )

        curated = records.CURATED.scan(self._writer)
        doomed = [key for key, item in curated if isinstance(item, Inference) and not stays(item)]
        Deriver(self._writer, self._rules).curate(dict.fromkeys(doomed))
        for key, stored in records.SOURCES.scan(self._writer):
            source = self._sources.get(key, stored)
            if source and (kept := _filtered(source, stays)) != source:
                self._sources[key] = kept

    def delete_edges(self, edges: Collection[EdgeId]) -> None:
        """Remove the claims that these edges rest on."""
        writer, deriver = self._writer, Deriver(self._writer, self._rules)
        stored, schema = writer.edges(edges).values(), deriver.policy.schema
        documents = {
            document_key(item.document) for e in stored for item in all_evidence(writer, e)
        }
        inferred = {ledger_key(key): key for key, _ in records.CURATED.scan(writer)}
        ledgers = records.LEDGERS.get(writer, inferred)
        deriver.curate(
            {
                inferred[k]: None
                for k, own in ledgers.items()
                if own.edges and own.edges[0][0] in edges
            }
        )
        for key in documents:
            if not (source := self._source(key)):
                continue
            registry = registry_of(writer)
            reading = enrolled(registry, read(source, deriver.policy), schema)
            roots = {ref: registry.root(ref) for ref in reading.names()}
            stays = (outcome not in edges for _, _, outcome in placed(reading, roots, schema))
            self._sources[key] = _filtered(source, partial(_next_of, stays))

    def delete_chunks(self, ids: Collection[str], ref_doc_ids: Collection[str] = ()) -> None:
        """Remove documents, given by their ids or by all of their chunks."""
        passages = find_passages(self._writer, ids).values()
        for key, header in records.HEADERS.get(
            self._writer, {document_of(p.key) for p in passages}
        ).items():
            if not set(header.chunks) <= set(ids):
                raise InputError(
                    f"A chunk of {header.id!r} cannot be deleted alone, as evidence counts from "
                    "the document's start. Insert the edited document, or delete all of it."
                )
            self._sources[key] = None
        self._sources |= dict.fromkeys(map(document_key, ref_doc_ids))
        self._sources |= dict.fromkeys(parts_of(self._writer, ref_doc_ids))

    def finish(self) -> list[str]:
        """Derive the changed documents, and return the keys of those that are gone."""
        for (key, chunk_id), (reader, claims) in self._readers.items():
            source = self._sources[key] or _MANUAL
            said = {"mentions": tuple(reader.mentions), "claims": tuple(claims)}
            chunks = tuple(
                replace(c, extraction=replace(c.extraction, **said)) if c.id == chunk_id else c
                for c in source.chunks
            )
            self._sources[key] = replace(source, chunks=chunks)
        if self._sources.get(document_key(MANUAL_SOURCE)) == _MANUAL:
            self._sources[document_key(MANUAL_SOURCE)] = None
        deriver = Deriver(self._writer, self._rules, Vectors(self._passage_vectors))
        readings = {key: read(s, deriver.policy) if s else None for key, s in self._sources.items()}
        deriver.update(readings)

        changes = Changes()
        ledgers = records.LEDGERS.get(self._writer, {key for key, _, _ in self._embedded})
        for key, mention, vector in self._embedded:
            kind = mention.type and deriver.policy.schema.entity_type(mention.type)
            if (reading := readings[key]) and (
                named := reading.naming.named.get((mention.name, kind))
            ):
                changes.entity_vectors[ledgers[key].refs[named.ref]] = vector
        deriver.check_sizes(changes)
        self._writer.apply(changes)
        return [key for key, source in self._sources.items() if source is None]

    def _load(self, keys: Iterable[str]) -> None:
        wanted = set(keys) - self._sources.keys()
        found = records.SOURCES.get(self._writer, wanted)
        self._sources |= {key: found.get(key) for key in wanted}

    def _source(self, key: str) -> Source | None:
        self._load([key])
        return self._sources[key]

    def _find_homes(self, ids: Iterable[Any]) -> None:
        for id_, passage in find_passages(
            self._writer, {i for i in ids if isinstance(i, str)}
        ).items():
            self._homes.setdefault(id_, (document_of(passage.key), id_))
        self._load(key for key, _ in self._homes.values())

    def _home(self, chunk_id: Any) -> tuple[str, str]:
        return self._homes.get(str(chunk_id), (document_key(MANUAL_SOURCE), MANUAL_SOURCE))

    def _reader(self, home: tuple[str, str]) -> tuple[ClaimReader, list[Claim]]:
        if home not in self._readers:
            source = self._source(home[0]) or _MANUAL
            chunk = next(chunk for chunk in source.chunks if chunk.id == home[1])
            text, said = source.text[chunk.start : chunk.end], chunk.extraction
            reader = ClaimReader(text, source.metadata, said.mentions, self._known)
            self._readers[home] = reader, list(said.claims)
        return self._readers[home]

    def _known(self, name: str) -> Mention | None:
        found = find_entities(self._writer, [name])[name]
        if len(found) != 1:
            return None
        return Mention(name if name in found[0].forms else found[0].name, found[0].type)


def split_nodes(nodes: Sequence[LabelledNode]) -> tuple[list[ChunkNode], list[EntityNode]]:
    """Separate chunks from entities."""
    if odd := [node for node in nodes if not isinstance(node, ChunkNode | EntityNode)]:
        raise InputError(f"Cannot store a {type(odd[0]).__name__}. Use EntityNode or ChunkNode.")
    chunks = [node for node in nodes if isinstance(node, ChunkNode)]
    return chunks, [node for node in nodes if isinstance(node, EntityNode)]


def _identity(claim: Claim) -> tuple[Any, ...]:
    return claim.source, claim.type, claim.target, claim.spans


def _next_of(verdicts: Iterator[bool], _: Claim) -> bool:
    return next(verdicts)


def _filtered(source: Source, stays: Callable[[Claim], bool]) -> Source:
    chunks = (
        replace(
            c, extraction=replace(c.extraction, claims=tuple(filter(stays, c.extraction.claims)))
        )
        for c in source.chunks
    )
    return replace(source, chunks=tuple(chunks))


def _without(extraction: Extraction, doomed: Collection[int]) -> Extraction:
    kept = [position for position in range(len(extraction.mentions)) if position not in doomed]
    moved: dict[int | str, int] = {old: new for new, old in enumerate(kept)}
    claims = tuple(
        replace(c, source=moved.get(c.source, c.source), target=moved.get(c.target, c.target))
        for c in extraction.claims
        if c.source not in doomed and c.target not in doomed
    )
    return replace(
        extraction, mentions=tuple(extraction.mentions[at] for at in kept), claims=claims
    )
