"""Finds the vendor of a model's name or object."""

from kg_llamaindex.providers.vendors import openai_protocol as protocol
from kg_llamaindex.providers.vendors.anthropic import Anthropic
from kg_llamaindex.providers.vendors.bedrock import Bedrock
from kg_llamaindex.providers.vendors.gemini import Gemini
from kg_llamaindex.providers.vendors.vendor import Vendor

VENDORS: dict[str, type[Vendor]] = {
    "openai": protocol.OpenAI,
    "azure": protocol.Azure,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "bedrock": Bedrock,
    "openrouter": protocol.OpenRouter,
    "ollama": protocol.Ollama,
    "compatible": protocol.Compatible,
    "local": protocol.Local,
}


def vendor_of(llm: object) -> Vendor:
    """Return the vendor of the nearest class that the object descends from."""
    known = {vendor.module: vendor for vendor in VENDORS.values()}
    modules = (kind.__module__ for kind in type(llm).__mro__)
    return next((known[module] for module in modules if module in known), Vendor)()
