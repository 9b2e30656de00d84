"""kg search, context and ask."""

import sys
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE
from kg_llamaindex.cli.opening import metadata_filter, open_graph, open_index
from kg_llamaindex.plurals import counted
from kg_llamaindex.results import NO_SUPPORT, Context, SearchResult

_PREVIEW = 400
_FACTS = 6


def search(options: Namespace) -> int:
    """Print the best passages for one question, or for each line of standard input."""
    with open_graph(options) as graph:
        limits = _limits(options, "top_k", "where")
        lines = (line.strip().lstrip("\ufeff") for line in sys.stdin)
        for question in lines if options.question == "-" else [options.question]:
            # A blank line among many keeps its place in the output.
            is_blank = options.question == "-" and not question
            results = [] if is_blank else graph.search(question, **limits)
            if is_blank:
                terminal.note("A question is empty, so it has no results.", "yellow")
            if options.json:
                terminal.emit({"question": question, "results": results})
            elif not is_blank:
                _show(results, bool(options.at))
    return DONE


def context(options: Namespace) -> int:
    """Print what an answer would be given, for one question or for each line of standard input."""
    with open_graph(options) as graph:
        lines = (line.strip().lstrip("\ufeff") for line in sys.stdin)
        for question in lines if options.question == "-" else [options.question]:
            found: Context = {
                "question": "",
                "text": "",
                "entities": [],
                "sources": [],
                "facts_left_out": 0,
            }
            if question or options.question != "-":
                found = graph.context(question, **_limits(options, "top_k", "where"))
            if options.json:
                terminal.emit(found)
            else:
                terminal.say(found["text"]) if found["text"] else terminal.note("Nothing matches.")
    return DONE


def ask(options: Namespace) -> int:
    """Print an answer and its citations."""
    streaming = terminal.out.is_terminal and not options.json
    with open_index(options) as index:
        engine = index.as_query_engine(
            streaming=streaming,
            whole_corpus=options.whole_corpus,
            **_limits(options, "similarity_top_k", "filters"),
        )
        response = engine.query(options.question)
        answer = ""
        for piece in getattr(response, "response_gen", None) or [str(response)]:
            answer += piece
            if not options.json:
                terminal.say(piece, end="")
    about = response.metadata or {}
    citations = [asdict(citation) for citation in about["citations"]]
    if options.json:
        terminal.emit(
            {"question": options.question, "answer": answer, **about, "citations": citations}
        )
    else:
        terminal.say("\n" if citations else "")
        for citation in citations:
            fact = citation["fact"] and f"{terminal.one_line(citation['fact'])}\n    "
            quote = citation["text"] and f'"{terminal.one_line(citation["text"])}"'
            terminal.say(f"[{citation['number']}] {fact or ''}{quote}".rstrip())
            if quote:
                terminal.say(f"    {terminal.place(citation)}", "dim")
            for doubt in citation["doubts"]:
                terminal.say(f"    Doubted: {terminal.one_line(doubt)}", "yellow")
    for number, step in enumerate(() if options.json else about["steps"], 1):
        said = "; ".join(f"{key}: {value}" for key, value in step.items())
        terminal.say(f"Step {number}. {terminal.one_line(said)}", "dim")
    if removed := about["removed_citations"]:
        terminal.note(f"Removed citations that pointed at nothing: {removed}", "yellow")
    if any(citation["inferred"] for citation in citations):
        terminal.note("These sources were matched to the answer by its words.", "dim")
    if not about["supported"] and answer != NO_SUPPORT:
        terminal.note("No source supports this answer.", "yellow")
    return DONE


def _limits(options: Namespace, top_k: str, where: str) -> dict[str, Any]:
    chosen = {
        top_k: options.top_k,
        where: metadata_filter(options),
        "at": options.at,
        "max_characters": getattr(options, "max_characters", None),
        "steps": getattr(options, "steps", None),
        "entity_types": options.entity_type,
        "relation_types": options.relation_type,
    }
    return {name: value for name, value in chosen.items() if value}


def _show(results: list[SearchResult], is_dated: bool) -> None:
    if not results:
        terminal.note("Nothing matches.")
    for number, result in enumerate(results, 1):
        text = terminal.one_line(result["text"])
        terminal.say(f"{number}. {terminal.place(result)}  ({result['score']:.2f})", "bold")
        terminal.say(f"   {text[:_PREVIEW]}{'…' if len(text) > _PREVIEW else ''}")
        facts = dict.fromkeys(
            f"{terminal.claim(f)}{terminal.status(f, is_dated)} {f['status_reason'] or ''}"
            for f in result["facts"]
        )
        for fact in list(facts)[:_FACTS]:
            terminal.say(f"   {terminal.one_line(fact)}", "cyan")
        if len(facts) > _FACTS:
            terminal.say(f"   and {counted(len(facts) - _FACTS, 'more fact')}", "cyan")
        if path := result["path"]:
            terminal.say(
                f"   linked by {path['entity']} to {terminal.short(path['document'])}", "dim"
            )
