"""Models that answer at once, for speed benchmarks only. They read the synthetic corpus."""

import json
import re
from zlib import crc32

import numpy as np
from corpus import VERBS
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import (
    ChatMessage,
    ChatResponse,
    CustomLLM,
    LLMMetadata,
)

DIMENSIONS = 384
_FACT = re.compile(rf"([A-Z]\w+(?: [A-Z]\w+)?) ({'|'.join(VERBS)}) (\w+(?: \w+)?),")
_TABLE = np.random.default_rng(0).standard_normal((4096, DIMENSIONS))


def facts_in(text):
    """Return ((name, type), relation, (name, type), line) for each sentence."""
    found = ((source, VERBS[verb], target) for source, verb, target in _FACT.findall(text))
    return [((s, a), kind, (t, b), n) for n, (s, (a, kind, b), t) in enumerate(found, 1)]


def stock_reply(facts):
    def end(pair):
        return {"type": pair[1], "name": pair[0]}

    listed = [
        {"subject": end(s), "relation": {"type": r}, "object": end(t)} for s, r, t, _ in facts
    ]
    return _compact({"triplets": listed})


def our_reply(facts):
    ends = sorted(dict.fromkeys(end for s, _, t, _ in facts for end in (s, t)), key=lambda e: e[1])
    ids, groups = {end: number for number, end in enumerate(ends)}, {}
    for (name, kind), number in ids.items():
        groups.setdefault(kind, []).append(f"{number} {name}")
    relations = [
        {"lines": [line], "source": ids[s], "type": kind, "target": ids[t], "confidence": 90}
        for s, kind, t, line in facts
    ]
    entities = [{"type": kind, "names": names} for kind, names in groups.items()]
    return _compact({"entities": entities, "relations": relations})


def _compact(data):
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


class InstantLLM(CustomLLM):
    @property
    def metadata(self):
        return LLMMetadata(model_name="instant", context_window=100_000)

    def chat(self, messages, **options):
        text = our_reply(facts_in(messages[-1].content))
        usage = {"prompt_tokens": 2000, "completion_tokens": len(text) // 4}
        return ChatResponse(
            message=ChatMessage(role="assistant", content=text), raw={"usage": usage}
        )

    def complete(self, prompt, formatted=False, **options):
        raise NotImplementedError

    def stream_complete(self, prompt, formatted=False, **options):
        raise NotImplementedError

    async def astructured_predict(self, output_cls, prompt, text, **options):
        """Stock's way in. It is spared making a prompt and searching the reply for JSON."""
        return output_cls.model_validate_json(stock_reply(facts_in(text)))


class InstantEmbedding(BaseEmbedding):
    """A different vector for each text."""

    embed_batch_size: int = 256

    def _get_text_embeddings(self, texts):
        codes = np.array([crc32(text.encode()) for text in texts])
        return (_TABLE[codes % 4096] + _TABLE[(codes >> 12) % 4096] + _TABLE[codes >> 20]).tolist()

    def _get_text_embedding(self, text):
        return self._get_text_embeddings([text])[0]

    def _get_query_embedding(self, query):
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query):
        return self._get_text_embedding(query)

    async def _aget_text_embeddings(self, texts):
        return self._get_text_embeddings(texts)
