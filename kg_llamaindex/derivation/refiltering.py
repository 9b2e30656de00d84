"""Settings that judge claims, and what changing them does to the graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace

from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.derivation.rules.judge import rule_name
from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.history import former_vocabulary
from kg_llamaindex.schema.spelling import upper_snake
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Changes, Reader, Writer
from kg_llamaindex.storage.elements import EdgeId, Entity
from kg_llamaindex.storage.records import Settings
from kg_llamaindex.vectors import Vector

Embed = Callable[[Sequence[str]], Sequence[Vector]]
Rules = bool | Sequence[Rule] | None
Schema = GraphSchema | str | Path | None


@dataclass(frozen=True)
class Difference:
    """The edges that a change adds and removes, each with `source`, `type` and `target`.

    A lost edge has the `code` and `reason` of its rejection, unless it only changed its shape.
    """

    gained: list[dict[str, str]]
    lost: list[dict[str, str]]


def functions_in(rules: Rules) -> tuple[Rule, ...]:
    """Return the rules written in Python."""
    functions = () if rules is None or isinstance(rules, bool) else tuple(rules)
    if len(set(map(rule_name, functions))) < len(functions):
        raise InputError("Two rules have the same name. Rename one.")
    return functions


def ruled_by(
    reader: Reader,
    schema: Schema,
    rules: Rules,
    default: str = "general",
    context: str | None = None,
) -> Settings:
    """Return the stored settings with this schema and these rules. None keeps what is stored."""
    stored = records.settings_of(reader)
    is_used = stored.schema_json is not None or records.is_filled(reader)
    loaded = GraphSchema.load(schema or (stored.schema if is_used else default))
    context = loaded.context or stored.schema.context if context is None else context
    if context != loaded.context:
        loaded = loaded.replace(context=context)
    return replace(
        stored,
        schema_json=loaded.model_dump_json(exclude_defaults=True),
        rules_on=stored.rules_on or bool(schema) if rules is None else rules is not False,
        functions=stored.functions if rules is None else tuple(map(rule_name, functions_in(rules))),
    )


def check_compatible(reader: Reader, wanted: Settings) -> Settings:
    """Return the stored settings, or raise if documents made with `wanted` could not join them."""
    stored = records.settings_of(reader)
    if not records.is_filled(reader):
        return stored
    if stored.schema.vocabulary not in (wanted.schema.vocabulary, former_vocabulary(wanted.schema)):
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
    writer: Writer, wanted: Settings, rules: Sequence[Rule], embed: Embed
) -> Difference | None:
    """Make `wanted` the namespace's settings. If its rules differ, apply them to what is stored."""
    stored = check_compatible(writer, wanted)
    is_filled = records.totals_of(writer).get("documents")
    settings = replace(wanted, dimensions=stored.dimensions if is_filled else None)
    if is_filled and _judging(stored) != _judging(settings):
        return refilter(writer, settings, rules, embed)
    _save(writer, settings)
    return None


def _judging(settings: Settings) -> object:
    schema = settings.schema.model_dump(exclude={"name", "description", "context", "instructions"})
    return schema, settings.rules_on, settings.functions


def _save(writer: Writer, settings: Settings) -> None:
    changes = Changes()
    records.SETTINGS.put(changes, "", settings)
    writer.apply(changes)


def refilter(
    writer: Writer, settings: Settings, rules: Sequence[Rule], embed: Embed | None
) -> Difference:
    """Derive the whole graph again under other settings."""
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
