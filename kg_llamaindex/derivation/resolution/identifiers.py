"""Reads what identifies an entity whatever it is called, as the schema's `identified_by` says."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from kg_llamaindex.claims import Mention
from kg_llamaindex.documents.citations import Citation, citations_in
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
            yield from ((name, key) for key in own or _keys_after(mention.name, text))
        elif plain := fold(value) if "@" in value else _PUNCTUATION.sub("", fold(value)):
            yield name, " ".join(plain.split())


def volumes(name: str, aliases: Iterable[str], text: str) -> set[str]:
    """Return the volumes of reports in which a case is cited, with or without a page."""
    own = (citation for form in (name, *aliases) for citation in citations_in(form))
    return {citation.volume for run in (own, *_cited_after(name, text)) for citation in run}


def _keys_after(name: str, text: str) -> list[str]:
    runs = (takewhile(lambda citation: citation.key, run) for run in _cited_after(name, text))
    return next(filter(None, ([str(citation.key) for citation in run] for run in runs)), [])


def _cited_after(name: str, text: str) -> Iterator[list[Citation]]:
    """Yield each run of citations that the text puts right after a case's name."""
    pattern = r"\s+".join(map(re.escape, name.split())) + r",\s+(?=\d)"
    for found in islice(re.finditer(pattern, text), _TRIED):
        run, reached = [], 0
        for citation in citations_in(
            " ".join(text[found.end() : found.end() + _AFTER_A_NAME].split())
        ):
            if citation.span[0] > reached:
                break
            run.append(citation)
            reached = citation.span[1] + len(", ")
        yield run
