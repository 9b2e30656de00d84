"""kg build, import and adopt."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import to_builtins

from kg_llamaindex.claims import ADDED, Failure
from kg_llamaindex.cli import summary, terminal
from kg_llamaindex.cli.bars import bars
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE, PARTLY_FAILED
from kg_llamaindex.cli.opening import has_store, open_graph, open_index, where
from kg_llamaindex.cli.summary import size_of
from kg_llamaindex.documents.files import (
    checked_records,
    document_id,
    read_records,
    survey,
)
from kg_llamaindex.errors import InputError
from kg_llamaindex.ingestion.report import Report
from kg_llamaindex.plurals import counted
from kg_llamaindex.results import DocumentRow

if TYPE_CHECKING:
    from kg_llamaindex.llamaindex.index import EvidenceGraphIndex
    from kg_llamaindex.review.verifying import Verification

T = TypeVar("T")


def build(options: Namespace) -> int:
    """Extract from files."""
    away = _missing_folders(options) if options.prune and not options.rebuild else []
    present = [path for path in options.paths if path not in away]
    files, passed_over = survey(present, Path(where(options)).resolve())
    unread = [Failure(path, "There is no such folder. Mount it, or leave it out.") for path in away]
    if not files and not options.prune:
        where_from = ", ".join(options.paths)
        raise InputError(
            f"There are no documents in {where_from}. {passed_over or 'Check the path.'}"
        )
    root = Path(options.root) if options.root else None
    if root and not root.is_dir():
        raise InputError(f"There is no folder {root}. Check --root.")
    known = options.entities and [item for _, item in checked_records(Path(options.entities))]
    run: dict[str, Any] = {
        name: getattr(options, name) for name in ("prune", "rebuild", "reextract")
    }
    run |= {"root": root, "paths": options.paths if options.prune else None}
    if isinstance(options.ray, str) and Path(options.ray).exists():
        raise InputError(f"--ray took {options.ray} for an address. Put --ray after the paths.")
    run["price"] = options.price and tuple(options.price)
    notes = [passed_over] if passed_over else []

    def documents(index: "EvidenceGraphIndex") -> Iterator[Any]:
        read = index.read_files(files, root=root, reread=options.reextract or options.rebuild)
        return chain(unread, _described(read, options))

    if options.dry_run:
        if options.verify:
            terminal.note("What --verify costs depends on the replies, and is left out.")
        with open_index(options, create=True, known_entities=known) as index:
            estimate = index.estimate(documents(index), **run)
        estimate.notes.extend(notes)
        return summary.show_estimate(estimate, options.json)
    given = {document_id(file, root) for file in files}
    if not _may_rebuild(options, lambda: given):
        return COULD_NOT_RUN
    with (
        redirect_stdout(sys.stderr),  # Ray prints the news of a lost worker.
        bars(len(files)) as listener,
        open_index(
            options, create=True, known_entities=known, on_event=listener, ray=options.ray
        ) as index,
    ):
        budget = {"max_tokens": options.max_tokens, "max_cost": options.max_cost}
        report = index.insert_documents(documents(index), **run, **budget)
        report.notes += notes
        verified = (
            _verified(index, report, options) if options.verify and not report.stopped else None
        )
    if not verified:
        return summary.show_report(report, options.json)
    if options.json:
        terminal.emit(report.to_dict() | {"verification": verified.to_dict()})
    status = summary.show_report(report, as_json=False)
    summary.show_verification(verified)
    return status if verified.ok else PARTLY_FAILED


def _described(documents: Iterable[T], options: Namespace) -> Iterator[T]:
    """Give each document the metadata from the command line."""
    for document in documents:
        if options.metadata and isinstance(metadata := getattr(document, "metadata", None), dict):
            folder = Path(options.root or "", metadata["file_path"]).resolve().parent.name
            metadata |= {key: value.replace("{folder}", folder) for key, value in options.metadata}
        yield document


def _verified(index: "EvidenceGraphIndex", report: Report, options: Namespace) -> "Verification":
    """Verify with what the build has left of the budget."""
    used, tokens, cost = report.usage, options.max_tokens, options.max_cost
    result = index.verify(
        max_tokens=tokens and max(1, tokens - used.input_tokens - used.output_tokens),
        max_cost=cost and max(1e-9, cost - (used.cost or 0)),
        price=options.price and tuple(options.price),
    )
    report.edges = index.graph.counts()["edges"]
    report.doubted = 0 if result.ok else report.doubted
    return result


def import_(options: Namespace) -> int:
    """Add facts from a JSON Lines file."""
    file = Path(options.file)
    if not file.exists() or file.is_dir():
        raise InputError(f"There is no file {file}. Check the path.")
    if not _may_rebuild(options, lambda: _ids_in(file)):
        return COULD_NOT_RUN
    with bars(None) as listener, open_index(options, create=True, on_event=listener) as index:
        report = index.import_records(file, rebuild=options.rebuild)
    return summary.show_report(report, options.json)


def adopt(options: Namespace) -> int:
    """Take over a stock graph, and print the edges that the rules would drop."""
    with open_index(options, create=True) as index:
        taken, counts = index.adopt(options.source), summary.size(index.graph.counts())
    if options.json:
        terminal.emit(to_builtins(taken) | counts)
    for edge in () if options.json else taken.would_drop:
        cause = f"  ({edge['code']}: {edge['reason']})" if edge.get("code") else ""
        terminal.say(f"? {terminal.claim(edge)}{cause}", "yellow")
    terminal.note(
        f"Adopted {counted(taken.chunks, 'chunk')} and {counted(taken.relations, 'relation')}, "
        f"of which {taken.without_source:,} name no chunk. "
        f"{size_of(counts)}"
    )
    terminal.note(
        f"The rules would drop {counted(len(taken.would_drop), 'edge')}. "
        "'kg refilter' applies them."
    )
    summary.show_list("Failed", [f"{f.document}: {f.reason}" for f in taken.failures], "red")
    return PARTLY_FAILED if taken.failures else DONE


def _stored(options: Namespace) -> list[DocumentRow]:
    if not has_store(options):
        return []
    with open_graph(options, may_be_empty=True) as graph:
        return graph.documents()


def _missing_folders(options: Namespace) -> list[str]:
    """Return the given paths that are not there, although the store has documents under them."""
    missing = [path for path in options.paths if not os.path.lexists(os.path.realpath(path))]
    files = (row["file"] for row in _stored(options)) if missing else ()
    folders = {folder for file in files if file for folder in Path(file).parents}
    return [path for path in missing if Path(path).resolve() in folders]


def _may_rebuild(options: Namespace, given: Callable[[], set[str]]) -> bool:
    """Before anything is paid for, name the documents that are not among those given."""
    if not options.rebuild or not (stored := _stored(options)):
        return True
    staying = given()
    falling = [
        row["id"]
        for row in stored
        if row["id"] not in staying
        and not row["id"].startswith(ADDED)
        and (row["is_imported"] or row["origin"] not in staying)
    ]
    question = (
        f"--rebuild replaces the whole namespace. Remove {counted(len(falling), 'document')}?"
    )
    return summary.may_remove(falling, question, is_sure=options.yes)


def _ids_in(file: Path) -> set[str]:
    if not file.is_file():  # A pipe can be read only once.
        return set()
    items = (placed[1] for placed in read_records(file) if not isinstance(placed, Failure))
    pairs = (pair for item in items if isinstance(item, dict) for pair in item.items())
    return {str(value) for key, value in pairs if key.strip().lower() == "id"}
