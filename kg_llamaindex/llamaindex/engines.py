"""Builds retrievers and engines from an index's keyword options, ours or LlamaIndex's."""

import copy
import inspect
import logging
from collections.abc import Collection
from typing import Any

from llama_index.core import Settings
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.indices.property_graph import PGRetriever
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.schema import NodeWithScore, QueryBundle

from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError
from kg_llamaindex.llamaindex.claim_store import ClaimStore
from kg_llamaindex.llamaindex.query_engine import CitedQueryEngine
from kg_llamaindex.llamaindex.retriever import GraphRetriever
from kg_llamaindex.llamaindex.stepping import Stepper
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.query.answering import Answerer
from kg_llamaindex.query.citations import Citation
from kg_llamaindex.query.communities import Overview

logger = logging.getLogger(__name__)

RETRIEVER_OPTIONS = inspect.signature(GraphRetriever).parameters.keys() - {"store", "include_text"}
CHAT_OPTIONS = {*RETRIEVER_OPTIONS, "memory", "chat_history", "system_prompt", "steps"}
_HARMLESS = {"use_async", "verbose", "show_progress"}
_SYNTHESIZER_OPTIONS = inspect.signature(RetrieverQueryEngine.from_args).parameters.keys() - {
    *("retriever", "llm", "streaming", "node_postprocessors", "text_qa_template", "kwargs"),
    *("callback_manager", *_HARMLESS),
}


def retriever(store: ClaimStore, embedders: Embedders, options: dict[str, Any]) -> BaseRetriever:
    """Return a `GraphRetriever`, or with `sub_retrievers` LlamaIndex's own."""
    subs, include_text = options.pop("sub_retrievers", None), options.pop("include_text", True)
    options["callback_manager"] = options.get("callback_manager") or embedders.callbacks
    if subs is not None:
        if ours := sorted(options.keys() & RETRIEVER_OPTIONS - {"callback_manager"}):
            raise InputError(
                f"With sub_retrievers, {', '.join(ours)} would have no effect. "
                "Leave out one or the other."
            )
        # Each asynchronous query would run on a new event loop, and break the models' clients.
        return PGRetriever(subs, **{"use_async": False, **options})
    own = {"embed_model": embedders.embed_model, "request_timeout": embedders.timeout}
    own |= take(options, RETRIEVER_OPTIONS)
    if unused := sorted(options.keys() - _HARMLESS):
        logger.warning("These options apply only with sub_retrievers=: %s", ", ".join(unused))
    return GraphRetriever(store, include_text=include_text, **own)  # type: ignore[arg-type]


def query_engine(
    store: ClaimStore,
    embedders: Embedders,
    answerer: Answerer,
    whole_corpus: bool,
    options: dict[str, Any],
) -> BaseQueryEngine:
    """Return our engine, or LlamaIndex's where an option is one of its own."""
    chat: Chat = answerer.chat
    callbacks = options.get("callback_manager") or embedders.callbacks or Settings.callback_manager
    chat.report_to(callbacks)
    prompts, steps = take(options, ["text_qa_template"]), options.pop("steps", 0)
    if whole_corpus and (
        others := options.keys() - {"callback_manager", "doubted", "at", "filters"}
    ):
        raise InputError(f"Summaries cover everything, so leave out {', '.join(sorted(others))}.")
    is_stock = options.get("sub_retrievers") is not None or not options.get("include_text", True)
    is_stock = is_stock or bool(options.keys() & _SYNTHESIZER_OPTIONS)
    if steps and (is_stock or whole_corpus or steps < 0):
        raise InputError("steps is a number of tool calls, for the default engine alone.")
    if (steps or is_stock) and chat.budget and chat.budget.has_budget:
        raise InputError(
            "The calls of LlamaIndex's agent and engines cannot be held to a budget. "
            "Ask without steps, sub_retrievers or response_mode."
        )
    if is_stock:
        writing = prompts | take(options, {*_SYNTHESIZER_OPTIONS, "node_postprocessors"})
        found, model = retriever(store, embedders, options), chat.transport.for_llamaindex()
        return RetrieverQueryEngine.from_args(
            found, model, callback_manager=callbacks, streaming=answerer.streaming, **writing
        )
    graph = copy.copy(
        store.graph if options.get("doubted", True) else store.graph.without_doubted()
    )
    graph.embedders, day = embedders, options.get("at")
    graph = graph.at(day).where(options.get("filters"))
    passages = retriever(store, embedders, options)
    assert isinstance(passages, GraphRetriever)
    dated = (
        f"The facts are those that held on {day}, and undated ones. Answer as of then.\n"
        if day
        else ""
    )

    def gather(query: QueryBundle, room: int) -> tuple[list[NodeWithScore], list[Citation], str]:
        nodes, gathered = passages.gather(query, room - count_tokens(dated))
        return nodes, gathered.sources, dated + gathered.background

    overview = Overview(
        graph.backend,
        chat,
        chat.workers,
        keeps=not graph.is_view,
    )
    stepper = Stepper(graph, answerer, steps) if steps else None
    engine = CitedQueryEngine(overview if whole_corpus else gather, answerer, callbacks, stepper)
    engine.update_prompts({name: prompt for name, prompt in prompts.items() if prompt})
    return engine


def take(options: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Remove these options, and return them."""
    return {name: options.pop(name) for name in list(options) if name in names}
