"""Proposes a schema, or additions to one, from the types and patterns of claims."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from kg_llamaindex.claims import Code, Source
from kg_llamaindex.errors import InputError
from kg_llamaindex.plurals import counted
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import type_key, upper_snake

MOST_ENTITY_TYPES = 15
MOST_RELATION_TYPES = 30
_USUAL_END = 0.15
"""The share of a relation's claims that makes a type one of its ends."""
_DRAFT = GraphSchema(name="draft").replace(
    rules=["no_self_loops", "endpoint_types", "evidence", "negation"]
)
_UNREADABLE = (Code.MALFORMED_ITEM, Code.MISSING_ENTITY, Code.UNSTORABLE)

Ends = Counter[tuple[str | None, str | None]]


def suggest(sources: Iterable[Source], base: GraphSchema | None, min_count: int | None) -> str:
    """Return a whole schema as YAML, under comments that give the grounds for each addition."""
    seen = _Seen(sources, base or _DRAFT)
    least = min_count or (1 if seen.claims < 50 else max(2, seen.claims // 200))
    is_draft = base is None or not (base.entities or base.relations)
    base = _DRAFT if base is None or base == GraphSchema.load("open") else base
    content = base.model_dump(mode="json", exclude_defaults=True)
    notes: list[str] = []
    if base.entities or is_draft:
        names = Counter({kind: len(own) for kind, own in seen.names.items()})
        for kind, count in _frequent(names, content.get("entities", {}), least, MOST_ENTITY_TYPES):
            examples = [name for name, _ in seen.names[kind].most_common(3)]
            content.setdefault("entities", {})[kind] = f"Such as {', '.join(examples)}"
            notes.append(
                f"Entity type {kind}: {counted(count, 'name')}, such as {_quoted(examples[0])}"
            )
    if base.relations or is_draft:
        notes += _relations(content, seen, least)
    if base.rule("patterns"):
        notes += _patterns(content, seen, least)
    if is_draft and not notes:
        raise InputError(
            "No type was found often enough to draft a schema. Give more text, a stronger model "
            "or a lower --min-count."
        )
    claims = counted(seen.claims, "claim")
    heading = f"From {claims}. Review it, and describe each type in your own words."
    lines = [heading, *notes] if notes else [f"Nothing to add from {claims}."]
    return "".join(f"# {line}\n" for line in lines) + GraphSchema(**content).to_yaml()


class _Seen:
    """Types are spelled as the schema does, or else as they were first met."""

    def __init__(self, sources: Iterable[Source], schema: GraphSchema) -> None:
        self.claims = 0
        self.names: dict[str, Counter[str]] = defaultdict(Counter)
        self.ends: dict[str, Ends] = defaultdict(Counter)
        self.example: dict[str, str] = {}
        spellings: dict[str, str] = {}

        def spelled(written: str | None, known: str | None) -> str | None:
            own = upper_snake(written or "")[:100]
            return known or (spellings.setdefault(type_key(own), own) if own else None)

        for said in (chunk.extraction for source in sources for chunk in source.chunks):
            kinds = [
                spelled(m.type, schema.entity_type(m.type or "") if schema.entities else None)
                for m in said.mentions
            ]
            for mention, kind in zip(said.mentions, kinds, strict=True):
                if kind and not mention.defect:
                    self.names[kind][mention.name[:60]] += 1
            for claim in said.claims:
                label = spelled(
                    claim.type, schema.relation_type(claim.type) if schema.relations else None
                )
                if label and not (claim.defect and claim.defect.code in _UNREADABLE):
                    one, other = int(claim.source), int(claim.target)
                    self.claims += 1
                    self.ends[label][kinds[one], kinds[other]] += 1
                    names = said.mentions[one].name[:60], said.mentions[other].name[:60]
                    self.example.setdefault(label, " -> ".join(map(_quoted, names)))


def _relations(content: dict[str, Any], seen: _Seen, least: int) -> Iterable[str]:
    entities = content.get("entities", {})
    schema = GraphSchema(**content)
    for name, relation in (schema.relations or {}).items():
        for (source, target), count in seen.ends.get(name, Counter()).most_common():
            is_unfit = not relation.allows(source, target) and not relation.allows(target, source)
            is_forbidden = source in relation.not_source or target in relation.not_target
            if (
                count >= least
                and is_unfit
                and not is_forbidden
                and {source, target} <= entities.keys()
            ):
                for end, kind in (("source", source), ("target", target)):
                    if (listed := content["relations"][name].get(end)) and kind not in listed:
                        listed.append(kind)
                yield f"Wider ends for {name}: {counted(count, 'claim')} from {source} to {target}"
    counts = Counter({name: ends.total() for name, ends in seen.ends.items()})
    for name, count in _frequent(counts, schema.relations or {}, least, MOST_RELATION_TYPES):
        declared = content.setdefault("relations", {})[name] = {}
        for at, end in enumerate(("source", "target")):
            kinds: Counter[str | None] = Counter()
            for pair, times in seen.ends[name].items():
                kinds[pair[at]] += times
            usual = [kind for kind, times in kinds.most_common() if times >= _USUAL_END * count]
            if usual and all(kind in entities for kind in usual):
                declared[end] = usual
        yield f"Relation {name}: {counted(count, 'claim')}, such as {seen.example[name]}"


def _patterns(content: dict[str, Any], seen: _Seen, least: int) -> Iterable[str]:
    schema = GraphSchema(**content)
    for name, ends in sorted(seen.ends.items()):
        for (source, target), count in ends.most_common():
            kinds = [kind and schema.entity_type(kind) for kind in (source, target)]
            is_known = all(kinds) and schema.relation_type(name)
            if count >= least and is_known and (source, name, target) not in schema.patterns:
                content["patterns"].append([source, name, target])
                yield f"Pattern ({source}, {name}, {target}): {counted(count, 'claim')}"


def _frequent(
    counts: Counter[str], known: Mapping[str, Any], least: int, most: int
) -> list[tuple[str, int]]:
    new = [(name, count) for name, count in counts.items() if count >= least and name not in known]
    return sorted(new, key=lambda pair: (-pair[1], pair[0]))[:most]


def _quoted(text: str) -> str:
    """Keep a name from ending its comment."""
    return json.dumps(text, ensure_ascii=not text.isprintable())
