"""Answers, streamed in our own shape and in that of OpenAI's chat completions."""

import json
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, StreamingResponse
from llama_index.core.llms import ChatMessage
from pydantic import BaseModel, Field

from kg_llamaindex.errors import InputError, KgError
from kg_llamaindex.llamaindex.index import EvidenceGraphIndex
from kg_llamaindex.web.parameters import Body, Sight
from kg_llamaindex.web.problems import problem

MODEL = "kg"
_EVENTS = "text/event-stream"


class Part(BaseModel):
    """A piece of a message."""

    type: Literal["text"]
    text: str


class Turn(BaseModel):
    """One message."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[Part]

    @property
    def text(self) -> str:
        """Its parts joined."""
        given = self.content
        return given if isinstance(given, str) else "\n".join(part.text for part in given)


class Asking(Body):
    """With a `history`, the question may be a follow-up. `steps` lets the model call tools."""

    question: str
    history: Annotated[list[Turn], Field(max_length=200)] = []
    steps: int = Field(0, ge=0, le=10)


class Completing(BaseModel):
    """The server's own model answers, so `model` and the settings for sampling have no say."""

    model: str = MODEL
    messages: Annotated[list[Turn], Field(min_length=1, max_length=200)]
    stream: bool | None = False


def answer_routes(index: EvidenceGraphIndex) -> APIRouter:
    """Return the routes."""
    api = APIRouter(tags=["answers"])

    def begun(
        question: str, history: Sequence[Turn] | None, **options: Any
    ) -> tuple[Iterator[str], dict[str, Any]]:
        """Wait for the first piece, so that an early fault still gets its status."""
        response: Any
        if history is None:
            response = index.as_query_engine(streaming=True, **options).query(question)
        else:
            said = [turn for turn in history if turn.role in ("user", "assistant")]
            told = "\n".join(turn.text for turn in history if turn not in said)
            earlier = [ChatMessage(role=turn.role, content=turn.text) for turn in said]
            engine = index.as_chat_engine(system_prompt=told, **options)
            response = engine.stream_chat(question, earlier)
        pieces = iter(response.response_gen)
        return chain([next(pieces, "")], pieces), response.metadata

    @api.post(
        "/api/answers",
        response_class=StreamingResponse,
        responses={200: {"content": {_EVENTS: {}}}},
    )
    def answer(body: Asking, sight: Sight) -> Response:
        """Stream events with `text`, and then one with `citations`, or one with an `error`."""
        options = {"at": sight.at, "doubted": sight.doubted, "filters": sight.metadata}
        pieces, about = begun(body.question, body.history or None, steps=body.steps, **options)

        def events() -> Iterator[object]:
            yield from ({"text": piece} for piece in pieces)
            yield about | {"citations": [asdict(one) for one in about["citations"]]}

        return _streamed(events())

    @api.get("/v1/models")
    def list_models() -> dict[str, Any]:
        """Name the graph as the one model, for chat clients."""
        own = {"id": MODEL, "object": "model", "created": 0, "owned_by": "kg_llamaindex"}
        return {"object": "list", "data": [own]}

    @api.post("/v1/chat/completions", responses={200: {"content": {_EVENTS: {}}}})
    def complete(body: Completing) -> Response:
        """Answer as OpenAI's API does. The cited quotes follow the answer."""
        *history, last = body.messages
        if last.role != "user":
            raise InputError("The last message is not the user's. End with a question.")
        pieces, about = begun(last.text, history)
        head = {
            "id": f"chatcmpl-{secrets.token_hex(8)}",
            "created": int(time.time()),
            "model": MODEL,
        }

        def written() -> Iterator[str]:
            yield from pieces
            for one in about["citations"]:
                page = f", page {one.page}" if one.page else ""
                quote = f'"{" ".join(one.text.split())}"' if one.text else one.fact
                yield f"\n\n[{one.number}] {quote} ({one.title or one.document}{page})"

        def choice(kind: str, is_last: bool, **said: object) -> dict[str, Any]:
            ending = ("length" if about.get("truncated") else "stop") if is_last else None
            return head | {
                "object": kind,
                "choices": [{"index": 0, "finish_reason": ending, **said}],
            }

        def chunks() -> Iterator[object]:
            for piece in written():
                yield choice(
                    "chat.completion.chunk", False, delta={"role": "assistant", "content": piece}
                )
            yield choice("chat.completion.chunk", True, delta={})

        if body.stream:
            return _streamed(chunks(), "data: [DONE]\n\n")
        message = {"role": "assistant", "content": "".join(written())}
        return JSONResponse(choice("chat.completion", True, message=message))

    return api


def _streamed(events: Iterator[object], end: str = "") -> StreamingResponse:
    def lines() -> Iterator[str]:
        try:
            yield from (f"data: {json.dumps(event)}\n\n" for event in events)
        except KgError as error:
            yield f"data: {json.dumps(problem(str(error)))}\n\n"
        yield end

    return StreamingResponse(lines(), media_type=_EVENTS)
