"""A query engine whose answers cite their sources."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.response.schema import (
    RESPONSE_TYPE,
    AsyncStreamingResponse,
    Response,
    StreamingResponse,
)
from llama_index.core.callbacks import CallbackManager, CBEventType, EventPayload
from llama_index.core.prompts import BasePromptTemplate
from llama_index.core.prompts.mixin import PromptMixin
from llama_index.core.schema import QueryBundle

from kg_llamaindex.errors import InputError
from kg_llamaindex.llamaindex.stepping import Stepper
from kg_llamaindex.query.answering import USUAL_TEMPLATE, Answerer, Gather
from kg_llamaindex.query.searching import checked_question

_VARIABLES = {"text_qa_template": {"context_str", "query_str"}, "citation_template": {"mark"}}


class _Prompts(PromptMixin):
    """An answerer's prompts, under the names that LlamaIndex's synthesizers use."""

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    def _get_prompts(self) -> dict[str, BasePromptTemplate]:
        own = self._answerer.template or USUAL_TEMPLATE, self._answerer.instructions
        return dict(zip(_VARIABLES, own, strict=True))

    def _get_prompt_modules(self) -> dict[str, Any]:
        return {}

    def _update_prompts(self, prompts: dict[str, BasePromptTemplate]) -> None:
        for name, prompt in prompts.items():
            if name not in _VARIABLES:
                raise InputError(
                    f"This engine answers in one call, and has no {name}. Its prompts are "
                    f"{' and '.join(_VARIABLES)}. With response_mode=, LlamaIndex's own answers."
                )
            if not _VARIABLES[name] <= {
                *prompt.template_vars,
                *(prompt.template_var_mappings or ()),
            }:
                raise InputError(
                    f"{name} needs the variables {', '.join(sorted(_VARIABLES[name]))}."
                )
        self._answerer.template = prompts.get("text_qa_template", self._answerer.template)
        self._answerer.instructions = prompts.get("citation_template", self._answerer.instructions)


class CitedQueryEngine(BaseQueryEngine):
    """A response's metadata has its `citations` and `steps`, and says how the answer went.

    When it is streamed, they are filled in as the stream ends.
    """

    def __init__(
        self,
        gather: Gather,
        answerer: Answerer,
        callbacks: CallbackManager,
        stepper: Stepper | None = None,
    ) -> None:
        super().__init__(callbacks)
        self._stepper = stepper
        self._gather, self._answerer, self._prompts = gather, answerer, _Prompts(answerer)

    def _get_prompt_modules(self) -> dict[str, Any]:
        return {"response_synthesizer": self._prompts}

    def _update_prompts(self, prompts: dict[str, BasePromptTemplate]) -> None:
        self._prompts.update_prompts({key: p for key, p in prompts.items() if ":" not in key})

    def _query(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        question = checked_question(query_bundle.query_str)
        with self.callback_manager.event(
            CBEventType.QUERY, {EventPayload.QUERY_STR: question}
        ) as event:
            nodes, quotes, background = self._gather(query_bundle, self._answerer.room(question))
            metadata: dict[str, Any] = {"citations": [], "removed_citations": []}
            metadata |= {"supported": False, "truncated": False, "steps": []}
            pieces = (self._stepper or self._answerer).answer(
                question, quotes, background, metadata
            )
            response: RESPONSE_TYPE = (
                StreamingResponse(pieces, nodes, metadata)
                if self._answerer.streaming
                else Response("".join(pieces).strip(), nodes, metadata)
            )
            event.on_end({EventPayload.RESPONSE: response})
        return response

    async def _aquery(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        response = await asyncio.to_thread(self._query, query_bundle)
        if not isinstance(response, StreamingResponse):
            return response

        async def pieces() -> AsyncGenerator[str, None]:
            while (piece := await asyncio.to_thread(next, response.response_gen, None)) is not None:
                yield piece

        return AsyncStreamingResponse(pieces(), response.source_nodes, response.metadata)
