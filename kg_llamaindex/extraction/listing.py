"""The strategies in which a model lists entities and relations as JSON: joint and two-pass."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Code, Extraction, Mention, Objection, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.extraction import items, prompts
from kg_llamaindex.extraction.json_reply import Listing, read_listing
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.naming import names
from kg_llamaindex.grounding.words import fold
from kg_llamaindex.providers.faults import TooLongError
from kg_llamaindex.providers.requests import Ask, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.reply_models import json_schema, reply_model

_BOTH, _ENTITIES, _RELATIONS = ("entities", "relations"), ("entities",), ("relations",)
_NUMBERED = re.compile(r"(\d{1,3})[.:]?(?: (.*))?")
_LIKELY_NAME = re.compile(r"[A-Z][\w.-]+(?: [A-Z][\w.-]+)+|(?<=[a-z,] )[A-Z\d][\w-]+")


class Listed:
    """Joint asks once. Two-pass asks for entities, or takes `known` ones, and then for relations.

    A `bounded` reply schema limits the length of each list, for models that fall into loops.
    """

    def __init__(
        self,
        schema: GraphSchema,
        limit: int,
        *,
        two_pass: bool,
        known: Sequence[Mention] | None = None,
        bounded: bool = False,
    ) -> None:
        self.name = "two-pass" if two_pass else "joint"
        self._two_pass, self._known, self._bounded = two_pass, known, bounded
        self._needs_type = schema.entities is not None
        self._fixed: dict[tuple[str, ...], tuple[str, dict[str, Any]]] = {}
        for keys in (_ENTITIES, _RELATIONS) if two_pass else (_BOTH,):
            wanted = {"entities": "entities" in keys, "relations": "relations" in keys}
            shape = json_schema(reply_model(schema, **wanted))
            self._fixed[keys] = prompts.instructions(schema, limit, **wanted), shape

    def extract(self, text: str, title: str, ask: Ask) -> Extraction:
        """Return the claims of a chunk."""
        return self._extract(text, sentence_spans(text), title, ask)

    def forecast(self, text: str, title: str) -> list[Request]:
        """Return the requests. Capitalised words stand in for entities not yet extracted."""
        sentences = [text[start:end] for start, end in sentence_spans(text)]
        if not self._two_pass:
            return [self._request(_BOTH, sentences, title)]
        if self._known is not None:
            known = self._named(sentences)
            return [self._request(_RELATIONS, sentences, title, known)] if len(known) > 1 else []
        likely = [Mention(name) for name in dict.fromkeys(_LIKELY_NAME.findall(text))]
        second = self._request(_RELATIONS, sentences, title, likely)
        return [self._request(_ENTITIES, sentences, title), second]

    def _extract(self, text: str, spans: Sequence[Span], title: str, ask: Ask) -> Extraction:
        """Ask about some sentences. If the reply does not fit, ask about each half of them."""
        try:
            whole = self._once(text, spans, title, ask)
            if not whole.losses or len(spans) == 1:
                return whole
        except TooLongError:
            if len(spans) == 1:
                raise
        middle = (spans[0][0] + spans[-1][1]) / 2
        cut = min(range(1, len(spans)), key=lambda at: abs(spans[at][0] - middle))
        return joined(
            [self._extract(text, half, title, ask) for half in (spans[:cut], spans[cut:])]
        )

    def _once(self, text: str, spans: Sequence[Span], title: str, ask: Ask) -> Extraction:
        sentences = [text[start:end] for start, end in spans]

        def listing(keys: tuple[str, ...], entities: Sequence[Mention] = ()) -> Listing:
            request = self._request(keys, sentences, title, entities)
            return ask(request, lambda reply: read_listing(reply, keys))

        model = None
        if self._known is not None:
            lists, cut, mentions = dict[str, list[Any]](), False, self._named(sentences)
        else:
            lists, cut, model = listing(_ENTITIES if self._two_pass else _BOTH)
            lists["entities"] = _ungrouped(lists["entities"])
            mentions = [
                items.read_mention(e, needs_type=self._needs_type) for e in lists["entities"]
            ]
        if not self._two_pass:
            ids = _ids(lists["entities"])
        else:
            ids = {position: position for position in range(len(mentions))}
            if len(mentions) > 1 and not (cut and len(spans) > 1):
                lists, also_cut, model = listing(_RELATIONS, mentions)
                cut = cut or also_cut
        reader = _RelationReader(text, spans, mentions, ids)
        claims = tuple(
            replace(reader.read(item), model=model) for item in lists.get("relations", ())
        )
        loss = f"The reply about {sentences[0][:60]!r} hit the token limit; its end is lost."
        return Extraction(tuple(mentions), claims, losses=(loss,) if cut else ())

    def _named(self, sentences: Sequence[str]) -> list[Mention]:
        text = " ".join(sentences)
        known = self._known or ()
        return [e for e in known if any(names(text, form) for form in (e.name, *e.aliases))]

    def _request(
        self,
        keys: tuple[str, ...],
        sentences: Sequence[str],
        title: str,
        entities: Sequence[Mention] = (),
    ) -> Request:
        system, shape = self._fixed[keys]
        user = prompts.passage(sentences, title, entities)
        if self._bounded:
            shape = _with_bounds(shape, len(user.split()))
        return Request((("system", system), ("user", user)), json_schema=shape)


def _with_bounds(shape: dict[str, Any], words: int) -> dict[str, Any]:
    bounded = deepcopy(shape)
    for key, listed in bounded["properties"].items():
        listed["maxItems"] = min(10, (2 if key == "entities" else 1) + words // 8)
        for field in listed["items"]["properties"].values():
            if field["type"] == "array":
                field["maxItems"] = 4 if key == "entities" else 2
    return bounded


def _ungrouped(groups: Sequence[Any]) -> list[Any]:
    """Return one object for each name. What is not a group is left to be judged as an entity."""
    listed = [g.get("names") if isinstance(g, dict) else None for g in groups]
    written = [list(map(items.text_of, own)) if isinstance(own, list) else None for own in listed]
    numbered = {name: _NUMBERED.fullmatch(name) for own in written for name in own or ()}
    # Unless most names are numbered, "3 May 2010" is a whole name.
    has_ids = 2 * sum(map(bool, numbered.values())) > len(numbered)
    entities = []
    for group, own in zip(groups, written, strict=True):
        if own is None:
            entities.append(group)
            continue
        given = group.get("properties")
        pairs = (
            [pair for pair in given if isinstance(pair, dict)] if isinstance(given, list) else []
        )
        for name in own:
            number = None if has_ids else len(entities)
            if has_ids and (found := numbered[name]):
                number, name = int(found[1]), found[2] or ""
            first, *aliases = name.split(" | ")
            values = pairs and [pair for pair in pairs if items.number_of(pair.get("id")) == number]
            entity = {"id": number, "name": first, "type": group.get("type")}
            entities.append(entity | {"aliases": aliases, "properties": values})
    return entities


def _ids(entities: Sequence[Any]) -> dict[int, int]:
    """Map each id to a position. An id that was given twice points at neither."""
    given = [items.number_of(e.get("id")) if isinstance(e, dict) else None for e in entities]
    if all(number is None for number in given):
        return {position: position for position in range(len(entities))}
    counts = Counter(given)
    return {n: at for at, n in enumerate(given) if n is not None and counts[n] == 1}


class _RelationReader:
    def __init__(
        self, text: str, spans: Sequence[Span], mentions: Sequence[Mention], ids: dict[int, int]
    ) -> None:
        self._text, self._spans, self._mentions, self._ids = text, spans, mentions, ids

    def read(self, item: Any) -> Claim:
        if not isinstance(item, dict):
            return items.malformed_claim(item)
        source, target = self._end(item.get("source")), self._end(item.get("target"))
        spans, defect = self._cited(item.get("lines"))
        if not spans and not defect and isinstance(source, int) and isinstance(target, int):
            found = Grounder(self._text).locate(self._mentions[source], self._mentions[target])
            spans = (found,) if found else ()
        if items.read_confidence(item.get("confidence"))[0] == 0:
            defect = Objection(Code.NEGATED, "The model read the text as denying this.")
        return items.new_claim(
            source,
            item.get("type"),
            target,
            spans=spans,
            confidence=item.get("confidence"),
            properties=item.get("properties"),
            defect=defect,
        )

    def _end(self, written: Any) -> int | str:
        number = items.number_of(written)
        if number is not None and number in self._ids:
            return self._ids[number]
        if isinstance(written, str):
            name = fold(items.text_of(written))
            for position, mention in enumerate(self._mentions):
                if name and fold(mention.name) == name:
                    return position
        return items.shown(written)

    def _cited(self, written: Any) -> tuple[tuple[Span, ...], Objection | None]:
        """Return one span for each run of cited sentences."""
        listed = written if isinstance(written, list) else [] if written is None else [written]
        numbers = {items.number_of(number) or 0 for number in listed}
        valid = sorted(number for number in numbers if 0 < number <= len(self._spans))
        if numbers and not valid:
            reason = f"It cites sentence {items.shown(written)}, of {len(self._spans)} in all."
            return (), Objection(Code.MISSING_EVIDENCE, reason)
        runs: list[Span] = []
        for number in valid:
            start, end = self._spans[number - 1]
            runs.append((runs.pop()[0] if number - 1 in valid else start, end))
        return tuple(runs), None
