"""Writes to the terminal. Text from documents and models is never read as markup or escapes."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kg_llamaindex.errors import InputError
from kg_llamaindex.export.rows import json_line, period_words

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_SHOWN_ELSEWHERE = ("valid_from", "valid_to", "cue", "category")
_DISPUTED_QUOTES = 5

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def safe(text: object) -> str:
    """Spell out control characters."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    """Return safe text with single spaces."""
    return safe(" ".join(str(text).split()))


def say(text: str = "", style: str = "", end: str = "\n") -> None:
    """Write a result."""
    out.print(Text(safe(text), style), soft_wrap=True, end=end)


def note(text: str, style: str = "") -> None:
    """Write a message."""
    err.print(Text(safe(text), style), soft_wrap=True)


def complain(text: str) -> None:
    """Write an error."""
    note(f"Error: {text}", "red")


def agrees(question: str) -> bool:
    """Ask for a yes or no on standard input."""
    note(f"{question} [y/N]")
    if not (answer := sys.stdin.readline()):
        raise InputError("There is nobody to ask. Add --yes to go on without asking.")
    if not (is_yes := answer.strip().lower() in ("y", "yes")):
        note("Nothing was removed.")
    return is_yes


def emit(data: Mapping[str, Any]) -> None:
    """Write one line of JSON."""
    sys.stdout.write(json_line(data))
    sys.stdout.flush()


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table."""
    drawn = Table(box=None, pad_edge=False, show_header=any(columns))
    for column in columns:
        drawn.add_column(Text(one_line(column)), overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(one_line(f"{c:,}" if type(c) is int else c)) for c in row))
    out.print(drawn)


def short(document: str) -> str:
    """Return a document's id, relative to the current folder if it is a path under it."""
    return one_line(document.removeprefix(f"{Path.cwd().as_posix()}/"))


def place(item: Mapping[str, Any]) -> str:
    """Say where a quote or passage stands."""
    page = f", page {item['page']}" if item.get("page") is not None else ""
    return f"{short(item['document'])}{page}, characters {item['start']}-{item['end']}"


def claim(item: Mapping[str, Any]) -> str:
    """Spell out an edge or a claim, or the entity that was rejected alone."""
    whole = "{source}" if item["target"] is None else "{source} -{type}-> {target}"
    return one_line(whole.format(**item))


def status(edge: Mapping[str, Any], says_undated: bool = False) -> str:
    """Give an edge's periods, and mark it if it is more or less than stated."""
    marks = list(map(period_words, edge["periods"]))
    marks += ["undated"] * (says_undated and not marks and "date" not in edge.get("properties", ()))
    marks += [edge["status"]] * (edge["status"] != "stated") + ["disputed"] * edge["disputed"]
    return f"  [{'; '.join(marks)}]" if marks else ""


def show_edge(edge: Mapping[str, Any], quotes: int, says_undated: bool = False) -> None:
    """Write an edge with its best quotes, and both sides of any dispute."""
    confidence = "" if edge["confidence"] is None else f"  ({edge['confidence']:.2f})"
    say(claim(edge) + confidence + status(edge, says_undated), "bold")
    if values := _values(edge["properties"], edge["disagreements"]):
        say(f"    {values}")
    quotes = max(quotes, _DISPUTED_QUOTES) if edge["disputed"] else quotes
    for item in edge["evidence"][:quotes]:
        _show_quote(
            item, "", [key for key in edge["disagreements"] if key in item.get("properties", ())]
        )
    if (more := len(edge["evidence"]) - quotes) > 0:
        say(f"    and {more} more", "dim")
    for item in edge["denials"][:quotes]:
        _show_quote(item, f"Denied by {one_line(item['by'])}: " if item["by"] else "Denied: ", [])


def _values(properties: Mapping[str, Any], disagreements: Mapping[str, Any]) -> str:
    shown = {key: value for key, value in properties.items() if key not in _SHOWN_ELSEWHERE}
    shown |= {key: " or ".join(map(str, values)) for key, values in disagreements.items()}
    return one_line("; ".join(f"{key}: {value}" for key, value in shown.items()))


def _show_quote(item: Mapping[str, Any], opening: str, differing: Sequence[str]) -> None:
    if not item["text"] and "confirmed" in item:
        say(f"    {one_line(item['confirmed'])}")
        return
    marks = [f"{key}: {item['properties'][key]}" for key in differing]
    marks += [period_words(item["period"])] if "period" in item else []
    marks += [
        *item.get("notes", ()),
        *(f"{f['code']}: {f['reason']}" for f in item.get("flags", ())),
    ]
    marks += [item["confirmed"]] if "confirmed" in item else []
    marks += [] if item["grounded"] else ["not located"]
    marks += [f"read by {item['model']}"] if item.get("model") else []
    say(f'    {opening}"{one_line(item["text"])}"')
    say(f"    {one_line('; '.join([place(item), *marks]))}", "dim")


def show_rejection(item: Mapping[str, Any]) -> None:
    """Write a rejected claim with its reason."""
    rule = f" by the rule {item['rule']}" if item["rule"] else ""
    say(f"Rejected{rule}: {claim(item)}", "yellow")
    say(f"    {item['code']}: {one_line(item['reason'])}")
    quote = f'"{one_line(item["quote"])}" ' if item["quote"] else ""
    model = f"; read by {item['model']}" if item.get("model") else ""
    say(f"    {quote}{short(item['document'])}{model}", "dim")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # The index warns programs of what the closing summary tells people.
        if record.name != "kg_llamaindex.ingestion.report":
            note(record.getMessage(), "yellow" if record.levelno > logging.INFO else "")


@contextmanager
def showing_logs() -> Iterator[None]:
    """Show the package's log as messages."""
    logger, handler = logging.getLogger("kg_llamaindex"), _Notes()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
