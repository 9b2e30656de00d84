"""Reads a schema's YAML, keeping the place of everything in it for error messages."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from kg_llamaindex.errors import SchemaError
from kg_llamaindex.schema.consistency import Mistake, Place

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


def read_small_file(path: Path) -> str:
    """Return the text of a schema or settings file, in any usual encoding."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SchemaError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise SchemaError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Shorten it.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


class SchemaFile:
    """A parsed file. Scalars stay text, so that a type named NO or ON is not a Boolean."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._marks: dict[Place, tuple[int, int]] = {}
        self._values = 0
        text = read_small_file(path).replace("\xa0", " ")
        try:
            self._refuse_deep_nesting(text)
            root = yaml.compose(text, Loader=_LOADER)
        except yaml.YAMLError as error:
            if "nesting depth" in str(error):  # The C parser reads ahead, and has a limit too.
                raise self._too_large() from None
            mark = getattr(error, "problem_mark", None)
            where = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else str(path)
            raise SchemaError(
                f"{where}: this is not valid YAML ({getattr(error, 'problem', error)}). Indent "
                "with spaces, and put quotes around text that holds a colon or starts with a brace."
            ) from None
        if not isinstance(root, yaml.MappingNode):
            raise SchemaError(f"{path}: a schema is a YAML mapping. Start it with 'name: ...'.")
        self.content: dict[str, Any] = self._plain(root, ())

    def error(self, mistakes: Iterable[Mistake]) -> SchemaError:
        """Return an error with one line for each mistake."""
        return SchemaError("\n".join(f"{self._locate(at)}: {what}" for at, what in mistakes))

    def _locate(self, place: Place) -> str:
        known = next((place[:n] for n in range(len(place), 0, -1) if place[:n] in self._marks), ())
        line, column = self._marks.get(known, (1, 1))
        return f"{self._path}:{line}:{column}: {'.'.join(map(str, place))}".removesuffix(": ")

    def _refuse_deep_nesting(self, text: str) -> None:
        depth = 0
        for event in yaml.parse(text, Loader=_LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._too_large()

    def _too_large(self) -> SchemaError:
        return SchemaError(
            f"{self._path} nests more than {MAX_DEPTH} levels or expands to more than "
            f"{MAX_VALUES:,} values. Flatten it, and check its anchors for a loop."
        )

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        self._values += 1
        if len(place) > MAX_DEPTH or self._values > MAX_VALUES:
            raise self._too_large()
        self._marks.setdefault(place, (node.start_mark.line + 1, node.start_mark.column + 1))
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag == _NULL else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, i)) for i, item in enumerate(node.value)]
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, value in node.value:
            name = str(key.value)
            self._marks[*place, name] = (key.start_mark.line + 1, key.start_mark.column + 1)
            if name in own:
                raise self.error([((*place, name), "This key appears twice. Remove one.")])
            plain = self._plain(value, (*place, name))
            if key.tag == _MERGE and isinstance(plain, dict):
                inherited |= plain
            else:
                own[name] = plain
        return inherited | own


class _Dumper(yaml.SafeDumper):
    """Writes a list of names on one line, and everything else as blocks."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_flat = all(isinstance(item, str) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)


_Dumper.add_representer(list, _Dumper.represent_list)


def dump(content: dict[str, Any]) -> str:
    """Return a schema's content as YAML."""
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
