"""Replaces one namespace with a copy of another, on any two stores."""

from kg_llamaindex.batching import batches
from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Changes, Reader, Writer

_BATCH = 500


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
