"""The vocabulary of a graph, and the rules that its claims must pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from kg_llamaindex.errors import SchemaError
from kg_llamaindex.keys import digest
from kg_llamaindex.schema.consistency import Mistake, MistakesError, Types, find_mistakes
from kg_llamaindex.schema.parts import (
    CITATION,
    EntityType,
    Part,
    Properties,
    Property,
    RelationType,
    Text,
    named,
)
from kg_llamaindex.schema.rule_settings import RuleSetting
from kg_llamaindex.schema.spelling import nearest, template_for, type_key, upper_snake
from kg_llamaindex.schema.yaml_file import SchemaFile, dump

_ANY_RELATION = RelationType()


class GraphSchema(Part):
    """Entity types, relation types and rules. Without `entities` or `relations`, any type goes."""

    name: str = Field(min_length=1)
    description: Text = ""
    instructions: Text = ""
    context: Text = ""
    strategy: Literal["joint", "two-pass"] = "joint"
    max_relations_per_chunk: int = Field(default=40, gt=0)
    max_quote_length: int | None = Field(default=None, gt=0)
    entities: Annotated[dict[str, EntityType] | None, BeforeValidator(named)] = None
    relations: Annotated[dict[str, RelationType] | None, BeforeValidator(named)] = None
    entity_properties: Properties = {}
    relation_properties: Properties = {}
    free_properties: bool = False
    free_relations: bool = False
    keep_spelling: bool = False
    patterns: tuple[tuple[str, str, str], ...] = ()
    rules: Annotated[tuple[RuleSetting, ...], BeforeValidator(lambda rules: rules or ())] = ()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        mistakes = list(find_mistakes(self.entities, self.relations, self.patterns))
        if not self.patterns and self.rule("patterns"):
            mistakes.append((("rules",), "The patterns rule needs a 'patterns' list."))
        for at, rule in enumerate(self.rules):
            for name in (name for name in rule.skip if self.relation_type(name) != name):
                advice = nearest(name, self.relations or [upper_snake(name)])
                mistakes.append((("rules", at), f"There is no relation type {name!r}.{advice}"))
        for name, kind in (self.entities or {}).items():
            for key in set(kind.identified_by) - {CITATION, *self.properties_of_entity(name)}:
                advice = f"{name} has no property {key!r}. Declare it under 'properties'."
                mistakes.append((("entities", name, "identified_by"), advice))
        if mistakes:
            raise MistakesError(mistakes)
        return self

    @classmethod
    def load(cls, schema: "GraphSchema | str | Path") -> "GraphSchema":
        """Return the built-in schema of that name, or the one in that YAML file."""
        if isinstance(schema, GraphSchema):
            return schema
        builtin = builtin_schemas()
        path = builtin.get(schema.lower(), Path(schema)) if isinstance(schema, str) else schema
        if not path.exists():
            raise SchemaError(
                f"{str(schema)!r} is neither a file nor a built-in schema "
                f"({', '.join(builtin)}).{'' if path.suffix else nearest(str(schema), builtin)}"
            )
        file = SchemaFile(path)
        try:
            return cls.model_validate(file.content)
        except ValidationError as error:
            raise file.error(_explain(error)) from None

    @classmethod
    def from_literals(
        cls,
        entities: Any = None,
        relations: Any = None,
        *,
        name: str = "custom",
        rules: Sequence[str | dict[str, Any]] = ("no_self_loops",),
        patterns: Sequence[tuple[str, str, str]] = (),
    ) -> "GraphSchema":
        """Build a schema from `Literal` types, keeping their spelling."""
        content = {"name": name, "rules": rules, "patterns": patterns}
        content |= {"entities": _members(entities), "relations": _members(relations)}
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise SchemaError(str(MistakesError(list(_explain(error))))) from None

    @property
    def entity_literal(self) -> Any:
        """The entity types as a `Literal`, or `str` where any is allowed."""
        return Literal[tuple(self.entities)] if self.entities else str

    @property
    def relation_literal(self) -> Any:
        """The relation types as a `Literal`, or `str` where any is allowed."""
        return Literal[tuple(self.relations)] if self.relations and not self.free_relations else str

    def replace(self, **changes: Any) -> "GraphSchema":
        """Return a checked copy with other values for some fields, such as `rules=[]`."""
        try:
            return self.model_validate(self.model_dump(exclude_defaults=True) | changes)
        except ValidationError as error:
            raise SchemaError(str(MistakesError(list(_explain(error))))) from None

    def to_yaml(self) -> str:
        """Return the text of a file that loads as this schema."""
        content = self.model_dump(mode="json", exclude_defaults=True)
        for section in ("entities", "relations"):
            for name, declared in content.get(section, {}).items():
                if declared.keys() <= {"description"}:
                    content[section][name] = declared.get("description", "")
        rules = ((rule.pop("name"), rule) for rule in content.pop("rules", ()))
        content["rules"] = [{name: more} if more else name for name, more in rules]
        return dump(content)

    def entity_type(self, written: str) -> str | None:
        """Return the schema's spelling of an entity type, or None if it has no such type."""
        return self._spell(written, self._entity_spellings)

    def relation_type(self, written: str) -> str | None:
        """Return the schema's spelling of a relation type, or None if it has no such type."""
        declared = self._spell(written, self._relation_spellings)
        return declared or (self._spell(written, None) if self.free_relations else None)

    def stored_relation(self, written: str) -> str | None:
        """Return the type under which a relation is stored: its inverse's, if it has one."""
        name = self.relation_type(written)
        return name and (self.relation(name).inverse_of or name)

    def relation(self, name: str) -> RelationType:
        """Return a relation's declaration. An undeclared one has no constraints."""
        return (self.relations or {}).get(name, _ANY_RELATION)

    def rule(self, name: str) -> RuleSetting | None:
        """Return the setting of a rule, if the schema uses it."""
        return next((rule for rule in self.rules if rule.name == name), None)

    def statement(self, source: str, relation: str, target: str) -> str:
        """State a fact through the relation's template, or through its name if it has none."""
        if template := self.relation(relation).template:
            return template.format(source=source, target=target)
        return template_for(relation).format(source=source, target=target)

    def properties_of_entity(self, name: str | None) -> dict[str, Property]:
        """Return the properties that an entity of this type can carry."""
        declared = (self.entities or {}).get(name or "")
        return self.entity_properties | declared.properties if declared else self.entity_properties

    def properties_of_relation(self, name: str) -> dict[str, Property]:
        """Return the properties that a relation of this type can carry."""
        return self.relation_properties | self.relation(name).properties

    @cached_property
    def vocabulary(self) -> str:
        """Identifies the types and properties that a model is asked for."""
        entities = [f"e {n} {sorted(self.properties_of_entity(n))}" for n in self.entities or [""]]
        relations = [
            f"r {n} {sorted(self.properties_of_relation(n))}" for n in self.relations or [""]
        ]
        return digest(*sorted(entities), *sorted(relations), *["free"] * self.free_relations)

    @cached_property
    def _entity_spellings(self) -> dict[str, str] | None:
        return _spellings(self.entities)

    @cached_property
    def _relation_spellings(self) -> dict[str, str] | None:
        return _spellings(self.relations)

    def _spell(self, written: str, spellings: dict[str, str] | None) -> str | None:
        if spellings is not None:
            return spellings.get(type_key(written))
        return (written.strip() if self.keep_spelling else upper_snake(written)) or None


def builtin_schemas() -> dict[str, Path]:
    """Return the file of each built-in schema, by name."""
    # A wheel holds them beside this module; a clone keeps them at its root.
    here = Path(__file__).parent
    folder = here / "builtin" if (here / "builtin").is_dir() else here.parents[1] / "schemas"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _spellings(types: Types | None) -> dict[str, str] | None:
    if types is None:
        return None
    return {type_key(form): name for name, kind in types.items() for form in (name, *kind.synonyms)}


def _members(literal: Any) -> Any:
    if literal is None or literal is str:
        return None
    if get_origin(literal) is not Literal:
        raise SchemaError(f'Expected a Literal type such as Literal["PERSON"], not {literal!r}.')
    return get_args(literal)


def _explain(error: ValidationError) -> Iterator[Mistake]:
    for problem in error.errors():
        place, cause = problem["loc"], problem.get("ctx", {}).get("error")
        if isinstance(cause, MistakesError):
            yield from cause.mistakes
        elif problem["type"] == "extra_forbidden":
            key = str(place[-1])
            yield place, f"There is no key {key!r} here.{nearest(key, _owner(place).model_fields)}"
        elif problem["type"] == "missing":
            yield place, "This is required. Add it."
        else:
            yield place, str(cause) if cause else f"{problem['msg']}."


def _owner(place: tuple[str | int, ...]) -> type[Part]:
    if len(place) == 1:
        return GraphSchema
    if len(place) == 3 and place[0] in ("entities", "relations"):
        return EntityType if place[0] == "entities" else RelationType
    return Property
