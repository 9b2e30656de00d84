"""Makes text and values fit for both stores, and states the limits on them."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from kg_llamaindex.errors import InputError

MAX_NAME_LENGTH = 1000
MAX_ID_LENGTH = 2000
MAX_DOCUMENT_LENGTH = 20_000_000
MAX_NESTING = 20

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable_text(text: str) -> str:
    """Replace each lone surrogate, which UTF-8 cannot hold, with U+FFFD. Offsets do not move."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def unstorable(name: str, limit: int = MAX_NAME_LENGTH) -> str | None:
    """Say why a name cannot be stored, if it cannot."""
    if len(name) > limit:
        return f"has {len(name):,} characters, over the limit of {limit:,}"
    if not name.isprintable() and (found := _UNSTORABLE.search(name)):
        return f"holds U+{ord(found[0]):04X}, which is not text"
    return None


def escaped(name: str, limit: int = MAX_NAME_LENGTH) -> str:
    """Return a storable likeness of any name, for the record of its rejection."""
    if len(name) <= limit and name.isprintable():
        return name
    shown = _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", name[:limit])
    return shown + "…" if len(name) > limit else shown


def plain(value: Any, depth: int = 0) -> Any:
    """Return `value` as JSON data with sorted keys. What JSON lacks becomes text."""
    if depth > MAX_NESTING:
        raise InputError(f"A value nests more than {MAX_NESTING} levels. Flatten it.")
    if isinstance(value, str):
        return storable_text(str(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        pairs = {escaped(str(key)): plain(item, depth + 1) for key, item in value.items()}
        return dict(sorted(pairs.items()))
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth + 1) for item in value), key=json.dumps)
    return storable_text(str(value))
