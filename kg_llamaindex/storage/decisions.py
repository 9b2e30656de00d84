"""What someone decided about two names. Decisions outlive the documents that use the names."""

from typing import Literal

from kg_llamaindex.claims import Data
from kg_llamaindex.keys import digest
from kg_llamaindex.storage.refs import Ref


class Decision(Data, frozen=True):
    """`merge` makes the first ref another name for the second.

    `unmerged` only keeps `kg resolve` from merging the two again. `never` also holds against
    the aliases and short forms in documents. `names` are for people. A merge holds the
    `never` decisions that it `overrides`, which return if it is undone.
    """

    kind: Literal["merge", "unmerged", "never"]
    refs: tuple[Ref, Ref]
    names: tuple[str, str]
    by: str = "user"
    reason: str = ""
    overrides: tuple["Decision", ...] = ()

    @property
    def key(self) -> str:
        """A ref is merged into one other at most, and a pair is kept apart in one way."""
        if self.kind == "merge":
            return merge_key(self.refs[0])
        return f"apart/{digest(*sorted(self.refs))}"


def merge_key(ref: Ref) -> str:
    """Return the key of the decision that merges this ref into another."""
    return f"merge/{digest(ref)}"
