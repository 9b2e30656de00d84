"""The commands and their options. It imports nothing heavy, so that help is instant."""

import argparse
from collections.abc import Callable
from typing import Any

Parser = argparse.ArgumentParser
AddCommand = Callable[[str, str, str], Parser]


def build_parser() -> Parser:
    """Return the parser. Each command's `handler` is `module:function` within this package."""
    parser = Parser(
        prog="kg",
        description="Turn documents into a typed knowledge graph whose edges cite their sources.",
        epilog="Exit status: 0 done, 1 could not run, 2 wrong usage, 3 finished with failures.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")

    def add(name: str, handler: str, summary: str) -> Parser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(handler=handler)
        shared = command.add_argument_group("options of every command")
        shared.add_argument("--store", metavar="FILE|URI", help="default: kg.db")
        shared.add_argument("--namespace", metavar="NAME", help="default: default")
        shared.add_argument("--json", action="store_true", help="print JSON")
        return command

    _writing(add)
    _asking(add)
    _inspecting(add)
    return parser


def _writing(add: AddCommand) -> None:
    build = add("build", "building:build", "Extract a graph from files and folders.")
    build.add_argument("paths", nargs="+", metavar="PATH")
    load = add("import", "building:import_", "Add facts that were extracted elsewhere.")
    load.add_argument("file", metavar="FILE.jsonl")
    for command in (build, load):
        _schema(command)
        _llm(command)
        _embed(command)
        command.add_argument(
            "--chunk-size", type=_positive, metavar="N", help="most characters; default: 2000"
        )
    build.add_argument("--strategy", choices=["auto", "joint", "two-pass", "scored"])
    build.add_argument(
        "--workers", type=_positive, metavar="N", help="requests at once; default: 4"
    )

    drop = add("drop", "maintaining:drop", "Remove a namespace with everything in it.")
    drop.add_argument("--yes", action="store_true", help="do not ask first")


def _asking(add: AddCommand) -> None:
    search = add("search", "asking:search", "Find the passages that bear on a question.")
    search.add_argument("question", metavar="QUESTION|-", help="- reads one question a line")
    ask = add("ask", "asking:ask", "Answer a question, with citations.")
    ask.add_argument("question", metavar="QUESTION")
    _llm(ask)
    for command in (search, ask):
        _embed(command)
        command.add_argument("--top-k", type=_positive, default=5, metavar="N", help="default: 5")


def _inspecting(add: AddCommand) -> None:
    add("stats", "inspecting:stats", "Count what the graph holds and what was rejected.")
    export = add("export", "inspecting:export", "Write the graph with its evidence.")
    export.add_argument("--format", choices=["jsonl", "text"], default="jsonl")
    export.add_argument("--output", "-o", metavar="FILE", help="default: standard output")


def _schema(command: Parser) -> None:
    command.add_argument("--schema", metavar="NAME|FILE", help="default: the store's, or general")
    command.add_argument("--no-rules", action="store_true", help="enforce the types alone")


def _llm(command: Parser) -> None:
    command.add_argument(
        "--llm",
        metavar="SPEC",
        help="openai:MODEL, ollama:MODEL or local[:HUB_REPO|PATH]; "
        "default: OpenAI if OPENAI_API_KEY is set, otherwise local",
    )


def _embed(command: Parser) -> None:
    command.add_argument(
        "--embed",
        metavar="SPEC",
        help="openai:MODEL, local[:HUB_REPO] or none; default: the store's",
    )


def _positive(text: str) -> Any:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
