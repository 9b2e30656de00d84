"""The index's methods that search and answer."""

import inspect
import logging
from collections.abc import Collection
from functools import partial
from typing import Any

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine
from llama_index.core.chat_engine.types import BaseChatEngine, ChatMode
from llama_index.core.indices.property_graph import BasePGRetriever, PGRetriever
from llama_index.core.llms import LLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.schema import NodeWithScore, QueryBundle

from kg_llamaindex.errors import InputError
from kg_llamaindex.index.core import IndexCore
from kg_llamaindex.retrieval.answering import CitedQueryEngine
from kg_llamaindex.retrieval.citations import Citation
from kg_llamaindex.retrieval.communities import Overview
from kg_llamaindex.retrieval.context import choose_quotes
from kg_llamaindex.retrieval.retriever import GraphRetriever

logger = logging.getLogger(__name__)

_RETRIEVER_OPTIONS = inspect.signature(GraphRetriever).parameters.keys() - {"store", "include_text"}
_HARMLESS = {"use_async", "verbose", "show_progress"}
_SYNTHESIZER_OPTIONS = inspect.signature(RetrieverQueryEngine.from_args).parameters.keys() - {
    *("retriever", "llm", "streaming", "node_postprocessors", "kwargs"),
    *_HARMLESS,
}


class QueryingIndex(IndexCore):
    """With `sub_retrievers`, or an option like `response_mode`, LlamaIndex's engine answers."""

    def as_retriever(
        self,
        sub_retrievers: list[BasePGRetriever] | None = None,
        include_text: bool = True,
        **options: Any,
    ) -> BaseRetriever:
        """Return a `GraphRetriever`, which takes the options."""
        if sub_retrievers is not None:
            if ours := sorted(options.keys() & _RETRIEVER_OPTIONS):
                raise InputError(
                    f"With sub_retrievers, {', '.join(ours)} would have no effect. "
                    "Leave out one or the other."
                )
            # Each asynchronous query would run on a new event loop, and break the models' clients.
            return PGRetriever(sub_retrievers, **{"use_async": False, **options})
        own = _take(options, _RETRIEVER_OPTIONS)
        own.setdefault("embed_model", self._models.embed_model)
        own.setdefault("request_timeout", self._models.tuning.timeout)
        if unused := sorted(options.keys() - _HARMLESS):
            logger.warning("These options apply only with sub_retrievers=: %s", ", ".join(unused))
        return GraphRetriever(self._store, include_text=include_text, **own)

    def as_query_engine(
        self,
        llm: LLM | str | None = None,
        *,
        streaming: bool = False,
        whole_corpus: bool = False,
        **options: Any,
    ) -> BaseQueryEngine:
        """Return an engine whose answers cite their sources. The options are the retriever's.

        With `whole_corpus`, it answers from summaries of the graph's communities.
        """
        if whole_corpus and options:
            raise InputError(f"Summaries cover everything, so leave out {', '.join(options)}.")
        chat = self._models.chat(llm)
        if whole_corpus:
            return CitedQueryEngine(
                Overview(self._backend, chat, chat.workers), chat, streaming=streaming
            )
        is_stock = options.get("sub_retrievers") is not None or not options.get(
            "include_text", True
        )
        if is_stock or options.keys() & _SYNTHESIZER_OPTIONS:
            writing = _take(options, {*_SYNTHESIZER_OPTIONS, "node_postprocessors"})
            retriever = self.as_retriever(**options)
            model = chat.transport.for_llamaindex()
            return RetrieverQueryEngine.from_args(retriever, model, streaming=streaming, **writing)
        retriever = self.as_retriever(**options)

        def gather(
            query: QueryBundle, room: int
        ) -> tuple[list[NodeWithScore], list[Citation], str]:
            nodes = retriever.retrieve(query)
            choose = partial(choose_quotes, question=query.query_str, nodes=nodes, room=room)
            return nodes, self._backend.read(choose), ""

        return CitedQueryEngine(gather, chat, streaming=streaming)

    def as_chat_engine(
        self, chat_mode: ChatMode = ChatMode.BEST, llm: Any = None, **options: Any
    ) -> BaseChatEngine:
        """Return one of LlamaIndex's chat engines, with the index's model by default."""
        model = self._models.chat(llm).transport.for_llamaindex()
        if chat_mode in (ChatMode.BEST, ChatMode.CONDENSE_PLUS_CONTEXT, ChatMode.CONTEXT):
            retriever = self.as_retriever(**_take(options, {*_RETRIEVER_OPTIONS, "sub_retrievers"}))
            kind = (
                ContextChatEngine
                if chat_mode == ChatMode.CONTEXT
                else CondensePlusContextChatEngine
            )
            return kind.from_defaults(retriever, llm=model, **options)
        return super().as_chat_engine(chat_mode, model, **options)


def _take(options: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in list(options) if name in names}
