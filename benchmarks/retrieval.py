"""Measures retrieval on MuSiQue with recorded triples, beside four other methods.

    python benchmarks/retrieval.py DATA [--neo4j URI] [--cross-validate]

DATA holds musique/. Neo4j's login comes from NEO4J_USERNAME and NEO4J_PASSWORD.
See docs/benchmarks.md.
"""

import argparse
import json
import logging
import os
import secrets
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
from retrieval_baselines import Baselines, RememberedEmbedding, stock_retriever

from kg_llamaindex import EvidenceGraphIndex, Neo4jStore, SQLiteStore
from kg_llamaindex.query import bridging

FRESH = Path(__file__).parent / "data" / "multihop.jsonl"
GRID = {"DENSE_WEIGHT": (0.5, 1, 2), "BRIDGE_WEIGHT": (0.3, 0.6), "OWN_WEIGHT": (0.01, 0.25)}


def names_in(passage):
    """Return the recorded entities, and the ends of the recorded triples."""
    ends = (
        end for triple in passage["extracted_triples"] if len(triple) == 3 for end in triple[::2]
    )
    return list(dict.fromkeys(map(str, [*passage["extracted_entities"], *ends])))


def load(data):
    """Return the records to import, and the multi-hop and single-hop questions with their gold."""
    [recorded] = (data / "musique").glob("openie_*.json")
    passages = json.loads(recorded.read_text())["docs"]
    ids = {(passage["title"], passage["text"]): str(n) for n, passage in enumerate(passages)}
    records = [
        {
            "id": str(number),
            "text": passage["passage"],
            "entities": names_in(passage),
            "relations": [
                dict(zip(("source", "type", "target"), map(str, triple), strict=True))
                if len(triple) == 3
                else triple
                for triple in passage["extracted_triples"]
            ],
        }
        for number, passage in enumerate(passages)
    ]
    multi, single = [], []
    for item in json.loads((data / "musique" / "musique_train.json").read_text()):
        own = {p["idx"]: ids.get((p["title"], p["paragraph_text"])) for p in item["paragraphs"]}
        multi.append(
            (item["question"], {own[p["idx"]] for p in item["paragraphs"] if p["is_supporting"]})
        )
        first = item["question_decomposition"][0]
        single.append((first["question"], {own[first["paragraph_support_idx"]]}))
    return records, multi, single


def ours(store, records, embedder):
    index = EvidenceGraphIndex(property_graph_store=store, schema="open", embed_model=embedder)
    assert index.import_records(records).ok
    retriever = index.as_retriever(similarity_top_k=5)
    return lambda question: [node.metadata["document"] for node in retriever.retrieve(question)]


def recalls(search, questions):
    """Return recall@2 and recall@5 for each question, in percent."""
    found = ((search(question), gold) for question, gold in questions)
    return np.array(
        [[100 * len(gold & set(ids[:k])) / len(gold) for k in (2, 5)] for ids, gold in found]
    )


def table(title, methods, questions):
    results = {name: recalls(search, questions) for name, search in methods.items()}
    draws = np.random.default_rng(0).integers(len(questions), size=(10_000, len(questions)))
    print(f"\n{title}\n\n| method | recall@2 | recall@5 | default's lead @2 | default's lead @5 |")
    print("| --- | --- | --- | --- | --- |")
    for name, own in results.items():
        lead = results["default"] - own
        low, high = np.percentile(lead[draws].mean(axis=1), [2.5, 97.5], axis=0)
        cells = [f"{value:.1f}" for value in own.mean(axis=0)]
        cells += [
            f"{m:+.1f} ({a:+.1f} to {b:+.1f})"
            for m, a, b in zip(lead.mean(axis=0), low, high, strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |")


def cross_validate(search, questions, folds=5):
    """Choose the weights on all folds but one, and score them on that one, over many shuffles."""
    scores = []
    for weights in product(*GRID.values()):
        vars(bridging).update(zip(GRID, weights, strict=True))
        scores.append(recalls(search, questions)[:, 1])
        print(weights, f"{scores[-1].mean():.1f}")
    grid, chance, held_out = np.array(scores), np.random.default_rng(0), []
    for _ in range(100):
        for fold in np.array_split(chance.permutation(len(questions)), folds):
            held_out.extend(grid[np.delete(grid, fold, axis=1).mean(axis=1).argmax(), fold])
    print(f"Cross-validated recall@5: {np.mean(held_out):.1f}")


def seconds(search, questions):
    """Return the median time of a warm query, its embedding included."""
    search(questions[0][0])
    times = []
    for question, _ in questions:
        start = time.perf_counter()
        search(question)
        times.append(time.perf_counter() - start)
    return median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--neo4j", metavar="URI")
    parser.add_argument("--cross-validate", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    records, multi, single = load(options.data)
    embedder = RememberedEmbedding()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kg.db")
        default = ours(SQLiteStore(path), records, embedder)
        if options.cross_validate:
            cross_validate(default, multi)
            return
        bare = [record | {"entities": [], "relations": []} for record in records]
        triples = [record | {"entities": []} for record in records]
        others = Baselines(records, embedder)
        stock = stock_retriever(records, embedder)
        methods = {
            "BM25": others.bm25,
            "dense": others.dense,
            "hybrid": others.hybrid,
            "walk": others.walk,
            "default, no edges": ours(SQLiteStore(path, namespace="bare"), bare, embedder),
            "default, no embeddings": ours(SQLiteStore(path, namespace="words"), records, "none"),
            "default, triples alone": ours(
                SQLiteStore(path, namespace="triples"), triples, embedder
            ),
            "default": default,
        }
        lines = map(json.loads, FRESH.read_text(encoding="utf-8").splitlines())
        fresh = [(item["question"], set(item["passages"])) for item in lines]
        table("Fresh multi-hop questions", {"stock": stock, **methods}, fresh)
        table("Multi-hop questions", {"stock": stock, **methods}, multi)
        table("Single-hop questions", methods, single)
        slow, fast = seconds(stock, multi), seconds(default, multi)
        print(
            f"\nWarm query: stock {slow * 1000:.0f} ms, default {fast * 1000:.1f} ms, "
            f"{slow / fast:.0f} times faster"
        )
        if options.neo4j:
            login = os.environ.get("NEO4J_USERNAME"), os.environ.get("NEO4J_PASSWORD")
            store = Neo4jStore(*login, options.neo4j, namespace=f"benchmark-{secrets.token_hex(4)}")
            try:
                served = ours(store, records, embedder)
                same = sum(served(question) == default(question) for question, _ in multi)
                print(f"Neo4j: the same top five, in order, on {same} of {len(multi)} questions")
                print(f"Neo4j: warm query {seconds(served, multi) * 1000:.0f} ms")
            finally:
                store.drop()


if __name__ == "__main__":
    main()
