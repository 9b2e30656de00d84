"""All the names of a namespace in memory, to find them as they are typed, slips and all."""

import re
import threading
import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from anyascii import anyascii
from rapidfuzz import fuzz, process

from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import EdgeId
from kg_llamaindex.storage.records import stamp_of

MOST_FOUND = 1000
CORE = 300
"""The overview has the edges among this many of the commonest entities."""

_WORD = re.compile(r"[a-z0-9]+")
_ALIKE = 80
_QUICK = 0.25
"""Seconds. A slower listing is renewed in the background, and at most a tenth of the time."""


class Listing(NamedTuple):
    """Keys, commonest first. A spelling's owner is whether it is an alias, and a key's place."""

    keys: list[str]
    spellings: list[str]
    owners: list[tuple[bool, int]]
    overview: list[EdgeId]

    def search(self, text: str) -> list[str]:
        """Return keys: of whole names, then of whole aliases, of parts of either, and of slips."""
        if not text.strip():
            return self.keys
        wanted = _plain(text)
        found = (self.keys[self.owners[at][1]] for at in self._places(wanted))
        return list(dict.fromkeys(islice(found, MOST_FOUND)))

    def _places(self, wanted: str) -> Iterator[int]:
        words, spellings = wanted.split(), self.spellings
        longest = max(words, key=len)
        holding = [at for at, one in enumerate(spellings) if longest in one]
        holding = [at for at in holding if all(word in spellings[at] for word in words)]
        yield from sorted(holding, key=lambda at: (spellings[at] != wanted, self.owners[at]))
        if not holding and len(wanted) > 3:
            for scorer in (fuzz.ratio, fuzz.partial_ratio):
                alike = process.extract(
                    wanted, spellings, scorer=scorer, score_cutoff=_ALIKE, limit=50
                )
                yield from (at for one, _, at in alike if len(one) >= len(wanted) - 2)


class Directory:
    """Keeps a listing that follows the store. On a large one it may be some seconds behind."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._renewing = backend, threading.Lock()
        self._listing: Listing | None = None
        self._stamp: object = None
        self._took = self._made = 0.0

    def listing(self) -> Listing:
        """Return the latest."""
        if self._took <= _QUICK:
            self._renew()
        elif time.monotonic() - self._made > 10 * self._took and not self._renewing.locked():
            threading.Thread(target=self._renew, daemon=True).start()
        assert self._listing
        return self._listing

    def _renew(self) -> None:
        with self._renewing:
            stamp, started = self._backend.peek(stamp_of), time.monotonic()
            is_due = self._took <= _QUICK or started - self._made > self._took
            if self._listing is None or (stamp != self._stamp and is_due):
                self._listing, self._stamp = self._backend.peek(_listing), stamp
                self._made = time.monotonic()
                self._took = self._made - started


@seldom_collecting()
def _listing(reader: Reader) -> Listing:
    rows = sorted((-e.chunks, e.id, e.key, e.name, e.aliases) for e in reader.all_entities())
    keys, spellings, owners = [row[2] for row in rows], [], []
    for place, (_, _, _, name, aliases) in enumerate(rows):
        for spelling in (name, *aliases):
            spellings.append(_plain(spelling))
            owners.append((spelling != name, place))
    places = {key: place for place, key in enumerate(keys[:CORE])}
    near = reader.edges_at(places) if places else set()
    among = [edge for edge in near if edge.source in places and edge.target in places]

    def order(edge: EdgeId) -> tuple[list[int], EdgeId]:
        ranks = (places.get(key, CORE) for key in (edge.source, edge.target))
        return sorted(ranks, reverse=True), edge

    return Listing(keys, spellings, owners, sorted(among if among[CORE:] else near, key=order))


def _plain(name: str) -> str:
    """Drop accents, case, marks and the order of words."""
    return " ".join(sorted(_WORD.findall(anyascii(name).lower()))) or name.strip()
