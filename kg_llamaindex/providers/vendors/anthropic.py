"""Anthropic's own API."""

from typing import Any

from llama_index.core.llms import LLM, ChatResponse

from kg_llamaindex.providers import internals
from kg_llamaindex.providers.specs import Spec, Tuning
from kg_llamaindex.providers.vendors.vendor import (
    Call,
    Outcome,
    Vendor,
    ending_of,
    field,
    reply_limit,
    required,
)

_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic(Vendor):
    """A reply needs a limit, and cached prompt tokens are counted apart."""

    module, extra, seller = "llama_index.llms.anthropic.base", "anthropic", "anthropic"
    key_setting, address_setting = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    reports_ending = True
    optional = {"temperature": ("temperature",), "effort": ("effort", "output_config")}
    optional |= {"long_reply": ("max_tokens",)}

    def open_llm(self, spec: Spec, timeout: float) -> LLM:
        kind = self.load("llama_index.llms.anthropic").Anthropic
        llm: LLM = kind(spec.model, 0, api_key=required(self.key_setting), timeout=timeout)
        return llm

    def check_tuning(self, tuning: Tuning) -> None:
        pass

    def prepared(self, llm: Any) -> Any:
        copy = super().prepared(llm)
        # The integration's default is to wait for ever.
        limits = {"max_retries": 0, "timeout": llm.timeout or self.timeout}
        internals.set_client(copy, internals.client_of(llm).with_options(**limits))
        return copy

    def options(self, llm: Any, call: Call) -> dict[str, Any]:
        options = reply_limit(llm, call, 16_000, 4096)
        if "temperature" in call.refused:
            options["temperature"] = self.load("anthropic").omit
        own = llm.additional_kwargs.get("output_config", {})
        if effort := call.effort(own.get("effort") or llm.thinking_dict):
            options["output_config"] = own | {"effort": lowest_is_low(effort)}
        if call.tuning.timeout:
            options["timeout"] = call.tuning.timeout
        return options

    def parts_thoughts(self, llm: Any) -> bool:
        return True

    def outcome(self, response: ChatResponse) -> Outcome:
        raw = response.raw
        usage = field(raw, "usage")
        return Outcome(
            ending_of(field(raw, "stop_reason") or field(field(raw, "delta"), "stop_reason")),
            sum(field(usage, name) or 0 for name in _INPUTS),
            field(usage, "output_tokens"),
        )


def lowest_is_low(effort: str) -> str:
    """Return the nearest effort on a scale that starts at low."""
    return "low" if effort in ("none", "minimal") else effort
