"""Finds the documents whose files are gone."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.records import Header


class Pruner:
    """Watches a run's documents go by. A relative path is judged only if there is a `root`."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._documents: set[str] = set()
        self._files: set[str | None] = set()
        self._failed: set[str] = set()

    def watching(self, items: Iterable[Source | Failure]) -> Iterator[Source | Failure]:
        """Pass the items on."""
        for item in items:
            if isinstance(item, Failure):
                # A record fails as "file:line" or "file#id".
                self._failed |= {item.document, *(item.document.rpartition(c)[0] for c in ":#")}
            else:
                self._documents.add(item.id)
                self._files.add(item.origin)
            yield item

    def gone(self, reader: Reader) -> list[str]:
        """Return the documents whose file is missing or empty, or was read whole without them."""
        return sorted(h.id for _, h in records.HEADERS.scan(reader) if self._is_gone(h))

    def _is_gone(self, header: Header) -> bool:
        file = header.origin
        if not file or not header.recipe or header.id in self._documents:
            return False
        if file in self._files and file not in self._failed:
            return True
        if self._root is None and not Path(file).is_absolute():
            return False
        try:
            return not ((self._root or Path()) / file).stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return True
        except (OSError, ValueError):  # It may well be there, behind a folder that cannot be read.
            return False
