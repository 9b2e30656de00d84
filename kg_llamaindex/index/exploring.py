"""The index's methods that follow the graph's structure. Edges come as rows of the export."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from llama_index.core.llms import LLM

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.lookup import require_entities
from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import Row, edge_rows
from kg_llamaindex.index.core import IndexCore
from kg_llamaindex.retrieval.filters import Filters, type_keys
from kg_llamaindex.retrieval.retriever import checked_question
from kg_llamaindex.retrieval.structure import Direction, Walker

logger = logging.getLogger(__name__)


class ExploringIndex(IndexCore):
    """An entity is given by its id, its name or an alias, in any letter case."""

    def neighbours(
        self,
        entity: str,
        *,
        relation_types: Collection[str] | None = None,
        direction: Direction = "both",
        depth: int = 1,
        limit: int = 100,
    ) -> list[Row]:
        """Return the edges within `depth` steps, nearest first, each with its `distance`."""

        def work(reader: Reader) -> list[Row]:
            found: list[Row] = []
            walker = _walker(reader, relation_types, direction, depth, limit)
            for distance, edges in enumerate(walker.around(_keys(reader, entity)), 1):
                room = limit - len(found)
                found += [row | {"distance": distance} for row in edge_rows(reader, edges[:room])]
                if len(edges) > room:
                    logger.warning("There are more than %d edges. Raise the limit.", limit)
                    break
            return found

        return self._backend.read(work)

    def paths(
        self,
        source: str,
        target: str,
        *,
        relation_types: Collection[str] | None = None,
        direction: Direction = "both",
        depth: int = 4,
        limit: int = 10,
    ) -> list[list[Row]]:
        """Return paths of up to `depth` edges from one entity to another, shortest first."""

        def work(reader: Reader) -> list[list[Row]]:
            walker = _walker(reader, relation_types, direction, depth, limit)
            found = walker.paths(_keys(reader, source), _keys(reader, target), limit + 1)
            if len(found) > limit:
                logger.warning("There are more than %d paths. Raise the limit.", limit)
            rows = {
                row["id"]: row for row in edge_rows(reader, {e for p in found[:limit] for e in p})
            }
            return [[rows[edge.key] for edge in path] for path in found[:limit]]

        return self._backend.read(work)

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        max_rows: int = 1000,
        timeout: float = 10,
    ) -> dict[str, Any]:
        """Run read-only Cypher on the namespace. Returns `query`, `rows` and `truncated`."""
        from kg_llamaindex.stores.neo4j.querying import run_confined

        result = run_confined(self._neo4j(), query, parameters, max_rows=max_rows, timeout=timeout)
        return {"query": query, **result._asdict()}

    def text_to_cypher(
        self,
        question: str,
        *,
        llm: LLM | str | None = None,
        max_rows: int = 1000,
        timeout: float = 10,
    ) -> dict[str, Any]:
        """Have a model write the query, with one attempt at repair. Returns what `cypher` does."""
        from kg_llamaindex.retrieval.text_to_cypher import answer_with_cypher
        from kg_llamaindex.stores.neo4j.querying import run_confined

        backend = self._neo4j()
        query, result = answer_with_cypher(
            checked_question(question),
            self._store.get_schema_str(),
            self._models.chat(llm).asker(),
            lambda query: run_confined(backend, query, max_rows=max_rows, timeout=timeout),
        )
        return {"query": query, **result._asdict()}

    def _neo4j(self) -> Any:
        if not self._store.supports_structured_queries:
            raise InputError(
                "Cypher needs a Neo4j store (--store bolt://...). On any store, use "
                "'kg neighbours' and 'kg path'."
            )
        return self._backend


def _keys(reader: Reader, name: str) -> list[str]:
    return [entity.key for entity in require_entities(reader, name)]


def _walker(
    reader: Reader, types: Collection[str] | None, direction: Direction, depth: int, limit: int
) -> Walker:
    if limit < 1:
        raise InputError("The limit must be at least 1.")
    schema = records.settings_of(reader).schema
    filters = Filters(relation_types=type_keys(types, schema.stored_relation, "relation"))
    return Walker(reader, schema, filters, direction, depth)
