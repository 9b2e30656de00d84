"""Runs the extractors that are not ours. Their replies are out of sight, so results are cached."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import NamedTuple

from llama_index.core.indices.property_graph import ImplicitPathExtractor
from llama_index.core.schema import (
    BaseNode,
    MetadataMode,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
    TransformComponent,
)

from kg_llamaindex.claims import Chunk, Extraction, Source
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.extractor import errand
from kg_llamaindex.extraction.fingerprint import Fingerprint
from kg_llamaindex.extraction.handover import relocated, taken_back
from kg_llamaindex.extraction.nodes import GRAPH_KEYS, attach
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.keys import digest
from kg_llamaindex.providers import loop
from kg_llamaindex.providers.cache import ReplyCache, held
from kg_llamaindex.providers.faults import BugError, classify
from kg_llamaindex.providers.vendors.known import vendor_of
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.records import encode

logger = logging.getLogger(__name__)


class _Group(NamedTuple):
    """Steps next to each other, of which all or none ask a model."""

    is_paid: bool
    steps: Sequence[TransformComponent]
    prints: Sequence[Fingerprint]


class Foreign:
    """Extractors that run one after another on a chunk, as they are set when a run begins.

    `inherited` is the namespace's setting of that name. Those that it lists keep their format 1
    identity, so that an upgrade asks nothing again.
    """

    def __init__(
        self, extractors: Sequence[TransformComponent], inherited: dict[str, str] | None
    ) -> None:
        self._extractors, self._prints = extractors, list(map(Fingerprint, extractors))
        classes = [type(extractor).__name__ for extractor in extractors]
        name, now = "+".join(classes), digest(*(found.value for found in self._prints))
        self.inherited = inherited if inherited is None or not name else {name: now} | inherited
        self.identity = [now] if extractors else []
        self._format_1_key: list[str] = []
        if self.inherited and self.inherited.get(name) == now:
            self.identity, self._format_1_key = classes, list(map(_as_in_format_1, extractors))
        pairs = zip(extractors, self._prints, strict=True)
        self._groups = [
            _Group(is_paid, [step for step, _ in own], [found for _, found in own])
            for is_paid, group in groupby(
                pairs, lambda p: bool(p[1].models or hasattr(p[0], "llm"))
            )
            for own in [list(group)]
        ]
        self._has_logged = False

    def __bool__(self) -> bool:
        return bool(self._extractors)

    @property
    def unmetered(self) -> list[str]:
        """The names of those that may call a model."""
        callers = (one for one in self._extractors if type(one) is not ImplicitPathExtractor)
        return [type(extractor).__name__ for extractor in callers]

    def extract(
        self, source: Source, chunk: Chunk, ours: Extraction, cache: ReplyCache
    ) -> Extraction:
        """Return a chunk's claims, ours among them. Steps that ask no model may change any."""
        document, as_before = document_key(source.id), self._format_1_key
        for group in self._groups:
            node = _node_of(source, chunk)
            if not group.is_paid:
                ours = self._run(group, node, ours)
            else:
                asked = node.get_content(MetadataMode.LLM), *(p.value for p in group.prints)
                key = digest(node.text, *as_before) if as_before else digest(*asked)
                if not (said := held(cache, key, document, Extraction)):
                    said = self._run(group, node, Extraction())
                    if said.failure:
                        return said
                    cache.put(key, document, encode(said))
                ours, as_before = joined([ours, said]), []
            if ours.failure:
                break
        return ours

    def after_run(self) -> None:
        """Note what the extractors changed in themselves."""
        for found in self._prints:
            found.after_run()

    def run(self, source: Source, chunk: Chunk) -> Extraction:
        """Return what a subclass of our own extractor, whose requests are cached, finds."""
        [group] = self._groups
        return self._run(group, _node_of(source, chunk), Extraction())

    def _run(self, group: _Group, first: TextNode, given: Extraction) -> Extraction:
        """Pass a node with the `given` claims through the extractors, as a stock index does."""
        text = first.text
        nodes: Sequence[BaseNode] = [first]
        attach(first, given)
        for other in group.steps:
            # By default, a stock extractor turns a reply that it cannot read into no facts.
            if hasattr(other, "raise_on_error") and not errand.get():
                other = other.model_copy(update={"raise_on_error": True})
            try:
                nodes = loop.run(other.acall(nodes))
            except Exception as error:
                fault = classify(
                    error, type(other).__name__, vendor_of(getattr(other, "llm", None))
                )
                # A parser may trip over one odd reply, so the other chunks go on.
                if isinstance(fault, BugError) and not self._has_logged:
                    self._has_logged = True
                    logger.exception("%s", fault)
                if not isinstance(fault, ReplyError | BugError):
                    raise fault from None
                return Extraction(failure=str(fault))
        lent, taker = errand.get(), " or ".join(type(one).__name__ for one in group.steps)
        node = nodes[0] if nodes else TextNode(id_=first.id_, text=text)
        model = " + ".join(dict.fromkeys(name for found in group.prints for name in found.models))
        said = taken_back(node, (lent and lent.said) or given, taker, model or None)
        edited = node.get_content(MetadataMode.NONE)
        return said if edited == text else relocated(said, edited, text, len(given.claims))


def _node_of(source: Source, chunk: Chunk) -> TextNode:
    metadata = deepcopy(source.metadata | chunk.metadata)
    return TextNode(
        id_=chunk.id,
        text=source.text[chunk.start : chunk.end],
        metadata={key: value for key, value in metadata.items() if key not in GRAPH_KEYS},
        excluded_llm_metadata_keys=list(source.hidden_keys),
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=source.id)},
    )


def _as_in_format_1(other: TransformComponent) -> str:
    settings = {k: v for k, v in vars(other).items() if isinstance(v, str | int | list | dict)}
    shape = getattr(other, "kg_schema_cls", None)
    prompt = getattr(getattr(other, "extract_prompt", None), "template", None)
    model = getattr(getattr(other, "llm", None), "model", None)
    return repr(
        (type(other).__name__, settings, prompt, shape and shape.model_json_schema(), model)
    )
