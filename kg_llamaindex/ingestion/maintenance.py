"""Changes to a namespace that need no language model: settings, refiltering and removal."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend, Changes, Reader, Writer
from kg_llamaindex.derivation.copying import copy_over
from kg_llamaindex.derivation.curation import PENDING_REPLIES
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.derivation.graph import EdgeId, Entity, document_key
from kg_llamaindex.derivation.lookup import parts_of
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.derivation.vectors import Vectors
from kg_llamaindex.errors import ReadOnlyError, StoreError
from kg_llamaindex.providers.embedder import Vector
from kg_llamaindex.rules.candidate import Rule
from kg_llamaindex.schema.spelling import upper_snake
from kg_llamaindex.stores.sqlite.store import SQLiteBackend

Embed = Callable[[Sequence[str]], Sequence[Vector]]


@dataclass(frozen=True)
class Difference:
    """The edges that a change adds and removes, each with `source`, `type` and `target`.

    A lost edge has the `code` and `reason` of its rejection, unless it only changed its shape.
    """

    gained: list[dict[str, str]]
    lost: list[dict[str, str]]


class _RolledBackError(Exception):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference


def check_compatible(reader: Reader, wanted: Settings) -> Settings:
    """Return the stored settings, or raise if documents made with `wanted` could not join them."""
    stored = records.settings_of(reader)
    if not records.totals_of(reader).get("documents"):
        return stored
    if stored.schema.vocabulary != wanted.schema.vocabulary:
        raise StoreError(
            f"This namespace was built with other types than those of the schema "
            f"{wanted.schema.name!r} now. Run 'kg refilter --schema ...' (refilter) to judge the "
            "stored claims by the new ones at no cost, add --rebuild to extract everything again, "
            "or use another --namespace."
        )
    if stored.embedder not in (None, wanted.embedder):
        raise StoreError(
            f"This namespace was embedded with {stored.embedder}, whose vectors cannot be compared "
            f"with those of {wanted.embedder}. Use the former, or add --rebuild (rebuild=True), "
            "which reuses the language model's replies."
        )
    if wanted.asked_dimensions and stored.dimensions not in (None, wanted.asked_dimensions):
        raise StoreError(
            f"This namespace's vectors have {stored.dimensions} dimensions. Leave out "
            "--dimensions, or add --rebuild (rebuild=True), which reuses the model's replies."
        )
    return stored


def settle(
    backend: Backend, wanted: Settings, rules: Sequence[Rule], embed: Embed
) -> Difference | None:
    """Make `wanted` the namespace's settings. If its rules differ, apply them to what is stored."""

    def work(writer: Writer) -> Difference | None:
        stored = check_compatible(writer, wanted)
        if not records.totals_of(writer).get("documents"):
            _save(writer, replace(wanted, dimensions=None))
            return None
        settings = replace(wanted, dimensions=stored.dimensions)
        if _judging(stored) == _judging(settings):
            _save(writer, settings)
            return None
        return _refilter(writer, settings, rules, embed)

    stored = backend.read(lambda reader: check_compatible(reader, wanted))
    return None if replace(wanted, dimensions=stored.dimensions) == stored else backend.write(work)


def refilter(
    backend: Backend, wanted: Settings, rules: Sequence[Rule], embed: Embed, *, dry_run: bool
) -> Difference:
    """Derive the whole graph again under other settings, in one transaction."""

    def work(writer: Writer) -> Difference:
        stored = records.settings_of(writer)
        names = "embedder", "dimensions", "asked_dimensions", "embeds_plainly", "hooks"
        kept = {name: getattr(stored, name) for name in names}
        settings = replace(wanted, **kept)
        difference = _refilter(writer, settings, rules, None if dry_run else embed)
        if dry_run:
            raise _RolledBackError(difference)
        return difference

    try:
        return backend.write(work)
    except _RolledBackError as rolled_back:
        return rolled_back.difference
    except ReadOnlyError:
        if not dry_run:
            raise
    with TemporaryDirectory() as folder, closing(SQLiteBackend(Path(folder, "kg.db"), "a")) as copy:
        copy.write(lambda writer: backend.read(lambda reader: copy_over(reader, writer)))
        return refilter(copy, wanted, rules, embed, dry_run=True)


def remove(backend: Backend, documents: Collection[str], rules: Sequence[Rule]) -> list[str]:
    """Remove documents and the nodes made from them, with their replies. Return the ids found."""
    if not documents:
        return []

    def work(writer: Writer) -> list[str]:
        present = records.HEADERS.get(writer, keys)
        Deriver(writer, rules).update(dict.fromkeys(present))
        return [document for key, document in keys.items() if key in present]

    keys = {document_key(document): document for document in documents}
    keys |= backend.peek(lambda reader: parts_of(reader, documents))
    # In this order, a crash between the two leaves a document that can be removed again.
    backend.replies.forget([*keys, PENDING_REPLIES])
    removed = backend.write(work)
    backend.scrub()
    return removed


def _judging(settings: Settings) -> object:
    schema = settings.schema.model_dump(exclude={"name", "description", "context", "instructions"})
    return schema, settings.rules_on, settings.functions


def _save(writer: Writer, settings: Settings) -> None:
    changes = Changes()
    records.SETTINGS.put(changes, "", settings)
    writer.apply(changes)


def _refilter(
    writer: Writer, settings: Settings, rules: Sequence[Rule], embed: Embed | None
) -> Difference:
    before = _edges(writer)
    _save(writer, settings)
    documents = [key for key, _ in records.HEADERS.scan(writer)]
    Deriver(writer, rules, Vectors(embed=embed)).derive_again(documents)
    after = _edges(writer)
    gained = [_row(*after[edge]) for edge in after.keys() - before.keys()]
    lost = [before[edge] for edge in before.keys() - after.keys()]
    causes = _causes(writer, settings) if lost else {}
    explained = []
    for source, kind, target in lost:
        pairs = (frozenset(pair) for pair in product(source.forms, target.forms))
        cause = next((causes[kind, pair] for pair in pairs if (kind, pair) in causes), {})
        explained.append(_row(source, kind, target) | cause)
    order = itemgetter("source", "type", "target")
    return Difference(sorted(gained, key=order), sorted(explained, key=order))


def _edges(reader: Reader) -> dict[EdgeId, tuple[Entity, str, Entity]]:
    ends = {entity.key: entity for entity in reader.all_entities()}
    return {e.id: (ends[e.id.source], e.id.type, ends[e.id.target]) for e in reader.all_edges()}


def _row(source: Entity, kind: str, target: Entity) -> dict[str, str]:
    return {"source": source.id, "type": kind, "target": target.id}


def _causes(reader: Reader, settings: Settings) -> dict[object, dict[str, str]]:
    causes: dict[object, dict[str, str]] = {}
    for _, listed in records.REJECTIONS.scan(reader):
        for item in listed:
            kind = settings.schema.stored_relation(item.type or "") or upper_snake(item.type or "")
            ends = frozenset((item.source, item.target))
            causes.setdefault((kind, ends), {"code": item.code, "reason": item.reason})
    return causes
