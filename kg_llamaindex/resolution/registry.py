"""Decides which refs are one entity across documents, whatever order they came in.

Each name key has an entry that counts the documents that use it or define it as an alias. A ref
points at no more than one other, judged from its own entry alone, and an entity is named by the
ref at which the pointers end. So a write reads only the entries on the paths that it touches.
"""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from kg_llamaindex.resolution.refs import UNTYPED, Ref, join, split


class Entry(Struct, omit_defaults=True, gc=False):
    """What is known of one name key."""

    uses: dict[str, int] = {}
    """Documents that use the name, by family."""

    stands_for: dict[Ref, int] = {}
    """Documents that define it as an alias, by the ref that it stands for."""

    entities: list[str] = []
    """Keys of the entities that are called this, for lookups."""

    def copy(self) -> "Entry":
        """Return an entry that can be changed without changing this one."""
        return Entry(dict(self.uses), dict(self.stands_for), list(self.entities))

    def pointer(self, ref: Ref) -> Ref | None:
        """Return the ref that `ref`, which has this entry's name key, is another name for."""
        key, own = split(ref)
        targets = [target for target in self.stands_for if own in (UNTYPED, split(target)[1])]
        if own == UNTYPED and (typed := self.uses.keys() - {UNTYPED}):
            families = typed | {split(target)[1] for target in targets} - {UNTYPED}
            return join(key, min(typed)) if len(families) == 1 else None
        return targets[0] if len(targets) == 1 else None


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
            targets = (t for e in found.values() for t in e.stands_for)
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

    def root(self, ref: Ref) -> Ref:
        """Return the ref that names the entity."""
        return _follow(ref, lambda key: self._changed.get(key) or self._before[key])

    def displaced(self) -> set[Ref]:
        """Return the former roots of the entities that lose a ref."""
        roots = set()
        for key, after in self._changed.items():
            before = self._before[key]
            for own in before.uses:
                ref = join(key, own)
                if before.pointer(ref) != after.pointer(ref):
                    roots.add(_follow(ref, self._before.__getitem__))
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


def _follow(ref: Ref, entry_of: Callable[[str], Entry]) -> Ref:
    path = [ref]
    while following := entry_of(split(path[-1])[0]).pointer(path[-1]):
        if following in path:
            return min(path[path.index(following) :])
        path.append(following)
    return path[-1]
