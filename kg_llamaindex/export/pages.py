"""Fills the HTML templates. Everything that goes into one is escaped."""

from functools import cache
from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    """Return a page from the `templates` folder."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("kg_llamaindex.export"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
