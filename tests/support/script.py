"""A scripted model: it reads sentences of the form "A <verb> B." and nothing else."""

import json
import re
import threading
from zlib import crc32

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from pydantic import Field

VERBS = {
    "founded": ("PERSON", "FOUNDED", "ORGANIZATION"),
    "leads": ("PERSON", "LEADS", "ORGANIZATION"),
    "acquired": ("ORGANIZATION", "ACQUIRED", "ORGANIZATION"),
    "did not acquire": ("ORGANIZATION", "ACQUIRED", "ORGANIZATION"),
    "is based in": ("ORGANIZATION", "LOCATED_IN", "LOCATION"),
    "competes with": ("ORGANIZATION", "COMPETES_WITH", "ORGANIZATION"),
    "makes": ("ORGANIZATION", "CREATED", "PRODUCT"),
    "tamed": ("PERSON", "TAMED", "DRAGON"),
}
_STATEMENT = re.compile(rf"^\[(\d+)\] (.+?) ({'|'.join(VERBS)}) (.+?)\.$", re.MULTILINE)


def entity(number, name, kind, aliases=(), properties=()):
    """A group of one."""
    own = [pair | {"id": number} for pair in properties]
    return {"type": kind, "names": [" | ".join([f"{number} {name}", *aliases])], "properties": own}


def relation(source, kind, target, lines=(1,), **more):
    return {
        "lines": list(lines),
        "source": source,
        "type": kind,
        "target": target,
        "confidence": 90,
        **more,
    }


def reply(entities, relations):
    return json.dumps({"entities": entities, "relations": relations})


def reader(prompt):
    """Answer an extraction prompt, or a question with its first source."""
    if "Question:" in prompt:
        return f"{re.search(r'^.1. (.*)$', prompt, re.MULTILINE)[1]} ⟦1⟧"
    ids, relations = {}, []
    for number, source, verb, target in _STATEMENT.findall(prompt):
        source_type, kind, target_type = VERBS[verb]
        ends = [
            ids.setdefault(end, len(ids)) for end in ((source, source_type), (target, target_type))
        ]
        confidence = 70 + crc32((source + target).encode()) % 30
        relations.append(relation(ends[0], kind, ends[1], [int(number)], confidence=confidence))
    return reply([entity(number, *end) for end, number in ids.items()], relations)


class ScriptedLLM(CustomLLM):
    """An LLM that is no OpenAI model."""

    script: object = reader
    prompts: list = Field(default_factory=list)
    window: int = 8000

    @property
    def metadata(self):
        return LLMMetadata(model_name="scripted", context_window=self.window)

    def complete(self, prompt, formatted=False, **kwargs):
        prompt = prompt.removesuffix("\nassistant: ")
        self.prompts.append(prompt)
        script = self.script
        return CompletionResponse(
            text=script(prompt.replace("\nuser: ", "\n")) if callable(script) else script
        )

    def stream_complete(self, prompt, formatted=False, **kwargs):
        text = self.complete(prompt).text
        for end in range(1, len(text) + 1):
            yield CompletionResponse(text=text[:end], delta=text[end - 1])


def word_vector(text, size=64):
    vector = np.full(size, 0.001)
    for word in re.findall(r"\w+", text.lower()):
        vector[crc32(word.encode(errors="replace")) % size] += 1
    return vector.tolist()


class WordEmbedding(BaseEmbedding):
    """Texts that share words are near each other."""

    size: int = 64
    texts: list = Field(default_factory=list)

    def _get_text_embedding(self, text):
        self.texts.append(text)
        return word_vector(text, self.size)

    def _get_query_embedding(self, query):
        return word_vector(query, self.size)

    async def _aget_query_embedding(self, query):
        return word_vector(query, self.size)


class Gauge:
    """Holds each caller until `expected` are inside together, and notes the most there were."""

    def __init__(self, expected):
        self.most = self._inside = 0
        self._expected, self._changed = expected, threading.Condition()

    def __call__(self, prompt):
        with self._changed:
            self._inside += 1
            self.most = max(self.most, self._inside)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.most >= self._expected, timeout=10)
            self._changed.wait(0.02)
            self._inside -= 1
        return reader(prompt)
