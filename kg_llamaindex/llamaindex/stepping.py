"""Lets the model look things up in the graph for a few steps before it answers."""

import json
import logging
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool

from kg_llamaindex.errors import InputError, KgError
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.providers import loop
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.thoughts import without_thoughts
from kg_llamaindex.query.answering import Answerer
from kg_llamaindex.query.citations import Citation, Citing, Marks
from kg_llamaindex.query.context import fact_sources, laid_out
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.lookup import ends_of, find_entities
from kg_llamaindex.tools import PATTERN_HELP, relations_of

logger = logging.getLogger(__name__)

_ROWS = 40
_CHARACTERS_A_STEP = 6000
_NO_MORE = "No more steps are allowed. Answer now."
_GUIDE = (
    "If the sources suffice, answer at once. For a whole list, a count, a total or a chain that "
    "they leave open, call the tools, at most {steps} times in all, before you give up. Never "
    "count or add yourself: use match. Say whether a list is complete in the graph. No match means "
    "unknown, not none. The graph's commonest relations: {relations}"
)


class Stepper:
    """Answers as an `Answerer` does, with up to `steps` tool calls through LlamaIndex's agent."""

    def __init__(self, graph: StoredGraph, answerer: Answerer, steps: int) -> None:
        self._graph, self._answerer, self._steps = graph, answerer, steps

    def answer(
        self, question: str, quotes: Sequence[Citation], background: str, metadata: dict[str, Any]
    ) -> Generator[str, None, None]:
        """Yield the answer. A model that cannot call tools answers in one call."""
        marks = Marks.absent_from(f"{question} {background} {laid_out(quotes, None)}")
        run = _Run(self._graph, list(quotes), marks, self._steps)
        llm = self._answerer.chat.transport.for_llamaindex()
        try:
            if not llm.metadata.is_function_calling_model:
                raise InputError("It cannot call tools.")
            guide = _GUIDE.format(steps=self._steps, relations=", ".join(relations_of(self._graph)))
            agent = FunctionAgent(
                tools=[
                    FunctionTool.from_defaults(run.match, description=PATTERN_HELP),
                    FunctionTool.from_defaults(run.search),
                ],
                llm=llm,
                system_prompt=f"{self._answerer.instructions.format(mark=marks.around(2))}\n\n{guide}",
                streaming=False,
            )

            async def asked() -> str:
                sources = f"Sources:\n{background}{laid_out(quotes, marks)}\n\nQuestion: {question}"
                return str(await agent.run(user_msg=sources, max_iterations=self._steps + 2))

            written = without_thoughts(loop.run(asked()), Request(()))
        except Exception as error:  # Each provider refuses tools in its own way.
            logger.warning("The model answers without further steps (%s).", type(error).__name__)
            metadata["steps"] = run.steps
            yield from self._answerer.answer(question, quotes, background, metadata)
            return
        metadata["steps"] = run.steps
        yield from self._answerer.cited([written], Citing(run.sources, question, marks), metadata)


class _Run:
    """The tools of one answer. What they find is numbered on, so that it can be cited."""

    def __init__(
        self, graph: StoredGraph, sources: list[Citation], marks: Marks, most: int
    ) -> None:
        self._graph, self.sources, self._marks, self._most = graph, sources, marks, most
        self.steps: list[dict[str, Any]] = []

    def match(self, pattern: str, select: str = "", sum_of: str = "") -> str:
        step = {"tool": "match", "pattern": pattern, "select": select, "sum_of": sum_of}
        if not self._begin(step):
            return _NO_MORE
        try:
            chosen = select.replace(",", " ").split()
            found = self._graph.match(pattern, select=chosen, sum_of=sum_of or None, limit=_ROWS)
        except KgError as error:
            self.steps[-1]["error"] = str(error)
            return str(error)
        figures = {key: value for key, value in found.items() if key not in ("rows", "truncated")}
        self.steps[-1] |= figures | {"complete": not found["truncated"]}
        edges = [edge for row in found["rows"] for edge in row["edges"]][: 2 * _ROWS]

        def cited(reader: Reader) -> list[Citation]:
            ends = find_entities(reader, {edge["source"] for edge in edges}).values()
            at_ends = {
                edge.key: edge for edge in reader.edges_at([e.key for own in ends for e in own])
            }
            ids = list(
                dict.fromkeys(at_ends[edge["id"]] for edge in edges if edge["id"] in at_ends)
            )
            return [
                one for group in fact_sources(reader, ids, ends_of(reader, ids)) for one in group
            ]

        groups = ({k: v for k, v in row.items() if k != "edges"} for row in found["rows"] if chosen)
        lines = [json.dumps(part, ensure_ascii=False) for part in (self.steps[-1], *groups)]
        return "\n".join([*lines, self._shown(self._graph.backend.read(cited))])

    def search(self, question: str) -> str:
        """Find the facts and passages that bear on a further question, such as the next hop."""
        if not self._begin({"tool": "search", "question": question}):
            return _NO_MORE
        found = self._graph.context(question, max_characters=_CHARACTERS_A_STEP)
        return self._shown([Citation(**source) for source in found["sources"]]) or "Nothing."

    def _begin(self, step: dict[str, Any]) -> bool:
        if is_allowed := len(self.steps) < self._most:
            self.steps.append({key: value for key, value in step.items() if value})
        return is_allowed

    def _shown(self, found: Sequence[Citation]) -> str:
        first = len(self.sources) + 1
        numbered = [replace(source, number=number) for number, source in enumerate(found, first)]
        self.sources += numbered
        return laid_out(numbered, self._marks)
