"""Describes one change of documents, for `StoredGraph.replace` to carry out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from kg_llamaindex.claims import Mention, Source
from kg_llamaindex.derivation.assessment import Assessment
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.storage.records import Settings
from kg_llamaindex.vectors import Vector


@dataclass(frozen=True)
class Replacement:
    """Documents are given by key."""

    documents: Mapping[str, Source | Assessment | None]
    """Each takes the place of the stored one. None removes that, with its cached replies."""
    assessed_under: Settings | None = None
    """The settings with which the assessments and vectors were made."""
    vectors: Vectors = field(default_factory=Vectors)
    mention_vectors: Sequence[tuple[str, Mention, Vector]] = ()
    """Vectors for the entities that these documents' mentions turn out to be."""
    heirs: Mapping[str, str] = field(default_factory=dict)
    """For a removed document, the one that gets its replies."""
    afresh: Collection[str] = ()
    """Documents whose chunks keep their ids with other text, so that nothing is carried over."""
    dropped_inferences: Collection[str] = ()
    on_derived: Callable[[], None] = lambda: None
    """Called when the changes are worked out, and only the writing is left."""
