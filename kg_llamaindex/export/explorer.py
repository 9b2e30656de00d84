"""Chooses the part of a graph that the explorer page holds."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

from kg_llamaindex.batching import batches
from kg_llamaindex.derivation.assessment import CONTEXT
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.pages import render, script
from kg_llamaindex.export.rows import period_row, period_words
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.outputs import replacing
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import Edge, EdgeId, Entity
from kg_llamaindex.storage.lookup import all_evidence, require_entities
from kg_llamaindex.storage.standing import Standing, standings

logger = logging.getLogger(__name__)

QUOTES = 3
MOST_REJECTED = 2000
_LONGEST_QUOTE = 1200
_FIRST_WORD, _LAST_WORD = re.compile(r"^\w{0,20}"), re.compile(r"\w{0,20}\Z")


class Explorer:
    """One page that needs no other file and no network. A notebook shows it in place."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def to_html(self) -> str:
        """Return the page."""
        scripts = [script("vendor/cytoscape-3.35.1.min.js"), script("explorer.js")]
        return render("explorer.html", data=self._data, scripts=scripts)

    def save(self, path: str | Path) -> None:
        """Write the page to a file, which is replaced whole or not at all."""
        with replacing(path) as file:
            file.write(self.to_html().encode())

    def _repr_html_(self) -> str:
        style = "width:100%;height:600px;border:1px solid #ccc"
        attributes = f'sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.to_html())}"'
        return f"<div><iframe {attributes}></iframe></div>"


def page_data(reader: Reader, title: str, around: str | None, max_edges: int) -> dict[str, Any]:
    """Return the edges nearest an entity or, without one, those between the best connected."""
    if max_edges < 1:
        raise InputError("max_edges must be at least 1.")
    starts = [entity.key for entity in require_entities(reader, around)] if around else []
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
    numbers = {entity.key: number for number, entity in enumerate(entities)}
    edges = {
        id_: edge for batch in batches(chosen, 2000) for id_, edge in reader.edges(batch).items()
    }
    totals = records.totals_of(reader)
    rejected, all_rejected = _rejected(reader, entities)
    if len(chosen) < len(every):
        logger.info("The page holds %s of the %s edges.", f"{len(chosen):,}", f"{len(every):,}")
    standing = standings(reader, edges.values())
    return {
        "title": title,
        "start": numbers[starts[0]] if starts else None,
        "totals": {
            "entities": totals.get("entities", 0),
            "edges": len(every),
            "rejected": all_rejected,
        },
        "entities": [
            {
                "name": e.name,
                "type": e.type or "untyped",
                "aliases": e.aliases,
                "degree": degrees[e.key],
                "properties": e.properties,
            }
            for e in entities
        ],
        "edges": [_edge(reader, edges[id_], standing[id_], numbers) for id_ in chosen],
        "rejected": rejected,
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


def _edge(
    reader: Reader, edge: Edge, standing: Standing, numbers: Mapping[str, int]
) -> dict[str, Any]:
    evidence = all_evidence(reader, edge)
    told = {
        "periods": "; ".join(period_words(period_row(period)) for period in standing.periods),
        "disagreements": standing.disagreements,
    }
    return {
        "source": numbers[edge.id.source],
        "type": edge.id.type,
        "target": numbers[edge.id.target],
        "confidence": edge.lead.confidence,
        "properties": edge.properties | {name: value for name, value in told.items() if value},
        "more": max(0, len(evidence) - QUOTES),
        "evidence": [
            {
                "before": _elided(item.context_before, _FIRST_WORD),
                "text": item.text[:_LONGEST_QUOTE],
                "after": _elided(item.context_after, _LAST_WORD)
                if len(item.text) <= _LONGEST_QUOTE
                else "…",
                "document": item.document,
                "page": item.page,
                "notes": [
                    *item.notes,
                    *(f"Doubted. {f.reason}" for f in item.flags),
                    *([f"Confirmed. {item.confirmed}"] if item.confirmed else []),
                    *["This denies it."] * (item in standing.denials),
                    *["not located"] * (not item.grounded),
                ],
            }
            for item in (*evidence[:QUOTES], *standing.denials[:QUOTES])
        ],
    }


def _rejected(reader: Reader, entities: Sequence[Entity]) -> tuple[list[dict[str, Any]], int]:
    """Return some rejected claims, those about the page's entities first, and the number of all.

    An end is an entity's number or, if no entity has its name, that name.
    """
    called: dict[tuple[str, str | None], int] = {}
    for number, entity in enumerate(entities):
        for key in map(lookup_key, entity.forms):
            called.setdefault((key, entity.type), number)
            called.setdefault((key, None), number)

    def end(name: str, kind: str | None) -> int | str:
        key = lookup_key(name)
        return called.get((key, kind), called.get((key, None), name))

    near, far, total = list[dict[str, Any]](), list[dict[str, Any]](), 0
    for item in (item for _, listed in records.REJECTIONS.scan(reader) for item in listed):
        if item.target is not None:
            total += 1
            ends = {
                "source": end(item.source, item.source_type),
                "target": end(item.target, item.target_type),
            }
            own = near if any(isinstance(one, int) for one in ends.values()) else far
            told = {
                name: getattr(item, name) for name in ("type", "code", "reason", "rule", "document")
            }
            if len(own) < MOST_REJECTED:
                own.append(ends | told | {"quote": (item.quote or "")[:_LONGEST_QUOTE]})
    return (near + far)[:MOST_REJECTED], total


def _elided(context: str, cut_word: re.Pattern[str]) -> str:
    """Context of the full length was cut, perhaps within a word."""
    return cut_word.sub("…", context, count=1) if len(context) == CONTEXT else context
