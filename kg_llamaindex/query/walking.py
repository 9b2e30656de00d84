"""The edges around an entity, and the paths between two, as rows of the export."""

import logging
from collections.abc import Collection

from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import Row, edge_rows
from kg_llamaindex.query.filters import Filters, type_keys
from kg_llamaindex.query.structure import Direction, Walker
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import require_entities

logger = logging.getLogger(__name__)


class Walk:
    """Follows edges of some types, in one direction or both, for up to `limit` results."""

    def __init__(
        self,
        reader: Reader,
        types: Collection[str] | None,
        direction: Direction,
        depth: int,
        limit: int,
    ) -> None:
        if limit < 1:
            raise InputError("The limit must be at least 1.")
        schema = records.settings_of(reader).schema
        filters = Filters(relation_types=type_keys(types, schema.stored_relation, "relation"))
        self._reader, self._limit = reader, limit
        self._walker = Walker(reader, schema, filters, direction, depth)

    def around(self, entity: str) -> list[Row]:
        """Return the edges, nearest first, each with its `distance`."""
        found: list[Row] = []
        for distance, edges in enumerate(self._walker.around(self._keys(entity)), 1):
            room = self._limit - len(found)
            found += [row | {"distance": distance} for row in edge_rows(self._reader, edges[:room])]
            if len(edges) > room:
                logger.warning("There are more than %d edges. Raise the limit.", self._limit)
                break
        return found

    def between(self, source: str, target: str) -> list[list[Row]]:
        """Return the paths, shortest first."""
        found = self._walker.paths(self._keys(source), self._keys(target), self._limit + 1)
        if len(found) > self._limit:
            logger.warning("There are more than %d paths. Raise the limit.", self._limit)
            found.pop()
        rows = {row["id"]: row for row in edge_rows(self._reader, {e for p in found for e in p})}
        return [[rows[edge.key] for edge in path] for path in found]

    def _keys(self, name: str) -> list[str]:
        return [entity.key for entity in require_entities(self._reader, name)]
