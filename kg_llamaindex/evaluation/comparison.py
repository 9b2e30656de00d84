"""The result of a comparison, as data, as tables and as a page."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from kg_llamaindex.export.pages import render
from kg_llamaindex.plurals import counted

MEANINGS = {
    "strict": "LlamaIndex's extractor with strict=True. It keeps a fact only if its pattern of "
    "source type, relation and target type is listed, and drops the rest in silence.",
    "loose": "LlamaIndex's extractor with strict=False. It keeps everything, of any type.",
    "typed": "Only the schema's types, in any pattern.",
    "typed+rules": "The schema's types and its rules, with a reason for each fact that is dropped.",
}


class Table(NamedTuple):
    """Rows of text under a title."""

    title: str
    columns: list[str]
    rows: list[list[str]]


class Comparison:
    """What each configuration keeps and loses. A notebook shows it as the report."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    @property
    def choice(self) -> str:
        """The name of the configuration to choose."""
        return str(self._data["choice"])

    def to_dict(self) -> dict[str, Any]:
        """Return everything as JSON data, as `kg compare --json` prints it."""
        return deepcopy(self._data)

    def to_html(self) -> str:
        """Return the report as one page that needs no other file and no network."""
        return self._render(whole_page=True)

    def _repr_html_(self) -> str:
        return self._render(whole_page=False)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self._data['configurations'])}: choose {self.choice}>"

    def _render(self, whole_page: bool) -> str:
        data = self._data
        return render(
            "comparison.html",
            whole_page=whole_page,
            meanings=MEANINGS,
            percent=percent,
            how=how(data),
            tables=tables(data),
            **data,
        )


def how(data: Mapping[str, Any]) -> str:
    """Say what was compared, and in which way."""
    what = f"{counted(data['documents'], 'document')} ({counted(data['chunks'], 'chunk')})"
    what += f", schema {data['schema']}"
    if data["mode"] == "live":
        return (
            f"Live: extracted again from {what}. strict and loose ran LlamaIndex's own extractor."
        )
    return f"Replay: judged the stored claims of {what}. No model was called."


def tables(data: Mapping[str, Any]) -> list[Table]:
    """Lay out the figures, the same for the terminal and the page."""
    columns: Mapping[str, Any] = data["configurations"]

    def row(label: str, cell: Callable[[Any], object]) -> list[str]:
        return [label, *(_text(cell(column)) for column in columns.values())]

    graph = [
        row("Entities", lambda c: c["entities"]),
        row("Edges", lambda c: c["edges"]),
        row("Edges doubted", lambda c: c["doubted"]),
        row("Entity types in use", lambda c: len(c["entity_types"])),
        row("Relation types in use", lambda c: len(c["relation_types"])),
        row("Edges off the schema", lambda c: c["off_schema"]),
        row("Edges grounded", lambda c: c["grounded"]),
        row("Connected parts", lambda c: c["components"]),
        row("Entities in the largest", lambda c: c["largest_component"]),
        row("Claims", lambda c: c["claims"]),
        row("Claims dropped", lambda c: c["rejected"]),
    ]
    for code in sorted({code for c in columns.values() for code in c["rejected_by_code"]}):
        graph.append([code, *(_text(c["rejected_by_code"].get(code, 0)) for c in columns.values())])
    if data["mode"] == "live":
        graph += [
            row("Failed chunks", lambda c: c["failed_chunks"]),
            row("Model calls", lambda c: c["spent"]["calls"]),
            row("Tokens in", lambda c: c["spent"]["input_tokens"]),
            row("Tokens out", lambda c: c["spent"]["output_tokens"]),
            row("Seconds, over all chunks", lambda c: f"{c['spent']['seconds']:,.1f}"),
        ]
    patterns = [
        [name, "({source}, {type}, {target})".format(**p), p["code"], _text(p["facts"])]
        for name, column in columns.items()
        for p in column["costly_patterns"][:5]
    ]
    reviewed = [
        [
            name,
            *(
                f"{c[f'{k}_kept']} of {c[k]} ({c[f'{k}_doubted']} doubted)"
                for k in ("right", "wrong")
            ),
        ]
        for name, column in columns.items()
        if (c := column.get("reviewed"))
    ]
    found = [
        Table("The graph that each gives", ["", *columns], graph),
        *_gold(data),
        Table("Against your verdicts", ["", "Right facts kept", "Wrong facts kept"], reviewed),
        Table("Patterns that cost most facts", ["", "Pattern", "Dropped as", "Facts"], patterns),
        *_retrieval(data["retrieval"]),
    ]
    return [table for table in found if table.rows]


def _gold(data: Mapping[str, Any]) -> list[Table]:
    scored = {name: c["gold"] for name, c in data["configurations"].items() if "gold" in c}
    scores = [
        [name, *(_span(gold[key]) for key in ("precision", "recall", "f1"))]
        for name, gold in scored.items()
    ]
    removed = [
        [name, cause, _text(counts["right"]), _text(counts["wrong"])]
        for name, gold in scored.items()
        for cause, counts in gold["removed"].items()
    ]
    title = (
        f"Against gold facts in {counted(data['gold_documents'], 'document')}, with 95% intervals"
    )
    return [
        Table(title, ["", "Precision", "Recall", "F1"], scores),
        Table("Facts that each rule removed", ["", "Rule or code", "Right", "Wrong"], removed),
    ]


def _retrieval(found: Mapping[str, Any] | None) -> list[Table]:
    if not found:
        return []
    rows = [
        [name, _span(method["recall"]), _span(method["graph_lead"]) if at else ""]
        for at, (name, method) in enumerate(found["methods"].items())
    ]
    title = f"Recall at {found['top_k']} on {found['questions']:,} questions, with 95% intervals"
    return [Table(title, ["", "Recall", "The graph's lead"], rows)]


def _span(figure: Mapping[str, float]) -> str:
    return "{value:.3f} ({low:.3f} to {high:.3f})".format(**figure)


def percent(share: float) -> str:
    """Return a share to a tenth of a percent. Only none is 0%, and only all is 100%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(0.999, max(0.001, share)):.1%}"


def _text(value: object) -> str:
    if isinstance(value, float):
        return percent(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
