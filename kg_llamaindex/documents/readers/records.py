"""Reads a JSON or JSON Lines file as one document a record."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from kg_llamaindex.documents.json_records import parse_records
from kg_llamaindex.documents.readers.content import Content, check_length, one_line, paragraphs
from kg_llamaindex.errors import InputError

_TEXT_KEYS = ("text", "content", "contents", "body", "page_content")
_ID_KEYS = ("id", "_id", "id_", "doc_id", "document_id")


def read_json(stream: BinaryIO) -> Iterator[Content | tuple[int, str]]:
    """Yield each record's content, or its line and its problem. Exact repeats are read once."""
    seen: dict[str | None, tuple[int, str]] = {}
    for line, value, problem in parse_records(stream):
        try:
            if problem:
                raise InputError(problem)
            content = _content(value)
        except InputError as error:
            yield line, str(error)
            continue
        digest = _digest(content.title, content.text)
        if content.key not in seen:
            seen[content.key] = line, digest
            yield content
        elif (first := seen[content.key])[1] != digest:
            yield line, f"Line {first[0]} has the id {content.key!r} too. Give each its own."


def _content(value: Any) -> Content:
    record = {"text": value} if isinstance(value, str) else value
    if not isinstance(record, dict):
        raise InputError('This record is not an object. Write it as {"id": ..., "text": ...}.')
    fields = dict(record)
    is_blank = any(key.strip().lower() == "text" for key in fields)
    text = _take(fields, _TEXT_KEYS, str)
    title = one_line(str(_take(fields, ("title",)) or ""))
    id_ = _take(fields, _ID_KEYS)
    if text is None and not is_blank:
        text, fields = paragraphs(_rows(fields)), {}
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"This record has no text. Put a string under {', '.join(_TEXT_KEYS)}.")
    check_length(len(text))
    text = text.replace("\r\n", "\n").replace("\0", "")
    key = id_ if isinstance(id_, str) else json.dumps(id_, sort_keys=True)
    nested = fields.pop("metadata") if isinstance(fields.get("metadata"), Mapping) else {}
    metadata = {**nested, **fields}
    return Content(
        text, title, metadata=metadata, key=_digest(title, text) if id_ is None else key.strip()
    )


def _rows(fields: Mapping[str, Any]) -> Iterator[str]:
    """Write a record that has no text as a table's row, and the records in it as further rows."""
    cells, inner, pending = [], [], list(fields.items())[::-1]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{name} {key}", own) for key, own in reversed(value.items())]
            continue
        items = value if isinstance(value, list) else [value]
        inner += [{name: item} for item in items if isinstance(item, dict)]
        plain = (str(item) for item in items if item is not None and not isinstance(item, dict))
        cells += [f"{name}: {text}"] if (text := ", ".join(plain)) else []
    yield one_line("; ".join(cells))
    for record in inner:
        yield from _rows(record)


def _take(fields: dict[str, Any], names: tuple[str, ...], kind: type = object) -> Any:
    """Remove and return the first of the named fields that has a value, in any letter case."""
    filled = (
        k for k, value in fields.items() if value not in (None, "") and isinstance(value, kind)
    )
    keys = {key.strip().lower(): key for key in filled}
    return next((fields.pop(keys[name]) for name in names if name in keys), None)


def _digest(title: str, text: str) -> str:
    return hashlib.sha256(json.dumps([title, text]).encode()).hexdigest()[:16]
