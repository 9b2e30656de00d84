"""Sends one request to any LlamaIndex language model."""

import logging
from collections.abc import Generator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from llama_index.core.base.llms.types import ThinkingBlock
from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from msgspec.json import encode

from kg_llamaindex.documents.storable import storable_text
from kg_llamaindex.errors import InputError, KgError
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.faults import BadRequestError, FinalReplyError, TooLongError, classify
from kg_llamaindex.providers.observing import observed
from kg_llamaindex.providers.prices import Price
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.specs import (
    DEFAULT_EFFORT,
    DEFAULT_TUNING,
    Model,
    Spec,
    Tuning,
    llm_spec,
)
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.providers.vendors.known import VENDORS, vendor_of
from kg_llamaindex.providers.vendors.vendor import CUT, ENDED, REFUSED, Call, Outcome

logger = logging.getLogger(__name__)

AT_THE_LIMIT = "it reached the model's token limit"
_TOKENS_AROUND_A_MESSAGE = 6


class Transport:
    """One try at one model, with no retry of its own. A caller's object is never changed.

    `key` stands for the model in the reply cache. `spec` is None for a caller's object.
    """

    def __init__(self, model: Model, tuning: Tuning = DEFAULT_TUNING) -> None:
        model = llm_spec(model) if isinstance(model, str) else model
        self.spec, self.tuning = None, tuning
        if isinstance(model, Spec):
            self.vendor = VENDORS[model.provider]()
            opened = self.vendor.open_llm(model, tuning.timeout or self.vendor.timeout)
            self.spec = replace(model, address=self.vendor.address_of(opened))
        elif isinstance(model, LLM):
            self.vendor, opened = vendor_of(model), model
            self.vendor.check_tuning(tuning)
        else:
            raise InputError(f"A language model is a name or an LLM, not {type(model).__name__}.")
        self._opened = self.vendor.of_any_name(opened)
        self.llm: LLM = self.vendor.prepared(self._opened)
        self.name = self.vendor.name_of(self.llm)
        is_usual = tuning.effort in (None, DEFAULT_EFFORT)
        self.key = self.name if is_usual else f"{self.name} at {tuning.effort}"
        if self.llm.system_prompt:
            self.key += f" told {digest(self.llm.system_prompt)}"
        self._refused: frozenset[str] = frozenset()

    def report_to(self, callbacks: CallbackManager | None) -> None:
        """Let these handlers, or those in LlamaIndex's `Settings`, see the calls."""
        self.llm, self._opened = observed(self.llm, callbacks), observed(self._opened, callbacks)

    @cached_property
    def price(self) -> Price | None:
        """The list price, if it is known."""
        return self.vendor.price(self.name, self.vendor.address_of(self.llm))

    @property
    def window(self) -> int:
        """How many tokens the model reads and writes in all."""
        return self.vendor.window(self.llm)

    @property
    def parts_thoughts(self) -> bool:
        """Whether thoughts are sure to be kept out of a reply's text."""
        return self.vendor.parts_thoughts(self.llm)

    def for_llamaindex(self) -> LLM:
        """Return the model for LlamaIndex's own engines, with the settings that were given."""
        llm: LLM = self._opened
        if self.tuning != DEFAULT_TUNING or self.spec:
            unasked = frozenset(() if self.tuning.effort else ("effort",))
            options = self.vendor.options(llm, Call(Request(()), self.tuning, unasked))
            llm = self.vendor.with_options(llm, options)
        return llm

    def send(self, request: Request) -> Reply:
        """Return the reply, or raise one of our errors."""
        while True:
            call = Call(request, self.tuning, self._refused)
            messages, options = self._arguments(call)
            try:
                reply = self._read(self.vendor.chat(self.llm, messages, **options), call, messages)
            except Exception as error:
                fault = self.fault(error)
            else:
                # A model that thinks although it was told not to needs more than a tight limit.
                is_choked = reply.truncated and request.max_tokens and not reply.text.strip()
                if not (is_choked and self._do_without("max_tokens", call)):
                    return reply
                continue
            if not self._gave_way(fault, call):
                raise fault from fault.__cause__

    def stream(self, request: Request) -> Generator[str | None, None, str | None]:
        """Yield the reply's text as it is written, and None for a thought that is kept apart.

        Return why the reply is not whole, if it is not.
        """
        while True:
            call, started, ending = Call(request, self.tuning, self._refused), False, None
            messages, options = self._arguments(call)
            try:
                for part in self.vendor.stream(self.llm, messages, **options):
                    outcome = self.vendor.outcome(part)
                    ending = outcome.ending or ending
                    self._check_refusal(outcome)
                    if part.delta or part.additional_kwargs.get("thinking_delta"):
                        started = True
                        yield storable_text(part.delta) if part.delta else None
            except Exception as error:
                fault = self.fault(error)
            else:
                is_whole = ending == ENDED or not (ending or self.vendor.reports_ending)
                return None if is_whole else AT_THE_LIMIT if ending else "its stream broke off"
            if started:
                return f"its stream broke off ({str(fault).removesuffix('.')})"
            if not self._gave_way(fault, call):
                raise fault from fault.__cause__

    def count_prompt(self, request: Request) -> int:
        """Estimate a request's input tokens without sending it."""
        call = Call(request, self.tuning, self._refused)
        count = getattr(self.llm, "count_own_tokens", count_tokens)
        texts = [message.content or "" for message in self._arguments(call)[0]]
        total = sum(count(text) + _TOKENS_AROUND_A_MESSAGE for text in texts)
        if (
            request.json_schema
            and self.vendor.shows_shape(self.llm, call)
            and count is count_tokens
        ):
            total += count(encode(request.json_schema).decode())
        return int(total)

    def fault(self, error: Exception) -> KgError:
        """Return our error for one that this model raised."""
        return classify(error, self.name, self.vendor, self.vendor.secret_of(self.llm))

    def _gave_way(self, fault: KgError, call: Call) -> bool:
        said = fault.said.lower() if isinstance(fault, BadRequestError) else ""
        for feature, signs in self.vendor.optional.items():
            is_news = feature not in self._refused
            if any(sign in said for sign in signs) and self._do_without(feature, call):
                if feature == "effort" and self.tuning.effort and is_news:
                    logger.warning("Going on without the effort that was set. %s", fault)
                return True
        return False

    def _do_without(self, feature: str, call: Call) -> bool:
        """Leave a feature out from now on, and tell whether that changes this request."""
        without = replace(call, refused=call.refused | {feature})
        is_sent = self.vendor.options(self.llm, without) != self.vendor.options(self.llm, call)
        if is_sent:
            self._refused |= {feature}
        return is_sent

    def _arguments(self, call: Call) -> tuple[list[ChatMessage], dict[str, Any]]:
        messages, shape = list(call.request.messages), call.request.json_schema
        if shape and not self.vendor.shows_shape(self.llm, call):
            role, first = messages[0]
            shown = encode(shape).decode()
            messages[0] = role, f"{first}\n\nReply with JSON that follows this schema:\n{shown}"
        if own := self.llm.system_prompt:
            is_there = messages[0][0] == "system"
            messages[:is_there] = [("system", f"{own}\n\n{messages[0][1]}" if is_there else own)]
        written = [ChatMessage(role=role, content=text) for role, text in messages]
        return written, self.vendor.options(self.llm, call)

    def _check_refusal(self, outcome: Outcome) -> None:
        if outcome.ending == REFUSED:
            why = outcome.refusal or "a filter or a fault ended the reply"
            raise FinalReplyError(f"{self.name} refused: {why[:200]}")

    def _read(self, response: ChatResponse, call: Call, messages: list[ChatMessage]) -> Reply:
        outcome, text = self.vendor.outcome(response), response.message.content or ""
        self._check_refusal(outcome)
        blocks = response.message.blocks
        thought = "".join(b.content or "" for b in blocks if isinstance(b, ThinkingBlock)).strip()
        # LM Studio may take a reply that follows a schema for thoughts.
        is_misplaced = thought.startswith("{") and thought.endswith("}") and outcome.ending != CUT
        if call.request.json_schema and is_misplaced and not text.strip():
            text = thought
        prompt = [message.content or "" for message in messages]
        if outcome.input_tokens and self._was_cut(prompt, outcome.input_tokens):
            raise TooLongError(
                f"{self.name} read only {outcome.input_tokens} tokens of the prompt. Raise the "
                "server's context length (OLLAMA_CONTEXT_LENGTH for Ollama)."
            )
        return Reply(
            text=storable_text(text),
            truncated=outcome.ending and outcome.ending == CUT,  # type: ignore[arg-type]
            first_token=() if thought else outcome.first_token,
            input_tokens=outcome.input_tokens or _tokens_in(prompt),
            output_tokens=outcome.output_tokens or count_tokens(text + thought),
            model=self.name,
        )

    def _was_cut(self, prompt: list[str], read: int) -> bool:
        """A server that cuts a prompt in silence then reports the size of its context."""
        if window := self.vendor.exact_window(self.llm):
            return read >= window - 1
        length, is_round = sum(map(len, prompt)), read >= 512 and read.bit_count() == 1
        if read >= length // 4 or not (is_round or length > 8000):
            return False
        return read < (0.95 if is_round else 0.7) * _tokens_in(prompt)


def _tokens_in(prompt: list[str]) -> int:
    return sum(map(_counted_once, prompt[:-1])) + count_tokens(prompt[-1])


_counted_once = lru_cache(maxsize=64)(count_tokens)
"""For the messages that open every prompt."""
