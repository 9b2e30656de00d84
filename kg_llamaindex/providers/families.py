"""How the well-known families of embedding models want their input and pool their output."""

import re
from typing import Literal, NamedTuple

Pooling = Literal["mean", "cls", "last"]


class Family(NamedTuple):
    """What goes before a question and before a passage, and which tokens make the vector."""

    query: str = ""
    passage: str = ""
    pooling: Pooling = "mean"


_REPRESENT = "Represent this sentence for searching relevant passages: "
_INSTRUCT = "Instruct: Given a question, retrieve passages that answer the question\nQuery: "
_FAMILIES = {
    r"e5-mistral|qwen3-embedding|gte-qwen": Family(_INSTRUCT, "", "last"),
    r"\be5\b.*instruct": Family(_INSTRUCT),
    r"\be5\b": Family("query: ", "passage: "),
    r"\bbge-m3": Family(pooling="cls"),
    r"\bbge-.*zh": Family("为这个句子生成表示以用于检索相关文章：", "", "cls"),
    r"arctic-embed(?:2|.*v2)": Family("query: ", "", "cls"),
    r"\bbge-(?:small|base|large)|mxbai-embed-large|arctic-embed": Family(_REPRESENT, "", "cls"),
    r"nomic-embed-text|modernbert-embed": Family("search_query: ", "search_document: "),
    r"embeddinggemma": Family("task: search result | query: ", "title: none | text: "),
    r"\bgte-.*(?:v1\.5|multilingual|modernbert)|granite-embedding": Family(pooling="cls"),
}


def family_of(model: str) -> Family | None:
    """Return a model's family, judged by the last part of its name."""
    name = model.rstrip("/").rpartition("/")[2].lower().replace("_", "-")
    return next((family for sign, family in _FAMILIES.items() if re.search(sign, name)), None)
