"""What our embedding models share."""

from abc import abstractmethod

from llama_index.core.base.embeddings.base import BaseEmbedding


class BatchEmbedding(BaseEmbedding):
    """Embeds one text, or a query, as a batch of one."""

    @abstractmethod
    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]: ...

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)
