"""The strategies in which a model lists entities and relations as JSON: joint and two-pass."""

import re
from collections.abc import Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Extraction, Mention, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.extraction import prompts
from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.extraction.json_reply import out_of_tokens, read_listing
from kg_llamaindex.extraction.reply_items import ReplyItems
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.grounding.naming import names
from kg_llamaindex.providers.faults import TooLongError, UnfinishedError
from kg_llamaindex.providers.requests import Ask, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.reply_models import json_schema, reply_model

_BOTH, _ENTITIES, _RELATIONS = ("entities", "relations"), ("entities",), ("relations",)
_LIKELY_NAME = re.compile(r"[A-Z][\w.-]+(?: [A-Z][\w.-]+)+|(?<=[a-z,] )[A-Z\d][\w-]+")


class Listed:
    """Joint asks once. Two-pass asks for entities, or takes `known` ones, and then for relations.

    A `bounded` reply schema limits the length of each list, for models that fall into loops.
    The passage goes in the place of `{text}` in a `frame`.
    """

    def __init__(
        self,
        schema: GraphSchema,
        limit: int,
        *,
        two_pass: bool,
        known: Sequence[Mention] | None = None,
        bounded: bool = False,
        frame: str | None = None,
    ) -> None:
        self.name = "two-pass" if two_pass else "joint"
        self._two_pass, self._known, self._bounded = two_pass, known, bounded
        self._frame, self._needs_type = frame, schema.entities is not None
        # A small model is not asked about time, and format 1 did not ask.
        self._fixed: dict[tuple[tuple[str, ...], bool], tuple[str, dict[str, Any]]] = {}
        for keys, timed in product(
            (_ENTITIES, _RELATIONS) if two_pass else (_BOTH,), (False, True)
        ):
            wanted = {
                "entities": "entities" in keys,
                "relations": "relations" in keys,
                "timed": timed,
            }
            shape = json_schema(reply_model(schema, **wanted))
            self._fixed[keys, timed] = prompts.instructions(schema, limit, **wanted), shape

    def extract(self, text: str, about: Briefing, ask: Ask) -> Extraction:
        """Return the claims of a chunk."""
        return self._extract(text, sentence_spans(text), about, ask)

    def forecast(self, text: str, about: Briefing) -> list[Request]:
        """Return the requests. Capitalised words stand in for entities not yet extracted."""
        sentences = [text[start:end] for start, end in sentence_spans(text)]
        if not self._two_pass:
            return [self._request(_BOTH, sentences, about)]
        if self._known is not None:
            known = self._named(sentences)
            return [self._request(_RELATIONS, sentences, about, known)] if len(known) > 1 else []
        likely = [Mention(name) for name in dict.fromkeys(_LIKELY_NAME.findall(text))]
        second = self._request(_RELATIONS, sentences, about, likely)
        return [self._request(_ENTITIES, sentences, about), second]

    def _extract(self, text: str, spans: Sequence[Span], about: Briefing, ask: Ask) -> Extraction:
        """Ask about some sentences. If the reply does not fit, ask about each half of them."""
        try:
            whole = self._once(text, spans, about, ask)
            if not whole.losses or len(spans) == 1:
                return whole
        except (TooLongError, UnfinishedError):
            if len(spans) == 1:
                raise
        middle = (spans[0][0] + spans[-1][1]) / 2
        cut = min(range(1, len(spans)), key=lambda at: abs(spans[at][0] - middle))
        return joined(
            [self._extract(text, half, about, ask) for half in (spans[:cut], spans[cut:])]
        )

    def _once(self, text: str, spans: Sequence[Span], about: Briefing, ask: Ask) -> Extraction:
        sentences = [text[start:end] for start, end in spans]

        def listing(
            keys: tuple[str, ...], known: Sequence[Mention] = ()
        ) -> tuple[ReplyItems, bool]:
            def read(reply: Reply) -> tuple[ReplyItems, bool]:
                found = read_listing(reply, keys)
                if found.cut and len(spans) == 1 and not found.items(keys[-1]):
                    raise out_of_tokens()
                own = ReplyItems(text, spans, known, needs_type=self._needs_type)
                return own.read(found), found.cut

            return ask(self._request(keys, sentences, about, known), read)

        if self._known is not None:
            mentions, claims, cut = self._named(sentences), list[Claim](), False
        else:
            first, cut = listing(_ENTITIES if self._two_pass else _BOTH)
            mentions, claims = first.mentions, [] if self._two_pass else first.claims
        if self._two_pass and len(mentions) > 1 and not (cut and len(spans) > 1):
            second, also_cut = listing(_RELATIONS, mentions)
            claims, cut = second.claims, cut or also_cut
        loss = f"The reply about {sentences[0][:60]!r} hit the token limit; its end is lost."
        return Extraction(tuple(mentions), tuple(claims), losses=(loss,) if cut else ())

    def _named(self, sentences: Sequence[str]) -> list[Mention]:
        text = " ".join(sentences)
        known = self._known or ()
        return [e for e in known if any(names(text, form) for form in (e.name, *e.aliases))]

    def _request(
        self,
        keys: tuple[str, ...],
        sentences: Sequence[str],
        about: Briefing,
        entities: Sequence[Mention] = (),
    ) -> Request:
        plain = [Mention(entity.name, entity.type) for entity in entities]
        bare = prompts.passage(sentences, Briefing(about.title), plain)

        def request(passage: str, timed: bool) -> Request:
            system, shape = self._fixed[keys, timed]
            shape = _with_bounds(shape, len(bare.split())) if self._bounded else shape
            user = (self._frame or "{text}").replace("{text}", passage)
            return Request((("system", system), ("user", user)), json_schema=shape)

        sent, unnamed = (
            request(prompts.passage(sentences, told, entities), not self._bounded)
            for told in (about, about._replace(file=""))
        )
        formerly = request(bare, False) if about.may_inherit else None
        return replace(sent, known_as=unnamed.messages[-1][1], formerly=formerly)


def _with_bounds(shape: dict[str, Any], words: int) -> dict[str, Any]:
    bounded = deepcopy(shape)
    for key, listed in bounded["properties"].items():
        listed["maxItems"] = min(10, (2 if key == "entities" else 1) + words // 8)
        for field in listed["items"]["properties"].values():
            if field["type"] == "array":
                field["maxItems"] = 4 if key == "entities" else 2
    return bounded
