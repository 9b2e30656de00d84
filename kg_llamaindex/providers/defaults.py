"""The models that are used when a caller names none."""

import logging
from functools import cache
from importlib.util import find_spec

from kg_llamaindex.providers import specs
from kg_llamaindex.providers.specs import Model, Spec
from kg_llamaindex.providers.vendors.known import vendor_of
from kg_llamaindex.providers.vendors.openai_protocol import OpenAI

logger = logging.getLogger(__name__)


def default_llm() -> Spec:
    """Return OpenAI's if LlamaIndex finds a key for it, and otherwise the local model."""
    return specs.OPENAI_LLM if _has_openai_key() else specs.llm_spec("local")


def default_embedder(llm: "Model | None") -> Spec:
    """Return OpenAI's embedder only where the language model is, so text goes to no new place."""
    model, openai = specs.llm_spec(llm) if isinstance(llm, str) else llm or default_llm(), OpenAI()
    if isinstance(model, Spec):
        is_beside = model.provider == "openai"
    else:
        is_openai = type(vendor_of(model)) is OpenAI and _has_openai_key()
        is_beside = is_openai and openai.address_of(model) == openai.usual_address()
    if is_beside and not _is_lacking(openai.usual_address()):
        return specs.OPENAI_EMBEDDER
    return specs.embedder_spec("local" if _has_local_extra() else specs.NO_EMBEDDER)


def _has_openai_key() -> bool:
    from llama_index.llms.openai.utils import resolve_openai_credentials

    return bool(resolve_openai_credentials()[0])


@cache
def _is_lacking(address: str) -> bool:
    return OpenAI().lacks(specs.OPENAI_EMBEDDER)


@cache
def _has_local_extra() -> bool:
    if not (found := bool(find_spec("onnxruntime") and find_spec("tokenizers"))):
        logger.warning(
            "No embedding model is named, so search will go by keywords and the graph. Name one "
            'with --embed (embed_model=), or install the local one: pip install ".[local]"'
        )
    return found
