"""Compares a document with its stored version, to find the least that has to be done."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from kg_llamaindex.claims import Source
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Reader
from kg_llamaindex.derivation.graph import document_key
from kg_llamaindex.derivation.reading import version_of
from kg_llamaindex.documents.sources import title_of
from kg_llamaindex.ingestion.hooks import hook_name, hooked
from kg_llamaindex.ingestion.workers import ChunkWork


@dataclass
class Plan:
    """A document to write. `todo` says, for each chunk that needs a model, whether to extract."""

    source: Source
    is_new: bool
    todo: dict[int, bool] = field(default_factory=dict)
    unchanged: bool = False


def plan(reader: Reader, source: Source, work: ChunkWork, is_repeat: bool = False) -> Plan:
    """Carry over the claims of chunks whose text, title and vocabulary are as they were.

    A document that `is_repeat` of an id earlier in the run is written even if it is unchanged.
    """
    key = document_key(source.id)
    source = replace(
        source, recipe=work.recipe, model=work.model, hooks=tuple(map(hook_name, work.hooks))
    )
    header = records.HEADERS.one(reader, key)
    is_same = (
        header is not None
        and not is_repeat
        and header.hooks == source.hooks
        and (header.version, header.recipe) == (version_of(source), source.recipe)
        and header.chunks == tuple(chunk.id for chunk in source.chunks)
    )
    if header and is_same and source.recipe and not header.failures and not work.verifier:
        return Plan(replace(source, model=header.model), is_new=False, unchanged=True)
    old = records.SOURCES.one(reader, key) if header else None
    usable = {}
    if old and source.recipe and (old.recipe, title_of(old)) == (source.recipe, title_of(source)):
        sound = (chunk for chunk in old.chunks if not chunk.extraction.failure)
        usable = {old.text[chunk.start : chunk.end]: chunk.extraction for chunk in sound}
    chunks, todo = list(source.chunks), {}
    for position, chunk in enumerate(chunks):
        if (said := usable.get(source.text[chunk.start : chunk.end])) is not None:
            chunks[position] = replace(chunk, extraction=said)
        if source.recipe and said is None:
            todo[position] = True
        elif work.verifier and work.needs_scores(source, chunks[position]):
            todo[position] = False
    source = replace(source, chunks=tuple(chunks))
    if old and not any(todo.values()):
        source = replace(source, model=old.model)
    # Imported claims come as they were given, and the stored ones have been through the hooks.
    is_equal = old is not None and hooked(source, (), work.schema) == hooked(old, (), work.schema)
    return Plan(source, header is None, todo, unchanged=is_same and not todo and is_equal)
