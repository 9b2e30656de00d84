"""A connection to one Neo4j database, with retries and errors that name their remedy."""

import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import neo4j
from neo4j import exceptions

from kg_llamaindex.errors import ReadOnlyError, StoreError

T = TypeVar("T")

OLDEST_SERVER = (5, 26)
PATIENCE = 30.0
"""Seconds for which deadlocks and lost connections are retried."""

_CONNECT_TIMEOUT = 4.0
_SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")
_HOST = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?/?(?:\?[\w=&-]+)?")
_FAULTS = (exceptions.Neo4jError, exceptions.DriverError)


class Connection:
    """Checks the server, the login and the database as it is made."""

    def __init__(
        self,
        url: str,
        username: str | None,
        password: str | None,
        database: str | None,
        options: dict[str, Any],
    ) -> None:
        self.address, login = _split(url)
        self._username = login[0] or username or "neo4j"
        secret = login[1] or password
        self._has_password, self._database = bool(secret), database
        settings: dict[str, Any] = {
            "connection_timeout": _CONNECT_TIMEOUT,
            "notifications_min_severity": "OFF",
            "telemetry_disabled": True,
        }
        auth = (self._username, secret) if secret else None
        try:
            self.driver = neo4j.GraphDatabase.driver(self.address, auth=auth, **settings | options)
        except (ValueError, exceptions.ConfigurationError) as error:
            raise StoreError(f"Cannot connect to {self.address}: {error}") from None
        try:
            self.check()
        except BaseException:
            self.driver.close()
            raise

    def check(self) -> None:
        """Raise unless the database answers and is recent enough."""
        try:
            # The short wait also covers a port that accepts connections and never answers.
            wait = {"connection_acquisition_timeout": _CONNECT_TIMEOUT + 1}
            with self.driver.session(database=self._database, **wait) as session:  # type: ignore[arg-type]
                summary = session.run("RETURN 1").consume()
        except (*_FAULTS, ValueError, OSError) as error:
            raise self.explain(error) from None
        self._database = self._database or summary.database
        check_version(summary.server.agent, self.address)

    def session(self, *, write: bool) -> neo4j.Session:
        """Return a session that sees all that this connection has written."""
        return self.driver.session(
            database=self._database,
            default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
            bookmark_manager=self.driver.execute_query_bookmark_manager,
        )

    def transact(
        self,
        work: Callable[[neo4j.Transaction], T],
        *,
        write: bool,
        commit: bool = True,
        timeout: float | None = None,
    ) -> T:
        """Run `work` in a transaction, again if need be.

        A commit whose outcome was lost is retried too, so `work` must do no harm a second time.
        """

        def attempt() -> T:
            with (
                self.session(write=write) as session,
                session.begin_transaction(timeout=timeout) as transaction,
            ):
                result = work(transaction)
                if not commit:
                    transaction.rollback()
                return result

        return self._patiently(attempt)

    def run(self, query: str, values: dict[str, Any]) -> list[Any]:
        """Return the rows of a query that only reads, in one round trip."""
        return self._patiently(lambda: self._once(query, values, write=False))

    def write(self, query: str, values: dict[str, Any], *, is_retried: bool = True) -> list[Any]:
        """Commit a statement in one round trip. Unless it `is_retried`, faults pass unchanged."""
        attempt = partial(self._once, query, values, write=True)
        return self._patiently(attempt) if is_retried else attempt()

    def _once(self, query: str, values: dict[str, Any], *, write: bool) -> list[Any]:
        with self.session(write=write) as session:
            return session.run(query, values).values()

    def _patiently(self, attempt: Callable[[], T]) -> T:
        deadline, wait = None, 0.05
        while True:
            try:
                return attempt()
            except _FAULTS as error:
                deadline = deadline or time.monotonic() + PATIENCE
                may_pass = error.is_retryable() or isinstance(error, exceptions.IncompleteCommit)
                ours = self.explain(error)
                is_final = isinstance(ours, TooLargeError | ReadOnlyError)
                if not may_pass or is_final or time.monotonic() > deadline:
                    raise ours from error
            time.sleep(wait)
            wait = min(2.0, wait * 2)

    def explain(self, error: Exception) -> StoreError:
        """Return our error for the driver's."""
        code, at = _code(error), f"Neo4j at {self.address}"
        # A position, and the echo after it, would refer to the query as we rewrote it.
        whole = str((code and getattr(error, "message", None)) or error).partition(" (line ")[0]
        said = " ".join(whole.split())[:500]
        if "CredentialsExpired" in code:
            return StoreError(
                f"{at} still has its first password, which is expired. Set a new one in Neo4j "
                "Browser, or on the system database run: ALTER CURRENT USER SET PASSWORD FROM "
                "'<old>' TO '<new>'"
            )
        if "Unauthorized" in code or "AuthenticationRateLimit" in code:
            what = (
                f"refused the password of {self._username!r}"
                if self._has_password
                else "needs a password"
            )
            return StoreError(
                f"{at} {what}. Set NEO4J_USERNAME and NEO4J_PASSWORD (username=, password=)."
            )
        if "DatabaseNotFound" in code:
            return StoreError(
                f"{at} has no database {self._database!r}. Check NEO4J_DATABASE (database=). "
                "Community edition has one, usually called 'neo4j'."
            )
        if "ConstraintValidationFailed" in code:
            return StoreError(
                f"Another application's constraint in {at} covers the label of an entity "
                f"type: {said} Rename the type in the schema, or use another database."
            )
        is_follower = "NotALeader" in code and self.address.startswith("bolt")
        if "ReadOnly" in code or "Security.Forbidden" in code or is_follower:
            return ReadOnlyError(
                f"{at} does not let {self._username!r} write: {said} Use a login that may, on a "
                "database that is not read-only. For a cluster, give its neo4j:// address."
            )
        if "OutOfMemory" in code:
            return TooLargeError(
                f"{at} has too little memory for this transaction, and nothing of it was written. "
                "Raise server.memory.heap.max_size and dbms.memory.transaction.total.max."
            )
        if code:
            return ServerRefusedError(f"{at} refused: {said}", code)
        return StoreError(
            f"Cannot reach {at} ({said}). Start the server, or check the address and its "
            "Bolt port, usually 7687. What was committed is whole, so a run can be repeated."
        )


class ServerRefusedError(StoreError):
    """The server answered a query with an error that has this `code`."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class TooLargeError(StoreError):
    """A transaction did not fit in the server's memory."""


def running_in(transaction: neo4j.Transaction) -> Callable[[str, dict[str, Any]], list[Any]]:
    """Return what runs a query in a transaction, and gives its rows."""
    return lambda query, values: transaction.run(query, values).values()


def check_version(agent: str, address: str) -> None:
    """Refuse a server that lacks dynamic labels. `agent` is like `Neo4j/5.26.0`."""
    found = re.search(r"/(\d+)\.(\d+)", agent)
    if found and (int(found[1]), int(found[2])) < OLDEST_SERVER:
        raise StoreError(f"The server at {address} is {agent}. Upgrade it to 5.26 or later.")


def _code(error: Exception) -> str:
    return str(getattr(error, "code", None) or "")


def _split(url: str) -> tuple[str, tuple[str, str]]:
    """Take any login out of the address before a message can show it."""
    scheme, _, rest = url.strip().partition("://")
    login, _, host = rest.rpartition("@")
    if scheme.lower() not in _SCHEMES or not _HOST.fullmatch(host):
        raise StoreError(
            "That is not a Neo4j address. Write it like bolt://localhost:7687 or neo4j+s://HOST, "
            "and name the database in NEO4J_DATABASE (database=)."
        )
    username, _, password = login.partition(":")
    return f"{scheme.lower()}://{host.removesuffix('/')}", (unquote(username), unquote(password))
