"""A fact in one line, with all that qualifies it, as a model is shown it."""

from collections.abc import Mapping
from typing import Any

from kg_llamaindex.claims import DENIED_BY
from kg_llamaindex.export.rows import period_row, period_words
from kg_llamaindex.periods import FROM, TO
from kg_llamaindex.storage.elements import Edge
from kg_llamaindex.storage.standing import Standing

_NOT_SHOWN = (FROM, TO, "cue", "category", "strength", "label", "time_span")
_LONGEST_VALUE = 120


def qualifiers(edge: Edge, standing: Standing) -> list[str]:
    """Return an edge's values, periods, status and disputes."""
    values: dict[str, Any] = {k: v for k, v in edge.properties.items() if k not in _NOT_SHOWN}
    values |= {k: _either(own) for k, own in standing.disagreements.items() if k not in _NOT_SHOWN}
    parts = [f"{key}: {str(value)[:_LONGEST_VALUE]}" for key, value in values.items()]
    parts += [
        period_words(period_row(p))
        for p in standing.periods
        if (p.start, p.end) != (standing.date, None)
    ]
    if edge.status == "doubted":
        parts.append("DOUBTED")
    elif "by the user" in (edge.lead.confirmed or "")[:20]:
        parts.append(str(edge.lead.confirmed))
    if standing.denials:
        named = filter(None, (item.properties.get(DENIED_BY) for item in standing.denials))
        parts.append(
            f"DISPUTED: denied by {', '.join(dict.fromkeys(map(str, named))) or 'a source'}"
        )
    return parts + ["DISPUTED"] * (standing.is_disputed and not standing.denials)


def qualified(statement: str, edge: Edge, standing: Standing) -> str:
    """Return a statement of the edge, with its qualifiers in brackets."""
    parts = qualifiers(edge, standing)
    return " ".join(f"{statement} ({'; '.join(parts)})".split() if parts else statement.split())


def spelled(edge: Edge, names: Mapping[str, str]) -> str:
    """Return the bare fact."""
    return f"{names[edge.id.source]} -{edge.id.type}-> {names[edge.id.target]}"


def _either(values: list[Any]) -> str:
    return " or ".join(map(str, values))
