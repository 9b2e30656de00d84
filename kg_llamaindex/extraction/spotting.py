"""Gets a sentence's entities from a small model.

Asked for JSON with typed entities, such a model loops and gives most things the first type. It does
well when it lists names with their kinds in its own words, so the kinds are mapped to types after.
"""

import json
import re
from collections.abc import Sequence

from kg_llamaindex.claims import Mention
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.grounding.names import Kind, kind_of
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.references import is_description
from kg_llamaindex.grounding.words import STOP_WORDS, terms
from kg_llamaindex.providers.requests import Ask, Message, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import in_words

_LISTING: tuple[Message, ...] = (
    (
        "system",
        "List the names and dates in the sentence, exactly as written, "
        "each with the kind of thing it is.",
    ),
    (
        "user",
        "In 2004 Lena Roth, a graduate of Trinity College, left Axon and started Birch Media "
        "in Leeds.",
    ),
    (
        "assistant",
        "2004 (date); Lena Roth (person); Trinity College (university); Axon (company); "
        "Birch Media (company); Leeds (city)",
    ),
    (
        "user",
        "Its Quill editor, written in Java, won the Baird Medal on 3 May 2010 and popularised "
        "speech recognition.",
    ),
    (
        "assistant",
        "Quill (product); Java (technology); Baird Medal (award); 3 May 2010 (date); "
        "speech recognition (technology)",
    ),
)
_SORTING: tuple[Message, ...] = (
    ("user", 'Which of these is closest in meaning to "spaniel": fruit, dog, metal, vehicle?'),
    ("assistant", '{"type":"dog"}'),
    ("user", 'Which of these is closest in meaning to "tram": fruit, dog, metal, vehicle?'),
    ("assistant", '{"type":"vehicle"}'),
)
_ITEM = re.compile(r"\s*([^;\n]+?) \(([^();\n]{1,40})\)\s*(?:[;\n]|\.?$)")
_NOT_THINGS = frozenset(
    {"verb", "action", "adjective", "adverb", "pronoun", "number", "percentage"}
)


class Spotter:
    """Lists the typed entities of one sentence at a time."""

    def __init__(self, schema: GraphSchema) -> None:
        self._schema = schema
        self._choices = {in_words(name): name for name in schema.entities or ()}
        owners: dict[str, set[str]] = {}
        for name, kind in (schema.entities or {}).items():
            for term in terms(f"{in_words(name)} {kind.description}"):
                owners.setdefault(term, set()).add(name)
        self._described = {term: min(found) for term, found in owners.items() if len(found) == 1}

    def request(self, sentence: str) -> Request:
        """Return the request for a sentence's names."""
        flat = " ".join(sentence.split())
        return Request((*_LISTING, ("user", flat)), max_tokens=min(200, 24 + len(flat) // 2))

    def spot(self, sentence: str, ask: Ask) -> list[Mention]:
        """Return the entities that stand in the sentence, in its order."""
        flat = " ".join(sentence.split())
        found: dict[str, tuple[int, Mention]] = {}
        for written, kind in ask(self.request(sentence), _read_names):
            place = find_name(flat, written) or find_name(flat.lower(), written.lower())
            name = flat[place[0] : place[1]] if place else ""
            if not place or name in found or name.lower() in STOP_WORDS or is_description(name):
                continue
            # A common noun is an entity only if its kind is one that the schema speaks of.
            known = self._known_type(kind)
            if kind in _NOT_THINGS or (name.islower() and not known):
                continue
            entity_type = known or self._ask_type(kind, ask)
            if not (name.islower() and kind_of(entity_type) is not Kind.OTHER):
                item = {"name": name, "type": entity_type}
                found[name] = place[0], read_mention(item, needs_type=False)
        return [mention for _, mention in sorted(found.values(), key=lambda pair: pair[0])]

    def _known_type(self, kind: str) -> str | None:
        described = (self._described.get(term) for term in reversed(terms(kind)))
        return self._schema.entity_type(kind) or next(filter(None, described), None)

    def _ask_type(self, kind: str, ask: Ask) -> str:
        choices = list(self._choices)
        question = f'Which of these is closest in meaning to "{kind}": {", ".join(choices)}?'
        shape = {
            "type": "object",
            "properties": {"type": {"type": "string", "enum": choices}},
            "required": ["type"],
            "additionalProperties": False,
        }
        request = Request((*_SORTING, ("user", question)), json_schema=shape, max_tokens=40)
        choice = ask(request, _read_choice)
        return self._choices.get(choice, choice)


def _read_names(reply: Reply) -> Sequence[tuple[str, str]]:
    text = reply.text.rpartition("</think>")[2]
    if not text.strip():
        raise ReplyError("Asked for the names in a sentence, the model said nothing.")
    return [(name.strip("-* \"'"), kind.lower()) for name, kind in _ITEM.findall(text)]


def _read_choice(reply: Reply) -> str:
    if found := re.search(r'"type"\s*:\s*("(?:[^"\\]|\\["\\]|\\u[0-9a-f]{4})+")', reply.text):
        return str(json.loads(found[1], strict=False))
    raise ReplyError(f"Asked for a type, the model began {reply.text[:40]!r}.")
