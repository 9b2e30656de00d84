"""A scripted OpenAI-compatible server on loopback, which keeps connections alive."""

import json
import socket
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.script import reader, word_vector


@dataclass
class Completion:
    text: str | None
    finish: str = "stop"
    refusal: str | None = None
    logprobs: dict | None = None
    prompt_tokens: int | None = None
    thought: str | None = None
    call: tuple[str, dict] | None = None


@dataclass
class Fault:
    status: int
    message: str = "It went wrong."
    code: str | None = None
    headers: dict = field(default_factory=dict)


RESET, CUT_SHORT, NOT_JSON = object(), object(), object()


def prompt_of(body):
    return "\n".join(message["content"] or "" for message in body["messages"])


class Server(ThreadingHTTPServer):
    """`script` maps a prompt to text, a Completion, a Fault or one of the broken deliveries."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = reader
        self.refuse = self.refuse_inputs = lambda body: None
        self.models, self.keys = ["text-embedding-3-small"], []
        self.count_tokens = lambda prompt: len(prompt) // 4
        self.requests, self.embedded = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def prompts(self):
        return [prompt_of(body) for body in self.requests]

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self._send(200, json.dumps({"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        self.server.keys.append(self.headers["Authorization"])
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/embeddings"):
            texts = body["input"]
            if fault := self.server.refuse_inputs(texts):
                return self._send(fault.status, json.dumps({"error": {"message": fault.message}}))
            self.server.embedded += texts
            rows = [{"index": i, "embedding": word_vector(text)} for i, text in enumerate(texts)]
            return self._send(200, json.dumps({"data": rows, "model": body["model"]}))
        self.server.requests.append(body)
        prompt, script = prompt_of(body), self.server.script
        answer = self.server.refuse(body) or (script(prompt) if callable(script) else script)
        if answer is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        elif answer is CUT_SHORT:
            self._send(200, '{"choices": [', missing=50)
            self.close_connection = True
        elif answer is NOT_JSON:
            self._send(200, "<html>Bad gateway</html>", {"Content-Type": "text/html"})
        elif isinstance(answer, Fault):
            error = {"message": answer.message, "code": answer.code, "type": answer.code}
            self._send(answer.status, json.dumps({"error": error}), answer.headers)
        else:
            self._complete(body, prompt, Completion(answer) if isinstance(answer, str) else answer)

    def _complete(self, body, prompt, answer):
        head = {"id": "reply", "model": body["model"], "created": 0}
        if body.get("stream"):
            deltas = ({"role": "assistant", "content": letter} for letter in answer.text)
            events = (json.dumps(head | {"choices": [{"index": 0, "delta": d}]}) for d in deltas)
            end = {"index": 0, "delta": {}, "finish_reason": answer.finish}
            last = (json.dumps(head | {"choices": [end]}), "[DONE]") if answer.finish else ()
            text = "".join(f"data: {event}\n\n" for event in (*events, *last))
            return self._send(200, text, {"Content-Type": "text/event-stream"})
        message = {"role": "assistant", "content": answer.text, "refusal": answer.refusal}
        message["reasoning_content"] = answer.thought
        if answer.call:
            function = {"name": answer.call[0], "arguments": json.dumps(answer.call[1])}
            message["tool_calls"] = [{"id": "c", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": answer.finish}
        if answer.logprobs:
            top = [{"token": t, "logprob": p, "bytes": []} for t, p in answer.logprobs.items()]
            choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        read = answer.prompt_tokens or self.server.count_tokens(prompt)
        usage = {"prompt_tokens": read, "completion_tokens": 7, "total_tokens": read + 7}
        self._send(200, json.dumps(head | {"choices": [choice], "usage": usage}))

    def _send(self, status, text, headers=None, missing=0):
        data = text.encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data) + missing))
        self.end_headers()
        self.wfile.write(data)
