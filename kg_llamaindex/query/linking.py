"""Finds the entities that a question names."""

import re
from typing import NamedTuple

from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.grounding.words import STOP_WORDS, UNSPACED, without_particle
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Entity
from kg_llamaindex.storage.lookup import name_entries

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*")
_LONGEST_NAME = 10
_MOST_TOKENS = 120


class Linked(NamedTuple):
    """The entities, and what is left of the question without their names.

    It is not sure if they are all in lower case, and so may be plain words.
    """

    entities: list[Entity]
    rest: str
    is_sure: bool


def link(reader: Reader, question: str) -> Linked:
    """Take the longest names and aliases. Beside a proper name, a plain word stays a word."""
    tokens = [token.span() for token in _TOKEN.finditer(question)][:_MOST_TOKENS]
    keys = {
        (start, end): {lookup_key(text), lookup_key(without_particle(text))}
        for at, (start, _) in enumerate(tokens)
        for _, end in tokens[at : at + _LONGEST_NAME]
        if not STOP_WORDS.issuperset((text := question[start:end]).lower().split())
        or text.isupper()
        if (
            question[start:end].rpartition(" ")[2] not in STOP_WORDS
            and question[end - 2 : end] not in ("'s", "’s")
        )
        or question[end : end + 1] in ("", "?")
    }
    entries = name_entries(reader, {key for own in keys.values() for key in own})
    chosen: dict[tuple[int, int], list[str]] = {}
    for start, end in sorted(keys, key=lambda span: (span[0] - span[1], span)):
        found = [
            one
            for key in sorted(keys[start, end] & entries.keys())
            for one in entries[key].entities
        ]
        if found and not any(a < end and start < b for a, b in chosen):
            chosen[start, end] = found
    proper = {span: own for span, own in chosen.items() if not question[slice(*span)].islower()}
    rest = question
    for start, end in sorted(proper, reverse=True):
        rest = f"{rest[:start]}X{rest[end:]}"
    entities = reader.entities({key for own in chosen.values() for key in own})
    # "norvik" still names Norvik, but "country" hardly means an entity called that.
    kept = {
        key
        for span, own in chosen.items()
        for key in own
        if span in proper or not proper or " " in question[slice(*span)]
    }
    return Linked([entities[key] for key in sorted(kept)], rest, bool(proper))
