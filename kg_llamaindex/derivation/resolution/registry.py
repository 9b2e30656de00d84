"""Decides which refs are one entity across documents, whatever order they came in.

Each name key has an entry that counts the documents that use it or define it as an alias. A ref
points at no more than one other, judged from its own entry alone, and an entity is named by the
ref at which the pointers end. So a write reads only the entries on the paths that it touches.
"""

from collections.abc import Callable, Collection, Iterable

from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.name_entries import Entry
from kg_llamaindex.storage.refs import Ref, join, split

Fetch = Callable[[Collection[str]], dict[str, Entry]]


class Registry:
    """The entries that one write touches, as they were and as they will be."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._before: dict[str, Entry] = {}
        self._changed: dict[str, Entry] = {}

    def load(self, keys: Iterable[str]) -> None:
        """Read these entries, and all that they can point at."""
        wanted = set(keys) - self._before.keys()
        while wanted:
            found = self._fetch(wanted)
            self._before |= {key: found.get(key, _EMPTY) for key in wanted}
            targets = (t for e in found.values() for t in (*e.stands_for, *e.merged.values()))
            wanted = {split(target)[0] for target in targets} - self._before.keys()

    def entry(self, key: str) -> Entry:
        """Return a loaded entry, to change it."""
        if key not in self._changed:
            self._changed[key] = self._before[key].copy()
        return self._changed[key]

    def count(self, refs: Iterable[Ref], links: Iterable[tuple[Ref, Ref]], step: int) -> None:
        """Add a document's names with a `step` of 1, or take them away with -1."""
        for ref in refs:
            key, own = split(ref)
            tally(self.entry(key).uses, own, step)
        for alias, target in links:
            tally(self.entry(split(alias)[0]).stands_for, target, step)

    def decide(self, decision: Decision, step: int) -> None:
        """Apply a decision with a `step` of 1, or take it back with -1."""
        self.load(split(ref)[0] for ref in decision.refs)
        one, other = decision.refs
        if decision.kind == "merge":
            merged = self.entry(split(one)[0]).merged
            merged.pop(split(one)[1], None)
            merged.update({split(one)[1]: other} if step > 0 else {})
            tally(self.entry(split(other)[0]).targeted, split(other)[1], step)
        for ref, avoided in ((one, other), (other, one)) if decision.kind == "never" else ():
            entry, pair = self.entry(split(ref)[0]), (split(ref)[1], avoided)
            entry.never = sorted({*entry.never} - {pair} | ({pair} if step > 0 else set()))

    def apart(self, refs: Iterable[Ref]) -> set[tuple[Ref, Ref]]:
        """Return the never-merge pairs that begin with one of these refs."""
        parts = [(ref, *split(ref)) for ref in refs]
        self.load(key for _, key, _ in parts)
        return {(ref, to) for ref, key, own in parts for f, to in self._now(key).never if f == own}

    def root(self, ref: Ref) -> Ref:
        """Return the ref that names the entity."""
        return _follow(ref, self._now)[-1]

    def path(self, ref: Ref) -> list[Ref]:
        """Return the refs from this one to its root."""
        return _follow(ref, self._now)

    def _now(self, key: str) -> Entry:
        return self._changed.get(key) or self._before[key]

    def regrouped(self, refs: Iterable[Ref]) -> set[Ref]:
        """Return the former and present roots of those of these loaded refs whose root changes."""
        pairs = ((_follow(ref, self._before.__getitem__)[-1], self.root(ref)) for ref in refs)
        return {root for pair in pairs if pair[0] != pair[1] for root in pair}

    def displaced(self) -> set[Ref]:
        """Return the former roots of the entities that lose a ref."""
        roots = set()
        for key, after in self._changed.items():
            before = self._before[key]
            for own in (*before.uses, *before.targeted):
                ref = join(key, own)
                if before.pointer(ref) != after.pointer(ref):
                    roots.add(_follow(ref, self._before.__getitem__)[-1])
        return roots

    def changes(self) -> dict[str, Entry | None]:
        """Return each entry to store, or None for one to delete."""
        changed = ((k, entry) for k, entry in self._changed.items() if entry != self._before[k])
        return {key: None if entry == _EMPTY else entry for key, entry in changed}


def tally(counts: dict[str, int], key: str, step: int) -> None:
    """Change a count, dropping it at zero."""
    if total := counts.get(key, 0) + step:
        counts[key] = total
    else:
        counts.pop(key, None)


_EMPTY = Entry()


def _follow(ref: Ref, entry_of: Callable[[str], Entry]) -> list[Ref]:
    path = [ref]
    while following := entry_of(split(path[-1])[0]).pointer(path[-1]):
        if following in path:
            return [*path, min(path[path.index(following) :])]
        path.append(following)
    return path
