"""The stored documents, and those that a name, a file or a folder stands for."""

from collections.abc import Sequence
from pathlib import Path

from kg_llamaindex.claims import is_manual
from kg_llamaindex.documents.files import document_id, find_files
from kg_llamaindex.results import DocumentRow
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.lookup import stored_headers
from kg_llamaindex.storage.records import file_of


def document_rows(reader: Reader) -> list[DocumentRow]:
    """Return the documents in the order of their ids."""
    return [
        DocumentRow(
            id=id_,
            chunks=list(header.chunks),
            metadata=header.metadata,
            origin=header.origin,
            file=str(file) if (file := file_of(header)) else None,
            is_imported=not header.recipe,
        )
        for id_, header in sorted(stored_headers(reader).items())
        if not is_manual(id_)
    ]


def documents_named(backend: Backend, names: Sequence[str]) -> dict[str, list[str]]:
    """Return the ids that each name stands for: itself, or those of a file or a folder."""
    found = backend.read(lambda reader: _stored(reader, names))
    if unknown := [name for name, ids in found.items() if not ids]:
        # A stopped run, or a rebuild, may have left replies for a document that is not stored.
        waiting = backend.replies.documents()
        for name in unknown:
            found[name] = [id_ for id_ in _possible_ids(name) if document_key(id_) in waiting]
    return found


def _stored(reader: Reader, given: Sequence[str]) -> dict[str, list[str]]:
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
