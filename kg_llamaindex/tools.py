"""Read-only tools for agents. Their docstrings are what a model is told."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kg_llamaindex.export.rows import edge_rows
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import require_entities

MOST_RESULTS = 20
MOST_EDGES = 40
_QUOTES = 5


def tools_of(graph: StoredGraph) -> list[Callable[..., dict[str, Any]]]:
    """Return the tools. Each result is bounded, and says how much it left out."""

    def search(question: str, top_k: int = 5) -> dict[str, Any]:
        """Find the passages that bear on a question, with the facts that each states."""
        results = [
            {"document": r["document"], "page": r["page"], "start": r["start"], "text": r["text"]}
            | {"facts": list(dict.fromkeys(map(_spelled, r["facts"])))}
            for r in graph.search(question, top_k=min(top_k, MOST_RESULTS))
        ]
        return {"results": results}

    def entity(name: str) -> dict[str, Any]:
        """Describe the entities with a name, alias or id, and list their best attested edges."""

        def work(reader: Reader) -> dict[str, Any]:
            found = require_entities(reader, name)
            edges = reader.edges(reader.edges_at([one.key for one in found]))
            best = sorted(edges, key=lambda id_: (-edges[id_].sources, id_))[:MOST_EDGES]
            fields = ("id", "name", "type", "aliases", "properties")
            return {
                "entities": [{field: getattr(one, field) for field in fields} for one in found],
                "edges": list(map(_spelled, edge_rows(reader, best))),
                "edges_left_out": len(edges) - len(best),
            }

        return graph.backend.read(work)

    def path(source: str, target: str, depth: int = 4) -> dict[str, Any]:
        """Find up to five shortest chains of edges between two entities, each with its quote."""
        found = graph.paths(source, target, depth=depth, limit=5)
        return {"paths": [[_cited(edge, 1) for edge in edges] for edges in found]}

    def evidence(name: str, other: str) -> dict[str, Any]:
        """Quote what states each edge between two entities, and say why claims were rejected."""
        found = graph.why(name, other)
        fields = ("code", "reason", "quote", "document")
        rejected: Sequence[Mapping[str, Any]] = found["rejected"][:MOST_RESULTS]
        return {
            "edges": [_cited(edge, _QUOTES) for edge in found["edges"][:MOST_EDGES]],
            "edges_left_out": len(found["edges"][MOST_EDGES:]),
            "rejected": [
                {"claim": _spelled(r)} | {key: r[key] for key in fields} for r in rejected
            ],
            "rejected_left_out": len(found["rejected"]) - len(rejected),
        }

    return [search, entity, path, evidence]


def _spelled(edge: Mapping[str, Any]) -> str:
    doubt = f" (doubted. {edge['status_reason']})" if edge.get("status") == "doubted" else ""
    return "{source} -{type}-> {target}".format(**edge) + doubt


def _cited(edge: Mapping[str, Any], most: int) -> dict[str, Any]:
    fields = ("text", "document", "page", "start", "end")
    quotes = [{key: item[key] for key in fields} for item in edge["evidence"][:most]]
    left_out = len(edge["evidence"]) - len(quotes)
    return {
        "fact": _spelled(edge),
        "properties": edge["properties"],
        "evidence": quotes,
        "quotes_left_out": left_out,
    }
