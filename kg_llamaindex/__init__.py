"""Typed knowledge graphs on LlamaIndex in which every edge cites its source."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kg_llamaindex.catalogue import Catalogue as Catalogue
    from kg_llamaindex.claims import Failure as Failure
    from kg_llamaindex.claims import Flag, Objection
    from kg_llamaindex.claims import Rejection as Rejection
    from kg_llamaindex.derivation.refiltering import Difference as Difference
    from kg_llamaindex.derivation.rules.candidate import Candidate
    from kg_llamaindex.diagnosis import diagnose as diagnose
    from kg_llamaindex.documents.files import find_files as find_files
    from kg_llamaindex.documents.files import read_files as read_files
    from kg_llamaindex.errors import InputError, KgError, ModelError, SchemaError, StoreError
    from kg_llamaindex.evaluation.comparison import Comparison as Comparison
    from kg_llamaindex.evaluation.configuration import Configuration
    from kg_llamaindex.graph import StoredGraph as StoredGraph
    from kg_llamaindex.ingestion.hooks import EntityDraft, HookContext
    from kg_llamaindex.ingestion.report import Estimate as Estimate
    from kg_llamaindex.ingestion.report import Event as Event
    from kg_llamaindex.ingestion.report import Report as Report
    from kg_llamaindex.llamaindex.adoption import Adoption as Adoption
    from kg_llamaindex.llamaindex.components import ContentSplitter as ContentSplitter
    from kg_llamaindex.llamaindex.index import EvidenceGraphIndex
    from kg_llamaindex.llamaindex.neo4j_store import Neo4jStore
    from kg_llamaindex.llamaindex.retriever import GraphRetriever
    from kg_llamaindex.llamaindex.rule_filter import RuleFilter
    from kg_llamaindex.llamaindex.sqlite_store import SQLiteStore
    from kg_llamaindex.llamaindex.typed_extractor import TypedPathExtractor
    from kg_llamaindex.providers.usage import Usage as Usage
    from kg_llamaindex.query.citations import Citation as Citation
    from kg_llamaindex.review.curator import Curation as Curation
    from kg_llamaindex.review.duplicates import Resolution as Resolution
    from kg_llamaindex.review.verifying import Verification as Verification
    from kg_llamaindex.schema.graph_schema import GraphSchema
    from kg_llamaindex.web.app import create_app as create_app

# What `import *` gives. It stays as it is, so that no program finds a name of its own replaced.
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

# Every export. Importing LlamaIndex takes seconds, so each is loaded when it is first used.
_MODULES = {
    "catalogue": ("Catalogue",),
    "claims": ("Failure", "Flag", "Objection", "Rejection"),
    "derivation.refiltering": ("Difference",),
    "derivation.rules.candidate": ("Candidate",),
    "diagnosis": ("diagnose",),
    "documents.files": ("find_files", "read_files"),
    "errors": ("InputError", "KgError", "ModelError", "SchemaError", "StoreError"),
    "evaluation.comparison": ("Comparison",),
    "evaluation.configuration": ("Configuration",),
    "graph": ("StoredGraph",),
    "ingestion.hooks": ("EntityDraft", "HookContext"),
    "ingestion.report": ("Estimate", "Event", "Report"),
    "llamaindex.adoption": ("Adoption",),
    "llamaindex.components": ("ContentSplitter",),
    "llamaindex.index": ("EvidenceGraphIndex",),
    "llamaindex.neo4j_store": ("Neo4jStore",),
    "llamaindex.retriever": ("GraphRetriever",),
    "llamaindex.rule_filter": ("RuleFilter",),
    "llamaindex.sqlite_store": ("SQLiteStore",),
    "llamaindex.typed_extractor": ("TypedPathExtractor",),
    "providers.usage": ("Usage",),
    "query.citations": ("Citation",),
    "review.curator": ("Curation",),
    "review.verifying": ("Verification",),
    "review.duplicates": ("Resolution",),
    "schema.graph_schema": ("GraphSchema",),
    "web.app": ("create_app",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _MODULES.values() for name in names)
