"""What the last `resolve` compared, so that the next has only the new names to look at."""

from array import array
from collections.abc import Collection, Iterable, Sequence
from zlib import crc32

import msgspec
import numpy as np

from kg_llamaindex.derivation.resolution.across.blocking import BLOCK_SIZE
from kg_llamaindex.derivation.resolution.across.clustering import Pair
from kg_llamaindex.storage.contract import Changes, Reader
from kg_llamaindex.storage.elements import Entity
from kg_llamaindex.storage.records import COMPARED, Compared, encode

_NUMBER = "<u4"
_KEY_BYTES = 12
_PAGE = 500_000


def print_of(entity: Entity) -> int:
    """Return a number that changes with an entity's names or mentions."""
    return crc32(f"{entity.id} {entity.chunks} {len(entity.forms)}".encode())


class Memory:
    """Entities with the blocks that they are filed under. It holds digests, and no names."""

    def __init__(self, reader: Reader | None = None) -> None:
        text = "".join(page for _, page in COMPARED.scan(reader)) if reader else ""
        held = msgspec.json.decode(text, type=Compared) if text else Compared()
        self.doubts, self.kept_apart = held.doubts, held.kept_apart
        self._keys = held.keys.hex(" ", _KEY_BYTES).split()
        self.prints = dict(
            zip(self._keys, np.frombuffer(held.prints, _NUMBER).tolist(), strict=True)
        )
        self._blocks = np.frombuffer(held.blocks, _NUMBER)
        self._members = np.frombuffer(held.members, _NUMBER)
        self._new_blocks, self._new_members = array("Q"), array("Q")
        self._filed: dict[str, int] = {}

    def near(self, blocks: Sequence[int]) -> set[str]:
        """Return the entities that were filed first under these blocks."""
        own = np.array(blocks, np.uint64).astype(_NUMBER)
        starts, ends = (np.searchsorted(self._blocks, own, side) for side in ("left", "right"))
        found = (self._members[a:b][:BLOCK_SIZE] for a, b in zip(starts, ends, strict=True))
        return {self._keys[at] for members in found for at in members}

    def file(self, key: str, blocks: list[int]) -> None:
        """File an entity anew."""
        self._new_blocks.extend(blocks)
        self._new_members.extend([self._filed.setdefault(key, len(self._filed))] * len(blocks))

    def save(
        self,
        reader: Reader,
        prints: dict[str, int],
        doubts: Iterable[Pair],
        kept_apart: frozenset[str],
    ) -> Changes:
        """Return the changes that store it, for the entities in `prints` alone."""
        places = {key: at for at, key in enumerate(prints)}
        old = [-1 if key in self._filed else places.get(key, -1) for key in self._keys]
        new = [places.get(key, -1) for key in self._filed]
        members = np.concatenate([_picked(old, self._members), _picked(new, self._new_members)])
        blocks = np.concatenate([self._blocks, np.array(self._new_blocks).astype(_NUMBER)])
        blocks, members = blocks[members >= 0], members[members >= 0]
        order = np.argsort(blocks, kind="stable")
        packed = (np.array(list(prints.values())), blocks[order], members[order])
        rows = tuple((pair.one.key, pair.centre.key, pair.score, pair.reason) for pair in doubts)
        numbers = [own.astype(_NUMBER).tobytes() for own in packed]
        keys = bytes.fromhex("".join(prints))
        text = encode(Compared(keys, numbers[0], numbers[1], numbers[2], rows, kept_apart))
        changes = Changes(records={key: None for key, _ in reader.scan(f"{COMPARED.name}/")})
        for at in range(0, len(text), _PAGE):
            COMPARED.put(changes, f"{at:012}", text[at : at + _PAGE])
        return changes


def _picked(values: list[int], places: Collection[int]) -> np.ndarray:
    return np.array(values, np.int64)[np.array(places, np.int64)]
