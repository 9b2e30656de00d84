"""One way to get a graph from documents."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Literal

from llama_index.core.llms import LLM

from kg_llamaindex.derivation.rules.candidate import Rule
from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.graph_schema import GraphSchema


@dataclass(frozen=True)
class Configuration:
    """A column of a comparison. `schema` and `llm` default to the index's.

    `validation` is "typed" for this package's, or "strict" or "loose" for LlamaIndex's own, which
    has no rules. `rules` is False for types alone, or functions to apply after the schema's rules.
    """

    name: str
    _: KW_ONLY
    schema: GraphSchema | str | Path | None = None
    rules: bool | Sequence[Rule] = True
    llm: LLM | str | None = None
    validation: Literal["typed", "strict", "loose"] = "typed"

    def __post_init__(self) -> None:
        if self.validation not in ("typed", "strict", "loose"):
            raise InputError(
                f"There is no validation {self.validation!r}. Use typed, strict or loose."
            )


DEFAULT = "typed+rules"


def with_standard(own: Sequence[Configuration], functions: Sequence[Rule]) -> list[Configuration]:
    """Return the four that every comparison has, then the others. One of their names replaces."""
    names = [one.name for one in own]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two configurations are called {repeated!r}. Rename one.")
    standard = [
        Configuration("strict", validation="strict"),
        Configuration("loose", validation="loose"),
        Configuration("typed", rules=False),
        Configuration(DEFAULT, rules=functions or True),
    ]
    return list({one.name: one for one in (*standard, *own)}.values())
