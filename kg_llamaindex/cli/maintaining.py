"""Commands that change a graph without a language model."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE
from kg_llamaindex.cli.opening import open_index, require_file, store_at
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.graph import document_key
from kg_llamaindex.documents.files import document_id
from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.spelling import nearest


def remove(options: Namespace) -> int:
    """Remove documents. If one of them is unknown, none is removed."""
    with open_index(options) as index:
        stored = index._backend.read(lambda reader: _resolved(reader, options.documents))
        unknown = [given for given, ids in stored.items() if not ids]
        # A run that was stopped may have left replies for a document that was never written.
        waiting = index._backend.replies.documents() if unknown else set()
        for given in unknown:
            stored[given] = [i for i in (given, document_id(given)) if document_key(i) in waiting]
            if not stored[given]:
                raise InputError(
                    f"There is no document {given!r}, so nothing was removed."
                    f"{nearest(given, index.ref_doc_info)}"
                )
        removed = index.remove_documents(id_ for ids in stored.values() for id_ in ids)
        totals = index._backend.read(records.totals_of)
    counts = {name: totals.get(name, 0) for name in ("entities", "edges")}
    if options.json:
        terminal.emit({"removed": removed, **counts})
    terminal.note(
        f"Documents removed: {len(removed):,}. "
        f"The graph has {counts['entities']:,} entities and {counts['edges']:,} edges."
    )
    return DONE


def refilter(options: Namespace) -> int:
    """Judge the stored claims again, and print the edges gained and lost."""
    with open_index(options) as index:
        has_python_rules = bool(index._backend.peek(records.settings_of).functions)
        rules = None if has_python_rules and not options.drop_python_rules else True
        change = index.refilter(rules=False if options.no_rules else rules, dry_run=options.dry_run)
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
    require_file(options.store)
    with store_at(options.store, options.namespace, create=True) as store:
        where = f"the namespace {store.namespace!r} of {store._backend.location}"
        if store._backend.is_absent():
            raise InputError(f"Nothing is stored in {where}. Check --namespace.")
        if not options.yes:
            terminal.note(f"Remove {where}, with its claims and paid replies? [y/N]")
            answer = sys.stdin.readline()
            if not answer:
                raise InputError("There is nobody to ask. Add --yes to drop it without asking.")
            if answer.strip().lower() not in ("y", "yes"):
                terminal.note("Nothing was removed.")
                return COULD_NOT_RUN
        store.drop()
    terminal.note(f"Removed {where}.")
    if options.json:
        terminal.emit({"dropped": store.namespace})
    return DONE


def _resolved(reader: Reader, given: Sequence[str]) -> dict[str, list[str]]:
    """Return the ids that each argument stands for: itself, or all the documents of that file."""
    exact = records.HEADERS.get(reader, list(map(document_key, given)))
    found = {name: [name] if document_key(name) in exact else [] for name in given}
    files = {path: name for name in given if not found[name] for path in (name, document_id(name))}
    for _, header in records.HEADERS.scan(reader) if files else ():
        if name := files.get(header.id) or files.get(header.origin or ""):
            found[name].append(header.id)
    return found
