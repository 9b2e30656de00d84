"""Fills the HTML templates. Everything that goes into one is escaped."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup


def render(template: str, **values: Any) -> str:
    """Return a page from the `templates` folder."""
    return _environment().get_template(template).render(values)


class Asset(NamedTuple):
    """A script or a style sheet, and the hash by which the page's policy allows it and no other."""

    text: Markup
    hash: str


@cache
def asset(name: str) -> Asset:
    """Return a built file from the `templates` folder."""
    text = (files("kg_llamaindex.export") / "templates" / name).read_text(encoding="utf-8")
    return Asset(Markup(text), f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}")


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("kg_llamaindex.export"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
