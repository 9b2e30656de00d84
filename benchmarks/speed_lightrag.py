"""Beside LightRAG, which is optional, on the default stores of both sides. What is not equal:

- LightRAG keeps its defaults, so it gleans, summarises, embeds every entity and edge, and
  rewrites its files after each document. Its edges have no type or direction, so are fewer.
- Its replies are written beforehand, and are about the shortest that it could get: one sentence
  for a description, nothing gleaned, and a summary cut short. Its keywords cost it no call.
- It retrieves 5 entities and 5 edges, not its default 40. These vectors mean nothing, so its
  floor on similarity is lifted, and it starts from arbitrary entities, which are seldom hubs.
- Its calls are logged while its build is timed. Ours are counted in a build of their own.
- Its summary calls depend on how often names recur, which in this corpus is often.
- An embedder given to us as an object loads LlamaIndex. Search by keyword alone does not.

Each measurement runs this file anew. Imports are local, so neither side pays for the other's.
"""

import json
import logging
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from zlib import crc32

VERSION = "1.5.7"
TOP_K, QUESTIONS, UPDATES, SMALL, STARTS, SUMMARY_CHARACTERS = 5, 100, 7, 200, 5, 300
SIDES, DONE = ("theirs", "ours"), "<|COMPLETE|>"


def their_reply(text):
    facts, entities, relations = import_module("instant").facts_in(text), {}, []
    for (source, kind, target, _), sentence in zip(facts, text.split(". "), strict=True):
        said = f"{sentence.partition(',')[0]}."
        for name, entity_type in (source, target):
            entities.setdefault(name, ("entity", name, entity_type.title(), said))
        relations.append(("relation", source[0], target[0], kind.lower().replace("_", " "), said))
    return "\n".join([*map("<|#|>".join, (*entities.values(), *relations)), DONE])


def prepare(folder, chunks):
    """Write what the children need from the corpus, and return a question."""
    import corpus
    from instant import InstantEmbedding

    size, questions = corpus.CHUNKS_OF_A_DOCUMENT, corpus.questions(QUESTIONS * 2, chunks)
    assert embedder()(questions).tolist() == InstantEmbedding().get_text_embedding_batch(questions)
    added = (corpus.document(chunks + n * size, size, chunks) for n in range(UPDATES))
    built, added = ({d.id_: d.text for d in part} for part in (corpus.documents(chunks), added))
    texts = (text for whole in (built | added).values() for text in whole.split("\n\n"))
    script = {"built": built, "added": added, "replies": {t: their_reply(t) for t in texts}}
    script["questions"] = list(dict.fromkeys(questions))[: QUESTIONS + 1]
    folder.mkdir()
    Path(folder, "script.json").write_text(json.dumps(script))
    return questions[0]


def embedder():
    """`InstantEmbedding`'s vectors, without LlamaIndex."""
    import numpy as np

    table = np.random.default_rng(0).standard_normal((4096, 384))

    def embed(texts):
        codes = np.array([crc32(text.encode()) for text in texts])
        return table[codes % 4096] + table[(codes >> 12) % 4096] + table[codes >> 20]

    return embed


@contextmanager
def lightrag(replies=None, log=None):
    """Yield LightRAG, and what runs its coroutines."""
    import asyncio

    from lightrag import LightRAG
    from lightrag.utils import EmbeddingFunc

    async def embed(texts):
        return vectors(texts)

    async def model(prompt, system_prompt=None, history_messages=None, **options):
        if history := [message["content"] for message in history_messages or ()]:
            reply = DONE
        elif system_prompt:
            reply = replies[prompt.split("```")[1].strip()]
        else:
            listed = map(json.loads, prompt.split("```")[1].strip().splitlines())
            reply = " ".join(row["Description"] for row in listed)[:SUMMARY_CHARACTERS]
        if log:
            print(json.dumps([[system_prompt or "", *history, prompt], reply]), file=log)
        return reply

    vectors, models = embedder(), {"embedding_func": EmbeddingFunc(384, embed)}
    rag = LightRAG("lightrag", llm_model_func=model, cosine_better_than_threshold=-1, **models)
    with asyncio.Runner() as runner:
        runner.run(rag.initialize_storages())
        yield rag, runner.run
        runner.run(rag.finalize_storages())


def insert(rag, documents):
    return rag.ainsert(list(documents.values()), "\n\n", True, ids=list(documents))


async def retrieve(rag, question):
    """With keywords given and no answer asked for, its cache plays no part."""
    from lightrag import QueryParam

    words = [question.removeprefix("Who or what ").removesuffix(", and where?")]
    limits = {"top_k": TOP_K, "chunk_top_k": TOP_K, "enable_rerank": False}
    options = QueryParam(hl_keywords=words, ll_keywords=words, **limits)
    found = await rag.aquery_data(question, options)
    assert len(found["data"]["chunks"]) == TOP_K and found["data"]["relationships"]


def build(side, chunks):
    if side == "ours":
        return import_module("speed_sqlite").build_ours(".", int(chunks))
    script = json.loads(Path("script.json").read_text())
    with Path("calls.jsonl").open("w") as log, lightrag(script["replies"], log) as (rag, run):
        seconds = timed(run, insert(rag, script["built"]))
        graph = rag.chunk_entity_relation_graph._graph
        assert len(rag.text_chunks._data) == int(chunks)
        return {"seconds": seconds, "entities": len(graph), "edges": graph.number_of_edges()}


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def use(side):
    """Return the median milliseconds of retrieving, adding and removing."""
    script = json.loads(Path("script.json").read_text())

    def medians(ask, add, remove):
        asked = [timed(ask, question) for question in script["questions"]][1:]
        changed = [(timed(add, *pair), timed(remove, pair[0])) for pair in script["added"].items()]
        return [1000 * median(times) for times in (asked, *zip(*changed, strict=True))]

    if side == "ours":
        from llama_index.core import Document
        from speed_sqlite import ours

        with ours(".") as index:
            return medians(
                index.as_retriever(similarity_top_k=TOP_K).retrieve,
                lambda id_, text: index.insert(Document(id_=id_, text=text)),
                lambda id_: index.remove_documents([id_]),
            )
    with lightrag(script["replies"]) as (rag, run):

        def remove(id_):
            assert run(rag.doc_status.get_by_id(id_))["status"] == "processed"
            assert run(rag.adelete_by_doc_id(id_)).status == "success"

        return medians(
            lambda q: run(retrieve(rag, q)), lambda id_, text: run(insert(rag, {id_: text})), remove
        )


def once(side, question):
    if side == "theirs":
        with lightrag() as (rag, run):
            run(retrieve(rag, question))
    else:
        model = import_module("instant").InstantEmbedding() if side == "ours" else "none"
        with import_module("kg_llamaindex").StoredGraph("kg.db", embed_model=model) as graph:
            assert len(graph.search(question, top_k=TOP_K)) == TOP_K
    assert ("llama_index.core" in sys.modules) == (side == "ours")


def child(folder, work, *arguments):
    """Both sides keep their bytecode, and tiktoken finds its files in LlamaIndex's package."""
    core = Path(find_spec("llama_index.core").origin).parent
    env = os.environ | {
        "TIKTOKEN_CACHE_DIR": str(core / "_static/tiktoken_cache"),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode"),
    }
    command = [sys.executable, __file__, work.__name__, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=folder, env=env))


def costs(folder, chunks):
    """Yield each side's calls, input tokens and output tokens for a chunk."""
    import speed_requests
    from measuring import in_new_process

    from kg_llamaindex.providers.usage import count_tokens

    with speed_requests.Server(0) as server:
        in_new_process(speed_requests.build, folder, server.url, chunks)
    own = []
    for body, reply in server.exchanges:
        schema = json.dumps(body["response_format"]["json_schema"]["schema"], separators=(",", ":"))
        own.append(([*(message["content"] for message in body["messages"]), schema], reply))
    for calls in (list(map(json.loads, (folder / "calls.jsonl").read_text().splitlines())), own):
        read = sum(count_tokens(text) for texts, _ in calls for text in texts)
        written = sum(count_tokens(reply) for _, reply in calls)
        yield len(calls) / chunks, read / chunks, written / chunks


def row(work, form, theirs, mine):
    return work, form.format(theirs), form.format(mine), f"{theirs / mine:.1f} times as fast"


def beside_lightrag(folder, chunks=1000):
    if not find_spec("lightrag"):
        yield "Beside LightRAG", f"Needs `pip install lightrag-hku=={VERSION}`", "", ""
        return
    small, large = (Path(folder, name).resolve() for name in ("small", "large"))
    question, _ = prepare(small, SMALL), prepare(large, chunks)
    for place, size in ((small, SMALL), (large, chunks)):  # The first compiles the bytecode.
        peer, own = builds = [child(place, build, side, size) for side in SIDES]
        assert all(abs(peer[k] / own[k] - 1) < 0.1 for k in ("entities", "edges")), builds
    yield (
        f"Build {chunks:,} chunks ({own['entities']:,} entities, {own['edges']:,} edges)",
        *(f"{run['seconds']:.1f} s, {run['megabytes']:,.0f} MB" for run in builds),
        f"{peer['seconds'] / own['seconds']:.1f} times as fast",
    )
    peer, own = means = list(costs(large, chunks))
    yield (
        "Model calls and tokens for a chunk of ten facts",
        *("{:.2f} calls, {:,.0f} in, {:,.0f} out".format(*mean) for mean in means),
        f"{own[1] / peer[1]:.2f} of the input, {own[2] / peer[2]:.2f} of the output",
    )
    works = f"Warm retrieval of {TOP_K} passages", "Add one document", "Remove one document"
    for work, *times in zip(works, *(child(large, use, side) for side in SIDES), strict=True):
        yield row(f"{work}, median", "{:,.1f} ms", *times)
    sides = *SIDES, "keywords"
    starts = [[timed(child, small, once, side, question) for side in sides] for _ in range(STARTS)]
    peer, own, plain = map(median, zip(*starts, strict=True))
    yield row(f"Open {SMALL} chunks and retrieve once, same embedder", "{:.2f} s", peer, own)
    yield row("The same, but ours by keyword alone, with no embedder", "{:.2f} s", peer, plain)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    work, arguments = globals()[sys.argv[1]], sys.argv[2:]
    measuring = work is build and import_module("measuring")
    print(json.dumps(measuring._measured(work, *arguments) if measuring else work(*arguments)))
