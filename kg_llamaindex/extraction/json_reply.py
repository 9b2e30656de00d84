"""Finds the JSON in a reply, behind reasoning, inside a fence or cut short."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from kg_llamaindex.errors import ReplyError
from kg_llamaindex.providers.requests import Reply

_DECODER = json.JSONDecoder(strict=False)
_OBJECT = re.compile(r'\{\s*"')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[]}])')
_MAX_STARTS = 500


class Listing(NamedTuple):
    """The lists in a reply. If it was `cut`, they hold only its whole items."""

    lists: dict[str, list[Any]]
    cut: bool
    model: str | None


def read_listing(reply: Reply, keys: Sequence[str]) -> Listing:
    """Return the lists named by `keys`, or raise `ReplyError` if the reply has none."""
    text = reply.after_reasoning
    if not reply.truncated:
        lists = _last_object(text, keys) or _last_object(
            _TRAILING_COMMA.sub(lambda found: found[1] or "", text), keys
        )
        if lists:
            return Listing(lists, False, reply.model)
    started = {key: _whole_items(text, key) for key in keys}
    unfinished = text.count("{") > text.count("}") and any(v is not None for v in started.values())
    if reply.truncated or (reply.truncated is None and unfinished):
        return Listing({key: items or [] for key, items in started.items()}, True, reply.model)
    beginning = " ".join(reply.text.split())[:80]
    raise ReplyError(
        f"The reply is not JSON with {' and '.join(map(repr, keys))}. It began: {beginning!r}"
    )


def _last_object(text: str, keys: Sequence[str]) -> dict[str, list[Any]] | None:
    """Reasoning may hold drafts, so the last fitting object is the answer."""
    found, position = None, 0
    for _ in range(_MAX_STARTS):
        if not (start := _OBJECT.search(text, position)):
            break
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.end()
            continue
        lowered = {key.lower(): item for key, item in value.items()}
        if all(key in lowered and isinstance(lowered[key], list | None) for key in keys):
            found, position = {key: lowered[key] or [] for key in keys}, end
        else:
            position = start.end()
    return found


def _whole_items(text: str, key: str) -> list[Any] | None:
    starts = list(re.finditer(rf'"{key}"\s*:\s*\[', text))
    if not starts:
        return None
    items, position = [], starts[-1].end()
    while gap := _BETWEEN_ITEMS.match(text, position):
        try:
            item, position = _DECODER.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            break
        items.append(item)
    return items
