"""Runs the extractors that are not ours. Their replies are out of sight, so results are cached."""

import logging
from collections.abc import Sequence

from llama_index.core.indices.property_graph import ImplicitPathExtractor
from llama_index.core.schema import BaseNode, TextNode, TransformComponent

from kg_llamaindex.claims import Extraction
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.extractor import errand
from kg_llamaindex.extraction.fingerprint import Fingerprint
from kg_llamaindex.extraction.handover import taken_back
from kg_llamaindex.extraction.nodes import attach
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.keys import digest
from kg_llamaindex.providers import loop
from kg_llamaindex.providers.cache import ReplyCache, held
from kg_llamaindex.providers.faults import BugError, classify
from kg_llamaindex.providers.vendors.known import vendor_of
from kg_llamaindex.storage.records import encode

logger = logging.getLogger(__name__)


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
        self.identity = self._cached_as = [now] if extractors else []
        if self.inherited and self.inherited.get(name) == now:
            self.identity, self._cached_as = classes, list(map(_as_in_format_1, extractors))
        models = dict.fromkeys(model for found in self._prints for model in found.models)
        self._model = " + ".join(models) or None
        self._is_paid = bool(models) or any(hasattr(one, "llm") for one in extractors)
        self._has_logged = False

    def __bool__(self) -> bool:
        return bool(self._extractors)

    @property
    def unmetered(self) -> list[str]:
        """The names of those that may call a model."""
        callers = (one for one in self._extractors if type(one) is not ImplicitPathExtractor)
        return [type(extractor).__name__ for extractor in callers]

    def extract(
        self, chunk_id: str, text: str, ours: Extraction, cache: ReplyCache, document: str
    ) -> Extraction:
        """Return a chunk's claims, ours among them. Those that ask no model may change ours."""
        if not self._is_paid:
            return self.run(chunk_id, text, ours)
        key = digest(text, *self._cached_as)
        if not (said := held(cache, key, document, Extraction)):
            said = self.run(chunk_id, text, Extraction())
            if said.failure:
                return said
            cache.put(key, document, encode(said))
        return joined([ours, said])

    def after_run(self) -> None:
        """Note what the extractors changed in themselves."""
        for found in self._prints:
            found.after_run()

    def run(self, chunk_id: str, text: str, given: Extraction) -> Extraction:
        """Pass a node with the `given` claims through the extractors, as a stock index does."""
        nodes: Sequence[BaseNode] = [TextNode(id_=chunk_id, text=text)]
        attach(nodes[0], given)
        for other in self._extractors:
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
        lent, taker = errand.get(), " or ".join(type(one).__name__ for one in self._extractors)
        node = nodes[0] if nodes else TextNode(id_=chunk_id, text=text)
        return taken_back(node, (lent and lent.said) or given, taker, self._model)


def _as_in_format_1(other: TransformComponent) -> str:
    settings = {k: v for k, v in vars(other).items() if isinstance(v, str | int | list | dict)}
    shape = getattr(other, "kg_schema_cls", None)
    prompt = getattr(getattr(other, "extract_prompt", None), "template", None)
    model = getattr(getattr(other, "llm", None), "model", None)
    return repr(
        (type(other).__name__, settings, prompt, shape and shape.model_json_schema(), model)
    )
