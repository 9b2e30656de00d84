"""Changes what is recorded about documents, where the graph does not depend on it."""

from collections.abc import Callable, Iterable
from functools import partial

from kg_llamaindex.batching import batches
from kg_llamaindex.claims import Source
from kg_llamaindex.storage.contract import Backend, Changes, Writer
from kg_llamaindex.storage.records import HEADERS, SOURCES, Header


def amend(
    backend: Backend,
    keys: Iterable[str],
    header: Callable[[str, Header], Header],
    source: Callable[[str, Source], Source],
) -> None:
    """Replace each document's header and source with what the functions make of key and record."""

    def work(batch: list[str], writer: Writer) -> None:
        changes = Changes()
        for key, old_header in HEADERS.get(writer, batch).items():
            HEADERS.put(changes, key, header(key, old_header))
        for key, old_source in SOURCES.get(writer, batch).items():
            SOURCES.put(changes, key, source(key, old_source))
        writer.apply(changes)

    for batch in batches(keys, 200):
        backend.write(partial(work, batch))
