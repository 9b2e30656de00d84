"""Commands that change a graph without a language model."""

from argparse import Namespace
from contextlib import suppress

from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE
from kg_llamaindex.cli.opening import open_graph
from kg_llamaindex.cli.summary import size_of
from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.plurals import counted
from kg_llamaindex.schema.spelling import nearest


def remove(options: Namespace) -> int:
    """Remove documents. If one of them is unknown, none is removed."""
    with open_graph(options) as graph:
        stored = graph.find_documents(options.documents)
        if unknown := [given for given, ids in stored.items() if not ids]:
            hint = nearest(unknown[0], (row["id"] for row in graph.documents()))
            raise InputError(f"There is no document {unknown[0]!r}, so nothing was removed.{hint}")
        ids = sorted({id_ for own in stored.values() for id_ in own})
        question = f"Remove {counted(len(ids), 'document')}, with the paid replies?"
        is_sure = options.yes or len(ids) <= len(stored)
        if not summary.may_remove(ids, question, is_sure=is_sure):
            return COULD_NOT_RUN
        removed = graph.remove_documents(ids)
        counts = summary.size(graph.counts())
    if options.json:
        terminal.emit({"removed": removed, **counts})
    terminal.note(f"Documents removed: {len(removed):,}. {size_of(counts)}")
    return DONE


def refilter(options: Namespace) -> int:
    """Judge the stored claims again, and print the edges gained and lost."""
    with open_graph(options) as graph:
        rules = None if graph.python_rules and not options.drop_python_rules else True
        rules = False if options.no_rules else rules
        change = graph.refilter(options.schema, rules=rules, dry_run=options.dry_run)
    if options.json:
        terminal.emit({"gained": change.gained, "lost": change.lost, "dry_run": options.dry_run})
    else:
        for sign, edges, style in (("+", change.gained, "green"), ("-", change.lost, "red")):
            for edge in edges:
                cause = f"  ({edge['code']}: {edge['reason']})" if edge.get("code") else ""
                terminal.say(f"{sign} {terminal.claim(edge)}{cause}", style)
    outcome = "Nothing was changed." if options.dry_run else ""
    terminal.note(
        f"Edges gained: {len(change.gained):,}. Lost: {len(change.lost):,}. {outcome}".strip()
    )
    return DONE


def drop(options: Namespace) -> int:
    """Remove a namespace, after asking."""
    with open_graph(options, may_be_empty=True) as graph:
        where = f"the namespace {graph.namespace!r} of {graph.location}"
        if not graph.exists():
            raise InputError(f"Nothing is stored in {where}. Check --namespace.")
        documents = 0
        with suppress(StoreError):  # A namespace that is damaged, or partly dropped, can still go.
            documents = graph.counts()["documents"]
        held = f"{counted(documents, 'document')}, its decisions and its paid replies"
        if not options.yes and not terminal.agrees(f"Remove {where}, with {held}?"):
            return COULD_NOT_RUN
        graph.drop()
    terminal.note(f"Removed {where}, with {held}.")
    if options.json:
        terminal.emit({"dropped": graph.namespace})
    return DONE
