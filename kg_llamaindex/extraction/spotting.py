"""Gets a sentence's entities from a small model.

Asked for JSON with typed entities, such a model loops and gives most things the first type. It does
well when it lists names with their kinds in its own words, so the kinds are mapped to types after.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kg_llamaindex.claims import Mention, Span
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.extraction.sorting import Sorter, class_of
from kg_llamaindex.grounding.names import TITLES, Kind, kind_of
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.references import is_description
from kg_llamaindex.grounding.words import STOP_WORDS, UNSPACED
from kg_llamaindex.providers.requests import Ask, Message, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import type_key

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
    (
        "user",
        'The crime novel "The Long Shore" by Tom Reed and Ana Paz was translated from French.',
    ),
    (
        "assistant",
        "crime (genre); The Long Shore (novel); Tom Reed (person); Ana Paz (person); "
        "French (language)",
    ),
)
_ITEM = re.compile(r"\s*([^;\n]+?) \(([^();\n]{1,40})\)\s*(?:[;\n]|\.?$)")
_NAMED = ("LOCATION", "PLACE", "DATE", "TIME", "TIMEPERIOD", "PARTY", "CASECITATION", "COURT")
_CASE_NAME = re.compile(r"\w v\. \w")
_POINTERS = re.compile(r"(?:Id|Ibid|slip op)\b")
_PIECE = re.compile(rf"[{UNSPACED}]|\w+|\S")
_NOT_THINGS = frozenset(
    {"verb", "action", "adjective", "adverb", "pronoun", "number", "percentage"}
)


class Spotted(NamedTuple):
    """A name with the types that may fit it. The mention has the likeliest."""

    mention: Mention
    types: Sequence[str]
    is_date: bool = False


class Spotter:
    """Lists the typed entities of one sentence at a time."""

    def __init__(self, schema: GraphSchema) -> None:
        self._sorter = Sorter(schema)

    def request(self, sentence: str) -> Request:
        """Return the request for a sentence's names."""
        flat = " ".join(sentence.split())
        most = min(200, 24 + len(flat) // 2)
        return Request((*_LISTING, ("user", flat)), max_tokens=most, grammar=_grammar(flat))

    def spot(self, sentence: str, ask: Ask) -> list[Spotted]:
        """Return the entities that stand in the sentence, in its order."""
        flat = " ".join(sentence.split())
        found: dict[str, tuple[int, Spotted]] = {}
        listed = ask(self.request(sentence), _read_names)
        places = [_place(flat, _bare(written, kind)) for written, kind in listed]
        for (_, kind), cut in zip(listed, places, strict=True):
            place = cut and _completed(flat, cut, kind, filter(None, places))
            name = flat[place[0] : place[1]] if place else ""
            if not place or name in found or name.lower() in STOP_WORDS or is_description(name):
                continue
            if types := self._types(name, kind, ask):
                mention = read_mention({"name": name, "type": types[0]}, needs_type=False)
                found[name] = place[0], Spotted(mention, types, class_of(kind) == "date")
        # A name that stands only inside a longer one is a piece of that.
        whole = [
            pair
            for name, pair in found.items()
            if all(name == other or name in flat.replace(other, "") for other in found)
        ]
        return [spotted for _, spotted in sorted(whole, key=lambda pair: pair[0])]

    def _types(self, name: str, kind: str, ask: Ask) -> list[str]:
        """Return the schema's types, the model's word if there is none, or nothing for no name."""
        if kind in _NOT_THINGS or _POINTERS.match(name) or (name.isdecimal() and len(name) < 4):
            return []
        sorter = self._sorter
        known = (sorter.known("case") if _CASE_NAME.search(name) else []) or sorter.known(kind)
        if name.islower() and not any(map(str.isdigit, name)):
            needs_capital = class_of(kind) or any(
                kind_of(one) in (Kind.PERSON, Kind.ORGANIZATION) or type_key(one) in _NAMED
                for one in known[:1]
            )
            return [] if needs_capital else known
        if known or name.islower():
            return known
        return sorter.known(name.split()[-1]) or sorter.ask(kind, ask)


def _bare(name: str, kind: str) -> str:
    """Take the kind off a name, as in "the song Mermaid", and the verb off a date or a place."""
    if name.islower():
        return name
    if class_of(kind) in ("date", "place"):
        return re.sub(r"^(?:[a-z]+ )+", "", name)
    return name.removeprefix("the ").removeprefix(f"{kind} ").removesuffix(f" {kind}")


def _place(sentence: str, name: str) -> Span | None:
    return find_name(sentence, name) or find_name(sentence.lower(), name.lower())


def _completed(sentence: str, place: Span, kind: str, others: Iterable[Span]) -> Span:
    """The model often gives a surname alone. Add the capitalised words that lead up to it."""
    start, end = place
    if class_of(kind) != "person" or " " in sentence[start:end]:
        return place
    free = max((stop for _, stop in others if stop <= start), default=0)
    # A sentence's first word has a capital whatever it is.
    for word in reversed(sentence[free:start].split(" ")[1:-1][-2:]):
        is_name = word.isalpha() and word.istitle() and word.lower() not in TITLES
        if not is_name or not sentence[:start].endswith(f"{word} "):
            break
        start -= len(word) + 1
    return start, end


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
    text = reply.text
    if not text.strip():
        raise ReplyError("Asked for the names in a sentence, the model said nothing.")
    return [(name.strip("-* \"'"), kind.lower()) for name, kind in _ITEM.findall(text)]
