"""Opens the namespace that a path or an address names. The address's scheme picks the store."""

import os
from pathlib import Path

from kg_llamaindex.storage.contract import Backend, checked_namespace
from kg_llamaindex.storage.sqlite.file_backend import SQLiteBackend

DEFAULT_PATH = "kg.db"


def is_address(location: str | Path) -> bool:
    """Tell a server's address from a file's path."""
    return "://" in str(location)


def open_backend(location: str | Path, namespace: str) -> Backend:
    """A server's login is read from NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE."""
    if not is_address(location):
        return SQLiteBackend(location, namespace)
    from kg_llamaindex.storage.neo4j.server_backend import connect

    login = (os.environ.get(f"NEO4J_{key}") or None for key in ("USERNAME", "PASSWORD", "DATABASE"))
    username, password, database = login
    return connect(str(location), username, password, database, checked_namespace(namespace), {})
