"""Remembers the folder that each document's relative path counts from, as a corpus moves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from kg_llamaindex.claims import Failure, Source
from kg_llamaindex.derivation.assessment import version_of
from kg_llamaindex.documents.files import is_hollow
from kg_llamaindex.storage import records
from kg_llamaindex.storage.amending import amend
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.integrity import sound_records
from kg_llamaindex.storage.records import Header


class Roots:
    """Gives a run's documents their root, and finds the stored ones that have moved to it."""

    def __init__(self, backend: Backend, root: Path) -> None:
        self._backend, self.root = backend, str(root.resolve())
        self._versions: dict[str, str] = {}
        self._elsewhere = backend.read(self._stored_elsewhere)

    def marking(self, items: Iterable[Source | Failure]) -> Iterator[Source | Failure]:
        """Pass the items on, each with its root."""
        for item in items:
            if isinstance(item, Source) and _is_relative(item):
                item = replace(item, root=self.root)
                if self._elsewhere:
                    self._versions[item.id] = version_of(item)
            yield item

    def moved(self) -> set[str]:
        """Return the ids that were stored under another root, and now count from this one.

        A whole corpus has moved if its old place is empty and most of it was met here. One
        readme.txt that two corpora both have shows no such thing.
        """
        found = set[str]()
        for root, stored in self._elsewhere.items():
            met = {
                id_: self._versions[id_] == stored[id_] for id_ in stored.keys() & self._versions
            }
            same = sum(met.values())
            is_most = 2 * len(met) > len(stored) or 2 * same >= len(stored)
            has_left = is_most and (root is None or is_hollow(Path(root)))
            found.update(stored if has_left else (id_ for id_ in met if met[id_]))
        return found

    def save(self) -> None:
        """Store the new root of the documents that moved."""
        amend(
            self._backend,
            map(document_key, self.moved()),
            lambda _, header: replace(header, root=self.root),
            lambda _, source: replace(source, root=self.root),
        )

    def _stored_elsewhere(self, reader: Reader) -> dict[str | None, dict[str, str]]:
        """Format 1 kept no root, so such documents are listed under None."""
        found: dict[str | None, dict[str, str]] = defaultdict(dict)
        for _, header in records.HEADERS.scan(sound_records(reader)):
            if header.recipe and header.root != self.root and _is_relative(header):
                found[header.root][header.id] = header.version
        return found


def _is_relative(document: Header | Source) -> bool:
    return bool(document.origin) and not Path(str(document.origin)).is_absolute()
