"""Finds the lists that were asked for in a reply, however the model has wrapped them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.near_json import Unfinished, UnfinishedList, values_in
from kg_llamaindex.providers.faults import UnfinishedError
from kg_llamaindex.providers.requests import Reply

Part = dict[str, list[Any]]

_SYNONYMS = {
    "entities": ("entity", "nodes"),
    "relations": ("relation", "relationships", "edges", "triples", "triplets", "facts", "links"),
}
_DOUBTFUL_ESCAPE = re.compile(r"\\[bfnrt]")
_SECOND_THOUGHT = re.compile(r"final|correct|wait|actually|revis|better|instead|mistake|fix", re.I)
_DRAFT = re.compile(r"draft|attempt|first try", re.I)
_EXAMPLE = re.compile(r"example|e\.g\.|format|template|would (?:write|look|be)", re.I)
_AN_END = re.compile(r"""["'](?:target|object|tail)\\?["']\s*:""", re.I)
_CHOICE = re.compile(r"\boption\b|alternativ|\bor\W*(?:json)?\W*$", re.I)
_OPENS_LIST = re.compile(r"(\w+)\W?\s*:\s*\[")
_NAMES_LIST = re.compile(r"(\w+)\W*(?:json\s*)?$")
_IN_A_SENTENCE = re.compile(r"\}`? +[a-z]")
_DEEPEST_WRAPPING = 6


class Listing(NamedTuple):
    """The lists in a reply, which may come in several `parts`, as one for each sentence.

    If it was `cut`, they hold only its whole items.
    """

    parts: list[Part]
    cut: bool
    model: str | None

    def items(self, key: str) -> list[Any]:
        """Return the items of one kind from all the parts."""
        return [item for part in self.parts for item in part.get(key, ())]


def read_listing(reply: Reply, keys: Sequence[str]) -> Listing:
    """Return the lists named by `keys`, or raise `ReplyError` if they cannot be told for sure."""
    if plain := _as_asked(reply.text, keys):
        return Listing([plain], False, reply.model)
    parts, is_unfinished, is_broken = _gathered(reply.text, keys)
    listing = Listing(parts, is_unfinished, reply.model)
    given = {key for part in parts for key in part}
    # Relations may carry their ends in full.
    is_complete = not is_broken and (given >= set(keys) or bool(listing.items("relations")))
    is_complete = is_complete and not _hides_something(reply.text, listing, keys)
    if is_complete and not is_unfinished and (listing.items(keys[-1]) or not reply.truncated):
        return listing
    if reply.truncated or (
        reply.truncated is None and reply.text.count("{") > reply.text.count("}")
    ):
        if not _has_items(parts):
            raise out_of_tokens()
        return listing._replace(cut=True)
    beginning = " ".join(reply.text.split())[:80]
    raise ReplyError(
        f"The reply is not JSON with {' and '.join(map(repr, keys))}. It began: {beginning!r}"
    )


def out_of_tokens() -> UnfinishedError:
    """Return the error for a reply that ended before it gave what was asked."""
    return UnfinishedError(
        "The reply reached the token limit before it held anything. If the model thinks first, "
        "lower --effort, or raise its limit or its context length."
    )


def _hides_something(text: str, listing: Listing, keys: Sequence[str]) -> bool:
    """Empty lists mean no facts only if none stands elsewhere, and they are not just spoken of."""
    if not _has_items(listing.parts) and _IN_A_SENTENCE.search(text):
        return True
    is_empty = "relations" in keys and not listing.items("relations")
    return is_empty and bool(_AN_END.search(text)) and not _AN_END.search(repr(listing.parts))


def _as_asked(text: str, keys: Sequence[str]) -> Part | None:
    if _DOUBTFUL_ESCAPE.search(text) or any(text.count(f'"{key}"') != 1 for key in keys):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    is_exact = isinstance(value, dict) and len(value) == len(keys)
    return value if is_exact and all(type(value.get(key)) is list for key in keys) else None


def _gathered(text: str, keys: Sequence[str]) -> tuple[list[Part], bool, bool]:
    """Return the parts that stand, whether the last is unfinished, and whether one is broken.

    The words before an object tell a correction, a draft or an example from a further part.
    """
    parts: list[Part] = []
    is_unfinished = is_broken = is_draft = False
    for value, lead in values_in(_unwrapped(text)):
        if value is None:
            is_broken = is_broken or any(_key_of(name, keys) for name in _OPENS_LIST.findall(lead))
            continue
        own = list(_parts(value, keys, 0))
        if not own and isinstance(value, list) and not is_broken:
            named = _NAMES_LIST.search(lead[-40:])
            key = keys[0] if len(keys) == 1 else named and _key_of(named[1], keys)
            own = [{key: _whole(value)}] if key else []
        if not own or (_EXAMPLE.search(lead[-80:]) and _has_items(parts) and not is_draft):
            continue
        is_unfinished = _lacks_items(value)
        if (is_unfinished or _has_items(own)) and (is_draft or _SECOND_THOUGHT.search(lead)):
            repeated = set(keys) if is_unfinished else {key for part in own for key in part}
            parts = [{k: v for k, v in part.items() if k not in repeated} for part in parts]
            is_broken = is_broken and len(repeated) < len(keys)
        elif _has_items(parts) and _CHOICE.search(lead):
            is_broken = True
        parts += own
        is_draft = bool(_DRAFT.search(lead[-80:]))
    return parts, is_unfinished, is_broken


def _unwrapped(text: str) -> str:
    """Undo the quoting of a whole reply, and a template's doubled braces."""
    with suppress(ValueError):
        text = json.loads(text) if text.lstrip().startswith('"') else text
    return text.replace("{{", "{").replace("}}", "}") if '{{"' in text[:200] else text


def _lacks_items(value: Any) -> bool:
    """An object that lacks only its last brace has them all."""
    if isinstance(value, Unfinished) and value:
        return _lacks_items([*value.values()][-1])
    return isinstance(value, Unfinished | UnfinishedList)


def _parts(value: Any, keys: Sequence[str], depth: int) -> Iterator[Part]:
    """Yield each object that has some of the lists, wherever it is nested."""
    value = _unquoted(value)
    if depth > _DEEPEST_WRAPPING or not isinstance(value, dict | list):
        return
    part: Part = {}
    for name, held in value.items() if isinstance(value, dict) else (("", v) for v in value):
        key = _key_of(name, keys)
        if key and (items := _items(_unquoted(held), key)) is not None:
            part[key] = part.get(key, []) + items
        else:
            yield from _parts(held, keys, depth + 1)
    if part:
        yield part


def _items(held: Any, key: str) -> list[Any] | None:
    if held is None or isinstance(held, list):
        return _whole(held or [])
    if not isinstance(held, dict) or isinstance(held, Unfinished):
        return None
    values = held.values()
    if all(isinstance(value, dict) for value in values):
        return [{"id": name} | value for name, value in held.items()]
    if not all(isinstance(value, list) for value in values):
        return [held]
    if key == "entities":
        return [{"type": kind, "names": names} for kind, names in held.items()]
    return [{"type": kind} | i if isinstance(i, dict) else i for kind in held for i in held[kind]]


def _whole(items: list[Any]) -> list[Any]:
    return [item for item in items if not isinstance(item, Unfinished | UnfinishedList)]


def _unquoted(value: Any) -> Any:
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    found = next(values_in(value), None)
    is_whole = found and not isinstance(found.value, Unfinished | UnfinishedList | None)
    return found.value if found and is_whole else [] if value.strip() == "[]" else value


def _key_of(name: str, keys: Sequence[str]) -> str | None:
    return next((k for k in keys if name.strip().lower() in (k, *_SYNONYMS.get(k, ()))), None)


def _has_items(parts: Sequence[Part]) -> bool:
    return any(items for part in parts for items in part.values())
