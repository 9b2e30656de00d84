"""Replaces one namespace with a copy of another, on any two stores."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from kg_llamaindex.derivation import records
from kg_llamaindex.derivation.contract import Changes, Reader, Writer

T = TypeVar("T")
_BATCH = 500


def copy_over(source: Reader, target: Writer) -> None:
    """Make `target` hold exactly what `source` does, apart from the reply cache."""
    target.clear()
    for rows in _batches(source.scan("")):
        target.apply(Changes(records=dict(rows)))
    for entities in _batches(source.all_entities()):
        vectors = source.vectors("entity", [entity.key for entity in entities])
        target.apply(Changes(new_entities=entities, entity_vectors=vectors))
    for ledgers in _batches(records.LEDGERS.scan(source)):
        mentions = {key: own for _, ledger in ledgers for key, own in ledger.mentions.items()}
        changes = Changes(
            documents={key: ledger.document for key, ledger in ledgers},
            new_passages=list(source.passages(mentions).values()),
            new_mentions=[(key, entity) for key, own in mentions.items() for entity in own],
            passage_vectors=source.vectors("passage", mentions),
        )
        target.apply(changes)
    for edges in _batches(source.all_edges()):
        target.apply(Changes(new_edges=edges))


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch
