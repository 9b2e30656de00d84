"""What a store knows of each name: who uses it, and what it stands for."""

from msgspec import Struct

from kg_llamaindex.storage.refs import UNTYPED, Ref, join, split


class Entry(Struct, omit_defaults=True, gc=False):
    """What is known of one name key."""

    uses: dict[str, int] = {}
    """Documents that use the name, by family."""

    stands_for: dict[Ref, int] = {}
    """Documents that define it as an alias, by the ref that it stands for."""

    entities: list[str] = []
    """Keys of the entities that are called this, for lookups."""
    merged: dict[str, Ref] = {}
    """The ref that a decision merges it into, by family."""
    targeted: dict[str, int] = {}
    """Decisions that merge other refs into it, by family."""
    never: list[tuple[str, Ref]] = []
    """Each family, with a ref that a decision keeps it from."""

    def copy(self) -> "Entry":
        """Return an entry that can be changed without changing this one."""
        decided = self.merged.copy(), self.targeted.copy(), self.never.copy()
        return Entry(self.uses.copy(), self.stands_for.copy(), self.entities.copy(), *decided)

    def decided(self) -> "Entry":
        """Return the entry as it would be with no documents."""
        return Entry(merged=self.merged, targeted=self.targeted, never=self.never)

    def pointer(self, ref: Ref) -> Ref | None:
        """Return the ref that `ref`, which has this entry's name key, is another name for."""
        if not self.stands_for and not self.merged and not ref.endswith("\t"):
            return None
        key, own = split(ref)
        if own in self.merged:
            return self.merged[own]
        found = None
        targets = [target for target in self.stands_for if own in (UNTYPED, split(target)[1])]
        if own == UNTYPED and (typed := self.uses.keys() - {UNTYPED}):
            families = typed | {split(target)[1] for target in targets} - {UNTYPED}
            found = join(key, min(typed)) if len(families) == 1 else None
        elif len(targets) == 1:
            found = targets[0]
        return None if (own, found) in self.never else found
