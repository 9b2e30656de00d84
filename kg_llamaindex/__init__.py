"""Typed knowledge graphs on LlamaIndex in which every edge cites its source."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kg_llamaindex.claims import Flag, Objection
    from kg_llamaindex.errors import InputError, KgError, ModelError, SchemaError, StoreError
    from kg_llamaindex.evaluation.configuration import Configuration
    from kg_llamaindex.extraction.extractor import TypedPathExtractor
    from kg_llamaindex.index.evidence_index import EvidenceGraphIndex
    from kg_llamaindex.ingestion.hooks import EntityDraft, HookContext
    from kg_llamaindex.retrieval.retriever import GraphRetriever
    from kg_llamaindex.rules.candidate import Candidate
    from kg_llamaindex.rules.rule_filter import RuleFilter
    from kg_llamaindex.schema.graph_schema import GraphSchema
    from kg_llamaindex.stores.neo4j.store import Neo4jStore
    from kg_llamaindex.stores.sqlite.store import SQLiteStore

__all__ = [
    "Candidate",
    "Configuration",
    "EntityDraft",
    "EvidenceGraphIndex",
    "Flag",
    "GraphRetriever",
    "GraphSchema",
    "HookContext",
    "InputError",
    "KgError",
    "ModelError",
    "Neo4jStore",
    "Objection",
    "RuleFilter",
    "SQLiteStore",
    "SchemaError",
    "StoreError",
    "TypedPathExtractor",
]

# Importing LlamaIndex takes seconds, so each name is loaded when it is first used.
_MODULES = {
    "claims": ("Flag", "Objection"),
    "errors": ("InputError", "KgError", "ModelError", "SchemaError", "StoreError"),
    "evaluation.configuration": ("Configuration",),
    "extraction.extractor": ("TypedPathExtractor",),
    "index.evidence_index": ("EvidenceGraphIndex",),
    "ingestion.hooks": ("EntityDraft", "HookContext"),
    "retrieval.retriever": ("GraphRetriever",),
    "rules.candidate": ("Candidate",),
    "rules.rule_filter": ("RuleFilter",),
    "schema.graph_schema": ("GraphSchema",),
    "stores.neo4j.store": ("Neo4jStore",),
    "stores.sqlite.store": ("SQLiteStore",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
