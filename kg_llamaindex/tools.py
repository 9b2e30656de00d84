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
_MOST_RELATIONS = 150

PATTERN_HELP = (
    "List, count or add up all that fits a pattern, which is JSON such as "
    '[["?x:PERSON", "FOUNDED|LEADS", "?y"], ["?y", "LOCATED_IN", "Bergen"]]. A relation may be a '
    'variable too. A triple may end with conditions, such as {"amount": {">": 100}}. select names '
    'variables to group by, such as "?x". sum_of names a property of the edges to add up.'
)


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

    def match(pattern: str, select: str = "", sum_of: str = "", at: str = "") -> dict[str, Any]:
        chosen = select.replace(",", " ").split()
        found = graph.match(
            pattern, select=chosen, sum_of=sum_of or None, limit=MOST_EDGES, at=at or None
        )
        rows = [
            {**row, "edges": [_cited(edge, 1) for edge in row["edges"][:_QUOTES]]}
            for row in found["rows"]
        ]
        return {**found, "rows": rows}

    def context(question: str, at: str = "") -> dict[str, Any]:
        """Get the facts and passages for a question, if need be as of a date. Start here."""
        found = graph.context(question, at=at or None)
        return {"text": found["text"], "facts_left_out": found["facts_left_out"]}

    def timeline(name: str) -> dict[str, Any]:
        """List an entity's dated facts in order, each with its quote."""
        dated = graph.timeline(name)["dated"]
        moments = [{**one["period"], **_cited(one["edge"], 1)} for one in dated[:MOST_EDGES]]
        return {"dated": moments, "left_out": len(dated) - len(moments)}

    match.__doc__ = f"{PATTERN_HELP} at is a date on which the facts held."
    return [search, entity, path, evidence, match, context, timeline]


def relations_of(graph: StoredGraph) -> list[str]:
    """Return the relations that a pattern can name, with their properties."""
    schema = graph.schema
    used = graph.stats()["relation_types"] if schema.relation_literal is str else ()
    names = list(dict.fromkeys([*(schema.relations or ()), *used]))[:_MOST_RELATIONS]
    keys = {name: ", ".join(schema.relation(name).properties) for name in names}
    return [f"{name} ({keys[name]})" if keys[name] else name for name in names]


def _spelled(edge: Mapping[str, Any]) -> str:
    doubt = f" ({edge['status']}. {edge['status_reason']})" if edge.get("status_reason") else ""
    return "{source} -{type}-> {target}".format(**edge) + doubt


def _cited(edge: Mapping[str, Any], most: int) -> dict[str, Any]:
    fields = ("text", "document", "page", "start", "end")
    quotes = [{key: item[key] for key in fields} for item in edge["evidence"][:most]]
    left_out = len(edge["evidence"]) - len(quotes)
    return {
        "fact": _spelled(edge),
        "properties": edge["properties"],
        **{key: edge[key] for key in ("periods", "disagreements") if edge[key]},
        **(
            {"denials": [{"by": d["by"], "text": d["text"]} for d in edge["denials"][:most]]}
            if edge["denials"]
            else {}
        ),
        "evidence": quotes,
        "quotes_left_out": left_out,
    }
