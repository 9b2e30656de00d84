"""The index: LlamaIndex's interface to a `StoredGraph`, and to the work that needs a model."""

import asyncio
import copy
import logging
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from llama_index.core import PropertyGraphIndex, StorageContext
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine
from llama_index.core.chat_engine.types import BaseChatEngine, ChatMode
from llama_index.core.data_structs.data_structs import IndexLPG
from llama_index.core.data_structs.registry import INDEX_STRUCT_TYPE_TO_INDEX_STRUCT_CLASS
from llama_index.core.indices.base import BaseIndex
from llama_index.core.indices.property_graph import BasePGRetriever
from llama_index.core.indices.registry import INDEX_STRUCT_TYPE_TO_INDEX_CLASS
from llama_index.core.llms import LLM
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.schema import BaseNode, Document, TransformComponent
from llama_index.core.storage.docstore import BaseDocumentStore, SimpleDocumentStore
from llama_index.core.storage.docstore.types import RefDocInfo
from llama_index.core.tools import FunctionTool

from kg_llamaindex.claims import Failure
from kg_llamaindex.derivation.refiltering import Difference, Rules, Schema, functions_in
from kg_llamaindex.documents.files import read_records
from kg_llamaindex.embedders import Embedders
from kg_llamaindex.errors import InputError
from kg_llamaindex.evaluation import studies
from kg_llamaindex.evaluation.comparer import Live
from kg_llamaindex.evaluation.comparison import Comparison
from kg_llamaindex.evaluation.configuration import Configuration
from kg_llamaindex.extraction.extractor import StrategyName
from kg_llamaindex.graph import StoredGraph
from kg_llamaindex.ingestion import intake
from kg_llamaindex.ingestion.builder import Build, Options
from kg_llamaindex.ingestion.hooks import Hook
from kg_llamaindex.ingestion.progress import Listener, Progress, progress_bar
from kg_llamaindex.ingestion.report import Estimate, Report, log_trouble
from kg_llamaindex.ingestion.rereading import recalled
from kg_llamaindex.ingestion.setup import Setup, open_stages
from kg_llamaindex.ingestion.transforming import Transformer
from kg_llamaindex.llamaindex import adoption, engines
from kg_llamaindex.llamaindex.chat_engine import CitedChatEngine
from kg_llamaindex.llamaindex.components import ContentSplitter, sorted_steps, with_extractors
from kg_llamaindex.llamaindex.delegation import cancelled, in_a_thread, of_graph, with_options_of
from kg_llamaindex.llamaindex.opening_stores import Bookmark, Store, open_store
from kg_llamaindex.llamaindex.options import IndexOptions, OpenOptions
from kg_llamaindex.providers.models import Models
from kg_llamaindex.providers.prices import Price
from kg_llamaindex.providers.specs import NO_EMBEDDER, Effort, Tuning
from kg_llamaindex.providers.usage import Meter, Usage
from kg_llamaindex.query.answering import Answerer
from kg_llamaindex.query.filters import Where
from kg_llamaindex.query.text_to_cypher import answer_with_cypher
from kg_llamaindex.results import CypherResult
from kg_llamaindex.review import runs
from kg_llamaindex.review.curator import Curation
from kg_llamaindex.review.duplicates import Resolution
from kg_llamaindex.review.verifying import Verification, Verifier
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.locations import DEFAULT_PATH
from kg_llamaindex.tools import tools_of

logger = logging.getLogger(__name__)

Documents = Iterable[BaseNode | Failure]


class EvidenceGraphIndex(PropertyGraphIndex):
    """A `PropertyGraphIndex` in which every edge cites its source and every dropped fact says why.

    `property_graph_store` is a store, a file's path or a server's address. `rules` is False for
    types alone, or a list of functions to apply after the schema's rules. Whatever is left out is
    taken from the store, and then from the defaults. Opening writes nothing and calls no model.
    """

    def __init__(
        self,
        nodes: Sequence[BaseNode] | None = None,
        *,
        schema: Schema = None,
        rules: Rules = None,
        hooks: Sequence[Hook] | None = None,
        llm: LLM | str | None = None,
        embed_model: BaseEmbedding | str | None = None,
        property_graph_store: Store | None = None,
        namespace: str | None = None,
        kg_extractors: Sequence[TransformComponent] | None = None,
        strategy: StrategyName = "auto",
        known_entities: Sequence[Mapping[str, Any]] | None = None,
        context: str | None = None,
        chunk_size: int | None = None,
        num_workers: int | None = None,
        ray: bool | str = False,
        fallback_llm: LLM | str | None = None,
        effort: Effort | None = None,
        request_timeout: float | None = None,
        dimensions: int | None = None,
        on_event: Listener | None = None,
        show_progress: bool = False,
        embed_kg_nodes: bool = True,
        transformations: Sequence[TransformComponent] | None = None,
        storage_context: StorageContext | None = None,
        callback_manager: CallbackManager | None = None,
        use_async: bool = True,
        vector_store: None = None,
        index_struct: Bookmark | None = None,
    ) -> None:
        if vector_store is not None:
            raise InputError("Vectors are kept in the graph's own store. Leave out vector_store.")
        tuning, embedder = (
            Tuning(effort, request_timeout),
            embed_model if embed_kg_nodes else NO_EMBEDDER,
        )
        models = self._models = Models(llm, fallback_llm, tuning, num_workers, callback_manager)
        embedders = Embedders(embedder, dimensions, request_timeout, callback_manager)
        loaded = GraphSchema.load(schema) if schema else None
        self._steps, extractors = sorted_steps(transformations, kg_extractors)
        setup = Setup(
            models, embedders, loaded, rules, hooks, strategy, known_entities, context, chunk_size
        )
        setup = self._setup = with_extractors(setup, extractors)

        store = self._store = open_store(
            property_graph_store, namespace, storage_context, index_struct
        )
        if setup.rules is None and store.graph.rules:
            setup.rules = store.graph.rules
        self._backend, functions = store.graph.backend, functions_in(setup.rules)
        store.graph.rules = functions or store.graph.rules
        self.graph = StoredGraph(self._backend, rules=functions)
        self.graph.embedders, setup.stages = embedders, open_stages(ray)
        self._on_event = on_event
        self.last_report: Report | None = None

        # PropertyGraphIndex's own constructor would only open default models that are not wanted.
        # A caller's context may serve other graphs too, so each index has its own view of it.
        held = copy.copy(storage_context) if storage_context else StorageContext.from_defaults()
        held.property_graph_store = store
        BaseIndex.__init__(
            self,
            index_struct=index_struct
            or Bookmark(location=self.graph.location, namespace=store.namespace),
            storage_context=held,
            callback_manager=callback_manager,
            transformations=list(self._steps) or [ContentSplitter()],
            show_progress=show_progress,
        )
        if nodes:
            self.insert_nodes(nodes)

    @classmethod
    @with_options_of(__init__)
    def from_existing(  # type: ignore[override]
        cls, property_graph_store: Store = DEFAULT_PATH, **options: Unpack[OpenOptions]
    ) -> Self:
        """Open a store, which remembers its schema, rules and embedding model."""
        return cls(property_graph_store=property_graph_store, **options)

    @classmethod
    @with_options_of(__init__)
    def from_documents(  # type: ignore[override]
        cls, documents: Iterable[Document], **options: Unpack[IndexOptions]
    ) -> Self:
        """Open a store and insert documents. `last_report` says what happened."""
        index = cls(**options)
        index.insert_documents(documents)
        return index

    @classmethod
    @with_options_of(__init__)
    async def afrom_documents(
        cls, documents: Iterable[Document], **options: Unpack[IndexOptions]
    ) -> Self:
        """Like `from_documents`, without blocking the event loop."""
        index = await asyncio.to_thread(lambda: cls(**options))
        await index.ainsert_documents(documents)
        return index

    def close(self) -> None:
        """Release the store's connections, and Ray if this index started it."""
        self._setup.stages.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def limit_spending(
        self,
        *,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
    ) -> None:
        """Hold all builds, reviews and cited answers from now on to one budget."""
        budget = Meter(max_tokens=max_tokens, max_cost=max_cost, price=price)
        for model in self._models.chat(with_fallback=True).transports if max_cost else ():
            budget.require_price(model.name, model.price)
        self._models.budget = budget

    @property
    def spent(self) -> Usage:
        """What those have used since the index was opened, or since `limit_spending`."""
        return self._models.budget.usage

    # Documents

    def insert_documents(
        self,
        documents: Documents,
        *,
        prune: bool | Path = False,
        rebuild: bool = False,
        reextract: bool = False,
        root: str | Path | None = None,
        paths: Sequence[str | Path] | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
        on_event: Listener | None = None,
        stop: threading.Event | None = None,
    ) -> Report:
        """Extract from documents, read as they are needed. Unchanged chunks cost nothing.

        `prune` also removes documents whose files are gone from `paths`, by default the folders
        of those given. Relative file paths count from `root`, which may be given as `prune` too.
        `rebuild` replaces the namespace, unless it fails. `reextract` sets aside the stored claims
        of these documents alone. `max_tokens` and `max_cost` stop the run cleanly. `price` is
        dollars for a million tokens of input, and of output. Setting `stop` ends the run as a spent
        budget does. `on_event` hears of this run alone.
        """
        meter = self._models.meter(max_tokens, max_cost, price)
        meter.stopping = stop or cancelled.get() or meter.stopping
        options = Options(True, prune, rebuild, reextract, root, paths)
        return self._run(
            self._sources(intake.with_stable_ids(documents)), documents, options, meter, on_event
        )

    def estimate(
        self,
        documents: Documents,
        *,
        prune: bool | Path = False,
        rebuild: bool = False,
        reextract: bool = False,
        root: str | Path | None = None,
        paths: Sequence[str | Path] | None = None,
        price: Price | None = None,
    ) -> Estimate:
        """Say what `insert_documents` would do and cost, with no model call and no write."""
        sources = self._sources(intake.with_stable_ids(documents), is_dry=True)
        options = Options(True, prune, rebuild, reextract, root, paths)
        meter = self._models.meter(price=price, is_dry=True)
        return Build(self.graph, self._setup, sources, meter, options).estimate()

    def read_files(
        self, files: Iterable[Path], *, root: Path | None = None, reread: bool = False
    ) -> Iterator[Document | Failure]:
        """Yield the documents in files, read on Ray if the index has it.

        A file whose bytes are as they were gives its stored text, unless `reread` is set.
        """
        recall = (lambda *_: None) if reread else partial(recalled, self.graph.backend)
        return self._setup.stages.read_files(files, root, recall)

    def import_records(
        self, items: Iterable[Mapping[str, Any]] | Path, *, rebuild: bool = False
    ) -> Report:
        """Add documents whose facts were extracted elsewhere: records, or a JSON Lines file."""
        placed = read_records(items) if isinstance(items, Path) else intake.numbered(items)
        return self._run(
            intake.record_sources(placed), items, Options(extract=False, rebuild=rebuild)
        )

    def adopt(self, source: str | Path | None = None) -> adoption.Adoption:
        """Take over a stock graph in Neo4j, by default on this server, or in a `persist_dir`."""
        return adoption.adopt(self.graph, source, self._setup.schema)

    def insert(self, /, document: Document, **insert_kwargs: Any) -> Report:  # type: ignore[override]
        """Add or replace one document."""
        _unused(insert_kwargs)
        named = intake.with_stable_ids([document], whole_files=False)
        return self._run(self._sources(named), [document], Options())

    def insert_nodes(self, /, nodes: Sequence[BaseNode], **insert_kwargs: Any) -> None:
        """Add nodes as the chunks of their documents. A node with no document stands for one."""
        _unused(insert_kwargs)
        self._run(intake.node_sources(nodes, self._backend), None, Options())

    def build_index_from_nodes(self, nodes: Sequence[BaseNode], **build_kwargs: Any) -> IndexLPG:
        """Insert nodes."""
        self.insert_nodes(nodes, **build_kwargs)
        return self.index_struct

    def update_ref_doc(self, /, document: Document, **update_kwargs: Any) -> None:
        """Replace a document, keeping the claims of its unchanged chunks."""
        self.refresh_ref_docs([document], **update_kwargs)

    def refresh_ref_docs(
        self, /, documents: Sequence[Document], **update_kwargs: Any
    ) -> list[bool]:
        """Insert documents, and tell which were new, changed or unfinished."""
        _unused(update_kwargs)
        report = self.insert_documents(documents)
        written = {*report.added, *report.updated}
        return [document.id_ in written for document in documents]

    def delete_ref_doc(
        self, /, ref_doc_id: str, delete_from_docstore: bool = False, **delete_kwargs: Any
    ) -> None:
        """Remove a document with its text. A fact goes with its last evidence."""
        _unused(delete_kwargs)
        self.graph.remove_documents([ref_doc_id])

    def delete_nodes(
        self, /, node_ids: list[str], delete_from_docstore: bool = False, **delete_kwargs: Any
    ) -> None:
        """Remove entities, or all the chunks of documents."""
        _unused(delete_kwargs)
        self._store.delete(ids=node_ids)

    @property
    def ref_doc_info(self) -> dict[str, RefDocInfo]:
        """Each document's chunk ids and metadata."""
        return {
            row["id"]: RefDocInfo(row["chunks"], row["metadata"]) for row in self.graph.documents()
        }

    @property
    def docstore(self) -> BaseDocumentStore:
        """A copy of the chunks as they are now, as for a BM25 retriever."""
        copy, ids = (
            SimpleDocumentStore(),
            [c for row in self.graph.documents() for c in row["chunks"]],
        )
        copy.add_documents(self._store.get_llama_nodes(ids))
        return copy

    @property
    def vector_store(self) -> None:
        """None, as vectors are kept in the graph's own store."""
        return None

    # Questions

    def as_retriever(
        self,
        sub_retrievers: list[BasePGRetriever] | None = None,
        include_text: bool = True,
        **options: Any,
    ) -> BaseRetriever:
        """Return a `GraphRetriever`, which takes the options."""
        options |= {"sub_retrievers": sub_retrievers, "include_text": include_text}
        return engines.retriever(self._store, self.graph.embedders, options)

    def as_query_engine(
        self,
        llm: LLM | str | None = None,
        *,
        streaming: bool = False,
        whole_corpus: bool = False,
        **options: Any,
    ) -> BaseQueryEngine:
        """Return an engine whose answers cite their sources. The options are the retriever's.

        With `steps`, the model may first call tools that many times. With `whole_corpus`, it
        answers from summaries of the graph's communities. With
        `sub_retrievers`, or an option like `response_mode`, LlamaIndex's own engine answers.
        """
        answerer = Answerer(self._models.chat(llm), streaming)
        return engines.query_engine(
            self._store, self.graph.embedders, answerer, whole_corpus, options
        )

    def as_chat_engine(
        self, chat_mode: ChatMode = ChatMode.BEST, llm: Any = None, **options: Any
    ) -> BaseChatEngine:
        """Return an engine that cites its sources, or for another mode one of LlamaIndex's."""
        chat = self._models.chat(llm)
        model = chat.transport.for_llamaindex()
        if chat_mode == ChatMode.BEST and options.keys() <= engines.CHAT_OPTIONS:
            own = engines.take(options, ("memory", "chat_history", "system_prompt"))
            memory = own.get("memory") or ChatMemoryBuffer.from_defaults(
                own.get("chat_history"), token_limit=chat.transport.window // 2
            )
            engine = partial(self.as_query_engine, llm, **options)
            return CitedChatEngine(
                lambda streaming: engine(streaming=streaming),
                chat,
                memory,
                own.get("system_prompt"),
            )
        if chat_mode not in (ChatMode.BEST, ChatMode.CONDENSE_PLUS_CONTEXT, ChatMode.CONTEXT):
            return super().as_chat_engine(chat_mode, model, **options)
        found = self.as_retriever(
            **engines.take(options, {*engines.RETRIEVER_OPTIONS, "sub_retrievers"})
        )
        kind = ContextChatEngine if chat_mode == ChatMode.CONTEXT else CondensePlusContextChatEngine
        return kind.from_defaults(found, llm=model, **options)

    def as_tools(self, *, filters: Where = None) -> list[FunctionTool]:
        """Return read-only tools for an agent. With `filters`, they see those documents alone."""
        return [FunctionTool.from_defaults(tool) for tool in tools_of(self.graph.where(filters))]

    def text_to_cypher(
        self,
        question: str,
        *,
        llm: LLM | str | None = None,
        max_rows: int = 1000,
        timeout: float = 10,
    ) -> CypherResult:
        """Have a model write the query, with one attempt at repair. Returns what `cypher` does."""
        self.graph.require_cypher()
        return answer_with_cypher(
            question,
            self._store.get_schema_str(),
            self._models.chat(llm).asker(),
            lambda query: self.graph.cypher(query, max_rows=max_rows, timeout=timeout),
        )

    # Review and evaluation

    def refilter(
        self, schema: Schema = None, *, rules: Rules = None, dry_run: bool = False
    ) -> Difference:
        """Judge the stored claims again, with no language model, and return what changes.

        What is left out is as the index was opened. `rules=True` means the schema's rules alone.
        """
        setup = self._setup
        loaded = GraphSchema.load(schema) if schema else setup.schema
        rules = setup.rules if rules is None else rules
        change = self.graph.refilter(loaded, rules=rules, dry_run=dry_run)
        if not dry_run:
            setup.schema, setup.rules, self._store.graph.rules = loaded, rules, self.graph.rules
        return change

    def resolve(
        self, *, llm: LLM | str | None = None, dry_run: bool = False, all_names: bool = False
    ) -> Resolution:
        """Merge duplicates across documents, and list doubtful pairs. An `llm` settles those.

        In a large graph, only names that changed since the last run are compared, or `all_names`.
        """
        judge = None if llm is None else self._models.chat(llm)
        return runs.resolve(self.graph, judge, self._models.meter(), dry_run, all_names)

    def verify(
        self,
        *,
        llm: LLM | str | None = None,
        all_claims: bool = False,
        dry_run: bool = False,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
    ) -> Verification:
        """Have a model confirm or reject each doubted claim, or with `all_claims` each kept one.

        A claim that has a verdict is not read again. The budget is as for `insert_documents`.
        """
        meter = self._models.meter(max_tokens, max_cost, price, is_dry=dry_run)
        meter.stopping = cancelled.get() or meter.stopping
        return Verifier(self.graph, self._models.chat(llm), meter).run(all_claims, dry_run)

    def curate(
        self, *, llm: LLM | str | None = None, min_chunks: int = 1, max_tokens: int | None = None
    ) -> Curation:
        """Have a model settle duplicates, describe entities, label edges and propose relations.

        What is done and unchanged is not asked again. `max_tokens` stops the run cleanly.
        """
        chat = self._models.chat(llm, with_fallback=True)
        return runs.curate(
            self.graph, chat, self._models.meter(max_tokens), min_chunks, self._listeners()
        )

    def compare(
        self,
        configurations: Sequence[Configuration] = (),
        *,
        live: bool = False,
        gold: studies.Records | None = None,
        questions: studies.Records | None = None,
        sample: int | None = None,
        top_k: int = 5,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
    ) -> Comparison:
        """Compare strict, loose, typed and typed+rules, and any further `configurations`.

        The stored claims are replayed, unless `live` extracts again. `gold` and `questions` are
        records or a JSON Lines file. `sample` is a number of documents, those with gold first.
        """
        meter = self._models.meter(max_tokens, max_cost, price)
        again = Live(self._models, self._setup.strategy, meter) if live else None
        return studies.compare(
            self.graph, self._setup, configurations, again, gold, questions, sample, top_k
        )

    def suggest_schema(
        self,
        documents: Documents | None = None,
        *,
        max_chunks: int = 40,
        min_count: int | None = None,
    ) -> str:
        """Return a schema as YAML to review.

        With `documents`, a model reads up to `max_chunks` of them for a draft, or for additions to
        the schema that the index was opened with. Without, the stored claims propose additions.
        """
        return studies.suggest_schema(self.graph, self._setup, documents, max_chunks, min_count)

    def copy_to(self, store: Store, *, namespace: str | None = None, replace: bool = False) -> None:
        """Copy the namespace with its claims, decisions and replies. No model is called.

        A store given by path or address gets this namespace's name, unless another is given.
        """
        target = store if isinstance(store, str | Path) else open_store(store, namespace).graph
        self.graph.copy_to(target, namespace=namespace, replace=replace)

    # The stored graph's own methods

    @property
    def schema(self) -> GraphSchema:
        """The schema that the stored graph follows."""
        return self.graph.schema

    stats = of_graph(StoredGraph.stats)
    neighbours = of_graph(StoredGraph.neighbours)
    paths = of_graph(StoredGraph.paths)
    why = of_graph(StoredGraph.why)
    check = of_graph(StoredGraph.check)
    cypher = of_graph(StoredGraph.cypher)
    export = of_graph(StoredGraph.export)
    to_networkx = of_graph(StoredGraph.to_networkx)
    view = of_graph(StoredGraph.view)
    remove_documents = of_graph(StoredGraph.remove_documents)
    merge = of_graph(StoredGraph.merge)
    unmerge = of_graph(StoredGraph.unmerge)
    never_merge = of_graph(StoredGraph.never_merge)
    match = of_graph(StoredGraph.match)
    context = of_graph(StoredGraph.context)
    timeline = of_graph(StoredGraph.timeline)
    good_law = of_graph(StoredGraph.good_law)
    accept = of_graph(StoredGraph.accept)
    reject = of_graph(StoredGraph.reject)
    add = of_graph(StoredGraph.add)
    undo = of_graph(StoredGraph.undo)
    read_verdicts = of_graph(StoredGraph.read_verdicts)
    decisions = of_graph(StoredGraph.decisions)
    set_decisions = of_graph(StoredGraph.set_decisions)

    # Async forms. Cancelling one that inserts stops its run.

    ainsert_documents = in_a_thread(insert_documents)
    ainsert = in_a_thread(insert)  # type: ignore[arg-type]
    ainsert_nodes = in_a_thread(insert_nodes)
    aupdate_ref_doc = in_a_thread(update_ref_doc)
    arefresh_ref_docs = in_a_thread(refresh_ref_docs)
    aestimate = in_a_thread(estimate)
    aimport_records = in_a_thread(import_records)
    aadopt = in_a_thread(adopt)
    adelete_ref_doc = in_a_thread(delete_ref_doc)
    adelete_nodes = in_a_thread(delete_nodes)
    aremove_documents = in_a_thread(remove_documents)
    arefilter = in_a_thread(refilter)
    aresolve = in_a_thread(resolve)
    averify = in_a_thread(verify)
    acurate = in_a_thread(curate)
    acompare = in_a_thread(compare)
    asuggest_schema = in_a_thread(suggest_schema)
    atext_to_cypher = in_a_thread(text_to_cypher)
    amerge = in_a_thread(merge)
    aunmerge = in_a_thread(unmerge)
    anever_merge = in_a_thread(never_merge)
    aaccept = in_a_thread(accept)
    areject = in_a_thread(reject)
    aadd = in_a_thread(add)
    aundo = in_a_thread(undo)
    aread_verdicts = in_a_thread(read_verdicts)
    aset_decisions = in_a_thread(set_decisions)
    acopy_to = in_a_thread(copy_to)
    aexport = in_a_thread(export)

    def _sources(self, documents: Documents, is_dry: bool = False) -> intake.Sources:
        replies, size = self._backend.replies, self._setup.chunk_size
        transformer = Transformer(self._steps, replies, size, is_dry) if self._steps else None
        return intake.document_sources(documents, transformer)

    def _listeners(self) -> list[Listener]:
        return list(filter(None, [self._on_event, progress_bar() if self._show_progress else None]))

    def _run(
        self,
        sources: intake.Sources,
        given: object,
        options: Options,
        meter: Meter | None = None,
        on_event: Listener | None = None,
    ) -> Report:
        listeners = [*self._listeners(), *filter(None, [on_event])]
        progress = Progress(listeners, len(given) if isinstance(given, Sized) else None)
        self.last_report = progress.report
        if meter is None:
            meter = self._models.meter()
            meter.stopping = cancelled.get() or meter.stopping
        with self._callback_manager.as_trace("insert"), self._backend.writing():
            Build(self.graph, self._setup, sources, meter, options).run(progress)
        log_trouble(progress.report)
        return progress.report


def _unused(options: Mapping[str, Any]) -> None:
    if options:
        logger.warning("These options have no effect on this index: %s", ", ".join(options))


# So that load_index_from_storage gives this index, and not a stock one with nothing in it.
INDEX_STRUCT_TYPE_TO_INDEX_STRUCT_CLASS[Bookmark.get_type()] = Bookmark
INDEX_STRUCT_TYPE_TO_INDEX_CLASS[Bookmark.get_type()] = EvidenceGraphIndex
