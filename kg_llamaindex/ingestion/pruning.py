"""Finds the documents whose files are gone, and tells them from those that are only away."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.documents.files import is_hollow
from kg_llamaindex.ingestion.roots import Roots
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.records import Header, file_of


class Pruning(NamedTuple):
    """The ids to remove, and for each missing or empty folder how many documents stay."""

    gone: list[str]
    away: dict[str, int]


class Pruner:
    """Watches a run's documents go by. `paths` are those given: by default, the files' folders."""

    def __init__(self, paths: Sequence[str | Path] | None, roots: Roots | None) -> None:
        self._paths = None if paths is None else {Path(path).resolve() for path in paths}
        self._roots, self._is_hollow = roots, cache(is_hollow)
        self._documents: set[str] = set()
        self._contents: set[int] = set()
        self._files: set[Path | str | None] = set()
        self._failed: set[str] = set()

    def watching(self, items: Iterable[Source | Failure]) -> Iterator[Source | Failure]:
        """Pass the items on."""
        for item in items:
            if isinstance(item, Failure):
                # A record fails as "file:line" or "file#id".
                self._failed |= {item.document, *(item.document.rpartition(c)[0] for c in ":#")}
            else:
                self._documents.add(item.id)
                self._contents.add(_content(chunk.id for chunk in item.chunks))
                self._files.add(file_of(item) or item.origin)
            yield item

    def judge(self, reader: Reader) -> Pruning:
        """Find the documents whose file is missing or empty, or was read whole without them."""
        moved = self._roots.moved() if self._roots else set()
        given = self._paths or {_real(f).parent for f in self._files if isinstance(f, Path)}
        gone, contents = [], set(self._contents)
        absent: dict[Path, list[tuple[Header, Path]]] = defaultdict(list)
        for _, header in records.HEADERS.scan(reader):
            if not header.origin or not header.recipe or header.id in self._documents:
                continue
            file = file_of(header, self._roots.root if self._roots and header.id in moved else None)
            was_read = (file or header.origin) in self._files and header.origin not in self._failed
            size = 0 if was_read else _size(file)
            if file and size is None and (folder := self._absent_folder(_real(file), given)):
                absent[folder].append((header, file))
            elif not size:
                gone.append(header.id)
            else:
                contents.add(_content(header.chunks))
        away = {}
        for held in absent.values():
            gone += [header.id for header, _ in held if _content(header.chunks) in contents]
            if stay := [
                file.parent for header, file in held if _content(header.chunks) not in contents
            ]:
                away[os.path.commonpath(stay)] = len(stay)
        return Pruning(sorted(gone), dict(sorted(away.items())))

    def _absent_folder(self, file: Path, given: set[Path]) -> Path | None:
        """Return the folder whose absence explains that of the file, unless that was deleted."""
        if above := given.intersection(file.parents):
            return min(filter(self._is_hollow, above), default=None)
        return min(takewhile(self._is_hollow, file.parents), default=None)


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))


def _size(file: Path | None) -> int | None:
    """Return None for a file that is missing. One that cannot be looked at may well be there."""
    try:
        return file.stat().st_size if file else 1
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        return 1


def _content(chunk_ids: Iterable[str]) -> int:
    """A chunk's id ends in a digest of its text."""
    return hash(tuple(chunk_id.rpartition("#")[2] for chunk_id in chunk_ids))
