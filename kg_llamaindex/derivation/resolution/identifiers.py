"""Reads what identifies an entity whatever it is called, as the schema's `identified_by` says."""

import re
from collections.abc import Iterator

from kg_llamaindex.claims import Mention
from kg_llamaindex.documents.citations import citations_in
from kg_llamaindex.grounding.words import fold
from kg_llamaindex.schema.parts import CITATION, EntityType

_PUNCTUATION = re.compile(r"^(?:nos?\b\.?|#)|[\s.,\-–—]")
_AFTER_A_NAME = 160
_TRIED = 20


def identifiers(mention: Mention, kind: EntityType, text: str) -> Iterator[tuple[str, str]]:
    """Yield each identifying property with its value, in one spelling."""
    for name in kind.identified_by:
        value = str(mention.properties.get(name) or "").strip()
        if name == CITATION:
            given = (value, mention.name, *mention.aliases)
            own = [found.key for form in given for found in citations_in(form) if found.key]
            yield from ((name, key) for key in own or _cited_after(mention.name, text))
        elif plain := fold(value) if "@" in value else _PUNCTUATION.sub("", fold(value)):
            yield name, " ".join(plain.split())


def _cited_after(name: str, text: str) -> list[str]:
    """Return the citations that the text first puts right after a case's name."""
    pattern = r"\s+".join(map(re.escape, name.split())) + r",\s+(?=\d)"
    for _, found in zip(range(_TRIED), re.finditer(pattern, text), strict=False):
        keys, reached = [], 0
        for citation in citations_in(
            " ".join(text[found.end() : found.end() + _AFTER_A_NAME].split())
        ):
            if citation.span[0] > reached or not citation.key:
                break
            keys.append(citation.key)
            reached = citation.span[1] + len(", ")
        if keys:
            return keys
    return []
