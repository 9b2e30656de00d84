"""Finds and reads the files under some paths."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from llama_index.core.schema import Document

from kg_llamaindex.claims import Failure
from kg_llamaindex.errors import InputError

_SUFFIXES = (".txt", ".md", ".markdown", ".pdf")


def find_files(paths: Iterable[str | Path], *, store: Path | None = None) -> list[Path]:
    """Return the files among `paths` and under them, resolved and sorted, without hidden ones."""
    found = set()
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        for file in path.rglob("*") if path.is_dir() else [path]:
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.is_file() and not is_hidden and (file == path or file.suffix in _SUFFIXES):
                found.add(file.resolve())
    return sorted(found - {store})


def read_files(files: Iterable[Path]) -> Iterator[Document | Failure]:
    """Yield a document for each file, or the reason why there is none."""
    for file in files:
        try:
            if file.suffix.lower() == ".pdf":
                from kg_llamaindex.documents.readers.pdf.reader import read_pdf

                content = read_pdf(file.read_bytes())
                paged = {"file_path": str(file), "file_name": file.name}
                extra = {"title": content.title, "page_offsets": list(content.pages)}
                yield Document(id_=str(file), text=content.text, metadata=paged | extra)
                continue
            text = file.read_bytes().decode("utf-8-sig")
        except InputError as error:
            yield Failure(str(file), str(error))
        except (OSError, UnicodeDecodeError) as error:
            yield Failure(str(file), f"It cannot be read as UTF-8 text: {error}")
        else:
            metadata = {"file_path": str(file), "file_name": file.name}
            yield Document(id_=str(file), text=text, metadata=metadata)


def read_records(file: Path) -> Iterator[tuple[str, Any] | Failure]:
    """Yield the place and value of each line of a JSON Lines file."""
    with file.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield f"{file}:{number}", json.loads(line)
            except (ValueError, RecursionError) as error:
                yield Failure(f"{file}:{number}", f"This line is not JSON: {error}")
