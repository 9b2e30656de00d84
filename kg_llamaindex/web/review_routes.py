"""Verdicts on facts and on pairs of names, each of which can be taken back."""

import secrets
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from kg_llamaindex.errors import InputError, NotFoundError
from kg_llamaindex.llamaindex.index import EvidenceGraphIndex
from kg_llamaindex.results import DecisionRow, Page
from kg_llamaindex.web.parameters import Body, Window

_UNDOS_KEPT = 500


class Verdict(Body):
    """`properties` pick one event, or belong to an added fact. `undo` forgets any verdict."""

    verdict: Literal["accept", "reject", "add", "undo"]
    source: str
    type: str
    target: str
    properties: dict[str, str | int | float | bool] = {}
    note: str = Field("", max_length=2000)
    as_type: str | None = None
    reverse: bool = False


class Merge(Body):
    """What two entities are to each other."""

    verdict: Literal["merge", "never", "unmerge"]
    name: str
    other: str


class Pair(BaseModel):
    """Two entities that may be one."""

    entity: str
    into: str
    score: float
    reason: str


class Receipt(BaseModel):
    """`undo` names the change, for as long as the server runs."""

    undo: str


def review_routes(index: EvidenceGraphIndex) -> APIRouter:
    """Return the routes."""
    api, graph, lock = APIRouter(tags=["review"]), index.graph, threading.Lock()
    changes: dict[str, tuple[list[DecisionRow], list[DecisionRow]]] = {}

    def recorded(change: Callable[[], None]) -> Receipt:
        with lock:
            before = graph.decisions()
            change()
            after, name = graph.decisions(), secrets.token_hex(8)
            changes[name] = _without(after, before), _without(before, after)
            for oldest in list(changes)[:-_UNDOS_KEPT]:
                del changes[oldest]
        return Receipt(undo=name)

    @api.post("/verdicts")
    def judge(body: Verdict) -> Receipt:
        """Accept, reject or add a fact."""
        given: dict[str, Any] = body.model_dump(
            include={"properties", "note", "as_type", "reverse"}, exclude_defaults=True
        )
        taken = {"accept": given.keys(), "undo": {"properties"}}
        if stray := given.keys() - taken.get(body.verdict, {"properties", "note"}):
            raise InputError(f"{body.verdict} takes no {min(stray)}. Leave it out.")
        act = getattr(graph, body.verdict)
        return recorded(partial(act, body.source, body.type, body.target, **given))

    @api.get("/merges")
    def list_duplicates(window: Window) -> Page[Pair]:
        """List the pairs that may be one entity, likeliest first. It reads every name."""
        found = index.resolve(dry_run=True)
        return window.of([Pair(**pair) for pair in (*found.merged, *found.doubtful)])

    @api.post("/merges")
    def merge(body: Merge) -> Receipt:
        """Make two entities one, keep them apart for good, or undo their merge."""
        act: dict[str, Callable[[str, str], None]] = {
            "merge": graph.merge,
            "never": graph.never_merge,
            "unmerge": graph.unmerge,
        }
        return recorded(partial(act[body.verdict], body.name, body.other))

    @api.get("/decisions")
    def list_decisions(window: Window) -> Page[DecisionRow]:
        """List every verdict and merge."""
        return window.of(graph.decisions())

    @api.post("/undo/{receipt}", status_code=204)
    def undo(receipt: str) -> None:
        """Take back a change, and restore any decisions that it replaced."""
        with lock:
            if receipt not in changes:
                raise NotFoundError(
                    "That change is not known. Send the verdict 'undo' or 'unmerge'."
                )
            made, replaced = changes[receipt]
            graph.set_decisions([*_without(graph.decisions(), made), *replaced])
            del changes[receipt]

    return api


def _without(rows: list[DecisionRow], others: list[DecisionRow]) -> list[DecisionRow]:
    known = set(map(repr, others))
    return [row for row in rows if repr(row) not in known]
