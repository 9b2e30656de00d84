"""Finds the schema's types for a kind of thing that a small model named in its own words."""

import json
import re

from kg_llamaindex.errors import ReplyError
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.providers.requests import Ask, Message, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import in_words

# Before the bar stand the words for a whole class, and after it those for its members. The model
# is unreliable at this: offered a list of types, it has called a person a country.
_CLASSES = {
    "person": """person human people individual personnel | author writer poet composer artist
        singer musician actor actress director producer athlete player sportsperson coach scientist
        engineer politician officer soldier founder editor""",
    "organization": """organization organisation | company corporation firm bank publisher label
        studio club team band group university school agency party unit army""",
    "place": """place location territory region area | city town village country state province
        county island venue stadium building""",
    "work": """work | book novel story poem play article paper journal magazine publication film
        movie series show song single album opera symphony game title""",
    "date": "date time | year day month period decade",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
_BROAD = {word for words in _CLASSES.values() for word in words.partition("|")[0].split()}
_CATCH_ALL = ("other", "miscellaneous", "misc", "thing")
_NONE = "something else"
_EXAMPLES: tuple[Message, ...] = (
    ("user", 'Which of these is closest in meaning to "spaniel": fruit, dog, metal, vehicle?'),
    ("assistant", '{"type":"dog"}'),
    ("user", 'Which of these is closest in meaning to "tram": fruit, dog, metal, vehicle?'),
    ("assistant", '{"type":"vehicle"}'),
)


def class_of(kind: str) -> str | None:
    """Return the broad class of a kind or type, judged by its last word."""
    return _CLASS_OF.get(_head(kind))


class Sorter:
    """A schema may have several types that fit a kind, such as ATHLETE and PERSON."""

    def __init__(self, schema: GraphSchema) -> None:
        self._schema = schema
        self._types = list(schema.entities or ())
        owners: dict[str, set[str]] = {}
        for name, kind in (schema.entities or {}).items():
            for term in terms(f"{in_words(name)} {kind.description}"):
                owners.setdefault(term, set()).add(name)
        self._described = {term: min(found) for term, found in owners.items() if len(found) == 1}
        self._catch_all = [name for name in self._types if in_words(name) in _CATCH_ALL]

    def known(self, kind: str) -> list[str]:
        """Return the types that fit by their wording or their class, the likeliest first."""
        exact, own = self._schema.entity_type(kind), class_of(kind)
        named = [exact] if exact else []
        named += [name for name in self._types if _head(name) == _head(kind)]
        alike = [name for name in self._types if own and class_of(name) == own]
        broad = [name for name in alike if _head(name) in _BROAD]
        if named:
            return list(dict.fromkeys(named + (alike if _head(kind) in _BROAD else broad)))
        described = [self._described[term] for term in terms(kind) if term in self._described]
        return list(dict.fromkeys(described[-1:] + broad + alike))

    def ask(self, kind: str, ask: Ask) -> list[str]:
        """Let the model choose. If no type fits, the kind stands, and is rejected later."""
        if self._catch_all and class_of(kind):
            return self._catch_all[:1]
        choices = {in_words(name): name for name in self._types}
        # The model favours the first choice when it is unsure.
        listed = list(dict.fromkeys([_NONE, *choices]))
        question = f'Which of these is closest in meaning to "{kind}": {", ".join(listed)}?'
        shape = {
            "type": "object",
            "properties": {"type": {"type": "string", "enum": listed}},
            "required": ["type"],
            "additionalProperties": False,
        }
        request = Request((*_EXAMPLES, ("user", question)), json_schema=shape, max_tokens=40)
        chosen = choices.get(ask(request, _read_choice))
        return [chosen] if chosen else self._catch_all[:1] or [kind]


def _head(kind: str) -> str:
    return in_words(kind).rpartition(" ")[2]


def _read_choice(reply: Reply) -> str:
    if found := re.search(r'"type"\s*:\s*("(?:[^"\\]|\\["\\]|\\u[0-9a-f]{4})+")', reply.text):
        return str(json.loads(found[1], strict=False))
    raise ReplyError(f"Asked for a type, the model began {reply.text[:40]!r}.")
