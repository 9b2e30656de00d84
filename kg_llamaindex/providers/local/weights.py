"""Finds, or makes, the GGUF file of a local language model."""

import json
import logging
import os
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from kg_llamaindex.errors import ModelError
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.local import hub
from kg_llamaindex.providers.local.convert import check_convertible, convert

logger = logging.getLogger(__name__)

_PREFERRED = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_SMALL_MODEL_BYTES = 1_000_000_000


def is_ready(model: str) -> bool:
    """Tell whether the model can be used with no download."""
    path = Path(model).expanduser()
    return path.exists() or path.is_absolute() or path.suffix == ".gguf" or _cached(model).exists()


def _cached(name: str) -> Path:
    return user_cache_path("kg_llamaindex", ensure_exists=True) / f"{name.replace('/', '--')}.gguf"


def gguf_file(model: str) -> Path:
    """Return the GGUF file for a path or a hub repository."""
    path = Path(model).expanduser()
    if path.is_file():
        return path
    if path.is_dir() and (files := [file.name for file in path.glob("*.gguf")]):
        return path / _best(files)
    if not path.is_dir() and (path.suffix == ".gguf" or path.is_absolute()):
        raise ModelError(f"There is no file {model}. Give a GGUF file or a hub repository.")
    target = _cached(digest(str(path.resolve())) if path.is_dir() else model)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            if path.is_dir():
                _convert(path, target)
            else:
                _from_hub(model, target)
    return target


def _from_hub(repo: str, target: Path) -> None:
    files = hub.list_files(repo)
    if ready := [f for f in files if f.endswith(".gguf") and "-of-" not in f and "mmproj" not in f]:
        downloaded = hub.fetch(repo, [_best(ready)])[0].resolve()
        try:
            os.link(downloaded, target)
        except OSError:
            target.unlink(missing_ok=True)
            target.symlink_to(downloaded)
        return
    config = hub.fetch(repo, ["config.json"])[0]
    check_convertible(json.loads(config.read_text(encoding="utf-8")), repo)
    weights = [name for name in files if name.endswith(".safetensors") and "/" not in name]
    hub.fetch(repo, [*weights, "tokenizer.json", "tokenizer_config.json"])
    _convert(config.parent, target)


def _convert(folder: Path, target: Path) -> None:
    size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    if not size:
        raise ModelError(f"{folder} holds neither GGUF nor safetensors weights. Check the path.")
    logger.info("Converting the weights to %s. This happens once.", target)
    # Four bits read prompts faster on a CPU, but the smallest models cannot spare the precision.
    convert(folder, target, "Q8_0" if size < _SMALL_MODEL_BYTES else "Q4_0")


def _best(files: list[str]) -> str:
    ranked = (name for kind in _PREFERRED for name in sorted(files) if kind in name.lower())
    return next(ranked, min(files))
