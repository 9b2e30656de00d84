"""How well a slow server is kept busy, and what one chunk costs in tokens."""

import json
import math
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import corpus
from instant import InstantEmbedding, facts_in, our_reply, stock_reply
from measuring import in_new_process

DELAY, AT_ONCE = 0.5, 64
JSON = "application/json"
UNEVEN = (1, 1, 1, 2, 2, 3, 5, 8, 20, 120)


class Server(ThreadingHTTPServer):
    """Speaks OpenAI's protocol on loopback, to either side."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, delay):
        super().__init__(("127.0.0.1", 0), Handler)
        self.delay, self.slots, self.exchanges = delay, threading.Semaphore(AT_ONCE), []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        with self.server.slots:
            due = time.perf_counter() + self.server.delay
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = body["messages"][-1]["content"]
            text = (stock_reply if "extracted paths" in prompt else our_reply)(facts_in(prompt))
            self.server.exchanges.append((body, text))
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": text},
                "finish_reason": "stop",
            }
            usage = {"prompt_tokens": 1000, "completion_tokens": 400, "total_tokens": 1400}
            data = json.dumps({"model": "slow", "choices": [choice], "usage": usage}).encode()
            time.sleep(max(0, due - time.perf_counter()))
        head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(data)}\r\nContent-Type: {JSON}\r\n\r\n"
        self.wfile.write(head.encode() + data)


def build(folder, url, chunks, schema="general", workers=AT_ONCE):
    from kg_llamaindex import EvidenceGraphIndex
    from kg_llamaindex.providers.transport import Transport

    os.environ["OPENAI_API_KEY"] = "none"
    index = EvidenceGraphIndex.from_existing(
        Path(folder, f"{schema}-{workers}.db"),
        schema=schema,
        llm=Transport(f"compatible:slow@{url}").llm,
        embed_model=InstantEmbedding(),
        chunk_size=corpus.CHUNK_SIZE,
        num_workers=workers,
    )
    documents = list(corpus.documents(chunks, UNEVEN))
    started = time.perf_counter()
    assert index.insert_documents(documents).usage.calls == chunks
    return {"seconds": time.perf_counter() - started}


def extract_stock(url, chunks):
    from llama_index.core.indices.property_graph import SchemaLLMPathExtractor
    from llama_index.core.schema import TextNode

    from kg_llamaindex.providers.transport import Transport

    os.environ["OPENAI_API_KEY"] = "none"
    nodes = [TextNode(text=corpus.chunk_text(n, chunks)) for n in range(chunks)]
    SchemaLLMPathExtractor(Transport(f"compatible:slow@{url}").llm, raise_on_error=True)(nodes)


def slow_server(folder, chunks=2000):
    ideal = math.ceil(chunks / AT_ONCE) * DELAY
    for work, workers in (
        (f"{chunks:,} chunks from a server that takes {DELAY} s, {AT_ONCE} at a time", AT_ONCE),
        ("The same, with no number of workers given", None),
    ):
        with Server(DELAY) as server:
            taken = in_new_process(build, folder, server.url, chunks, "general", workers)["seconds"]
        yield work, f"Ideal {ideal:.1f} s", f"{taken:.1f} s", f"{taken / ideal - 1:.0%} over"


def tokens(folder, chunks=100):
    """Both sides have LlamaIndex's default types. The reply's schema counts as input."""
    from kg_llamaindex.providers.usage import count_tokens

    means = []
    for work, arguments in ((extract_stock, ()), (build, (folder,))):
        with Server(0) as server:
            in_new_process(work, *arguments, server.url, chunks, *["llamaindex"] * len(arguments))
        sent = (
            [m["content"] for m in body["messages"]]
            + [json.dumps(body["response_format"]["json_schema"]["schema"], separators=(",", ":"))]
            for body, _ in server.exchanges
        )
        read = sum(count_tokens(text) for texts in sent for text in texts)
        means.append(
            (read / chunks, sum(count_tokens(text) for _, text in server.exchanges) / chunks)
        )
    cells = (f"{read:.0f} in, {written:.0f} out" for read, written in means)
    yield (
        "Tokens for a chunk of ten facts",
        *cells,
        f"{means[1][1] / means[0][1]:.2f} of the output",
    )
