"""Finds and reads the files under some paths."""

import hashlib
import logging
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg_llamaindex.claims import Failure
from kg_llamaindex.documents.json_records import parse_records
from kg_llamaindex.documents.readers.content import Content
from kg_llamaindex.documents.readers.records import read_json
from kg_llamaindex.documents.readers.suffixes import (
    IMAGES,
    JSON,
    MAILBOX,
    SUFFIXES,
    check_size,
    read_content,
)
from kg_llamaindex.documents.sources import PAGES_KEY, READING_KEY, RECOGNISED_KEY
from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.errors import InputError, MissingExtraError
from kg_llamaindex.keys import digest
from kg_llamaindex.outputs import owner_of

if TYPE_CHECKING:
    from llama_index.core.schema import Document

logger = logging.getLogger(__name__)

UNREAD_KEY = "unread"
"""Metadata that lists the parts of a file that were left out, such as scanned pages."""

Recall = Callable[[str, str], Content | None]
"""Returns what was stored for a document's id, if it was read from bytes with this digest."""

# Office and LibreOffice mark an open file with a small one beside it. __MACOSX holds no content.
_SKIPPED = (".", "~$", "__MACOSX")


def find_files(paths: Iterable[str | Path], *, store: Path | None = None) -> list[Path]:
    """Return the files among `paths` and the documents under them, resolved and sorted.

    A folder that cannot be listed is returned too, so that `read_files` reports it.
    """
    files, passed_over = survey(paths, store)
    if passed_over:
        logger.warning("%s", passed_over)
    return files


def survey(paths: Iterable[str | Path], store: Path | None) -> tuple[list[Path], str]:
    """Return the files, and a sentence that counts by suffix those that were passed over."""
    found: set[Path] = set()
    unsupported: set[Path] = set()
    visited: set[Path] = set()
    for path in map(Path, paths):
        try:
            is_folder = stat.S_ISDIR(mode := path.stat().st_mode)
        except (FileNotFoundError, NotADirectoryError, ValueError) as error:
            raise InputError(f"There is no file or folder {path}. Check the path.") from error
        except OSError as error:
            raise InputError(f"{path}: {_cannot_open(error)}") from error
        if is_folder:
            for file, is_wanted in _walk(path.resolve(), visited):
                (found if is_wanted else unsupported).add(file)
        elif stat.S_ISREG(mode):
            found.add(path.resolve())
        else:
            raise InputError(f"{path} is a pipe or a device. Save its content as a file.")
    store = store and store.resolve()
    left_out = Counter(
        file.suffix.lower() or "without a suffix"
        for file in unsupported - found
        if not _is_store(file, store)
    )
    counts = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(left_out.items()))
    hint = f" {MissingExtraError('Reading images', 'ocr')}" if left_out.keys() & IMAGES else ""
    note = counts and f"Passed over files of kinds that are not read: {counts}.{hint}"
    return sorted(file for file in found if not _is_store(file, store)), note


def is_hollow(folder: Path) -> bool:
    """Tell whether a folder is missing, or holds no file at any depth, as a bare mount point."""
    for _, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(_SKIPPED)]
        if any(not name.startswith(_SKIPPED) for name in files):
            return False
    return True


def document_id(path: str | Path, root: Path | None = None) -> str:
    """Return a file's resolved POSIX path: relative to `root` if it is under it, or absolute."""
    resolved = Path(os.path.realpath(path))
    if root is not None and resolved.is_relative_to(base := os.path.realpath(root)):
        resolved = resolved.relative_to(base)
    return _printable(resolved.as_posix())


def read_files(
    files: Iterable[Path], *, root: Path | None = None
) -> "Iterator[Document | Failure]":
    """Yield the documents in each file, or the reason why one cannot be read."""
    for file in map(Path, files):
        yield from read_file(file, document_id(file, root))


def read_file(file: Path, id_: str, recall: Recall | None = None) -> "Iterator[Document | Failure]":
    """Like `read_files`, for one file whose id is given.

    With `recall`, each document carries its `Reading`, and one that is recalled is not parsed.
    """
    try:
        for item in _contents(file, id_, recall or (lambda *_: None)):
            if isinstance(item, Failure):
                yield item
            else:
                yield _document(*item, id_, _printable(file.name), is_noted=recall is not None)
    except InputError as error:
        yield Failure(id_, storable_text(str(error)))
    except OSError as error:
        yield Failure(id_, _cannot_open(error))


def digest_of(data: bytes) -> str:
    """Return what stands for a file's bytes."""
    return hashlib.sha256(data).hexdigest()[:32]


def checked_records(file: Path) -> Iterator[tuple[str, Any]]:
    """Like `read_records`, for a file that is of no use unless all of it can be read."""
    for item in read_records(file):
        if isinstance(item, Failure):
            raise InputError(f"{item.document}: {item.reason}")
        yield item


def read_records(file: Path) -> Iterator[tuple[str, Any] | Failure]:
    """Yield the place, as `file:line`, and the value of each record in a JSON Lines file."""
    name = _printable(str(file))
    try:
        with Path(file).open("rb") as stream:
            for line, value, problem in parse_records(stream):
                yield Failure(f"{name}:{line}", problem) if problem else (f"{name}:{line}", value)
    except InputError as error:
        yield Failure(name, str(error))
    except OSError as error:
        yield Failure(name, _cannot_open(error))


def _walk(top: Path, visited: set[Path]) -> Iterator[tuple[Path, bool]]:
    """Yield each file under a folder, and whether it is to be read."""
    folders = [top]
    while folders:
        folder = folders.pop()
        if folder in visited:
            continue
        visited.add(folder)
        try:
            entries = [entry for entry in folder.iterdir() if not entry.name.startswith(_SKIPPED)]
        except OSError:
            yield folder, True
            continue
        for entry in entries:
            is_wanted = entry.suffix.lower() in SUFFIXES
            try:
                mode = entry.stat().st_mode
            except PermissionError:
                yield entry, is_wanted or not entry.suffix
                continue
            except OSError as error:
                if is_wanted:
                    logger.warning("Left out %s: %s", entry, error.strerror)
                continue
            target = entry.resolve() if entry.is_symlink() else entry
            if stat.S_ISREG(mode):
                yield target, is_wanted
            # A link to a folder above is a loop, and would take in everything beside it.
            elif stat.S_ISDIR(mode) and not top.is_relative_to(target):
                folders.append(target)


def _is_store(file: Path, store: Path | None) -> bool:
    return store in (file, owner_of(file)) if file.name else False


def _contents(file: Path, id_: str, recall: Recall) -> Iterator[tuple[Content, str] | Failure]:
    """Yield each document's content, with the digest of its bytes. A JSON record has none."""
    status = file.stat()
    if stat.S_ISDIR(status.st_mode):
        # For a folder that cannot be listed, this raises the cause.
        os.scandir(file).close()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("It is not a regular file. Name the files to be read.")

    def read(data: bytes, suffix: str, key: str | None = None) -> tuple[Content, str]:
        found = digest_of(data)
        content = recall(f"{id_}#{key}" if key else id_, found) or read_content(data, suffix)
        return replace(content, key=key), found

    if file.suffix.lower() in JSON:
        with file.open("rb") as stream:
            for item in read_json(stream):
                yield (
                    (item, "")
                    if isinstance(item, Content)
                    else Failure(f"{id_}:{item[0]}", storable_text(item[1]))
                )
    elif file.suffix.lower() in MAILBOX:
        from kg_llamaindex.documents.readers.mail import messages_in

        for key, data in messages_in(file):
            try:
                yield read(data, ".eml", key)
            except InputError as error:
                yield Failure(f"{id_}#{key}", storable_text(str(error)))
    else:
        check_size(status.st_size, file.suffix)
        yield read(file.read_bytes(), file.suffix)


def _document(content: Content, found: str, file_id: str, name: str, is_noted: bool) -> "Document":
    # Importing LlamaIndex takes seconds, which finding files and reading records do without.
    from llama_index.core.schema import Document

    lists = {
        UNREAD_KEY: content.unread,
        RECOGNISED_KEY: content.recognised,
        PAGES_KEY: content.pages,
    }
    metadata = {key: value for key, value in content.metadata.items() if key != PAGES_KEY}
    metadata |= {"title": content.title} if content.title else {}
    metadata |= {key: list(value) for key, value in lists.items() if value}
    text = storable_text(content.text)
    if is_noted and found:
        own = {key: value for key, value in metadata.items() if key != PAGES_KEY}
        metadata[READING_KEY] = {"file": found, "text": digest(text), "metadata": own}
    metadata |= {"file_path": file_id, "file_name": name}
    if content.unread:
        more = f"; and {len(content.unread) - 3} more" if len(content.unread) > 3 else ""
        logger.warning("Read only part of %s: %s%s", file_id, "; ".join(content.unread[:3]), more)
    hidden = [key for key in ("file_path", *lists, READING_KEY) if key in metadata]
    return Document(
        id_=file_id if content.key is None else f"{file_id}#{storable_text(content.key)}",
        text=text,
        metadata=metadata,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=list(hidden),
    )


def _printable(name: str) -> str:
    """Spell out the bytes of a name that is not UTF-8, which no store could hold."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _cannot_open(error: OSError) -> str:
    remedy = "its permissions" if isinstance(error, PermissionError) else "the path"
    return f"It cannot be opened: {error.strerror or error}. Check {remedy}."
