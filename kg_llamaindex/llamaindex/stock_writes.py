"""The writes of LlamaIndex's `PropertyGraphStore`, as changes to claims."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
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

from kg_llamaindex.claims import Chunk, Claim, Extraction, Mention, Source, is_manual
from kg_llamaindex.derivation.assessment import assess, enrolled, policy_of, registry_of
from kg_llamaindex.derivation.curated import ledger_key
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.derivation.events import Events
from kg_llamaindex.derivation.placing import Wishes, placed
from kg_llamaindex.derivation.replacement import Replacement
from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.derivation.rules.judge import Policy
from kg_llamaindex.documents.sources import new_source
from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.nodes import FAILURE_KEY, RECEIPT_KEY, ClaimReader
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.schema.spelling import type_key
from kg_llamaindex.storage import manual, records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, document_key, document_of, passage_key
from kg_llamaindex.storage.lookup import (
    all_evidence,
    fact_decisions,
    find_entities,
    find_passages,
    parts_of,
)
from kg_llamaindex.storage.records import Inference
from kg_llamaindex.vectors import Vector, unit

_STRUCTURAL = {relationship.name for relationship in NodeRelationship}


def chunk_source(node: BaseNode | ChunkNode) -> Source:
    """Return a chunk that stands for a document."""
    if isinstance(node, ChunkNode):
        source = new_source(node.id, node.text, node.properties, MAX_DOCUMENT_LENGTH)
        parent, failure = node.properties.get("ref_doc_id"), None
    else:
        metadata = {
            key: value
            for key, value in node.metadata.items()
            if key not in (FAILURE_KEY, RECEIPT_KEY)
        }
        text, hidden = node.get_content(MetadataMode.NONE), node.excluded_llm_metadata_keys
        source = new_source(node.node_id, text, metadata, MAX_DOCUMENT_LENGTH, hidden)
        parent, failure = node.ref_doc_id, node.metadata.get(FAILURE_KEY)
    chunk = Chunk(source.id, 0, len(source.text), Extraction(failure=failure and str(failure)))
    return replace(source, chunks=(chunk,), parent=parent and str(parent))


def apply_edit(
    graph: StoredGraph, change: Callable[["Edit", Reader], None], size: int | None = None
) -> None:
    """Make the changes in one transaction. `size` is that of any vectors."""

    def plan(reader: Reader) -> Replacement:
        edit = Edit(reader, graph.rules)
        change(edit, reader)
        return edit.finish()

    graph.replace(plan, size)


class Edit:
    """Collects changes to the claims of some documents."""

    def __init__(self, stored: Reader, rules: Sequence[Rule]) -> None:
        self._stored, self._rules = stored, rules
        self._sources: dict[str, Source | None] = {}
        self._readers: dict[tuple[str, str], tuple[ClaimReader, list[Claim]]] = {}
        self._homes: dict[str, tuple[str, str]] = {}
        self._passage_vectors: dict[str, Vector] = {}
        self._embedded: list[tuple[str, Mention, Vector]] = []
        self._afresh, self._inferences = list[str](), list[str]()
        self._placed: defaultdict[str, set[str]] = defaultdict(set)
        self._last = 0

    @cached_property
    def _policy(self) -> Policy:
        return policy_of(records.settings_of(self._stored), self._rules)

    def put_chunks(self, chunks: Sequence[tuple[Source, list[float] | None]]) -> None:
        """Store chunks. One whose text is unchanged keeps its claims."""
        stored = find_passages(self._stored, [source.id for source, _ in chunks])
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
                self._afresh.append(key)
            self._sources[key], self._homes[source.id] = source, (key, source.id)
            if embedding is not None:
                self._passage_vectors[passage_key(source.id, source.id)] = unit(embedding)

    def put_entities(self, nodes: Sequence[EntityNode]) -> None:
        """Store each entity as a mention in the chunk that it names, or in the manual source."""
        self._find_homes(node.properties.get(TRIPLET_SOURCE_KEY) for node in nodes)
        for node in nodes:
            home = self._home(node.properties.get(TRIPLET_SOURCE_KEY), node.name)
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
                chunk, ends = (
                    item.properties.get(TRIPLET_SOURCE_KEY),
                    (item.source_id, item.target_id),
                )
                reader, claims = self._reader(self._home(chunk, *ends))
                claim = reader.claim(item)
                claims[:] = [*(c for c in claims if _identity(c) != _identity(claim)), claim]
            elif len(chunks) == 1 and item.label not in _STRUCTURAL:
                other = item.target_id if chunks[0] == item.source_id else item.source_id
                self._reader(self._homes[chunks[0]])[0].end(other)

    def delete_entities(self, keys: Collection[str]) -> None:
        """Remove every mention of these entities, and the claims that point at them."""
        passages = self._stored.mentioning(keys).values()
        documents = {document_of(passage) for group in passages for passage in group}
        for key, ledger in records.LEDGERS.get(self._stored, documents).items():
            if source := self._source(key):
                assessment = assess(source, self._policy)
                named, chunks = assessment.naming.named, []
                for chunk, screened in zip(
                    source.chunks, assessment.judgement.screened, strict=True
                ):
                    doomed = {
                        position
                        for position, m in enumerate(screened.mentions)
                        if not m.defect and ledger.refs[named[m.name, m.type].ref] in keys
                    }
                    chunks.append(replace(chunk, extraction=_without(chunk.extraction, doomed)))
                self._sources[key] = replace(source, chunks=tuple(chunks))

    def delete_claims(self, types: Collection[str], properties: Mapping[str, Any] | None) -> None:
        """Remove the claims of these types, and those that have all these properties."""
        schema = records.settings_of(self._stored).schema
        keys = {type_key(schema.relation_type(name) or name) for name in types}

        def stays(claim: Claim | Inference) -> bool:
            if properties and all(claim.properties.get(k) == v for k, v in properties.items()):
                return False
            label = schema.relation_type(claim.type) or claim.type
            return keys.isdisjoint(
                map(type_key, (label, schema.relation(label).inverse_of or label))
            )

        curated = records.CURATED.scan(self._stored)
        self._inferences += [k for k, i in curated if isinstance(i, Inference) and not stays(i)]
        for key, stored in records.SOURCES.scan(self._stored):
            source = self._sources.get(key, stored)
            if source and (kept := _filtered(source, stays)) != source:
                self._sources[key] = kept

    def delete_edges(self, edges: Collection[EdgeId]) -> None:
        """Remove the claims that these edges rest on."""
        view, schema = self._stored, self._policy.schema
        stored = view.edges(edges).values()
        documents = {document_key(item.document) for e in stored for item in all_evidence(view, e)}
        inferred = {ledger_key(key): key for key, _ in records.CURATED.scan(view)}
        ledgers = records.LEDGERS.get(view, inferred)
        self._inferences += [
            inferred[key] for key, own in ledgers.items() if own.edges and own.edges[0][0] in edges
        ]
        for key in documents:
            if not (source := self._source(key)):
                continue
            registry = registry_of(view)
            assessment = enrolled(registry, assess(source, self._policy), schema)
            roots = {ref: registry.root(ref) for ref in assessment.names()}
            wishes = Wishes(fact_decisions(view), registry, schema)
            outcomes = [one.outcome for one in placed(assessment, roots, schema, wishes)]
            events = Events(view, (one for one in outcomes if isinstance(one, EdgeId)), schema)
            stays = (not isinstance(o, EdgeId) or events.edge(o) not in edges for o in outcomes)
            self._sources[key] = _filtered(source, partial(_next_of, stays))

    def delete_chunks(self, ids: Collection[str], ref_doc_ids: Collection[str] = ()) -> None:
        """Remove documents, given by their ids or by all of their chunks."""
        passages = find_passages(self._stored, ids).values()
        for key, header in records.HEADERS.get(
            self._stored, {document_of(p.key) for p in passages}
        ).items():
            if not set(header.chunks) <= set(ids):
                raise InputError(
                    f"A chunk of {header.id!r} cannot be deleted alone, as evidence counts from "
                    "the document's start. Insert the edited document, or delete all of it."
                )
            self._sources[key] = None
        self._sources |= dict.fromkeys(map(document_key, ref_doc_ids))
        self._sources |= dict.fromkeys(parts_of(self._stored, ref_doc_ids))

    def finish(self) -> Replacement:
        """Return the changed documents."""
        for (key, chunk_id), (reader, claims) in self._readers.items():
            source = self._sources[key] or manual.blank(chunk_id)
            said = {"mentions": tuple(reader.mentions), "claims": tuple(claims)}
            chunks = tuple(
                replace(c, extraction=replace(c.extraction, **said)) if c.id == chunk_id else c
                for c in source.chunks
            )
            self._sources[key] = replace(source, chunks=chunks)
        for key, left in self._sources.items():
            if left and is_manual(left.id) and left == manual.blank(left.id):
                self._sources[key] = None
        return Replacement(
            self._sources,
            vectors=Vectors(self._passage_vectors),
            mention_vectors=self._embedded,
            afresh=self._afresh,
            dropped_inferences=self._inferences,
        )

    def _load(self, keys: Iterable[str]) -> None:
        wanted = set(keys) - self._sources.keys()
        found = records.SOURCES.get(self._stored, wanted)
        self._sources |= {key: found.get(key) for key in wanted}

    def _source(self, key: str) -> Source | None:
        self._load([key])
        return self._sources[key]

    def _find_homes(self, ids: Iterable[Any]) -> None:
        for id_, passage in find_passages(
            self._stored, {i for i in ids if isinstance(i, str)}
        ).items():
            self._homes.setdefault(id_, (document_of(passage.key), id_))
        self._load(key for key, _ in self._homes.values())

    def _home(self, chunk_id: Any, *names: str) -> tuple[str, str]:
        """With no chunk, that is a manual document that has the names already, or the newest."""
        if home := self._homes.get(str(chunk_id)):
            return home
        self._last = self._last or manual.last_number(self._stored)
        placed = set.intersection(*(self._placed[name] for name in names))
        id_ = min(placed, key=lambda id_: (len(id_), id_), default=None)
        id_ = id_ or next(iter(manual.naming_all(self._stored, names, self._last)), None)
        while not id_:
            newest = manual.manual_id(self._last)
            reader, claims = self._reader((document_key(newest), newest))
            is_full = max(len(reader.mentions), len(claims)) >= manual.CAPACITY
            self._last, id_ = self._last + is_full, None if is_full else newest
        for name in names:
            self._placed[name].add(id_)
        return document_key(id_), id_

    def _reader(self, home: tuple[str, str]) -> tuple[ClaimReader, list[Claim]]:
        if home not in self._readers:
            source = self._source(home[0]) or manual.blank(home[1])
            chunk = next(chunk for chunk in source.chunks if chunk.id == home[1])
            text, said = source.text[chunk.start : chunk.end], chunk.extraction
            reader = ClaimReader(text, source.metadata, said.mentions, self._known)
            self._readers[home] = reader, list(said.claims)
        return self._readers[home]

    def _known(self, name: str) -> Mention | None:
        for document in sorted(self._placed.get(name, ())):  # Written, and not yet stored.
            for mention in self._readers[document_key(document), document][0].mentions:
                if mention.name == name:
                    return Mention(name, mention.type)
        found = find_entities(self._stored, [name])[name]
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
