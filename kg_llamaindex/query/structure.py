"""Neighbours and paths, reading only the edges on the way."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, cast

from kg_llamaindex.errors import InputError
from kg_llamaindex.query.filters import Filters
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId

Direction = Literal["out", "in", "both"]

MAX_DEPTH = 10
MAX_EDGES = 500_000
_MAX_STEPS = 2_000_000


@dataclass
class Walker:
    """Follows edges of the allowed types in one direction, or in both."""

    reader: Reader
    schema: GraphSchema
    filters: Filters
    direction: Direction
    depth: int
    _steps: dict[str, list[tuple[EdgeId, str]]] = field(default_factory=dict)
    _read: int = 0
    _tried: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.depth <= MAX_DEPTH:
            raise InputError(f"The depth must be from 1 to {MAX_DEPTH}.")
        if self.direction not in ("out", "in", "both"):
            raise InputError(f"There is no direction {self.direction!r}. Use out, in or both.")

    def around(self, starts: Collection[str]) -> Iterator[list[EdgeId]]:
        """Yield the edges first reached at each distance."""
        frontier, seen, given = set(starts), set(starts), set[EdgeId]()
        for _ in range(self.depth):
            steps = self.expand(frontier)
            yield sorted({edge for edge, _ in steps} - given)
            given.update(edge for edge, _ in steps)
            frontier = {key for _, key in steps} - seen
            seen |= frontier

    def paths(
        self, starts: Collection[str], goals: Collection[str], limit: int
    ) -> list[list[EdgeId]]:
        """Return paths that visit no entity twice, shortest first."""
        found: list[list[EdgeId]] = []
        frontier, seen = set(starts), set(starts)
        # The last step is known from the goals' side, which spares reading the widest ring.
        back = {"out": "in", "in": "out", "both": "both"}[self.direction]
        arrival = replace(self, direction=cast(Direction, back), _steps={})
        for edge, other in arrival.expand(set(goals)):
            goal = edge.target if other == edge.source else edge.source
            if other not in goals:
                self._steps.setdefault(other, []).append((edge, goal))
        for length in range(1, self.depth + 1):
            if length > 1:
                frontier = {key for _, key in self.expand(frontier - set(goals))} - seen
                seen |= frontier
            distances = self._distances(goals)
            walks = (
                p for start in sorted(starts) for p in self._walk([start], [], length, distances)
            )
            found += islice(walks, limit - len(found))
            if len(found) == limit:
                break
        return found

    def expand(self, frontier: set[str]) -> list[tuple[EdgeId, str]]:
        """Return each step from these entities, with where it leads."""
        edges = self.reader.edges_at(frontier) if frontier else set()
        self._read += len(edges)
        if self._read > MAX_EDGES:
            raise _too_wide()
        self._steps |= {key: [] for key in frontier}
        for edge in sorted(edge for edge in edges if self.filters.allows_relation(edge.type)):
            # A symmetric relation is stored one way, and holds in both.
            way = "both" if self.schema.relation(edge.type).symmetric else self.direction
            if way != "in" and edge.source in frontier:
                self._steps[edge.source].append((edge, edge.target))
            if way != "out" and edge.target in frontier:
                self._steps[edge.target].append((edge, edge.source))
        return [step for key in frontier for step in self._steps[key]]

    def _distances(self, goals: Collection[str]) -> dict[str, int]:
        """Return the fewest steps to a goal from each entity, over the edges read so far."""
        before = defaultdict(list)
        for key, steps in self._steps.items():
            for _, other in steps:
                before[other].append(key)
        distances, queue = dict.fromkeys(goals, 0), list(goals)
        for key in queue:
            for other in before[key]:
                if other not in distances:
                    distances[other] = distances[key] + 1
                    queue.append(other)
        return distances

    def _walk(
        self, visited: list[str], edges: list[EdgeId], left: int, distances: dict[str, int]
    ) -> Iterator[list[EdgeId]]:
        if not left:
            yield edges
            return
        for edge, other in self._steps.get(visited[-1], ()):
            self._tried += 1
            if self._tried > _MAX_STEPS:
                raise _too_wide()
            if other not in visited and distances.get(other, left) < left:
                yield from self._walk([*visited, other], [*edges, edge], left - 1, distances)


def _too_wide() -> InputError:
    return InputError(
        "That reaches too much of the graph. Lower the depth, or name relation types."
    )
