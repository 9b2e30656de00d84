"""Commands that change a graph without a language model."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE
from kg_llamaindex.cli.opening import open_index, require_file, store_at
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.graph import document_key
from kg_llamaindex.documents.files import document_id, find_files
from kg_llamaindex.errors import InputError, StoreError
from kg_llamaindex.ingestion.roots import file_of
from kg_llamaindex.schema.spelling import nearest


def remove(options: Namespace) -> int:
    """Remove documents. If one of them is unknown, none is removed."""
    with open_index(options) as index:
        stored = index._backend.read(lambda reader: _resolved(reader, options.documents))
        unknown = [given for given, ids in stored.items() if not ids]
        # A stopped run, or a rebuild, may have left replies for a document that is not stored.
        waiting = index._backend.replies.documents() if unknown else set()
        for given in unknown:
            stored[given] = [id_ for id_ in _possible_ids(given) if document_key(id_) in waiting]
            if not stored[given]:
                raise InputError(
                    f"There is no document {given!r}, so nothing was removed."
                    f"{nearest(given, index.ref_doc_info)}"
                )
        ids = sorted({id_ for own in stored.values() for id_ in own})
        question = f"Remove these {len(ids):,} documents, with their paid replies?"
        is_sure = options.yes or len(ids) <= len(stored)
        if not summary.may_remove(ids, question, is_sure=is_sure):
            return COULD_NOT_RUN
        removed = index.remove_documents(ids)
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
        totals = {}
        with suppress(StoreError):  # A namespace that is damaged, or partly dropped, can still go.
            totals = store._backend.peek(records.totals_of)
        held = f"{totals.get('documents', 0):,} documents, its decisions and its paid replies"
        if not options.yes and not terminal.agrees(f"Remove {where}, with {held}?"):
            return COULD_NOT_RUN
        store.drop()
    terminal.note(f"Removed {where}, with {held}.")
    if options.json:
        terminal.emit({"dropped": store.namespace})
    return DONE


def _resolved(reader: Reader, given: Sequence[str]) -> dict[str, list[str]]:
    """Return the ids that each argument stands for: itself, or those of a file or a folder."""
    exact = records.HEADERS.get(reader, list(map(document_key, given)))
    found = {name: [name] if document_key(name) in exact else [] for name in given}
    paths = {path: n for n in given if n and not found[n] for path in (n, document_id(n))}
    for _, header in records.HEADERS.scan(reader) if paths else ():
        file = file_of(header) if header.recipe else None
        places = [place.as_posix() for place in (file, *file.parents)] if file else []
        for name in {paths[p] for p in (header.id, header.origin, *places) if p in paths}:
            found[name].append(header.id)
    return found


def _possible_ids(given: str) -> list[str]:
    files = find_files([given]) if given and Path(given).is_dir() else []
    under = (document_id(file, root) for file in files for root in (None, Path(), Path(given)))
    return [given, document_id(given), *under]
