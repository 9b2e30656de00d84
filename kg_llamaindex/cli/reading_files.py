"""kg read."""

from argparse import Namespace
from pathlib import Path

from kg_llamaindex.claims import Failure
from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE, PARTLY_FAILED
from kg_llamaindex.documents.chunks import DEFAULT_CHUNK_SIZE, chunk_spans
from kg_llamaindex.documents.files import find_files, read_files
from kg_llamaindex.errors import InputError


def read(options: Namespace) -> int:
    """Print documents as a build reads them."""
    if options.chunk_size and not options.chunks:
        raise InputError("--chunk-size says how to cut chunks. Add --chunks, or leave it out.")
    if not (files := find_files(options.paths)):
        raise InputError(f"There are no documents in {', '.join(options.paths)}. Check the path.")
    done = failed = 0
    for item in read_files(files, root=Path.cwd()):
        if isinstance(item, Failure):
            terminal.complain(f"{item.document}: {item.reason}")
            failed += 1
            continue
        done, text = done + 1, item.text
        spans = (
            chunk_spans(text, options.chunk_size or DEFAULT_CHUNK_SIZE) if options.chunks else []
        )
        if options.json:
            chunks = {"chunks": spans} if options.chunks else {}
            terminal.emit({"id": item.id_, "text": text, "metadata": item.metadata} | chunks)
            continue
        if len(files) > 1 or item.id_ != item.metadata["file_path"]:
            terminal.say(f"=== {terminal.one_line(item.id_)}", "bold")
        for number, (start, end) in enumerate(spans, 1):
            terminal.say(f"--- Chunk {number}, characters {start}-{end}", "dim")
            terminal.say(text[start:end].rstrip("\n"))
        if not options.chunks:
            terminal.say(text.removesuffix("\n"))
    return DONE if not failed else PARTLY_FAILED if done else COULD_NOT_RUN
