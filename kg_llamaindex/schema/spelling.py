"""Spellings of type names."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import fuzz, process

_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])")
_PARTICLES = frozenset({"of", "by", "in", "on", "at", "to", "for", "from", "with", "as", "a"})
_VERB = re.compile(r".*[^e]ed|.*[^su]s|wrote|made|built|bought|sold|won|led|left|met|paid|sent|ran")
_SEPARATORS = re.compile(r"[\W_]+")


@lru_cache(maxsize=16384)
def upper_snake(name: str) -> str:
    """Spell `worksAt`, `works at` and `Works-At` as `WORKS_AT`."""
    spaced = _CAMEL.sub(" ", unicodedata.normalize("NFKC", name))
    # Combining marks are not word characters to `re`, but many scripts cannot do without them.
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in spaced)
    return "_".join(kept.upper().split())


@lru_cache(maxsize=16384)
def type_key(name: str) -> str:
    """Return what all spellings of a type have in common."""
    return upper_snake(name).replace("_", "").replace("ISATION", "IZATION") or name


def in_words(name: str) -> str:
    """Spell `WORKS_AT` as `works at`."""
    return upper_snake(name).replace("_", " ").lower() or name


@lru_cache(maxsize=4096)
def template_for(relation: str) -> str:
    """Make a sentence of a relation's name, which may be a verb or, like `BIRTH_PLACE`, a noun."""
    words = in_words(relation).replace("{", "").replace("}", "")
    first, last = words.partition(" ")[0], words.rpartition(" ")[2]
    if last in ("of", "by") and not first.endswith("s"):
        return f"{{source}} is {words} {{target}}"
    if last in _PARTICLES or _VERB.fullmatch(first):
        return f"{{source}} {words} {{target}}"
    return f"the {words} of {{source}} is {{target}}"


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name most like `name`, or nothing if none exists."""
    found = process.extractOne(name, list(known), scorer=fuzz.ratio, processor=_comparable)
    return f" The nearest valid name is {found[0]!r}." if found else ""


def _comparable(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()
