"""Fixed-length keys, so that no name's length or characters reach a database index."""

from hashlib import blake2b


def digest(*parts: str) -> str:
    """Return 24 hexadecimal digits that stand for `parts`. Stored keys depend on this function."""
    joined = "\x1f".join(parts).encode("utf-8", "surrogatepass")
    return blake2b(joined, digest_size=12).hexdigest()
