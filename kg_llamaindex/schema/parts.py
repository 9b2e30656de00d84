"""The parts of a schema: properties, entity types and relation types."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from kg_llamaindex.periods import read_date
from kg_llamaindex.schema.amounts import CURRENCY, read_amount


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else () if value is None else value


def named(value: Any) -> Any:
    """Let a list of names stand for a mapping from names to nothing."""
    if isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
        return dict.fromkeys(value)
    return value


CITATION = "citation"
"""Identifies a court case without being declared, since it is read from names and the text."""

_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")

Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
Probability = Annotated[float, Field(ge=0, le=1)]


class Part(BaseModel):
    """A frozen model that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Described(Part):
    """A part that may be written as its description alone."""

    description: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_description(cls, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return {"description": value or ""}
        return value


class Property(Described):
    """A value that entities or relations can carry. The model always gives one that is `judged`."""

    type: Literal["text", "number", "integer", "boolean", "date", "money"] = "text"
    required: bool = False
    judged: bool = False
    default: str | bool | int | float | None = None
    max_length: int | None = Field(default=None, gt=0)
    minimum: float | None = None
    maximum: float | None = None

    def fit(self, value: Any) -> Any:
        """Return `value` in the declared type and within its bounds. Text that is neither stays."""
        if self.type == "text":
            return value[: self.max_length] if isinstance(value, str) else value
        if self.type == "boolean":
            words = {"true": True, "yes": True, "false": False, "no": False}
            return words.get(str(value).strip().lower(), value)
        if self.type == "date":
            return read_date(value) or value
        if isinstance(value, str) and (self.type == "money" or _GROUPED.fullmatch(value)):
            value = (read_amount(value) or [value])[0]
        try:
            number = float(value)
            whole = round(number)
        except (TypeError, ValueError, OverflowError):
            return value
        if self.minimum is not None and number < self.minimum:
            return self.fit(self.minimum)
        if self.maximum is not None and number > self.maximum:
            return self.fit(self.maximum)
        return whole if self.type != "number" and number == whole else number


Properties = Annotated[dict[str, Property], BeforeValidator(named)]


class EntityType(Described):
    """A kind of entity."""

    properties: Properties = {}
    synonyms: Names = ()
    compatible_with: str | None = None
    identified_by: Names = ()
    per_document: bool = False


class RelationType(Described):
    """A kind of relation. What it does not forbid is allowed."""

    source: Names = ()
    target: Names = ()
    not_source: Names = ()
    not_target: Names = ()
    template: str | None = None
    properties: Properties = {}
    synonyms: Names = ()
    cues: Names = ()
    hints: Names = ()
    reverse_cues: Names = ()
    not_cues: Names = ()
    implied: bool = False
    examples: Names = ()
    category: str | None = None
    min_confidence: Probability | None = None
    symmetric: bool = False
    inverse_of: str | None = None
    displaces: Names = ()
    one_value: bool = False
    acyclic: bool = False
    distinct_by: Names = ()
    identified_by: str | None = None

    def allows(self, source: str | None, target: str | None) -> bool:
        """Tell whether the relation can run between these types. An absent type fits anywhere."""
        return _fits(source, self.source, self.not_source) and _fits(
            target, self.target, self.not_target
        )


def _fits(kind: str | None, allowed: tuple[str, ...], forbidden: tuple[str, ...]) -> bool:
    return kind is None or (kind not in forbidden and (not allowed or kind in allowed))


def fitted(values: dict[str, Any], declared: Mapping[str, Property]) -> dict[str, Any]:
    """Return each value in its declared type. A sum of money gives its currency a place too."""
    if not declared:
        return values
    own = {key: declared[key].fit(v) if key in declared else v for key, v in values.items()}
    for key, value in values.items():
        is_written = isinstance(value, str) and key in declared and declared[key].type == "money"
        if is_written and (amount := read_amount(value)) and amount[1]:
            own.setdefault(CURRENCY, amount[1])
    return own


def with_defaults(values: dict[str, Any], declared: Mapping[str, Property]) -> dict[str, Any]:
    """Return the values, with the default of each declared property that they lack."""
    if not declared:
        return values
    given = {key: kind for key, kind in declared.items() if kind.default is not None}
    return {key: kind.fit(kind.default) for key, kind in given.items()} | values
