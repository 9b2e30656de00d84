"""Says in sentences what a comparison shows, and which configuration to choose."""

from collections.abc import Iterator, Mapping
from typing import Any

from kg_llamaindex.claims import Code
from kg_llamaindex.evaluation.comparison import percent
from kg_llamaindex.evaluation.configuration import DEFAULT
from kg_llamaindex.evaluation.recall import GRAPH, NO_GRAPH
from kg_llamaindex.plurals import counted

Columns = Mapping[str, Mapping[str, Any]]

_MUCH = 0.3
_ENOUGH = 10
"""Documents or questions, below which a bootstrap interval is far too narrow."""
_PATTERNS_NAMED = 3


def choice(columns: Columns, documents: int) -> tuple[str, str]:
    """Return the configuration to choose, and the grounds. Only gold data unseats the default."""
    if "gold" not in columns[DEFAULT]:
        return DEFAULT, (
            "It holds to the schema and gives a reason for each fact that it drops. Without gold "
            "data nothing here shows which facts are right, so read the examples."
        )
    scores = {name: column["gold"] for name, column in columns.items()}
    best = max(scores, key=lambda name: (scores[name]["f1"]["value"], name == DEFAULT))
    f1, lead = scores[best]["f1"]["value"], scores[best]["f1_lead"]
    if not f1:
        return DEFAULT, "No configuration found a gold fact. Check the gold names and types."
    if best == DEFAULT:
        return best, f"None has a higher F1 than its {f1:.3f}."
    span = f"{lead['value']:.3f} (95%: {lead['low']:.3f} to {lead['high']:.3f})"
    if documents < _ENOUGH:
        return (
            DEFAULT,
            f"{best} leads in F1, but under {_ENOUGH} gold documents are too few to tell.",
        )
    if lead["low"] > 0:
        return best, f"Its F1 of {f1:.3f} leads that of {DEFAULT} by {span}."
    return DEFAULT, f"{best} leads in F1 by {span}, which may be chance. Label more documents."


def findings(columns: Columns, retrieval: Mapping[str, Any] | None) -> Iterator[str]:
    """Yield what deserves the reader's attention."""
    strict, loose, typed, ruled = (columns[n] for n in ("strict", "loose", "typed", DEFAULT))
    if missing := [p for p in strict["costly_patterns"] if p["code"] == Code.PATTERN_NOT_ALLOWED]:
        named = ", ".join(
            "({source}, {type}, {target})".format(**p) for p in missing[:_PATTERNS_NAMED]
        )
        lost = strict["rejected_by_code"][Code.PATTERN_NOT_ALLOWED]
        yield (
            f"strict {'' if strict['edges'] else 'keeps nothing. It '}drops {lost:,} of "
            f"{strict['claims']:,} claims in silence, as {strict['patterns']} lack theirs. "
            f"The missing patterns that cost most: {named}."
        )
    if lost := strict["rejected_by_code"].get(Code.INVALID_TYPE):
        yield f"strict drops {lost:,} claims whose types are absent or, upper-cased, no Literal."
    if loose["edges"] and (loose["off_schema"] or loose["grounded"] < 1):
        yield (
            f"Of the edges of loose, {percent(loose['off_schema'])} are off the schema, and "
            f"{percent(1 - loose['grounded'])} have no passage that names both ends."
        )
    if (lost := typed["rejected_by_code"].get(Code.INVALID_TYPE, 0)) > _MUCH * typed["claims"]:
        yield (
            f"The schema has no type for {lost:,} of {counted(typed['claims'], 'claim')}. "
            "'kg schema suggest' proposes additions."
        )
    if lost := ruled["rejected"] - typed["rejected"]:
        yield f"The rules reject {counted(lost, 'claim')} that the types alone let through."
    for name, column in columns.items():
        if unverified := column["unverified"]:
            claims = counted(unverified, "claim")
            yield f"{name} keeps {claims} unchecked, as only a build runs verify."
        if failed := column["failed_chunks"]:
            yield f"For {name}, {failed:,} chunks have no usable reply. {column['first_failure']}"
    if retrieval:
        is_enough = retrieval["questions"] >= _ENOUGH
        few = f"Under {_ENOUGH} questions are too few to tell whether the graph helps."
        yield _on_retrieval(retrieval["methods"]) if is_enough else few


def _on_retrieval(methods: Columns) -> str:
    plain = (name for name in methods if name not in (GRAPH, NO_GRAPH))
    rival = max(plain, key=lambda name: methods[name]["recall"]["value"])

    def against(name: str) -> str:
        lead = methods[name]["graph_lead"]
        return "more" if lead["low"] > 0 else "less" if lead["high"] < 0 else "not clearly more"

    return (
        f"Graph search finds {against(rival)} than {rival} search, and {against(NO_GRAPH)} than "
        "the same search without the graph."
    )


def choice_by_review(columns: Mapping[str, Any]) -> tuple[str, str]:
    """Return the configuration that agrees with most of the user's verdicts, and the grounds."""
    counts = {name: column["reviewed"] for name, column in columns.items()}
    agreed = {name: c["right_kept"] + c["wrong"] - c["wrong_kept"] for name, c in counts.items()}
    best = max(agreed, key=lambda name: (agreed[name], name == DEFAULT))
    total = counts[best]["right"] + counts[best]["wrong"]
    return best, f"It agrees with {agreed[best]:,} of your {total:,} verdicts, and none with more."
