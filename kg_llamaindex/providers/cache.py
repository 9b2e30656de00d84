"""Where replies are kept, so that none is paid for twice."""

from typing import Protocol, TypeVar

import msgspec

T = TypeVar("T")


class ReplyCache(Protocol):
    """Replies by request, each held for the documents that asked. Writes are durable at once."""

    def get(self, request: str, document: str) -> str | None:
        """Return the reply, and from now on hold it for `document` too."""

    def put(self, request: str, document: str, reply: str) -> None:
        """Hold a reply for `document`."""


def held(cache: ReplyCache, request: str, document: str, kind: type[T]) -> T | None:
    """Return what the cache holds. What does not decode counts as missing, and is asked again."""
    text = cache.get(request, document)
    try:
        return msgspec.json.decode(text, type=kind) if text else None
    except msgspec.MsgspecError:
        return None
