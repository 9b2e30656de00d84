"""Extracts documents again for a comparison. Each chunk's result is kept in the reply cache."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import msgspec
from llama_index.core.callbacks import CallbackManager, TokenCountingHandler
from llama_index.core.llms import LLM
from llama_index.core.schema import TextNode
from msgspec.structs import replace

from kg_llamaindex.claims import Code, Data, Extraction, Mention, Objection, Source
from kg_llamaindex.documents.sources import title_of
from kg_llamaindex.errors import ReplyError, StoppedError
from kg_llamaindex.evaluation.stock import Stock
from kg_llamaindex.extraction.briefing import Briefing, briefing
from kg_llamaindex.extraction.extractor import Extractor
from kg_llamaindex.extraction.items import new_claim, read_mention
from kg_llamaindex.extraction.nodes import graph_of
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.keys import digest
from kg_llamaindex.providers import loop
from kg_llamaindex.providers.cache import ReplyCache, held
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Ask
from kg_llamaindex.providers.retry import Retrier
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.records import encode


class Spent(Data, frozen=True):
    """What extraction took when it ran. `seconds` adds up the time that each chunk waited."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    def __add__(self, other: "Spent") -> "Spent":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Spent(*(round(one + two, 3) for one, two in pairs))


class _Attempt(Data, frozen=True):
    extraction: Extraction
    spent: Spent


class Asking(NamedTuple):
    """What one chunk's requests are counted by, and where their replies are kept.

    They are kept apart from a build's, whose replies would make a live run no extraction at all.
    """

    meter: Meter
    replies: ReplyCache
    document: str

    def of(self, chat: Chat) -> Ask:
        """Return a function that asks this model."""
        return chat.asker(self.meter, self, self.document)

    def get(self, request: str, document: str) -> str | None:
        return self.replies.get(digest("compared", request), document)

    def put(self, request: str, document: str, reply: str) -> None:
        self.replies.put(digest("compared", request), document, reply)


class Method(Protocol):
    """A way to extract. Equal keys ask a model the same."""

    @property
    def key(self) -> str: ...

    def extract(self, text: str, about: Briefing, asking: Asking) -> Extraction:
        """Return a chunk's claims. Raise `ReplyError` if a later try might do better."""


@dataclass(frozen=True)
class OurMethod:
    """Extraction as a build does it."""

    extractor: Extractor

    @property
    def key(self) -> str:
        extractor = self.extractor
        asked = extractor.schema.model_dump_json(exclude={"name", "rules", "patterns"})
        return digest(extractor.chat.transport.key, extractor.strategy, extractor.recipe, asked)

    def extract(self, text: str, about: Briefing, asking: Asking) -> Extraction:
        extraction = self.extractor.extract(text, about, asking.of(self.extractor.chat))
        if extraction.failure:
            raise ReplyError(extraction.failure)
        return extraction


class StockMethod:
    """The unmodified stock extractor, on a model that notes what passes through it."""

    def __init__(self, stock: Stock, chat: Chat) -> None:
        self._stock, self._transport = stock, chat.transport
        self._retrier = Retrier(1 if chat.is_local else chat.concurrency, chat.transport.name)
        self._llm = chat.transport.vendor.prepared(chat.transport.for_llamaindex())
        self._extractor = stock.extractor(self._llm)
        shape = self._extractor.kg_schema_cls.model_json_schema()
        asked = [stock.strict, shape, stock.schema.patterns, self._extractor.max_triplets_per_chunk]
        self.key = digest(self._transport.key, encode(asked))

    def extract(self, text: str, about: Briefing, asking: Asking) -> Extraction:
        return self._retrier.run(lambda: self._once(text, asking.meter), asking.meter)

    def _once(self, text: str, meter: Meter) -> Extraction:
        witness = _Witness(self._llm)
        extractor = self._extractor.model_copy(update={"llm": witness})
        try:
            [node] = loop.run(extractor.acall([TextNode(text=text)]))
        except Exception as error:
            if isinstance(error, ValueError) and any(call.completion for call in witness.calls):
                # The stock extractor does not try again, so this is its result.
                return Extraction(failure="The reply was cut short, or is not the JSON asked for.")
            fault = self._transport.fault(error)
            raise fault from fault.__cause__
        finally:
            for call in witness.calls:
                counts = call.prompt_token_count, call.completion_token_count
                meter.record(self._transport.price, *counts)
        entities, relations = graph_of(node)
        ends = zip(entities[::2], relations, entities[1::2], strict=True)
        kept = {(s.name, s.label, r.label, t.name, t.label) for s, r, t in ends}
        return self._claims(text, witness.triplets, kept)

    def _claims(self, text: str, triplets: Sequence[Any], kept: set[Any]) -> Extraction:
        mentions, claims, grounder = list[Mention](), [], Grounder(text)
        for triplet in triplets:
            one, label, other = triplet.subject, triplet.relation.type, triplet.object
            ends = [read_mention(end.model_dump(), needs_type=False) for end in (one, other)]
            defect = None
            if (one.name, one.type, label, other.name, other.type) not in kept:
                unknown = Objection(Code.DROPPED, "The stock extractor dropped it.")
                defect = self._stock.objection(ends[0], label, ends[1]) or unknown
            span = None if ends[0].defect or ends[1].defect else grounder.locate(ends[0], ends[1])
            at, spans = len(mentions), (span,) if span else ()
            claims.append(replace(new_claim(at, label, at + 1, spans=spans), defect=defect))
            mentions += ends
        return Extraction(tuple(mentions), tuple(claims))


class _Witness:
    """Passes one chunk's request on unchanged, and keeps the triplets and the token counts."""

    def __init__(self, llm: LLM) -> None:
        counter = TokenCountingHandler()
        self.llm = llm.model_copy(update={"callback_manager": CallbackManager([counter])})
        self.calls = counter.llm_token_counts
        self.triplets: Sequence[Any] = ()

    async def astructured_predict(self, *arguments: Any, **options: Any) -> Any:
        parsed = await self.llm.astructured_predict(*arguments, **options)
        self.triplets = parsed.triplets
        return parsed


def extract_again(
    sources: Sequence[Source], method: Method, cache: ReplyCache, meter: Meter, workers: int
) -> tuple[list[Source], Spent]:
    """Return the documents with new claims. `meter` counts what this run pays for."""
    recipe = method.key

    def attempt(source: Source, position: int) -> _Attempt:
        chunk, title, document = source.chunks[position], title_of(source), document_key(source.id)
        text = source.text[chunk.start : chunk.end]
        key = digest("compared", recipe, title, text)
        if earlier := held(cache, key, document, _Attempt):
            meter.record_cached()
            return earlier
        meter.admit()
        own, started, is_final = Meter(within=meter), time.perf_counter(), True
        try:
            extraction = (
                method.extract(text, briefing(source, chunk), Asking(own, cache, document))
                if text.strip()
                else Extraction()
            )
        except ReplyError as error:
            extraction, is_final = Extraction(failure=str(error)), False
        usage, seconds = own.usage, round(time.perf_counter() - started, 3)
        result = _Attempt(
            extraction, Spent(usage.calls, usage.input_tokens, usage.output_tokens, seconds)
        )
        if is_final:
            cache.put(key, document, encode(result))
        return result

    pool = ThreadPoolExecutor(workers)
    try:
        jobs = [[pool.submit(attempt, s, at) for at in range(len(s.chunks))] for s in sources]
        results = [[job.result() for job in own] for own in jobs]
    except StoppedError:
        raise StoppedError(f"{meter.exhausted} Run again to carry on; nothing is lost.") from None
    finally:
        pool.shutdown(cancel_futures=True)
    fresh = []
    for source, own in zip(sources, results, strict=True):
        pairs = zip(source.chunks, own, strict=True)
        chunks = tuple(replace(chunk, extraction=result.extraction) for chunk, result in pairs)
        fresh.append(replace(source, chunks=chunks))
    return fresh, sum((result.spent for own in results for result in own), Spent())
