"""Finds what does not decode in a namespace, and reads around it."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, cast

import msgspec

from kg_llamaindex.batching import batches
from kg_llamaindex.errors import DamagedError
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader

_TABLES = {t.name: t for t in vars(records).values() if isinstance(t, records.Table)}


@contextmanager
def naming_damage(where: str) -> Iterator[None]:
    """Turn a record that does not decode into an error with the remedy."""
    try:
        yield
    except msgspec.MsgspecError as error:
        raise DamagedError(where, f"a record cannot be read ({error})") from error


def read_everything(reader: Reader) -> None:
    """Decode every record, entity, edge and chunk, so that any damage is met."""
    for key, value in reader.scan(""):
        _decode(key, value)
    deque(reader.all_entities(), maxlen=0)
    deque(reader.all_edges(), maxlen=0)
    keys = (key for _, ledger in records.LEDGERS.scan(reader) for key in ledger.mentions)
    for batch in batches(keys, 500):
        deque((passage.facts for passage in reader.passages(batch).values()), maxlen=0)


def sound_records(reader: Reader) -> Reader:
    """Return a reader of records alone, which leaves out the damaged ones."""
    return cast(Reader, _SoundRecords(reader))


class _SoundRecords:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def records(self, keys: Collection[str]) -> dict[str, str]:
        return dict(filter(_is_sound, self._reader.records(keys).items()))

    def scan(self, prefix: str) -> Iterator[tuple[str, str]]:
        return filter(_is_sound, self._reader.scan(prefix))


def _decode(key: str, value: str | None) -> Any:
    table = _TABLES.get(key.partition("/")[0])
    record = table and table.decode(value or "")
    return record.schema if isinstance(record, records.Settings) else record


def _is_sound(row: tuple[str, str]) -> bool:
    try:
        _decode(*row)
    except (msgspec.MsgspecError, DamagedError):
        return False
    return True
