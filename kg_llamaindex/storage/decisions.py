"""What someone decided about two names, or a fact. Decisions outlive the documents."""

import json
from typing import Any, Literal

from kg_llamaindex.claims import Data, Mention
from kg_llamaindex.keys import digest
from kg_llamaindex.storage.refs import Ref

FACTS = "fact/"
"""Begins the key of each decision about a fact."""


class Decision(Data, frozen=True):
    """`merge` makes the first ref another name for the second.

    `unmerged` only keeps `kg resolve` from merging the two again. `never` also holds against
    the aliases and short forms in documents. `names` are for people. A merge holds the
    `never` decisions that it `overrides`, which return if it is undone.

    `accept`, `reject` and `add` are about the fact of that `type` between the refs, and `values`
    picks one of its events. An accepted fact `becomes` another type, or is `turned`, if it was
    wrong in that. Only with `over_denial` does it take a denial for a statement. An added fact has
    `values` as its properties, and `ends` as its entities.
    """

    kind: Literal["merge", "unmerged", "never", "accept", "reject", "add"]
    refs: tuple[Ref, Ref]
    names: tuple[str, str]
    by: str = "user"
    reason: str = ""
    overrides: tuple["Decision", ...] = ()
    type: str = ""
    values: dict[str, Any] = {}
    becomes: str | None = None
    turned: bool = False
    over_denial: bool = False
    ends: tuple[Mention, ...] = ()

    @property
    def key(self) -> str:
        """A ref is merged into one other at most, and a pair is kept apart in one way."""
        if self.kind == "merge":
            return merge_key(self.refs[0])
        if self.type:
            return FACTS + digest(*self.refs, self.type, json.dumps(self.values, sort_keys=True))
        return f"apart/{digest(*sorted(self.refs))}"


def merge_key(ref: Ref) -> str:
    """Return the key of the decision that merges this ref into another."""
    return f"merge/{digest(ref)}"
