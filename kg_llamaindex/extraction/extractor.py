"""Turns one chunk's text into claims, by the strategy that suits the schema and the model."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from kg_llamaindex.claims import Code, Extraction, Mention, Objection
from kg_llamaindex.errors import InputError, ReplyError
from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.extraction.listing import Listed
from kg_llamaindex.extraction.scored import Scored
from kg_llamaindex.extraction.screening import screen
from kg_llamaindex.extraction.strategy import Strategy
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Ask, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.history import former_vocabulary

StrategyName = Literal["auto", "joint", "two-pass", "scored"]


@dataclass
class Errand:
    """What a build lends to an extractor that it calls as LlamaIndex does, and gets back."""

    about: Briefing
    ask: Ask
    said: Extraction | None = None


errand: ContextVar[Errand | None] = ContextVar("errand", default=None)


class Extractor:
    """`recipe` identifies what is asked. `frame` is a caller's prompt, with `{text}` in it."""

    def __init__(
        self,
        schema: GraphSchema,
        chat: Chat,
        *,
        strategy: StrategyName = "auto",
        known_entities: Sequence[Mapping[str, Any]] | None = None,
        limit: int | None = None,
        frame: str | None = None,
    ) -> None:
        self.schema, self.chat = schema, chat
        self.limit = schema.max_relations_per_chunk if limit is None else limit
        if self.limit < 1:
            raise InputError("max_triplets_per_chunk must be at least 1.")
        known = None if known_entities is None else [_known(item) for item in known_entities]
        self._strategy = _choose(strategy, schema, self.limit, known, chat.is_local, frame)
        self.strategy = self._strategy.name
        asked = schema.context, schema.instructions, str(self.limit), *map(repr, known or ())
        self.recipe, self.former_recipe = (
            digest(vocabulary, *asked, *filter(None, [frame]))
            for vocabulary in (schema.vocabulary, former_vocabulary(schema))
        )

    def extract(self, text: str, about: Briefing, ask: Ask) -> Extraction:
        """Return the claims of a chunk, or why it failed."""
        if not text.strip():
            return Extraction()
        try:
            extraction = self._strategy.extract(text, about, ask)
        except ReplyError as error:
            return Extraction(failure=str(error))
        limit = self.limit
        if len(extraction.claims) <= limit:
            return extraction
        # Neither repeats nor items that will be rejected anyway use up the allowance.
        over = Objection(Code.OVER_LIMIT, f"The chunk already gave the {limit} relations allowed.")
        claims, allowed = list(extraction.claims), set[object]()
        for position, claim in enumerate(screen(extraction, self.schema).claims):
            fact = claim.source, claim.type, claim.target
            if not claim.defect and len(allowed) < limit:
                allowed.add(fact)
            elif not claim.defect and fact not in allowed:
                claims[position] = replace(claims[position], defect=over)
        return replace(extraction, claims=tuple(claims))

    def forecast(self, text: str, about: Briefing) -> list[Request]:
        """Return the requests that `extract` is known to send."""
        return self._strategy.forecast(text, about) if text.strip() else []


def _known(item: Mapping[str, Any]) -> Mention:
    mention = read_mention(item, needs_type=False)
    if mention.defect:
        raise InputError(f"A known entity is unusable. {mention.defect.reason}")
    return mention


def _choose(
    name: str,
    schema: GraphSchema,
    limit: int,
    known: list[Mention] | None,
    is_local: bool,
    frame: str | None,
) -> Strategy:
    relations = (schema.relations or {}).values()
    has_ends = bool(relations) and 2 * sum(bool(r.source or r.target) for r in relations) >= len(
        relations
    )
    if name == "auto":
        scored = is_local and has_ends and not frame
        name = "two-pass" if known is not None else "scored" if scored else schema.strategy
    if name not in ("joint", "two-pass", "scored"):
        raise InputError(f"There is no strategy {name!r}. Use auto, joint, two-pass or scored.")
    if known is not None and name != "two-pass":
        raise InputError("Known entities need the two-pass strategy. Leave the strategy out.")
    if name != "scored":
        return Listed(
            schema, limit, two_pass=name == "two-pass", known=known, bounded=is_local, frame=frame
        )
    if frame:
        raise InputError("The scored strategy has prompts of its own. Leave out extract_prompt.")
    if not relations:
        raise InputError("The scored strategy needs a schema that lists its relations. Use joint.")
    return Scored(schema)
