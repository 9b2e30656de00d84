"""Turns the entities and relations that a model listed into mentions and claims.

Models rename fields and spell ids in their own ways. Whatever has one meaning is read.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Code, Mention, Objection, Span
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction import items
from kg_llamaindex.extraction.json_reply import Listing
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.words import fold

_ENTITY_FIELDS = {
    "name": ("entityname", "entity", "text", "title", "value"),
    "type": ("entitytype", "typeid", "category", "kind", "class", "label"),
    "id": ("entityid", "index", "number"),
    "aliases": ("alias", "aka"),
    "names": ("entities", "items", "members"),
}
_RELATION_FIELDS = {
    "source": ("subject", "head", "from", "src", "sourceid", "sourceentity", "subjectid", "fromid"),
    "target": ("object", "tail", "to", "dst", "targetid", "targetentity", "objectid", "toid"),
    "type": ("relation", "predicate", "relationtype", "relationship", "relationshiptype", "label"),
    "lines": ("line", "linenumbers", "linenumber", "sentences", "sentence"),
    "confidence": ("score",),
}
_CONFIDENCES = {"certain": 100, "very high": 95, "high": 90, "medium": 60, "moderate": 60}
_CONFIDENCES |= {"low": 30, "very low": 10}
_NUMBERED = re.compile(r"[\[(#]?([a-zA-Z]?\d{1,9})(?:[\]):]\s*|\.(?!\d)\s*|\s+(?:[-–|] )?|$)(.*)")
_LINES = re.compile(r"(?:\W*+(?:lines?|sentences?|l|and)?\W*+\d{1,9}+)++\W*", re.IGNORECASE)
_RANGE = re.compile(r"(\d+)(?:\s*[-–]\s*(\d+))?")


class ReplyItems:
    """Reads the replies about some sentences of a chunk. `known` entities go by their positions."""

    def __init__(
        self, text: str, spans: Sequence[Span], known: Sequence[Mention], *, needs_type: bool
    ) -> None:
        self._text, self._spans, self._needs_type = text, spans, needs_type
        self.mentions, self.claims = list(known), list[Claim]()
        self._ids: dict[str, int | None] = {str(at): at for at in range(len(known))}
        self._is_closed = bool(known)

    def read(self, listing: Listing) -> "ReplyItems":
        """Take in a reply, or raise if it may hold facts of which none can be read."""
        for part in listing.parts:
            if entities := part.get("entities"):
                self._add_entities(entities)
            relations = [*part.get("relations", ()), *_nested(part.get("entities", ()))]
            self.claims += [replace(self._claim(item), model=listing.model) for item in relations]
        ends = [end for claim in self.claims for end in (claim.source, claim.target)]
        is_shapeless = all("" in (c.source, c.type, c.target) for c in self.claims)
        if ends and (is_shapeless or all(isinstance(end, str) for end in ends)):
            raise ReplyError("The reply lists relations, but not in a form that can be read.")
        return self

    def _add_entities(self, groups: Sequence[Any]) -> None:
        entities = [entity for group in groups for entity in _ungrouped(group)]
        self._split_ids(entities)
        ids: dict[str, int | None] = {}
        has_ids = any(entity.get("id") is not None for entity in entities)
        is_first = not self.mentions
        for order, entity in enumerate(entities):
            id_ = _id(entity.get("id")) if has_ids else str(order)
            mention = self._mention(entity, id_)
            is_new = (is_first and id_ not in ids) or mention not in self.mentions
            self.mentions += [mention] * is_new
            at = len(self.mentions) - 1 if is_new else self.mentions.index(mention)
            ids[id_] = at if ids.get(id_, at) == at else None  # Given twice, it points at neither.
        self._ids |= {id_: at for id_, at in ids.items() if id_}

    def _split_ids(self, entities: Sequence[dict[str, Any]]) -> None:
        """Take the ids off names. Unless most are numbered, "3 May 2010" is a whole name."""
        numbered, sure = [], 0
        for entity in entities:
            name, given = items.text_of(entity.get("name")), _id(entity.get("id"))
            found = _NUMBERED.fullmatch(name)
            if not found or given not in ("", _id(found[1])):
                continue
            is_in_text = name.partition("|")[0].strip() in self._text
            is_usual = "group" in entity and found[1].isdigit() and len(found[1]) < 4
            if is_usual or (found[2] and not is_in_text):
                numbered.append((entity, found))
                sure += not is_in_text
        if sure and 2 * len(numbered) > len(entities):
            for entity, found in numbered:
                entity["id"], entity["name"] = found.groups()

    def _mention(self, entity: dict[str, Any], id_: str) -> Mention:
        if "odd" in entity:
            return items.read_mention(entity["odd"], needs_type=self._needs_type)
        name = items.text_of(entity.get("name"))
        if "|" in name and (" | " in name or name not in self._text):
            first, *aliases = (form.strip() for form in name.split("|"))
            entity = entity | {"name": first, "aliases": entity.get("aliases") or aliases}
        if isinstance(pairs := entity.get("group"), list):
            own = (pair for pair in pairs if isinstance(pair, dict) and _id(pair.get("id")) == id_)
            entity = entity | {"properties": list(own)}
        return items.read_mention(entity, needs_type=self._needs_type)

    def _claim(self, item: Any) -> Claim:
        if isinstance(item, list) and 3 <= len(item) <= 5:
            order = ("lines", "source", "type", "target", "confidence")
            item = dict(zip(order[not isinstance(item[0], list) :], item, strict=False))
        if not isinstance(item, dict):
            return items.malformed_claim(item)
        item = _renamed(item, _RELATION_FIELDS)
        source, target = self._end(item.get("source")), self._end(item.get("target"))
        spans, defect = self._cited(item.get("lines"))
        if not spans and not defect and isinstance(source, int) and isinstance(target, int):
            found = Grounder(self._text).locate(self.mentions[source], self.mentions[target])
            spans = (found,) if found else ()
        confidence, label = item.get("confidence"), item.get("type")
        if isinstance(confidence, str):
            confidence = _CONFIDENCES.get(confidence.lower().replace("_", " ").strip(), confidence)
        if items.read_confidence(confidence)[0] == 0:
            defect = Objection(Code.NEGATED, "The model read the text as denying this.")
        return items.new_claim(
            source,
            label.get("type") if isinstance(label, dict) else label,
            target,
            spans=spans,
            confidence=confidence,
            properties=item.get("properties"),
            defect=defect,
        )

    def _end(self, written: Any) -> int | str:
        if isinstance(written, dict):
            return self._end_in_full(_renamed(written, _ENTITY_FIELDS))
        if (at := self._ids.get(_id(written))) is not None:
            return at
        if isinstance(written, str) and (name := items.text_of(written)):
            numbered = _NUMBERED.fullmatch(name)
            forms = [
                fold(form.partition("|")[0].strip())
                for form in (name, numbered and numbered[2])
                if form
            ]
            fitting = [
                position
                for form in forms
                for position, mention in enumerate(self.mentions)
                if form in map(fold, (mention.name, *mention.aliases))
            ]
            if fitting:
                by_id = self._ids.get(_id(numbered[1])) if numbered else None
                return by_id if by_id is not None and by_id in fitting else fitting[0]
        return items.shown(written)

    def _end_in_full(self, entity: dict[str, Any]) -> int | str:
        at = self._end(items.text_of(entity.get("name") or entity.get("id")))
        if isinstance(at, int) or self._is_closed or not entity.get("name"):
            return at
        self.mentions.append(items.read_mention(entity, needs_type=self._needs_type))
        return len(self.mentions) - 1

    def _cited(self, written: Any) -> tuple[tuple[Span, ...], Objection | None]:
        """Return one span for each run of cited sentences."""
        listed = written if isinstance(written, list) else [] if written is None else [written]
        numbers = {number for item in listed for number in _lines(item, len(self._spans))}
        valid = sorted(number for number in numbers if 0 < number <= len(self._spans))
        if numbers and not valid:
            reason = f"It cites sentence {items.shown(written)}, of {len(self._spans)} in all."
            return (), Objection(Code.MISSING_EVIDENCE, reason)
        runs: list[Span] = []
        for number in valid:
            start, end = self._spans[number - 1]
            runs.append((runs.pop()[0] if number - 1 in valid else start, end))
        return tuple(runs), None


def _ungrouped(group: Any) -> Iterator[dict[str, Any]]:
    """Yield an object for each name. Under "group" it has the properties of its whole group."""
    if not isinstance(group, dict):
        yield {"name": group, "group": None} if isinstance(group, str) else {"odd": group}
        return
    fields = _renamed(group, _ENTITY_FIELDS)
    if "name" not in fields and fields.get("label") not in (None, fields.get("type")):
        fields = fields | {"name": fields["label"]}
    if "name" in fields or not isinstance(names := fields.get("names"), list | str):
        yield dict(fields)
        return
    for name in [names] if isinstance(names, str) else names:
        if isinstance(name, dict):
            yield {"type": fields.get("type")} | _renamed(name, _ENTITY_FIELDS)
        else:
            yield {"name": name, "type": fields.get("type"), "group": fields.get("properties")}


def _nested(entities: Sequence[Any]) -> Iterator[Any]:
    """Yield the relations that stand inside entities, each of which is their source."""
    for entity in entities:
        for key in ("relations", "relationships") if isinstance(entity, dict) else ():
            for item in entity[key] if isinstance(entity.get(key), list) else ():
                owner = {"source": _renamed(entity, _ENTITY_FIELDS).get("name")}
                yield owner | _renamed(item, _RELATION_FIELDS) if isinstance(item, dict) else item


def _renamed(item: dict[str, Any], fields: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    if all(key in fields or key == "properties" for key in item):
        return item
    given = {re.sub(r"[\s_-]", "", key.lower()): value for key, value in item.items()}
    for field, others in fields.items():
        if name := next((name for name in (field, *others) if name in given), None):
            given[field] = given[name]
    return given


def _id(written: Any) -> str:
    number = items.number_of(written)
    return items.text_of(written).lower() if number is None else str(number)


def _lines(written: Any, last: int) -> Iterator[int]:
    """Yield the numbers in 2, "2", "[2]" or "1-3". A quote in their place cites nothing."""
    if (number := items.number_of(written)) is not None or not isinstance(written, str):
        yield number or 0
    elif len(written) < 60 and _LINES.fullmatch(written):
        for first, end in _RANGE.findall(written):
            yield int(first)
            yield from range(int(first), min(int(end or 0), last) + 1)
