"""Building, opening, retrieving and updating, on the default stores of both sides."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import corpus
from instant import InstantEmbedding, InstantLLM
from measuring import in_new_process


def ours(folder):
    from kg_llamaindex import EvidenceGraphIndex

    return EvidenceGraphIndex.from_existing(
        Path(folder, "kg.db"),
        llm=InstantLLM(),
        embed_model=InstantEmbedding(),
        chunk_size=corpus.CHUNK_SIZE,
    )


def build_ours(folder, chunks):
    documents = list(corpus.documents(chunks))
    with ours(folder) as index:
        started = time.perf_counter()
        report = index.insert_documents(documents)
    assert (report.chunks, report.claims) == (chunks, chunks * corpus.FACTS), report.failures[:1]
    assert report.rejected.total() < report.claims / 100
    return {
        "seconds": time.perf_counter() - started,
        "entities": report.entities,
        "edges": report.edges,
    }


def stock_index(nodes, **options):
    """Stock is given its chunks ready cut, and enforces nothing."""
    from llama_index.core import PropertyGraphIndex
    from llama_index.core.indices.property_graph import SchemaLLMPathExtractor

    extractors = [SchemaLLMPathExtractor(InstantLLM(), strict=False)]
    return PropertyGraphIndex(
        nodes, llm=InstantLLM(), kg_extractors=extractors, embed_model=InstantEmbedding(), **options
    )


def build_stock(folder, chunks):
    from llama_index.core.schema import TextNode

    stock_index([])
    nodes = [TextNode(text=corpus.chunk_text(n, chunks)) for n in range(chunks)]
    started = time.perf_counter()
    index = stock_index(nodes)
    index.storage_context.persist(Path(folder, "stock"))
    seconds = time.perf_counter() - started
    assert len(index.property_graph_store.graph.relations) > chunks * corpus.FACTS / 2
    return {"seconds": seconds}


def build_stock_seldom_collecting(folder, chunks):
    from kg_llamaindex.collector import seldom_collecting

    with seldom_collecting():
        return build_stock(folder, chunks)


def answer(side, folder, question):
    if side == "ours":
        retriever = ours(folder).as_retriever()
    else:
        from llama_index.core import StorageContext, load_index_from_storage
        from llama_index.core.indices.property_graph import VectorContextRetriever

        models = {"llm": InstantLLM(), "embed_model": InstantEmbedding()}
        context = StorageContext.from_defaults(persist_dir=Path(folder, "stock"))
        index = load_index_from_storage(context, **models)
        retriever = VectorContextRetriever(
            index.property_graph_store,
            vector_store=index.vector_store,
            embed_model=models["embed_model"],
        )
    assert retriever.retrieve(question)


def cold_seconds(side, folder, chunks):
    """From starting the interpreter to its exit."""
    command = [sys.executable, __file__, side, str(folder), corpus.questions(1, chunks)[0]]
    return timed(partial(subprocess.run, command, check=True))


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def retrievals(folder, chunks):
    retriever, (first, *questions) = ours(folder).as_retriever(), corpus.questions(201, chunks)
    retriever.retrieve(first)
    times = [timed(retriever.retrieve, question) for question in questions]
    return {"p95": statistics.quantiles(times, n=20)[-1]}


def graph_reads(folder, chunks):
    """The p95 on entities drawn as the text draws them, and on the best connected."""
    graph = ours(folder).graph
    hub = corpus.commonest_firm(chunks)
    drawn = [corpus.firm(number, chunks) for number in range(100)]
    reads = {
        "context": lambda name: graph.context(f"Who leads the firms that {name} acquired?"),
        "match": lambda name: graph.match([["?p", "LEADS", "?y"], [name, "ACQUIRED", "?y"]]),
    }
    found = {}
    for kind, read in reads.items():
        read(drawn[0])
        for which, names in (("any", drawn), ("hub", [hub] * 20)):
            found[kind, which] = statistics.quantiles([timed(read, n) for n in names], n=20)[-1]
    return found


def updates(folder, sizes):
    """The median of 21 documents, each added and then removed. The stores take turns."""
    size, times = corpus.CHUNKS_OF_A_DOCUMENT, defaultdict(list)
    indexes = {chunks: ours(Path(folder, str(chunks))) for chunks in sizes}
    for number in range(21):
        for chunks, index in indexes.items():
            document = corpus.document(chunks + number * size, size, chunks)
            times["add", chunks].append(timed(index.insert, document))
            times["remove", chunks].append(timed(index.remove_documents, [document.id_]))
    return {key: statistics.median(taken) for key, taken in times.items()}


def beside_stock(folder, chunks=5000):
    own = in_new_process(build_ours, folder, chunks)
    size = f"{chunks:,} chunks ({own['entities']:,} entities, {own['edges']:,} edges)"
    for work, build in (
        (f"Build {size}", build_stock),
        ("The same, with our collector setting for stock too", build_stock_seldom_collecting),
    ):
        stock = in_new_process(build, folder, chunks)
        yield (
            work,
            *(f"{run['seconds']:.1f} s, {run['megabytes']:,.0f} MB" for run in (stock, own)),
            f"{stock['seconds'] / own['seconds']:.1f} times as fast",
        )
    theirs, mine = (cold_seconds(side, folder, chunks) for side in ("stock", "ours"))
    yield (
        "Open and retrieve once",
        f"{theirs:.1f} s",
        f"{mine:.1f} s",
        f"{theirs / mine:.1f} times as fast",
    )


def at_scale(folder, chunks=50_000):
    builds = {}
    for size in (chunks // 100, chunks // 10, chunks):
        (own := Path(folder, str(size))).mkdir()
        builds[size] = in_new_process(build_ours, own, size)
    changes = in_new_process(updates, folder, (chunks // 100, chunks))
    large, ratio = builds[chunks], builds[chunks]["seconds"] / builds[chunks // 10]["seconds"]
    size = sum(file.stat().st_size for file in own.iterdir()) / 1e6
    yield (
        f"Build {chunks:,} chunks ({large['entities']:,} entities, {large['edges']:,} edges)",
        "",
        f"{large['seconds']:.0f} s, {large['megabytes']:,.0f} MB; {size:,.0f} MB on disk",
        f"{ratio:.1f} times a tenth's {builds[chunks // 10]['seconds']:.1f} s",
    )
    warm = in_new_process(retrievals, own, chunks)
    yield (
        "Warm retrieval there, p95",
        "",
        f"{warm['p95'] * 1000:.0f} ms, {warm['megabytes']:,.0f} MB",
        "",
    )
    reads = in_new_process(graph_reads, own, chunks)
    for kind in ("context", "match"):
        times = (f"{reads[kind, which] * 1000:.0f} ms" for which in ("any", "hub"))
        yield f"Warm {kind} there, p95, and on the best-connected entity", "", ", ".join(times), ""
    for what in ("add", "remove"):
        here, small = changes[what, chunks], changes[what, chunks // 100]
        yield (
            f"{what.title()} one document there",
            "",
            f"{here * 1000:.0f} ms",
            f"{here / small:.1f} times its {small * 1000:.0f} ms at {chunks // 100:,}",
        )


if __name__ == "__main__":
    answer(*sys.argv[1:])
