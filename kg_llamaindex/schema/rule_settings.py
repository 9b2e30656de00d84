"""The rules that a schema file can name, and their options."""

from typing import Any, Literal

from pydantic import Field, model_validator

from kg_llamaindex.schema.parts import Names, Part, Probability
from kg_llamaindex.schema.spelling import nearest

# For each rule, its options. A bare value, as in `min_confidence: 0.85`, sets the first.
RULE_OPTIONS: dict[str, tuple[str, ...]] = {
    "no_self_loops": (),
    "endpoint_types": ("flip",),
    "patterns": (),
    "min_confidence": ("threshold",),
    "evidence": ("min_length", "unsure"),
    "cues": ("unsure",),
    "negation": ("hypotheticals", "unsure"),
    "roles": ("unsure",),
    "hedges": ("unsure",),
    "required_properties": (),
    "most_specific": (),
    "verify": ("threshold",),
}


class RuleSetting(Part):
    """One entry of a schema's `rules`."""

    name: str
    action: Literal["reject", "flag"] = "reject"
    unsure: Literal["reject", "flag"] = "reject"
    skip: Names = ()
    threshold: Probability | None = None
    min_length: int = Field(default=0, ge=0)
    flip: bool = True
    hypotheticals: bool = True

    def only_flags(self, *, is_hunch: bool) -> bool:
        """Tell whether an objection keeps its claim, as a doubted one."""
        return self.action == "flag" or (is_hunch and self.unsure == "flag")

    @model_validator(mode="before")
    @classmethod
    def _from_entry(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            entry = {entry: None}
        if not isinstance(entry, dict):
            raise ValueError("A rule is a name, or a name followed by a colon and its options.")
        if "name" in entry:
            name, options = entry["name"], {k: v for k, v in entry.items() if k != "name"}
        elif len(entry) == 1:
            ((name, options),) = entry.items()
        else:
            raise ValueError("Give each rule its own list item, and indent its options under it.")
        name = str(name).strip().lower().replace("-", "_").replace(" ", "_")
        if name not in RULE_OPTIONS:
            raise ValueError(f"There is no rule {name!r}.{nearest(name, RULE_OPTIONS)}")
        known = (*RULE_OPTIONS[name], "action", "skip")
        if not isinstance(options, dict):
            key = "action" if options in ("reject", "flag") else known[0]
            options = {} if options is None else {key: options}
        for key in options:
            if key not in known:
                raise ValueError(f"Rule {name} has no option {key!r}.{nearest(str(key), known)}")
        return {"name": name, **options}
