"""The methods that retrieval.py compares with. Each maps a question to document ids."""

import math
import re
from collections import Counter, defaultdict

import numpy as np
from llama_index.core import PropertyGraphIndex
from llama_index.core.graph_stores.types import EntityNode, Relation
from llama_index.core.indices.property_graph import VectorContextRetriever
from llama_index.core.llms import MockLLM
from llama_index.core.schema import TextNode, TransformComponent
from pydantic import PrivateAttr
from scipy import sparse

from kg_llamaindex.grounding.words import terms
from kg_llamaindex.llamaindex.local_embedding import LocalEmbedding
from kg_llamaindex.providers.specs import LOCAL_EMBEDDER


class RememberedEmbedding(LocalEmbedding):
    """MiniLM. Stored texts are embedded once for all methods; questions are embedded every time."""

    _known: dict = PrivateAttr(default_factory=dict)

    def __init__(self):
        super().__init__(LOCAL_EMBEDDER)

    def _get_text_embeddings(self, texts):
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(
            zip(new, np.array(super()._get_text_embeddings(new), np.float32), strict=True)
        )
        return [self._known[text].tolist() for text in texts]

    def _get_query_embedding(self, query):
        return super()._get_text_embeddings([query])[0]


def triples_of(record):
    whole = (r for r in record["relations"] if isinstance(r, dict))
    parts = (tuple(str(r[key]).strip() for key in ("source", "type", "target")) for r in whole)
    return [triple for triple in parts if all(triple)]


def stock_retriever(records, embedder):
    """VectorContextRetriever at its defaults, on the default in-memory stores."""
    said = {record["id"]: triples_of(record) for record in records}

    class Replay(TransformComponent):
        def __call__(self, nodes, **options):
            for node in nodes:
                ends = [
                    (EntityNode(name=s), kind, EntityNode(name=t)) for s, kind, t in said[node.id_]
                ]
                node.metadata["nodes"] = [end for s, _, t in ends for end in (s, t)]
                node.metadata["relations"] = [
                    Relation(label=k, source_id=s.id, target_id=t.id) for s, k, t in ends
                ]
            return nodes

    nodes = [TextNode(id_=record["id"], text=record["text"]) for record in records]
    index = PropertyGraphIndex(
        nodes, llm=MockLLM(), kg_extractors=[Replay()], embed_model=embedder, use_async=False
    )
    retriever = VectorContextRetriever(
        index.property_graph_store, vector_store=index.vector_store, embed_model=embedder
    )
    return lambda question: list(
        dict.fromkeys(node.node_id for node in retriever.retrieve(question))
    )


def scaled(scores):
    return (scores - scores.min()) / (np.ptp(scores) or 1)


class Baselines:
    """BM25, dense search, their sum, and HippoRAG 2's walk without its language-model filter."""

    def __init__(self, records, embedder):
        self._ids, self._embedder = [record["id"] for record in records], embedder
        self._passages = self._embed(record["text"].strip() for record in records)
        counted = [Counter(terms(record["text"])) for record in records]
        lengths = np.array([counts.total() for counts in counted])
        self._damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())
        self._postings = defaultdict(dict)
        for number, counts in enumerate(counted):
            for term, count in counts.items():
                self._postings[term][number] = count
        self._build_graph(records)

    def bm25(self, question):
        return self._best(self._bm25(question))

    def dense(self, question):
        return self._best(self._passages @ self._query(question))

    def hybrid(self, question):
        """BM25 as a share of the best score, plus the cosine."""
        return self._best(scaled(self._bm25(question)) + self._passages @ self._query(question))

    def walk(self, question):
        query, count = self._query(question), len(self._ids)
        seeds = np.zeros(self._steps.shape[0])
        closeness = scaled(self._fact_vectors @ query)
        for fact in np.argsort(-closeness)[:5]:
            for node in self._fact_ends[fact]:
                seeds[node] = max(seeds[node], closeness[fact] / self._spread[node])
        seeds[:count] = 0.05 * scaled(self._passages @ query)
        rank = seeds = seeds / seeds.sum()
        for _ in range(30):
            rank = 0.5 * seeds + 0.5 * (self._steps @ rank)
        return self._best(rank[:count])

    def _build_graph(self, records):
        def plain(text):
            return " ".join(re.findall(r"\w+", text.lower()))

        nodes, facts, links, mentions = {}, {}, Counter(), set()
        for number, record in enumerate(records):
            for triple in (tuple(map(plain, triple)) for triple in triples_of(record)):
                ends = [nodes.setdefault(name, len(records) + len(nodes)) for name in triple[::2]]
                facts[" ".join(triple)] = ends
                links[tuple(ends)] += 1
                mentions.update((number, end) for end in ends)
        links.update(mentions)
        names = self._embed(nodes)
        for start in range(0, len(names), 1000):
            cosines = names[start : start + 1000] @ names.T
            for row, column in zip(*np.nonzero(cosines > 0.8), strict=True):
                if start + row < column:
                    links[len(records) + start + row, len(records) + column] += cosines[row, column]
        size = len(records) + len(nodes)
        one_way = sparse.coo_array(
            (np.array(list(links.values()), float), np.array(list(links)).T), (size, size)
        )
        both = (one_way + one_way.T).tocsr()
        self._steps = both @ sparse.diags_array(1 / np.maximum(both.sum(axis=0), 1e-9))
        self._spread = Counter(end for _, end in mentions)
        self._fact_vectors, self._fact_ends = self._embed(facts), list(facts.values())

    def _bm25(self, question):
        scores = np.zeros(len(self._ids))
        for term in set(terms(question)):
            found = self._postings.get(term, {})
            weight = math.log(1 + (len(self._ids) - len(found) + 0.5) / (len(found) + 0.5))
            for number, count in found.items():
                scores[number] += weight * count * 2.2 / (count + self._damping[number])
        return scores

    def _embed(self, texts):
        return np.array(self._embedder.get_text_embedding_batch(list(texts)), np.float32)

    def _query(self, question):
        return np.array(self._embedder.get_query_embedding(question), np.float32)

    def _best(self, scores):
        return [self._ids[number] for number in np.argsort(-scores, kind="stable")[:5]]
