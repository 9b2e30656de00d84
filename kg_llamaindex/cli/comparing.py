"""kg compare."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import DONE, PARTLY_FAILED
from kg_llamaindex.cli.opening import open_index, output_path
from kg_llamaindex.evaluation.comparison import how, tables
from kg_llamaindex.evaluation.configuration import Configuration
from kg_llamaindex.outputs import replacing
from kg_llamaindex.schema.graph_schema import GraphSchema

_EXAMPLES_SHOWN = 5


def compare(options: Namespace) -> int:
    """Print what each configuration keeps and loses."""
    page = options.html and output_path(options.html)
    with open_index(options) as index:
        if names := index.graph.python_rules:
            terminal.note(f"The rules in Python are left out: {', '.join(names)}.", "yellow")
        result = index.compare(
            list(_added(options, GraphSchema.load(options.schema or index.schema))),
            live=options.live,
            gold=options.gold,
            questions=options.questions,
            sample=options.sample,
            top_k=options.top_k or 5,
            max_tokens=options.max_tokens,
            max_cost=options.max_cost,
            price=options.price and tuple(options.price),
        )
    if options.json:
        terminal.emit(result.to_dict())
    else:
        _show(result.to_dict())
    if page:
        with replacing(page) as file:
            file.write(result.to_html().encode())
        terminal.note(f"The report is in {page}.")
    columns = result.to_dict()["configurations"].values()
    return PARTLY_FAILED if options.live and any(c["failed_chunks"] for c in columns) else DONE


def _added(options: Namespace, schema: GraphSchema) -> Iterator[Configuration]:
    for name in options.with_schema:
        yield Configuration(name, schema=name)
    for listed in options.with_rules:
        settings = (item.partition("=") for item in listed.split(",") if item.strip())
        rules = [{name: value.strip() or None} for name, _, value in settings]
        yield Configuration(listed, schema=schema.replace(rules=rules))
    for spec in options.with_llm:
        yield Configuration(spec, llm=spec)


def _show(data: Mapping[str, Any]) -> None:
    terminal.say(how(data))
    for table in tables(data):
        terminal.say(f"\n{table.title}", "cyan")
        terminal.table(table.columns, table.rows)
    if data["examples"]:
        terminal.say("\nFacts that one keeps and another drops", "cyan")
    for example in data["examples"][:_EXAMPLES_SHOWN]:
        terminal.say(terminal.claim(example), "bold")
        quote = f'"{terminal.one_line(example["quote"])}" ' if example["quote"] else ""
        terminal.say(f"    {quote}{terminal.short(example['document'])}")
        terminal.say(f"    Kept by {', '.join(example['kept_by'])}.")
        for name, cause in example["dropped_by"].items():
            terminal.say(f"    Not by {name}. {terminal.one_line(cause['reason'])}", "dim")
    terminal.say()
    for finding in data["findings"]:
        terminal.say(terminal.one_line(finding))
    terminal.say(f"Choose {data['choice']}. {data['grounds']}", "bold")
