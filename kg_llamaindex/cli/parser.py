"""The commands and their options. It imports nothing heavy, so that help is instant."""

import argparse
from collections.abc import Callable
from contextlib import suppress

from kg_llamaindex.cli.option_values import (
    EFFORTS,
    STRATEGIES,
    amount,
    effort,
    pair,
    positive,
    seconds,
)

Parser = argparse.ArgumentParser
AddCommand = Callable[[str, str, str], Parser]

_TASKS = {
    "Build a graph": "build read import adopt remove refilter schema",
    "Ask it": "ask search context match neighbours path timeline good-law cypher",
    "Check it": "why stats check compare doctor",
    "Correct its facts": "verify accept reject add undo review",
    "Tidy its entities": "resolve merge unmerge never-merge decisions curate",
    "Browse, share or remove it": "serve view export mcp copy drop",
}
_CLOSING = """'kg COMMAND --help' shows a command's options.
Exit status: 0 done, 1 could not run, 2 wrong usage, 3 finished with failures."""

_AT_A_DATE = ("search", "ask", "context", "match", "neighbours", "path")
_READ_EDGES = (
    *_AT_A_DATE,
    "why",
    "check",
    "view",
    "export",
    "mcp",
    "timeline",
    "good-law",
    "stats",
)


def build_parser() -> Parser:
    """Return the parser. Each command's `handler` is `module:function` within this package."""
    parser = Parser(
        prog="kg",
        usage="kg COMMAND [OPTION ...]",
        description="Turn documents into a typed knowledge graph whose edges cite their sources.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(
        prog="kg", dest="command", metavar="COMMAND", help=argparse.SUPPRESS
    )

    def add(name: str, handler: str, summary: str) -> Parser:
        command = commands.add_parser(name, description=summary, allow_abbrev=False)
        command.set_defaults(handler=handler)
        shared = command.add_argument_group("shared options")
        if name != "read":
            shared.add_argument("--store", metavar="FILE|URI", help="default: kg.db")
            shared.add_argument("--namespace", metavar="NAME", help="default: default")
            shared.add_argument("--config", metavar="FILE", help="settings; default: kg.toml")
        shared.add_argument("--json", action="store_true", help="print JSON")
        if name in _READ_EDGES:
            command.add_argument(
                "--where",
                type=pair,
                action="append",
                metavar="KEY=VALUE",
                help="see only the documents with this metadata",
            )
            command.add_argument(
                "--no-doubted", action="store_true", help="leave out doubted edges"
            )
        if name in _AT_A_DATE:
            command.add_argument(
                "--at", metavar="DATE", help="facts that held then, and undated ones"
            )
        return command

    _writing(add)
    _maintaining(add)
    _resolving(add)
    _judging(add)
    _asking(add)
    _exploring(add)
    _inspecting(add)
    _exporting(add)
    _evaluating(add)
    listings = (
        "\n  ".join(
            [f"{task}:", *(f"{n:12} {commands.choices[n].description}" for n in names.split())]
        )
        for task, names in _TASKS.items()
    )
    parser.epilog = "\n\n".join([*listings, _CLOSING])
    return parser


def _writing(add: AddCommand) -> None:
    build = add("build", "building:build", "Extract a graph from files and folders.")
    build.add_argument("paths", nargs="+", metavar="PATH")
    read = add("read", "reading_files:read", "Print the text of files, as a build reads it.")
    read.add_argument("paths", nargs="+", metavar="PATH")
    read.add_argument("--chunks", action="store_true", help="show where it is cut")
    read.add_argument("--chunk-size", type=positive, metavar="N", help="default: 2000")
    load = add("import", "building:import_", "Add facts that were extracted elsewhere.")
    load.add_argument("file", metavar="FILE.jsonl")
    for command in (build, load):
        _schema(command)
        _llm(command)
        _embed(command)
        _dimensions(command)
        command.add_argument("--rebuild", action="store_true", help="replace the whole namespace")
        command.add_argument("--yes", action="store_true", help="do not ask before a rebuild")
        command.add_argument(
            "--chunk-size", type=positive, metavar="N", help="most characters; default: 2000"
        )
    adopt = add("adopt", "building:adopt", "Take over a graph that a stock LlamaIndex store wrote.")
    adopt.add_argument(
        "source", nargs="?", metavar="URI|PERSIST_DIR", help="default: the server of --store"
    )
    adopt.add_argument("--schema", metavar="NAME|FILE", help="default: any types")
    adopt.add_argument("--embed", metavar="SPEC", help="the model that made its vectors")
    _extraction(build)
    build.add_argument("--context", metavar="TEXT", help="background for every prompt")
    build.add_argument(
        "--metadata",
        type=pair,
        action="append",
        metavar="KEY=VALUE",
        help="for each document; {folder} is its folder's name",
    )
    build.add_argument("--entities", metavar="FILE.jsonl", help="find relations among these only")
    build.add_argument("--fallback-llm", metavar="SPEC", help="for chunks that --llm fails on")
    build.add_argument(
        "--ray",
        nargs="?",
        const=True,
        default=False,
        metavar="ADDRESS",
        help="spread the work; default: here",
    )
    build.add_argument("--root", metavar="FOLDER", help="make document ids relative to this")
    build.add_argument("--prune", action="store_true", help="drop documents whose files are gone")
    build.add_argument(
        "--reextract", action="store_true", help="extract these documents again, and keep the rest"
    )
    build.add_argument("--dry-run", action="store_true", help="estimate the cost and do nothing")
    build.add_argument("--verify", action="store_true", help="then have the model read the doubts")
    _budget(build)


def _maintaining(add: AddCommand) -> None:
    remove = add("remove", "maintaining:remove", "Remove documents, and the facts only they state.")
    remove.add_argument("documents", nargs="+", metavar="DOCUMENT_ID", help="or a file or folder")
    remove.add_argument("--yes", action="store_true", help="do not ask before a folder goes")
    refilter = add("refilter", "maintaining:refilter", "Apply changed rules, with no model call.")
    _schema(refilter)
    refilter.add_argument("--dry-run", action="store_true", help="only show what would change")
    refilter.add_argument(
        "--drop-python-rules", action="store_true", help="keep the schema's alone"
    )
    drop = add("drop", "maintaining:drop", "Remove a namespace with everything in it.")
    drop.add_argument("--yes", action="store_true", help="do not ask first")


def _resolving(add: AddCommand) -> None:
    resolve = add("resolve", "resolving:resolve", "Merge duplicate entities across documents.")
    resolve.add_argument("--dry-run", action="store_true", help="only show the merges")
    resolve.add_argument("--all", action="store_true", help="compare the unchanged names again too")
    _llm(resolve, "none, and doubtful pairs are only listed")
    for name, summary in (
        ("merge", "Make two entities one."),
        ("unmerge", "Undo the merge between two names, or all of one entity's."),
        ("never-merge", "Keep two names apart for good."),
    ):
        command = add(name, "resolving:decide", summary)
        command.add_argument("name", metavar="NAME")
        command.add_argument("other", metavar="OTHER", nargs="?" if name == "unmerge" else None)
    decisions = add("decisions", "resolving:decisions", "List the decisions about names and facts.")
    decisions.add_argument(
        "--set", metavar="FILE.jsonl", help="replace them with what --json printed"
    )
    curate = add("curate", "resolving:curate", "Have a model describe entities and label edges.")
    curate.add_argument(
        "--min-chunks",
        type=positive,
        default=1,
        metavar="N",
        help="skip entities mentioned in fewer",
    )
    curate.add_argument("--max-tokens", type=positive, metavar="N", help="stop at this many")
    _llm(curate)
    curate.add_argument("--fallback-llm", metavar="SPEC", help="for what --llm fails on")
    verify = add("verify", "resolving:verify", "Have a model confirm or reject doubted claims.")
    verify.add_argument("--all", action="store_true", help="read every claim that was kept")
    verify.add_argument("--dry-run", action="store_true", help="estimate the cost and do nothing")
    _budget(verify)
    _llm(verify)
    for command in (resolve, curate, verify):
        _workers(command)


def _judging(add: AddCommand) -> None:
    for name, summary in (
        ("accept", "Confirm an edge, or revive a rejected claim."),
        ("reject", "Take a fact out of the graph for good."),
        ("add", "Add a fact. Write a new entity as 'Ada Lund (PERSON)'."),
        ("undo", "Take back an accept, a reject or an add."),
    ):
        command = add(name, "judging:judge", summary)
        for part in ("source", "type", "target"):
            command.add_argument(part, metavar=part.upper())
        use = "of the fact, such as valid_from" if name == "add" else "picks one of several events"
        command.add_argument(
            "--property", type=pair, action="append", metavar="KEY=VALUE", help=use
        )
        if name != "undo":
            command.add_argument("--note", metavar="TEXT", help="why")
        if name == "accept":
            command.add_argument("--as", dest="as_type", metavar="TYPE", help="the right relation")
            command.add_argument("--reverse", action="store_true", help="it runs the other way")
    review = add("review", "judging:review", "Apply the verdict column of an exported CSV file.")
    review.add_argument("file", metavar="FILE.csv")


def _asking(add: AddCommand) -> None:
    search = add("search", "asking:search", "Find the passages that bear on a question.")
    search.add_argument("question", metavar="QUESTION|-", help="- reads one question a line")
    ask = add("ask", "asking:ask", "Answer a question, with citations.")
    ask.add_argument("question", metavar="QUESTION")
    ask.add_argument(
        "--global", dest="whole_corpus", action="store_true", help="ask about the whole corpus"
    )
    ask.add_argument(
        "--steps", type=positive, metavar="N", help="let the model call tools this often"
    )
    _llm(ask)
    context = add("context", "asking:context", "Show all that an answer would be given.")
    context.add_argument("question", metavar="QUESTION|-", help="- reads one question a line")
    for command in (ask, context):
        command.add_argument("--max-characters", type=positive, metavar="N", help="default: 12000")
    for command in (search, ask, context):
        _embed(command)
        command.add_argument("--top-k", type=positive, metavar="N", help="default: 5")
        command.add_argument("--entity-type", action="append", metavar="TYPE")
        command.add_argument("--relation-type", action="append", metavar="TYPE")


def _exploring(add: AddCommand) -> None:
    neighbours = add("neighbours", "exploring:neighbours", "Show the edges around an entity.")
    neighbours.add_argument("name", metavar="NAME")
    path = add("path", "exploring:path", "Show the paths between two entities.")
    path.add_argument("source", metavar="NAME")
    path.add_argument("target", metavar="OTHER")
    for command, depth, limit in ((neighbours, 1, 100), (path, 4, 10)):
        command.add_argument("--relation-type", action="append", metavar="TYPE")
        command.add_argument("--direction", choices=["out", "in", "both"], default="both")
        for flag, default in (("--depth", depth), ("--limit", limit)):
            command.add_argument(
                flag, type=positive, default=default, metavar="N", help=f"default: {default}"
            )
    match = add("match", "exploring:match", "List, count or add up what fits a pattern of triples.")
    match.add_argument(
        "pattern", metavar="PATTERN", help='JSON, such as [["?x", "FOUNDED", "Norvik"]]'
    )
    match.add_argument("--count", action="store_true", help="print only how many rows there are")
    match.add_argument("--select", action="append", metavar="VARIABLE", help="group the rows by it")
    match.add_argument("--sum", metavar="PROPERTY", help="add up this property of the edges")
    match.add_argument("--limit", type=positive, default=100, metavar="N", help="default: 100")
    timeline = add("timeline", "exploring:timeline", "List an entity's dated facts in order.")
    timeline.add_argument("name", metavar="NAME")
    good_law = add("good-law", "exploring:good_law", "Show what the corpus holds against a case.")
    good_law.add_argument("name", metavar="CASE")
    cypher = add("cypher", "exploring:cypher", "Run read-only Cypher on a Neo4j namespace.")
    cypher.add_argument("query", metavar="QUERY")
    cypher.add_argument("--ask", action="store_true", help="QUERY is a question for a model")
    cypher.add_argument("--limit", type=positive, default=1000, metavar="N", help="default: 1000")
    cypher.add_argument(
        "--timeout", type=positive, default=10, metavar="SECONDS", help="default: 10"
    )
    _llm(cypher)


def _inspecting(add: AddCommand) -> None:
    add("stats", "inspecting:stats", "Count what the graph holds and what was rejected.")
    why = add("why", "inspecting:why", "Show the evidence for edges, and why others are missing.")
    why.add_argument("name", metavar="NAME")
    why.add_argument("other", metavar="OTHER", nargs="?")
    add("check", "inspecting:check", "Find disputes, and breaches of one_value and acyclic.")
    doctor = add("doctor", "doctor:doctor", "Check the store, the schema and the models.")
    doctor.add_argument("--schema", metavar="NAME|FILE", help="default: the store's, or general")
    _llm(doctor)
    _embed(doctor)
    _dimensions(doctor)


def _exporting(add: AddCommand) -> None:
    view = add("view", "exporting:view", "Write a page for exploring the graph in a browser.")
    view.add_argument("name", metavar="NAME", nargs="?", help="an entity to open on")
    view.add_argument("--output", "-o", metavar="FILE", default="kg.html", help="default: kg.html")
    view.add_argument(
        "--max-edges", type=positive, default=10_000, metavar="N", help="default: 10000"
    )
    export = add("export", "exporting:export", "Write the graph with its evidence.")
    export.add_argument("--format", choices=["jsonl", "csv", "graphml", "text"], default="jsonl")
    export.add_argument(
        "--kind",
        choices=["entity", "edge", "rejected"],
        help="only these rows; for csv, default: edge",
    )
    export.add_argument("--output", "-o", metavar="FILE", help="default: standard output")
    copy = add("copy", "exporting:copy", "Copy the namespace to another store, with no model call.")
    copy.add_argument("target", metavar="FILE|URI")
    copy.add_argument("--to-namespace", metavar="NAME", help="default: the same name")
    copy.add_argument("--replace", action="store_true", help="overwrite what is there")
    serve = add("serve", "serving:serve", "Open the workbench in a browser, and serve the API.")
    serve.add_argument("--port", type=int, default=8765, metavar="N", help="default: 8765")
    serve.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="default: loopback")
    serve.add_argument(
        "--allow-host", action="append", metavar="NAME", help="a name that it goes by"
    )
    serve.add_argument("--no-open", action="store_true", help="do not open a browser")
    serve.add_argument("--read-only", action="store_true", help="refuse all changes")
    serve.add_argument("--uploads", metavar="FOLDER", help="where files wait until they are built")
    for more in (_schema, _llm, _embed, _extraction, _budget):
        more(serve)
    _embed(add("mcp", "serving:mcp", "Serve read-only tools to an MCP client, over stdio."))


def _evaluating(add: AddCommand) -> None:
    schema = add("schema", "schemas:run", "List, show, check or suggest schemas.")
    schema.add_argument("action", choices=["list", "show", "check", "suggest"])
    schema.add_argument(
        "names",
        metavar="NAME|FILE",
        nargs="*",
        help="a schema or, for suggest, sample documents; default: the store's",
    )
    schema.add_argument("--schema", metavar="NAME|FILE", help="suggest additions to this one")
    schema.add_argument(
        "--max-chunks", type=positive, default=40, metavar="N", help="to read; default: 40"
    )
    schema.add_argument("--min-count", type=positive, metavar="N", help="to suggest a type")
    _llm(schema)
    _workers(schema)

    compare = add("compare", "comparing:compare", "Compare strict and non-strict configurations.")
    compare.add_argument("--live", action="store_true", help="extract again for each")
    compare.add_argument("--gold", metavar="FILE.jsonl", help="true facts, as for kg import")
    compare.add_argument(
        "--questions", metavar="FILE.jsonl", help="with the documents that answer them"
    )
    compare.add_argument("--html", metavar="FILE", help="also write a report")
    compare.add_argument("--schema", metavar="NAME|FILE", help="default: the store's")
    for flag, value in (("schema", "NAME|FILE"), ("rules", "RULE,RULE=VALUE"), ("llm", "SPEC")):
        compare.add_argument(
            f"--with-{flag}", action="append", default=[], metavar=value, help="add a configuration"
        )
    compare.add_argument("--sample", type=positive, metavar="N", help="use this many documents")
    compare.add_argument("--top-k", type=positive, metavar="N", help="default: 5")
    _budget(compare)
    _llm(compare)
    _extraction(compare)


def _extraction(command: Parser) -> None:
    command.add_argument("--strategy", choices=STRATEGIES)
    _workers(command)


def _budget(command: Parser) -> None:
    command.add_argument("--max-tokens", type=positive, metavar="N", help="stop at this many")
    command.add_argument("--max-cost", type=amount, metavar="DOLLARS", help="stop at this cost")
    command.add_argument(
        "--price", type=amount, nargs=2, metavar=("IN", "OUT"), help="dollars a million tokens"
    )


def _workers(command: Parser) -> None:
    command.add_argument(
        "--workers",
        type=positive,
        metavar="N",
        help="most requests at once; default: as many as stay quick",
    )


def _schema(command: Parser) -> None:
    command.add_argument("--schema", metavar="NAME|FILE", help="default: the store's, or general")
    command.add_argument("--no-rules", action="store_true", help="enforce the types alone")


def _llm(
    command: Parser, default: str = "OpenAI if OPENAI_API_KEY is set, otherwise local"
) -> None:
    command.add_argument(
        "--llm",
        metavar="SPEC",
        help="openai:MODEL (or azure, anthropic, gemini, bedrock, openrouter, ollama), "
        f"compatible:MODEL@URL or local[:HUB_REPO|PATH]; default: {default}",
    )
    command.add_argument(
        "--effort", type=effort, choices=EFFORTS, help="how hard the model reasons; default: low"
    )
    _timeout(command)


def _timeout(command: Parser) -> None:
    with suppress(argparse.ArgumentError):  # A command may have both kinds of model.
        command.add_argument(
            "--request-timeout",
            type=seconds,
            metavar="SECONDS",
            help="for a model's reply; default: 180 if it is hosted, otherwise 600",
        )


def _embed(command: Parser) -> None:
    command.add_argument(
        "--embed",
        metavar="SPEC",
        help="as for --llm, or none; default: the store's",
    )
    _timeout(command)


def _dimensions(command: Parser) -> None:
    command.add_argument(
        "--dimensions",
        type=positive,
        metavar="N",
        help="of vectors, if the embedder offers a choice",
    )
