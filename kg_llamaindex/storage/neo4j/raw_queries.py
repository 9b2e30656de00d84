"""Runs other people's Cypher: read-only, limited in time and rows, and confined to a namespace."""

from collections.abc import Iterator, Mapping
from itertools import islice
from math import isfinite
from typing import Any, NamedTuple

import neo4j
from neo4j.graph import Node, Path, Relationship

from kg_llamaindex.storage.neo4j.confinement import MARK, RefusedQueryError, column_names, confine
from kg_llamaindex.storage.neo4j.connection import ServerRefusedError
from kg_llamaindex.storage.neo4j.server_backend import Neo4jBackend

MAX_ROWS = 1000
TIMEOUT = 10.0

_FORBIDDEN_OPERATORS = ("LoadCSV", "ProcedureCall", "Show", "Terminate")


class Rows(NamedTuple):
    """A query's result, and whether the row limit cut it short."""

    rows: list[dict[str, Any]]
    truncated: bool


def run_confined(
    backend: Neo4jBackend,
    query: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    max_rows: int = MAX_ROWS,
    timeout: float = TIMEOUT,
) -> Rows:
    """Return the rows, without our bookkeeping properties."""
    confined, names = confine(query), column_names(query)
    values = {**(parameters or {}), MARK: backend.space.key}

    def work(tx: neo4j.Transaction) -> Rows:
        # The server's own reading of the query is a second check on ours.
        explained = tx.run(confined.replace("CYPHER 5", "CYPHER 5 EXPLAIN", 1), values).consume()
        operators = _operators(explained.plan or {})
        if explained.query_type != "r" or any(
            o.startswith(_FORBIDDEN_OPERATORS) for o in operators
        ):
            raise RefusedQueryError("its plan does more than read the graph")
        records = islice(tx.run(confined, values), max_rows + 1)
        found = [
            {names.get(key, key): _plain(value) for key, value in dict(row).items()}
            for row in records
        ]
        return Rows(found[:max_rows], len(found) > max_rows)

    try:
        return backend.connection.transact(work, write=False, commit=False, timeout=timeout)
    except ServerRefusedError as error:
        if "TimedOut" in error.code or "Terminated" in error.code:
            raise RefusedQueryError(f"it ran for more than {timeout:g} s. Narrow it") from None
        raise RefusedQueryError(str(error).partition("refused: ")[2].rstrip(".")) from None


def _operators(plan: Mapping[str, Any]) -> Iterator[str]:
    yield plan.get("operatorType", "")
    for child in plan.get("children", ()):
        yield from _operators(child)


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        steps = zip(value.relationships, value.nodes[1:], strict=True)
        return [_plain(value.start_node), *(_plain(part) for step in steps for part in step)]
    if isinstance(value, Relationship):
        return _plain(dict(value)) | {"type": value.type}
    if isinstance(value, Node | dict):
        return {key: _plain(item) for key, item in value.items() if not key.startswith("kg_")}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    is_json = isinstance(value, str | int | None) or (isinstance(value, float) and isfinite(value))
    return value if is_json else str(value)
