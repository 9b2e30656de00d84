"""Runs a comparison. It reads the namespace, and writes only to the reply cache."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import asdict

from kg_llamaindex.claims import Source, is_manual
from kg_llamaindex.derivation.rules.judge import Policy, rule_name
from kg_llamaindex.documents.files import document_id
from kg_llamaindex.errors import InputError
from kg_llamaindex.evaluation import advice, measures
from kg_llamaindex.evaluation.configuration import DEFAULT, Configuration
from kg_llamaindex.evaluation.gold import Gold, Score
from kg_llamaindex.evaluation.live import Method, OurMethod, Spent, StockMethod, extract_again
from kg_llamaindex.evaluation.reviewed import review_score, reviewed_facts
from kg_llamaindex.evaluation.stock import Stock
from kg_llamaindex.evaluation.verdicts import Verdict, stock_verdicts, typed_verdicts
from kg_llamaindex.extraction.extractor import Extractor, StrategyName
from kg_llamaindex.providers.models import Models
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import nearest
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.lookup import name_entries
from kg_llamaindex.storage.name_entries import Entry

logger = logging.getLogger(__name__)


@dataclass
class Live:
    """How to extract again."""

    models: Models
    strategy: StrategyName
    meter: Meter
    done: dict[str, tuple[list[Source], Spent]] = field(default_factory=dict)


def stored_ids(reader: Reader, ids: Collection[str], what: str) -> dict[str, str]:
    """Return the stored id for each id or file's path, or raise if one has none."""
    ways = {id_: (id_, document_id(id_.replace("\0", ""))) for id_ in ids}
    held = records.HEADERS.get(reader, [document_key(way) for own in ways.values() for way in own])
    found = {
        id_: way for id_, own in ways.items() for way in own[::-1] if document_key(way) in held
    }
    if unknown := sorted(ways.keys() - found.keys()):
        hint = nearest(unknown[0], (header.id for _, header in records.HEADERS.scan(reader)))
        raise InputError(
            f"The {what} name {len(unknown):,} documents that are not in the store, such as "
            f"{unknown[0]!r}. Build them first, or use the stored ids.{hint}"
        )
    return found


def chosen_sources(reader: Reader, sample: int | None, first: Collection[str] = ()) -> list[Source]:
    """Return the documents, or a sample of them that starts with `first` and is always the same."""
    headers = [(key, h.id) for key, h in records.HEADERS.scan(reader) if not is_manual(h.id)]
    keys = [key for key, _ in sorted(headers, key=lambda pair: pair[1] not in first)][:sample]
    if not keys:
        raise InputError("This namespace has no documents. Build or import some first.")
    return sorted(records.SOURCES.get(reader, keys).values(), key=lambda source: source.id)


@dataclass
class Comparer:
    """Compares configurations on some stored documents."""

    backend: Backend
    schema: GraphSchema
    sources: Sequence[Source]
    live: Live | None

    def run(
        self,
        configurations: Sequence[Configuration],
        gold: Gold | None,
        retrieval: dict[str, Any] | None,
    ) -> dict[str, Any]:
        """Return the comparison as JSON data."""
        schemas = self._checked_schemas(configurations)
        columns, verdicts = {}, {}
        for one, schema in zip(configurations, schemas, strict=True):
            columns[one.name], verdicts[one.name] = self._column(one, schema)
        ids = {source.id for source in self.sources}
        gold = {id_: facts for id_, facts in (gold or {}).items() if id_ in ids}
        if gold:
            scores = {name: Score(own, gold, self.schema) for name, own in verdicts.items()}
            for name, score in scores.items():
                columns[name]["gold"] = score.to_dict(scores[DEFAULT])
        chosen, grounds = advice.choice(columns, len(gold))
        if reviewed := self.backend.read(lambda reader: reviewed_facts(reader, self.schema)):
            for name, own in verdicts.items():
                columns[name]["reviewed"] = review_score(own, reviewed, self.schema)
            chosen, grounds = (chosen, grounds) if gold else advice.choice_by_review(columns)
        return {
            "mode": "live" if self.live else "replay",
            "schema": self.schema.name,
            "documents": len(self.sources),
            "chunks": sum(len(source.chunks) for source in self.sources),
            "gold_documents": len(gold),
            "choice": chosen,
            "grounds": grounds,
            "findings": list(advice.findings(columns, retrieval)),
            "configurations": columns,
            "examples": measures.examples(verdicts, self.schema),
            "retrieval": retrieval,
        }

    def _checked_schemas(self, configurations: Sequence[Configuration]) -> list[GraphSchema]:
        """Find every mistake before anything is paid for."""
        for one in configurations:
            if self.live:
                model = self.live.models.chat(one.llm).transport
                self.live.meter.require_price(model.name, model.price)
            elif one.llm is not None:
                raise InputError(f"{one.name!r} names a model, which needs --live (live=True).")
            for function in () if isinstance(one.rules, bool) else one.rules:
                rule_name(function)
        return [GraphSchema.load(one.schema or self.schema) for one in configurations]

    def _column(
        self, one: Configuration, schema: GraphSchema
    ) -> tuple[dict[str, Any], list[Verdict]]:
        stock = None if one.validation == "typed" else Stock(schema, one.validation == "strict")
        sources, about = self.sources, dict[str, Any](patterns=None)
        if self.live:
            sources, spent = self._extracted(one, schema, stock, self.live)
            about["spent"] = asdict(spent)
        if stock:
            verdicts = stock_verdicts(sources, None if self.live else stock)
            about["patterns"] = stock.pattern_list if stock.strict else None
        else:
            functions = () if isinstance(one.rules, bool) else tuple(one.rules)
            ruled = schema.replace(rules=[]) if one.rules is False else schema
            verdicts = typed_verdicts(sources, Policy(ruled, functions), self._decisions)
        failures = [c.extraction.failure for s in sources for c in s.chunks if c.extraction.failure]
        about |= {"failed_chunks": len(failures), "first_failure": next(iter(failures), None)}
        return measures.describe(verdicts, schema) | about, verdicts

    def _decisions(self, keys: Collection[str]) -> dict[str, Entry]:
        entries = self.backend.peek(lambda reader: name_entries(reader, keys))
        return {key: entry.decided() for key, entry in entries.items()}

    def _extracted(
        self, one: Configuration, schema: GraphSchema, stock: Stock | None, live: Live
    ) -> tuple[list[Source], Spent]:
        chat = live.models.chat(one.llm)
        method: Method = (
            StockMethod(stock, chat)
            if stock
            else OurMethod(Extractor(schema, chat, strategy=live.strategy))
        )
        if (key := method.key) not in live.done:
            chunks = sum(len(source.chunks) for source in self.sources)
            logger.info("Extracting %s chunks for %s.", f"{chunks:,}", one.name)
            replies = self.backend.replies
            live.done[key] = extract_again(self.sources, method, replies, live.meter, chat.workers)
        return live.done[key]
