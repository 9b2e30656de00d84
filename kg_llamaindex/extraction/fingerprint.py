"""Identifies a caller's extractor by all that could change what it says."""

import re
import sys
import weakref
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any, get_origin

from llama_index.core.llms import LLM
from llama_index.core.prompts import BasePromptTemplate
from pydantic import BaseModel

from kg_llamaindex.keys import digest

_NO_EFFECT = {"num_workers", "show_progress", "raise_on_error", "callback_manager", "verbose"}
_SECRET = re.compile("(?:api_?key|password|secret|token)$", re.IGNORECASE)
_MODEL_SETTINGS = ("system_prompt", "temperature", "max_tokens", "reasoning_effort")
_PLAIN = (str, bytes, int, float, type(None), Enum, PurePath)
_DEEPEST = 6

# By an extractor's id and attribute: the value that a run left, and the one that it began with.
_moved: dict[int, dict[str, tuple[str, str]]] = {}


class Fingerprint:
    """Covers an extractor's attributes, its models, and the texts in its caller-written code.

    What the extractor changes in itself while it works, such as a counter, is no new setting.
    """

    def __init__(self, extractor: object) -> None:
        self._extractor, self.models = extractor, list[str]()
        moved = _moved.get(id(extractor), {})
        self._parts = {
            name: moved[name][1] if name in moved and moved[name][0] == value else value
            for name, value in self._now().items()
        }
        own = (f"{name}={value}" for name, value in sorted(self._parts.items()) if value)
        self.value = digest(*self._class(type(extractor)), *own)

    def after_run(self) -> None:
        """Note what the run changed."""
        key = id(self._extractor)
        if key not in _moved:
            weakref.finalize(self._extractor, _moved.pop, key, None)
        _moved[key] = {name: (now, self._parts.get(name, "")) for name, now in self._now().items()}

    def _now(self) -> dict[str, str]:
        self.models = []
        found = _attributes(self._extractor).items()
        return {name: digest(*self._describe(value, 1)) for name, value in found}

    def _describe(self, value: Any, depth: int) -> Iterator[str]:
        if isinstance(value, _PLAIN) or get_origin(value):
            yield repr(value)
        elif isinstance(value, re.Pattern):
            yield repr((value.pattern, value.flags))
        elif isinstance(value, LLM):
            self.models.append(str(getattr(value, "model", None) or value.metadata.model_name))
            yield repr([self.models[-1], *(getattr(value, s, None) for s in _MODEL_SETTINGS)])
        elif isinstance(value, type) and issubclass(value, BaseModel):
            yield repr(value.model_json_schema())
        elif isinstance(value, type) and issubclass(value, Enum):
            yield repr(list(value))
        elif isinstance(value, type):
            yield value.__qualname__
        elif depth > _DEEPEST:
            return
        elif isinstance(value, set | frozenset):
            yield from sorted(digest(*self._describe(item, depth + 1)) for item in value)
        elif isinstance(value, FunctionType | MethodType):
            yield from self._function(getattr(value, "__func__", None) or value, depth)
        else:
            yield type(value).__qualname__
            for item in _contents(value):
                yield from self._describe(item, depth + 1)

    def _class(self, kind: type) -> Iterator[str]:
        yield kind.__name__
        for base in filter(_is_callers, kind.__mro__):
            for name, value in vars(base).items():
                if not name.startswith(("__", "_abc", "model_")) or name == "__call__":
                    yield from self._describe(getattr(value, "__func__", value), 1)

    def _function(self, function: Any, depth: int) -> Iterator[str]:
        """Its bytecode differs between Pythons, so only its texts and those it names count."""
        yield function.__name__
        codes = [function.__code__] if _is_callers(function) else []
        texts, names = set[str](), set[str]()
        for code in codes:
            codes += [c for c in code.co_consts if isinstance(c, CodeType)]
            texts.update(c for c in code.co_consts if isinstance(c, str))
            names.update(code.co_names)
        yield from sorted(texts - {function.__doc__})
        named = (function.__globals__.get(name) for name in sorted(names))
        for value in (*named, *(function.__defaults__ or ())) if codes else ():
            if isinstance(value, str | BasePromptTemplate | LLM | re.Pattern):
                yield from self._describe(value, depth + 1)


def _contents(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    # The inside of a library's client or lock says nothing of what is asked.
    is_open = isinstance(value, BaseModel) or _is_callers(type(value))
    held = value if isinstance(value, Mapping) else _attributes(value) if is_open else {}
    return [part for pair in sorted(held.items(), key=lambda pair: str(pair[0])) for part in pair]


def _attributes(value: object) -> dict[str, Any]:
    held = dict(getattr(value, "__dict__", {}))
    if isinstance(value, BaseModel):
        held |= (value.__pydantic_private__ or {}) | (value.__pydantic_extra__ or {})
    return {k: v for k, v in held.items() if k not in _NO_EFFECT and not _SECRET.search(k)}


def _is_callers(thing: type | FunctionType) -> bool:
    """Tell whether code is the caller's own. A library's may change in any upgrade."""
    module = sys.modules.get(thing.__module__)
    top = thing.__module__.partition(".")[0]
    return top not in (*sys.stdlib_module_names, "kg_llamaindex") and not {
        "site-packages",
        "dist-packages",
    } & {*PurePath(getattr(module, "__file__", "") or "").parts}
