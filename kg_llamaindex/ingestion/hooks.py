"""Callers' functions that rename, retype or enrich a chunk's entities before they are stored."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Mention, Source
from kg_llamaindex.documents.storable import unstorable
from kg_llamaindex.errors import InputError
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.schema.graph_schema import GraphSchema


@dataclass
class EntityDraft:
    """An entity of one chunk. Relations point at its `position`, so that has to stay."""

    position: int
    name: str
    type: str | None
    aliases: list[str]
    properties: dict[str, Any]


@dataclass(frozen=True)
class HookContext:
    """The chunk's `text`, with its document's id and metadata."""

    document: str
    text: str
    metadata: Mapping[str, Any]


Hook = Callable[[list[EntityDraft], HookContext], Sequence[EntityDraft] | None]
"""Changes the drafts in place, or returns them, or changed copies, in the same order."""


def hook_name(hook: Hook) -> str:
    """Return the name under which a store remembers a hook."""
    name = getattr(hook, "__name__", type(hook).__name__)
    if not callable(hook) or name == "<lambda>":
        raise InputError(f"A hook must be a named function, not {hook!r}.")
    return str(name)


def hooked(source: Source, hooks: Sequence[Hook], schema: GraphSchema) -> Source:
    """Run the hooks on the entities as they were first given, whatever ran on them before."""
    if not hooks and not any(m.original for c in source.chunks for m in c.extraction.mentions):
        return source
    return replace(source, chunks=tuple(_chunk(source, c, hooks, schema) for c in source.chunks))


def _chunk(source: Source, chunk: Chunk, hooks: Sequence[Hook], schema: GraphSchema) -> Chunk:
    mentions = [mention.original or mention for mention in chunk.extraction.mentions]
    sound = {at: mention for at, mention in enumerate(mentions) if not mention.defect}
    drafts = [_draft(at, mention, schema) for at, mention in sound.items()]
    context = HookContext(
        source.id, source.text[chunk.start : chunk.end], deepcopy(source.metadata)
    )
    for hook in hooks if drafts else ():
        returned: object = hook(drafts, context)
        drafts = _checked(drafts if returned is None else returned, list(sound), hook, source.id)
    for draft in drafts:
        if draft != _draft(draft.position, given := sound[draft.position], schema):
            # The text has the old name, and the evidence rule looks for it there.
            item = vars(draft) | {
                "aliases": [*draft.aliases, given.name],
                "confidence": given.confidence,
            }
            mentions[draft.position] = replace(read_mention(item, needs_type=False), original=given)
    return replace(chunk, extraction=replace(chunk.extraction, mentions=tuple(mentions)))


def _draft(position: int, mention: Mention, schema: GraphSchema) -> EntityDraft:
    kind = mention.type and (schema.entity_type(mention.type) or mention.type)
    return EntityDraft(
        position, mention.name, kind, list(mention.aliases), deepcopy(mention.properties)
    )


def _checked(result: object, positions: list[int], hook: Hook, document: str) -> list[EntityDraft]:
    drafts: list[Any] = list(result) if isinstance(result, list | tuple) else [result]
    if not all(isinstance(draft, EntityDraft) for draft in drafts):
        problem = "returned something other than its list of entities"
    elif (now := [draft.position for draft in drafts]) != positions:
        problem = (
            "reordered entities"
            if Counter(now) == Counter(positions)
            else "removed or added entities"
        )
    elif not all(
        isinstance(d.name, str) and d.name.strip() and isinstance(d.aliases, list) for d in drafts
    ):
        problem = "left an entity without a name, or without a list of aliases"
    elif bad := next(filter(None, (unstorable(draft.name) for draft in drafts)), None):
        problem = f"gave a name that {bad}"
    else:
        return drafts
    raise InputError(
        f"The hook {hook_name(hook)} {problem} in {document!r}. Relations point at entities by "
        "position, so change each where it stands. To drop facts, use a rule."
    )
