"""The language models that a caller chose, each opened when it is first needed."""

import logging
from dataclasses import dataclass, field
from functools import cached_property

from llama_index.core.callbacks import CallbackManager

from kg_llamaindex.providers import internals
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.defaults import default_llm
from kg_llamaindex.providers.prices import Price
from kg_llamaindex.providers.specs import DEFAULT_TUNING, Model, Tuning, llm_spec
from kg_llamaindex.providers.usage import Meter

logger = logging.getLogger(__name__)


@dataclass
class Models:
    """With no `llm`, the choice is that of LlamaIndex's `Settings`, and then ours."""

    llm: "Model | None" = None
    fallback_llm: "Model | None" = None
    tuning: Tuning = DEFAULT_TUNING
    workers: int | None = None
    callbacks: CallbackManager | None = None
    budget: Meter = field(default_factory=Meter)

    def __post_init__(self) -> None:
        for model in (self.llm, self.fallback_llm):
            if isinstance(model, str):
                llm_spec(model)

    @cached_property
    def language_model(self) -> Model:
        """The model that extracts and answers."""
        chosen: Model | None = self.llm or internals.chosen("llm")
        if chosen:
            return chosen
        spec = default_llm()
        name, cause = ("local", "is not") if spec.provider == "local" else (spec.name, "is")
        logger.info("Using the model '%s', as OPENAI_API_KEY %s set.", name, cause)
        return spec

    def meter(
        self,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        price: Price | None = None,
        is_dry: bool = False,
    ) -> Meter:
        """Return a meter for one run, which also draws on the standing `budget` unless dry."""
        price, standing = price or self.budget.price, None if is_dry else self.budget
        return Meter(max_tokens=max_tokens, max_cost=max_cost, price=price, standing=standing)

    def chat(self, llm: "Model | None" = None, *, with_fallback: bool = False) -> Chat:
        """Return a way to ask the language model, or another one with the same settings."""
        spare = self.fallback_llm if with_fallback else None
        chat = Chat(
            llm or self.language_model,
            self.tuning,
            concurrency=self.workers,
            fallback=spare,
            budget=self.budget,
        )
        chat.report_to(self.callbacks)
        return chat
