"""Fills the options that no flag gave: from the environment, and then from kg.toml."""

import os
import tomllib
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kg_llamaindex.cli import option_values
from kg_llamaindex.errors import InputError
from kg_llamaindex.schema.spelling import nearest
from kg_llamaindex.schema.yaml_file import read_small_file

FILE = "kg.toml"
SETTINGS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(
        ("store", "namespace", "schema", "llm", "fallback_llm", "embed", "context", "root"), str
    ),
    **dict.fromkeys(
        ("workers", "chunk_size", "top_k", "max_tokens", "dimensions"), option_values.positive
    ),
    "strategy": option_values.strategy,
    "max_cost": option_values.amount,
    "effort": option_values.effort,
    "request_timeout": option_values.seconds,
}
_SECRETS = ("password", "key", "token", "secret")


def apply_settings(options: Namespace) -> None:
    """Set the command's unset options, and note in `origins` where each came from."""
    named = options.config or os.environ.get("KG_CONFIG")
    file = Path(named or FILE).expanduser()
    written = _read(file) if named or file.exists() else {}
    options.origins = {}
    for key, convert in SETTINGS.items():
        # kg resolve calls a model only when a flag asks for one.
        if getattr(options, key, "") is not None or (key, options.command) == ("llm", "resolve"):
            continue
        variable = f"KG_{key.upper()}"
        if text := os.environ.get(variable):
            options.origins[key] = variable
        elif written.get(key, "") != "":
            text, options.origins[key] = (
                _from_folder(key, str(written[key]), file.parent),
                str(file),
            )
        else:
            continue
        try:
            setattr(options, key, convert(text))
        except ArgumentTypeError as error:
            raise InputError(f"{key} in {options.origins[key]}: {error}. Correct it.") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(read_small_file(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{file} is not valid TOML: {error}. Write lines like llm = "local".'
        ) from None
    written = {key.strip().lower().replace("-", "_"): value for key, value in content.items()}
    for key, value in written.items():
        if isinstance(value, dict):
            raise InputError(f"{file} has a section [{key}]. Put the settings at its top level.")
        if key not in SETTINGS:
            is_secret = key.endswith(_SECRETS)
            remedy = " Secrets go in the environment." if is_secret else nearest(key, SETTINGS)
            raise InputError(f"{file}: there is no setting {key!r}.{remedy}")
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise InputError(f"{file}: {key} takes one text or number. Correct it.")
    return {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in written.items()}


def _from_folder(key: str, text: str, folder: Path) -> str:
    """A relative path in the file counts from the file's folder."""
    if key.endswith("llm") and text.startswith("local:") and text.endswith(".gguf"):
        return f"local:{folder / Path(text.removeprefix('local:')).expanduser()}"
    is_path = (
        key == "root"
        or (key == "store" and "://" not in text)
        or (key == "schema" and Path(text).suffix)
    )
    return str(folder / Path(text).expanduser()) if is_path else text
