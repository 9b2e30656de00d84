"""Searching a real Neo4j, idle and during an import, and changing a large graph in a small heap."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, takewhile
from pathlib import Path

import corpus
from measuring import in_new_process
from speed_neo4j import ours, record_of, server
from speed_sqlite import timed


def load(store, first, last, chunks):
    size = corpus.CHUNKS_OF_A_DOCUMENT
    documents = (corpus.document(at, size, chunks) for at in range(first, last, size))
    assert ours(store).import_records(map(record_of, documents)).ok


def searches(store, chunks):
    """Time 200 questions, after 300 others."""
    graph = ours(store).graph
    return [timed(graph.search, question) for question in corpus.questions(500, chunks)][300:]


def searching(folder, chunks=2000):
    file, whole = Path(folder, "kg.db"), 3 * chunks
    with server(folder) as login, ThreadPoolExecutor(1) as pool:
        for store in (file, login):
            in_new_process(load, store, 0, chunks, whole)
        time.sleep(20)  # The server is busy for a while after an import.
        near, far = (statistics.median(searches(store, whole)) for store in (file, login))
        yield (
            f"A warm search of {chunks:,} chunks on Neo4j, the median",
            f"SQLite {near * 1000:.0f} ms",
            f"{far * 1000:.0f} ms",
            f"{far / near:.1f} times",
        )
        graph, importing = (
            ours(login).graph,
            pool.submit(in_new_process, load, login, chunks, whole, whole),
        )
        stored = graph.counts()
        while graph.counts() == stored and not importing.done():
            time.sleep(0.1)
        asked = takewhile(
            lambda _: not importing.done(), cycle(corpus.questions(2000, whole)[500:])
        )
        times = [timed(graph.search, question) for question in asked]
        importing.result()
        yield (
            f"{len(times)} searches while {whole - chunks:,} more are imported",
            f"Idle {far * 1000:.0f} ms",
            f"Median {statistics.median(times) * 1000:.0f} ms, worst {max(times) * 1000:.0f} ms",
            f"{max(times) / far:.0f} times at worst",
        )


def in_a_small_heap(folder, chunks=20_000):
    from kg_llamaindex import GraphSchema

    file = Path(folder, "kg.db")
    in_new_process(load, file, 0, chunks, chunks)
    records = map(record_of, corpus.documents(chunks))
    stricter = GraphSchema.load("general").model_dump(mode="json", exclude_defaults=True)
    del stricter["relations"]["WORKS_FOR"]
    with server(folder, heap="1g") as login:
        index, twin = ours(login), ours(file)
        steps = {
            "copy": lambda: twin.copy_to(index.graph),
            "refilter": lambda: index.refilter(GraphSchema.model_validate(stricter)),
            "resolve": index.resolve,
            "rebuild": lambda: index.import_records(records, rebuild=True),
        }
        for name, step in steps.items():
            seconds, edges = timed(step), index.graph.counts()["edges"]
            yield (
                f"Neo4j with a 1 GB heap: {name}, {chunks:,} chunks",
                "",
                f"{seconds:.0f} s, leaving {edges:,} edges",
                "",
            )
