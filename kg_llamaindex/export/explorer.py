"""Chooses the part of a graph that the explorer page holds."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Rejection
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.cards import claim_cards, entity_card, fact_cards
from kg_llamaindex.export.pages import asset, render
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.outputs import replacing
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, Entity
from kg_llamaindex.storage.lookup import best_called, require_entities

logger = logging.getLogger(__name__)

QUOTES = 3
MOST_REJECTED = 2000


class Explorer:
    """One page that needs no other file and no network. A notebook shows it in place."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def to_html(self) -> str:
        """Return the page."""
        parts = {"script": asset("workbench.js"), "style": asset("workbench.css")}
        return render("workbench.html", data=self._data, **parts)

    def save(self, path: str | Path) -> None:
        """Write the page to a file, which is replaced whole or not at all."""
        with replacing(path) as file:
            file.write(self.to_html().encode())

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:1px solid #ccc"
        attributes = f'sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.to_html())}"'
        return f"<div><iframe {attributes}></iframe></div>"


def page_data(reader: Reader, title: str, around: str | None, max_edges: int) -> dict[str, Any]:
    """Return the edges nearest an entity or, without one, those between the best connected."""
    if max_edges < 1:
        raise InputError("max_edges must be at least 1.")
    start = best_called(require_entities(reader, around), around) if around else None
    starts = [start.key] if start else []
    every = [edge.id for edge in reader.all_edges()]
    degrees = Counter(key for edge in every for key in {edge.source, edge.target})
    distances = _distances(every, starts)

    def rank(edge: EdgeId) -> tuple[object, ...]:
        ends = edge.source, edge.target
        far = sorted(distances.get(key, len(every)) for key in ends)
        return far, -min(degrees[key] for key in ends), edge.key

    chosen = sorted(every, key=rank)[:max_edges]
    keys = {*starts, *(key for edge in chosen for key in (edge.source, edge.target))}
    if len(chosen) == len(every):
        keys.update(
            islice((e.key for e in reader.all_entities() if e.key not in degrees), max_edges)
        )
    found = (e for batch in batches(keys, 2000) for e in reader.entities(batch).values())
    entities = sorted(found, key=lambda entity: (-degrees[entity.key], entity.id))
    facts = [
        f for batch in batches(chosen, 2000) for f in fact_cards(reader, batch, QUOTES).values()
    ]
    rejected, all_rejected = _rejected(reader, entities)
    if len(chosen) < len(every):
        logger.info("The page holds %s of the %s edges.", f"{len(chosen):,}", f"{len(every):,}")
    return {
        "title": title,
        "start": start and start.id,
        "totals": {
            "entities": records.totals_of(reader).get("entities", 0),
            "edges": len(every),
            "rejected": all_rejected,
        },
        "entities": list(map(entity_card, entities)),
        "facts": facts,
        "rejected": claim_cards(reader, rejected),
    }


def _distances(edges: Sequence[EdgeId], starts: Collection[str]) -> dict[str, int]:
    near = defaultdict(list)
    for edge in edges if starts else ():
        near[edge.source].append(edge.target)
        near[edge.target].append(edge.source)
    distances, queue = dict.fromkeys(starts, 0), list(starts)
    for key in queue:
        for other in near[key]:
            if other not in distances:
                distances[other] = distances[key] + 1
                queue.append(other)
    return distances


def _rejected(reader: Reader, entities: Sequence[Entity]) -> tuple[list[Rejection], int]:
    """Return some rejected claims, those about the page's entities first, and the number of all."""
    called = {lookup_key(form) for entity in entities for form in entity.forms}
    near, far, total = list[Rejection](), list[Rejection](), 0
    for item in (item for _, listed in records.REJECTIONS.scan(reader) for item in listed):
        if item.target is not None:
            total += 1
            own = near if called & {lookup_key(item.source), lookup_key(item.target)} else far
            own += [item] * (len(own) < MOST_REJECTED)
    return (near + far)[:MOST_REJECTED], total
