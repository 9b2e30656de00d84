"""The node that stands for a namespace. Writers take turns on its lock.

Every write gives it a new `revision`. `shaken` is that of the last write that did more than add
documents. `space` is the key of the space that holds the graph, if that is not the first.
"""

import uuid
from typing import Any

from kg_llamaindex.errors import StoreError
from kg_llamaindex.storage.contract import FORMAT_VERSION
from kg_llamaindex.storage.neo4j.layout import Space
from kg_llamaindex.storage.neo4j.reads import IN_STATE, Run, State

_FIND = "MATCH (n:KgNamespace {kg_uid: $home}) USING INDEX SEEK n:KgNamespace(kg_uid) "
_STATE = (
    "".join(
        f"WITH * OPTIONAL MATCH ({name}:KgRecord "
        f"{{kg_uid: coalesce(n.space + '/', $home) + '{key}'}}) "
        f"USING INDEX SEEK {name}:KgRecord(kg_uid) "
        for key, name in IN_STATE.items()
    )
    + "RETURN n {.*, settings: settings.data, totals: totals.data}"
)
_LOCK = f"{_FIND}SET n.lock = true REMOVE n.lock "
_CLAIM = f"""MERGE (n:KgNamespace {{kg_uid: $home}})
    ON CREATE SET n.name = $name, n.born = randomUUID()
    SET n.lock = true REMOVE n.lock {_STATE}"""
_MARKS = ("revision", "shaken", "dimensions", "space", "format")


class NamespaceNode:
    """Each method that returns a state refuses one that this release cannot use."""

    def __init__(self, name: str, where: str) -> None:
        self.home, self._where = Space.named(name), where

    def look(self, run: Run, *, is_dropping: bool = False) -> State:
        """Return the state, which has no revision if the namespace does not exist."""
        return self._state(run, _FIND + _STATE, is_dropping)

    def hold(self, run: Run) -> State:
        """Wait for any writer, and keep others out until the transaction ends."""
        return self._state(run, _LOCK + _STATE)

    def claim(self, run: Run) -> State:
        """Like `hold`, making the node if need be."""
        return self._state(run, _CLAIM)

    def advance(self, state: State, is_additive: bool) -> None:
        """Turn a state into the one that follows a write."""
        state |= {"revision": uuid.uuid4().hex, "format": FORMAT_VERSION}
        state |= {} if is_additive else {"shaken": state["revision"]}

    def mark(self, run: Run, state: State) -> None:
        """Store a state."""
        self._set(run, _marks(state))

    def mark_if(self, run: Run, revision: str, state: State, clauses: str, **values: Any) -> bool:
        """Store a state and run further clauses, unless another write has come first."""
        query = f"{_LOCK}WITH n WHERE n.revision = $revision SET n += $state WITH 1 AS done "
        given = values | {"home": self.home.prefix, "state": _marks(state), "revision": revision}
        return bool(run(f"{query}{clauses}RETURN done", given))

    def mark_spare(self, run: Run, is_used: bool) -> None:
        """Note whether the spare space may hold something."""
        self._set(run, {"has_spare": is_used})

    def begin_dropping(self, run: Run) -> None:
        """Refuse all other use from now on."""
        marks = {"dropping": True, "revision": uuid.uuid4().hex, "shaken": uuid.uuid4().hex}
        self._set(run, marks)

    def delete(self, run: Run) -> None:
        """Delete the node."""
        run(f"{_FIND}DETACH DELETE n", {"home": self.home.prefix})

    def _set(self, run: Run, properties: State) -> None:
        run(f"{_FIND}SET n += $state", {"home": self.home.prefix, "state": properties})

    def _state(self, run: Run, query: str, is_dropping: bool = False) -> State:
        found = run(query, {"home": self.home.prefix, "name": self.home.name})
        state: State = {"name": self.home.name} | (found[0][0] if found else {})
        if state.get("format", 0) > FORMAT_VERSION:
            raise StoreError(
                f"{self._where} is in format {state['format']}, and this release reads up to "
                f"format {FORMAT_VERSION}. Upgrade kg_llamaindex."
            )
        if state.get("dropping") and not is_dropping:
            raise StoreError(f"{self._where} is partly dropped. Run 'kg drop' to finish that.")
        return state


def _marks(state: State) -> State:
    return {key: state.get(key) for key in _MARKS}
