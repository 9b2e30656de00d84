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
from kg_llamaindex.grounding.words import STOP_WORDS, UNSPACED, terms
from kg_llamaindex.providers.requests import Ask, Message, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import in_words, type_key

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
_NAMED = ("LOCATION", "PLACE", "DATE", "TIME", "TIMEPERIOD", "PARTY", "CASECITATION", "COURT")
_CASE_NAME = re.compile(r"\w v\. \w")
_POINTERS = re.compile(r"(?:Id|Ibid|slip op)\b")
_NONE = "something else"
_PIECE = re.compile(rf"[{UNSPACED}]|\w+|\S")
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
        most = min(200, 24 + len(flat) // 2)
        return Request((*_LISTING, ("user", flat)), max_tokens=most, grammar=_grammar(flat))

    def spot(self, sentence: str, ask: Ask) -> list[Mention]:
        """Return the entities that stand in the sentence, in its order."""
        flat = " ".join(sentence.split())
        found: dict[str, tuple[int, Mention]] = {}
        for written, kind in ask(self.request(sentence), _read_names):
            place = find_name(flat, written) or find_name(flat.lower(), written.lower())
            name = flat[place[0] : place[1]] if place else ""
            if not place or name in found or name.lower() in STOP_WORDS or is_description(name):
                continue
            if entity_type := self._type(name, kind, ask):
                item = {"name": name, "type": entity_type}
                found[name] = place[0], read_mention(item, needs_type=False)
        # A name that stands only inside a longer one is a piece of that.
        whole = [
            (at, mention)
            for name, (at, mention) in found.items()
            if all(name == other or name in flat.replace(other, "") for other in found)
        ]
        return [mention for _, mention in sorted(whole, key=lambda pair: pair[0])]

    def _type(self, name: str, kind: str, ask: Ask) -> str | None:
        """Return the schema's type, the model's word if there is none, or None for no name."""
        if kind in _NOT_THINGS or _POINTERS.match(name) or (name.isdecimal() and len(name) < 4):
            return None
        known = (_CASE_NAME.search(name) and self._known_type("case")) or self._known_type(kind)
        if name.islower():
            needs_capital = kind_of(known) is not Kind.OTHER or type_key(known or "") in _NAMED
            return None if needs_capital and not any(map(str.isdigit, name)) else known
        return known or self._known_type(name.split()[-1]) or self._ask_type(kind, ask)

    def _known_type(self, kind: str) -> str | None:
        described = (self._described.get(term) for term in reversed(terms(kind)))
        return self._schema.entity_type(kind) or next(filter(None, described), None)

    def _ask_type(self, kind: str, ask: Ask) -> str:
        # The model favours the first choice when it is unsure.
        choices = list(dict.fromkeys([_NONE, *self._choices]))
        question = f'Which of these is closest in meaning to "{kind}": {", ".join(choices)}?'
        shape = {
            "type": "object",
            "properties": {"type": {"type": "string", "enum": choices}},
            "required": ["type"],
            "additionalProperties": False,
        }
        request = Request((*_SORTING, ("user", question)), json_schema=shape, max_tokens=40)
        choice = ask(request, _read_choice)
        return self._choices.get(choice, kind)


def _grammar(sentence: str) -> str | None:
    """Allow only `name (kind); ...`, where each name is a run of the sentence's words."""
    pieces = list(_PIECE.finditer(sentence))
    rules, starts = [], []
    for at, piece in enumerate(pieces):
        is_word, following = piece[0][0].isalnum(), pieces[at + 1 : at + 2]
        rest = ""
        if following and following[0][0] not in ';:()[]"“”':
            gap = '" " ' if following[0].start() > piece.end() else ""
            rest = f" ({gap}w{at + 1}){'?' if is_word or piece[0] in '.+#' else ''}"
        rules.append(f"w{at} ::= {json.dumps(piece[0], ensure_ascii=False)}{rest}")
        starts += [f"w{at}"] * is_word
    if not starts or not sentence.isprintable():
        return None
    most = min(12, 2 + len(starts) // 3)
    item = f'item ::= ({" | ".join(starts)}) " (" [a-z] [a-z ]{{1,22}} ")"'
    return "\n".join([f'root ::= item ("; " item){{0,{most}}}', item, *rules])


def _read_names(reply: Reply) -> Sequence[tuple[str, str]]:
    text = reply.after_reasoning
    if not text.strip():
        raise ReplyError("Asked for the names in a sentence, the model said nothing.")
    return [(name.strip("-* \"'"), kind.lower()) for name, kind in _ITEM.findall(text)]


def _read_choice(reply: Reply) -> str:
    if found := re.search(r'"type"\s*:\s*("(?:[^"\\]|\\["\\]|\\u[0-9a-f]{4})+")', reply.text):
        return str(json.loads(found[1], strict=False))
    raise ReplyError(f"Asked for a type, the model began {reply.text[:40]!r}.")
