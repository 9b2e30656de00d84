"""Changes to a namespace that need no language model: settings, refiltering and removal."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Backend, Changes, Reader, Writer
from kg_llamaindex.derivation.deriver import Deriver, Vectors
from kg_llamaindex.derivation.graph import EdgeId, document_key
from kg_llamaindex.derivation.records import Settings
from kg_llamaindex.errors import StoreError
from kg_llamaindex.providers.embedder import Vector
from kg_llamaindex.rules.candidate import Rule

Embed = Callable[[Sequence[str]], Sequence[Vector]]
Triple = tuple[str, str, str]


@dataclass(frozen=True)
class Difference:
    """The edges that a change adds and removes, as (source id, type, target id)."""

    gained: list[Triple]
    lost: list[Triple]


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
        settings = replace(wanted, embedder=stored.embedder, dimensions=stored.dimensions)
        difference = _refilter(writer, settings, rules, None if dry_run else embed)
        if dry_run:
            raise _RolledBackError(difference)
        return difference

    try:
        return backend.write(work)
    except _RolledBackError as rolled_back:
        return rolled_back.difference


def remove(backend: Backend, documents: Collection[str], rules: Sequence[Rule]) -> list[str]:
    """Remove documents with their replies, in one transaction. Return the ids that were there."""
    keys = {document_key(document): document for document in documents}

    def work(writer: Writer) -> list[str]:
        present = records.HEADERS.get(writer, keys)
        Deriver(writer, rules).update(dict.fromkeys(present))
        return [document for key, document in keys.items() if key in present]

    # In this order, a crash between the two leaves a document that can be removed again.
    backend.replies.forget(keys)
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
    gained = sorted(triple for edge, triple in after.items() if edge not in before)
    return Difference(
        gained, sorted(triple for edge, triple in before.items() if edge not in after)
    )


def _edges(reader: Reader) -> dict[EdgeId, Triple]:
    ids = {entity.key: entity.id for entity in reader.all_entities()}
    return {e.id: (ids[e.id.source], e.id.type, ids[e.id.target]) for e in reader.all_edges()}
