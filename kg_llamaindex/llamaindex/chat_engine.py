"""A chat engine whose answers cite their sources."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator, Iterable

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.chat_engine.types import (
    AgentChatResponse,
    BaseChatEngine,
    StreamingAgentChatResponse,
)
from llama_index.core.llms import ChatMessage, ChatResponse, MessageRole
from llama_index.core.memory import BaseMemory

from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Message, Request
from kg_llamaindex.query.searching import checked_question

_LOOK_UP = "LOOK UP:"
_TASK = (
    "You stand between a user and a store of documents. If the last message asks for any fact, "
    f"reply only '{_LOOK_UP}' and that request, rewritten so that it stands alone, with names in "
    "place of pronouns. If it needs no fact beyond this conversation, as a greeting or a wish to "
    "have your answer reworded or translated, reply to it yourself, and keep marks such as [1]."
)

History = list[ChatMessage] | None


class CitedChatEngine(BaseChatEngine):
    """One call rewrites a message or replies to it, and a rewritten one goes to the query engine.

    A response's `metadata` is that engine's, with the `question` that it was asked.
    """

    def __init__(
        self,
        engine: Callable[[bool], BaseQueryEngine],
        chat: Chat,
        memory: BaseMemory,
        system_prompt: str | None,
    ) -> None:
        self._engines, self._chat, self._memory = (engine(False), engine(True)), chat, memory
        self._task = "\n\n".join(filter(None, (system_prompt, _TASK)))
        self._last: dict[str, object] = {}

    @property
    def chat_history(self) -> list[ChatMessage]:
        return self._memory.get_all()

    def reset(self) -> None:
        self._memory.reset()
        self._last = {}

    def chat(self, message: str, chat_history: History = None) -> AgentChatResponse:
        response, pieces = self._turn(message, chat_history, streaming=False)
        response.response = "".join(pieces)
        return response

    def stream_chat(self, message: str, chat_history: History = None) -> StreamingAgentChatResponse:
        found, pieces = self._turn(message, chat_history, streaming=True)
        stream = (ChatResponse(message=ChatMessage(), delta=piece) for piece in pieces)
        response = StreamingAgentChatResponse(
            chat_stream=stream, source_nodes=found.source_nodes, is_writing_to_memory=False
        )
        response.metadata = found.metadata  # type: ignore[attr-defined]
        return response

    async def achat(self, message: str, chat_history: History = None) -> AgentChatResponse:
        return await asyncio.to_thread(self.chat, message, chat_history)

    async def astream_chat(
        self, message: str, chat_history: History = None
    ) -> StreamingAgentChatResponse:
        response = await asyncio.to_thread(self.stream_chat, message, chat_history)
        stream, response.chat_stream = iter(response.chat_stream or ()), None

        async def pieces() -> AsyncGenerator[ChatResponse, None]:
            while (piece := await asyncio.to_thread(next, stream, None)) is not None:
                yield piece

        response.achat_stream = pieces()
        return response

    def _turn(
        self, message: str, history: History, streaming: bool
    ) -> tuple[AgentChatResponse, Generator[str, None, None]]:
        if history is not None:
            self._memory.set(history)
        earlier: list[Message] = [
            ("user" if turn.role == MessageRole.USER else "assistant", turn.content or "")
            for turn in self._memory.get()
            if turn.role != MessageRole.SYSTEM
        ]
        request = Request((("system", self._task), *earlier, ("user", checked_question(message))))
        # The local model cannot tell a greeting from a question.
        reply = (
            f"{_LOOK_UP} {message}"
            if self._chat.is_local
            else self._chat.asker()(request, lambda r: r.text)
        )
        before, is_lookup, question = reply.partition(_LOOK_UP)
        pieces: Iterable[str]
        if is_lookup or not before.strip():
            question = question.strip() or message
            answer = self._engines[streaming].query(question)
            self._last, pieces = (
                answer.metadata or {},
                getattr(answer, "response_gen", None) or [str(answer)],
            )
            self._last["question"] = question
            response = AgentChatResponse(source_nodes=answer.source_nodes, metadata=self._last)
        else:
            cited = self._last.get("citations")
            kept = (
                [one for one in cited if f"[{one.number}]" in reply]
                if isinstance(cited, list)
                else []
            )
            metadata = {"citations": kept, "supported": bool(kept), "question": None}
            response, pieces = AgentChatResponse(metadata=metadata), [reply.strip()]
        return response, self._remembering(message, pieces)

    def _remembering(self, message: str, pieces: Iterable[str]) -> Generator[str, None, None]:
        whole = ""
        for piece in pieces:
            whole += piece
            yield piece
        self._memory.put(ChatMessage(role=MessageRole.USER, content=message))
        self._memory.put(ChatMessage(role=MessageRole.ASSISTANT, content=whole))
