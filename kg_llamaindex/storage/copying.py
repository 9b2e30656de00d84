"""Replaces one namespace with a copy of another, on any two stores."""

import logging

from kg_llamaindex.batching import batches
from kg_llamaindex.errors import InputError
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Changes, Reader, Writer
from kg_llamaindex.storage.integrity import sound_records

logger = logging.getLogger(__name__)

_BATCH = 500


def copy_namespace(source: Backend, target: Backend, replace: bool) -> None:
    """Copy the graph in one transaction, and then the replies."""
    where = f"The namespace {target.namespace!r} of {target.location}"
    if source.identity() == target.identity():
        raise InputError(f"{where} is the one being copied. Name another store or namespace.")

    def work(writer: Writer) -> list[str]:
        is_used = any(writer.scan("header/")) or any(writer.scan("decision/"))
        if is_used and not replace:
            raise InputError(f"{where} is in use. Add --replace (replace=True), or name another.")
        before = {key: header.id for key, header in records.HEADERS.scan(sound_records(writer))}
        source.read(lambda reader: copy_over(reader, writer))
        return sorted(before[k] for k in before.keys() - records.HEADERS.get(writer, before).keys())

    if lost := target.write(work, source.read(records.settings_of).dimensions):
        more = f" and {len(lost) - 10:,} more" if len(lost) > 10 else ""
        logger.warning(
            "%s no longer has %s%s. Their replies are kept.", where, ", ".join(lost[:10]), more
        )
    for documents in batches(sorted(source.replies.documents()), _BATCH // 10):
        for row in source.replies.held_for(documents):
            target.replies.put(*row)
    target.scrub()


def copy_over(source: Reader, target: Writer) -> None:
    """Make `target` hold exactly what `source` does, apart from the reply cache."""
    target.clear()
    for rows in batches(source.scan(""), _BATCH):
        target.apply(Changes(records=dict(rows)))
    for entities in batches(source.all_entities(), _BATCH):
        vectors = source.vectors("entity", [entity.key for entity in entities])
        target.apply(Changes(new_entities=entities, entity_vectors=vectors))
    for ledgers in batches(records.LEDGERS.scan(source), _BATCH):
        mentions = {key: own for _, ledger in ledgers for key, own in ledger.mentions.items()}
        changes = Changes(
            documents={key: ledger.document for key, ledger in ledgers if ledger.is_document},
            new_passages=list(source.passages(mentions).values()),
            new_mentions=[(key, entity) for key, own in mentions.items() for entity in own],
            passage_vectors=source.vectors("passage", mentions),
        )
        target.apply(changes)
    for edges in batches(source.all_edges(), _BATCH):
        target.apply(Changes(new_edges=edges))
