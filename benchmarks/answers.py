"""Has a model answer mixed questions, from this package or from a plain `VectorStoreIndex`.

    python benchmarks/answers.py DATA graph|steps|vector URL [--stores FOLDER] > answers.jsonl

URL is an OpenAI-compatible server's. Each line has the answer, the right one, and what it cites.
"""

import argparse
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import questions
import retrieval
from llama_index.core import VectorStoreIndex
from llama_index.core.query_engine import CitationQueryEngine
from llama_index.core.schema import TextNode
from llama_index.llms.openai import OpenAI
from retrieval_baselines import RememberedEmbedding

from kg_llamaindex import EvidenceGraphIndex

SETS = Path(__file__).parent / "data"


def lines(name):
    return list(map(json.loads, (SETS / name).read_text(encoding="utf-8").splitlines()))


def engine(kind, records, url, store):
    if kind == "vector":
        nodes = [TextNode(id_=record["id"], text=record["text"]) for record in records]
        index = VectorStoreIndex(nodes, embed_model=RememberedEmbedding())
        llm = OpenAI("gpt-4o", api_base=url, api_key="none", timeout=3000)
        return CitationQueryEngine.from_args(index, llm=llm, similarity_top_k=5)
    index = EvidenceGraphIndex(
        property_graph_store=store,
        schema="open",
        embed_model="local",
        llm=f"compatible:any@{url}",
        request_timeout=3000,
        num_workers=40,
    )
    index.import_records(records)
    return index.as_query_engine(steps=3 * (kind == "steps"))


def answered(job):
    asked, item = job
    response = asked.query(item["question"])
    about = response.metadata or {}
    if "citations" in about:
        cited = [(one.number, one.document, one.fact, one.text) for one in about["citations"]]
    else:
        shown = enumerate(response.source_nodes, 1)
        cited = [(n, None, None, node.text) for n, node in shown if f"[{n}]" in str(response)]
    return item | {"got": str(response), "cited": cited, "steps": about.get("steps")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("kind", choices=("graph", "steps", "vector"))
    parser.add_argument("url")
    parser.add_argument("--stores", type=Path, default=Path())
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    asked = lines("questions.jsonl")
    corpora = {
        "redocred": (list(questions.records(options.data)), [*asked[:70:4], *asked[70:]]),
        "musique": (retrieval.load(options.data)[0], lines("multihop.jsonl")[::5]),
    }
    jobs = []
    for name, (records, items) in corpora.items():
        own = engine(options.kind, records, options.url, options.stores / f"{name}.db")
        jobs += [(own, item) for item in items]
    with ThreadPoolExecutor(len(jobs)) as pool:
        for row in pool.map(answered, jobs):
            print(json.dumps(row, ensure_ascii=False))
