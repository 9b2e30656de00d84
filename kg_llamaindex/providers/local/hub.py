"""Fetches model files from the Hugging Face hub, saying their size first."""

import logging
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import (
    HfApi,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)

from kg_llamaindex.errors import ModelError

logger = logging.getLogger(__name__)


def list_files(repo: str) -> list[str]:
    """Return the names of the files in a repository."""
    try:
        files = HfApi().model_info(repo).siblings or []
    except Exception as error:
        raise _unavailable(repo, error) from None
    return [file.rfilename for file in files]


def cached(repo: str, name: str) -> Path | None:
    """Return a file that is already on this machine, without using the network."""
    try:
        path = try_to_load_from_cache(repo, name)
    except ValueError as error:
        raise _unavailable(repo, error) from None
    return Path(path) if isinstance(path, str) else None


def fetch(repo: str, names: Sequence[str]) -> list[Path]:
    """Return the files' paths, downloading those that are not here yet."""
    missing = [name for name in names if not cached(repo, name)]
    if missing and (absent := sorted(set(missing).difference(list_files(repo)))):
        raise ModelError(f"{repo} has no {absent[0]}. Choose a repository that does.")
    try:
        # A mirror's listing may lack sizes, so each file is asked for its own.
        sizes = (get_hf_file_metadata(hf_hub_url(repo, name)).size for name in missing)
        megabytes = sum(size or 0 for size in sizes) / 1e6
        if megabytes >= 1:
            size = f"{megabytes / 1000:.1f} GB" if megabytes > 1000 else f"{megabytes:.0f} MB"
            logger.info("Downloading %s (%s). This happens once.", repo, size)
        return [cached(repo, name) or Path(hf_hub_download(repo, name)) for name in names]
    except Exception as error:
        raise _unavailable(repo, error) from None


def _unavailable(repo: str, error: Exception) -> ModelError:
    return ModelError(
        f"Cannot get {repo} from huggingface.co ({type(error).__name__}). Check the name, the "
        "network and the free disk space, or give a path on this machine as local:PATH."
    )
