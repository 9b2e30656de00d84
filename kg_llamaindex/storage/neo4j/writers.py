"""Three ways to make a write all-or-nothing, by its size."""

from kg_llamaindex.storage.contract import Changes
from kg_llamaindex.storage.copying import copy_over
from kg_llamaindex.storage.neo4j.known import Known
from kg_llamaindex.storage.neo4j.layout import Space
from kg_llamaindex.storage.neo4j.reads import Reading, Run, Values
from kg_llamaindex.storage.neo4j.writes import Page, Writing

MOST_ROWS = 100_000
"""In one transaction, which then needs some 300 MB on the server. That is about 2,000 chunks."""


class OutgrownError(Exception):
    """The write has to be run again in the next way."""


class InOneStatement(Writing):
    """Reads with no lock, and holds back one page of additions, to send if no write came first."""

    def __init__(self, run: Run, known: Known) -> None:
        def reading(query: str, values: Values) -> list[list[object]]:
            if self.page:
                raise OutgrownError
            return run(query, values)

        super().__init__(reading, known)
        self.page: Page = {}

    def send(self, page: Page) -> None:
        if self.page or not self.is_additive:
            raise OutgrownError
        self.page = page


class InOneTransaction(Writing):
    """Gives up once it is too large. One batch of documents is never too large by itself."""

    _rows = 0

    def apply(self, changes: Changes) -> None:
        self._check_size()
        super().apply(changes)

    def delete_some(self) -> bool:
        self._check_size()
        return super().delete_some()

    def send(self, page: Page) -> None:
        self._rows += sum(map(len, page.values()))
        self._rows += sum(len(data) for _, data in page.get("records", ())) // 1000
        self._rows += 8 * len(page.get("unlinkKgEntity", []) + page.get("unlinkKgChunk", []))
        super().send(page)

    def _check_size(self) -> None:
        if self._rows > MOST_ROWS:
            raise OutgrownError


class BesideTheGraph(Writing):
    """Commits page by page to a copy in the spare space, which readers do not look at."""

    def __init__(self, run: Run, known: Known, spare: Space) -> None:
        super().__init__(run, known)
        self._spare = spare

    def apply(self, changes: Changes) -> None:
        if self.space != self._spare:
            copy_over(Reading(self._runner, dict(self.state)), self)
        super().apply(changes)

    def clear(self) -> None:
        self.space, self.state["space"] = self._spare, self._spare.key
        super().clear()
