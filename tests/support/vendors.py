"""Loopback servers that imitate the documented protocols, limits and errors of providers."""

import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support.script import reader, word_vector

KEY = "the-key-of-this-provider"
THOUGHT = 'Perhaps {"entities": [], "relations": []} MUSING'


class RefusedError(Exception):
    def __init__(self, status, message, kind="invalid_request_error"):
        self.status, self.message, self.kind = status, message, kind


class Imitation(ThreadingHTTPServer):
    """Reads 1,000 tokens and writes 300, of which 200 are thoughts.

    `trouble` may raise a refusal for a prompt, or return True to cut the reply at the limit.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script, self.trouble = [], reader, lambda prompt: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def write(self, prompt, limit):
        """Return the text, and whether it was cut."""
        if limit is not None and limit < 600:
            return "", True
        is_cut, text = self.trouble(prompt), self.script(prompt)
        return (text[: len(text) * 2 // 3], True) if is_cut else (text, False)

    def error(self, refusal):
        return {"error": {"message": refusal.message, "code": refusal.kind}}, {}


class OpenAI(Imitation):
    """A reasoning model, as OpenAI, Azure and OpenRouter serve it."""

    def answer(self, path, headers, body):
        if KEY not in (headers.get("api-key"), headers.get("Authorization", "")[7:]):
            raise RefusedError(401, "Incorrect API key provided.")
        if "/embeddings" in path:
            size = body.get("dimensions", 64)
            rows = enumerate(word_vector(text, size) for text in body["input"])
            return {"data": [{"embedding": row} | ({"index": i} if i else {}) for i, row in rows]}
        if "max_tokens" in body:
            raise RefusedError(400, "Unsupported parameter: use 'max_completion_tokens' instead.")
        if body.get("temperature", 1) != 1:
            raise RefusedError(400, "Unsupported value: 'temperature' does not support 0.")
        if body.get("logprobs") and body.get("reasoning_effort") != "none":
            raise RefusedError(400, "'logprobs' is only supported with reasoning_effort 'none'.")
        prompt = "\n".join(message["content"] for message in body["messages"])
        text, is_cut = self.write(prompt, body.get("max_completion_tokens"))
        end = {"index": 0, "finish_reason": "length" if is_cut else "stop"}
        if body.get("stream"):
            deltas = ({"reasoning": THOUGHT}, {"content": text})
            parts = [*({"index": 0, "delta": delta} for delta in deltas), end | {"delta": {}}]
            return _events([{"choices": [part]} for part in parts])
        message = {"role": "assistant", "content": text, "reasoning": THOUGHT}
        usage = {"prompt_tokens": 1000, "completion_tokens": 300, "total_tokens": 1300}
        return {"choices": [end | {"message": message}], "usage": usage}


class Anthropic(Imitation):
    def answer(self, path, headers, body):
        if headers.get("x-api-key") != KEY:
            raise RefusedError(401, "invalid x-api-key", "authentication_error")
        if "temperature" in body:
            raise RefusedError(400, "`temperature` is deprecated for this model.")
        prompt = "\n".join(_texts([body.get("system"), body["messages"]]))
        text, is_cut = self.write(prompt, body["max_tokens"])
        usage = {"input_tokens": 40, "cache_read_input_tokens": 960, "output_tokens": 300}
        message = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
        end = {"stop_reason": "max_tokens" if is_cut else "end_turn"}
        if not body.get("stream"):
            thought = {"type": "thinking", "thinking": THOUGHT, "signature": "s"}
            content = [thought, {"type": "text", "text": text}]
            return message | end | {"content": content, "usage": usage}
        block = {"index": 0, "content_block": {"type": "text", "text": ""}}
        delta = {"index": 0, "delta": {"type": "text_delta", "text": text}}
        return _events(
            [
                {"type": "message_start", "message": message | {"content": [], "usage": usage}},
                {"type": "content_block_start"} | block,
                {"type": "content_block_delta"} | delta,
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": end, "usage": {"output_tokens": 300}},
                {"type": "message_stop"},
            ]
        )

    def error(self, refusal):
        return {"type": "error", "error": {"type": refusal.kind, "message": refusal.message}}, {}


class Gemini(Imitation):
    def answer(self, path, headers, body):
        if headers.get("x-goog-api-key") != KEY:
            raise RefusedError(400, "API key not valid. Please pass a valid API key.")
        if "mbedContent" in path:
            asked = body["requests"]
            sized = ((*_texts(r["content"]), r.get("outputDimensionality", 64)) for r in asked)
            return {"embeddings": [{"values": word_vector(*pair)} for pair in sized]}
        prompt = "\n".join(_texts([body.get("systemInstruction"), body["contents"]]))
        text, is_cut = self.write(prompt, body["generationConfig"].get("maxOutputTokens"))
        content = {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, {"text": text}]}
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "thoughtsTokenCount": 200}
        end = {"finishReason": "MAX_TOKENS" if is_cut else "STOP"}
        if "streamGenerateContent" not in path:
            return {"candidates": [{"content": content} | end], "usageMetadata": usage}
        last = {"content": {"role": "model", "parts": [{"text": ""}]}} | end
        return _events([{"candidates": [{"content": content}]}, {"candidates": [last]}])

    def error(self, refusal):
        return {"error": {"code": refusal.status, "message": refusal.message}}, {}


class Bedrock(Imitation):
    def answer(self, path, headers, body):
        if f"Credential={KEY}/" not in headers.get("Authorization", ""):
            raise RefusedError(403, "The security token included in the request is invalid.")
        if path.endswith("/invoke"):
            return {"embedding": word_vector(body["inputText"], body.get("dimensions", 64))}
        limit = body["inferenceConfig"]["maxTokens"]
        if limit > 5000:
            raise RefusedError(400, "The maximum tokens you requested exceeds the model limit.")
        text, is_cut = self.write("\n".join(_texts([body.get("system"), body["messages"]])), limit)
        usage = {"inputTokens": 40, "cacheReadInputTokens": 960, "totalTokens": 1300}
        usage["outputTokens"] = limit if is_cut else 300
        end = {"stopReason": "max_tokens" if is_cut else "end_turn"}
        if path.endswith("-stream"):
            delta = {"contentBlockIndex": 0, "delta": {"text": text}}
            parts = {"contentBlockDelta": delta, "messageStop": end, "metadata": {"usage": usage}}
            return b"".join(_frame(kind, part) for kind, part in parts.items())
        thought = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "s"}}}
        message = {"role": "assistant", "content": [thought, {"text": text}]}
        return {"output": {"message": message}, "usage": usage} | end

    def error(self, refusal):
        kinds = {400: "Validation", 403: "AccessDenied", 429: "Throttling"}
        kind = kinds.get(refusal.status, "ServiceUnavailable")
        return {"message": refusal.message}, {"x-amzn-ErrorType": f"{kind}Exception"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        status, headers = 200, {}
        try:
            answer = self.server.answer(unquote(self.path), self.headers, body)
        except RefusedError as refusal:
            status, (answer, headers) = refusal.status, self.server.error(refusal)
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        kind = "text/event-stream" if isinstance(answer, bytes) else "application/json"
        self.send_response(status)
        for name, value in (headers | {"Content-Type": kind, "Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _texts(value):
    if isinstance(value, str):
        yield value
    for item in value if isinstance(value, list) else ():
        yield from _texts(item)
    for key in ("text", "content", "parts") if isinstance(value, dict) else ():
        yield from _texts(value.get(key))


def _events(items):
    named = (f"event: {item['type']}\n" if "type" in item else "" for item in items)
    return "".join(
        f"{n}data: {json.dumps(i)}\n\n" for n, i in zip(named, items, strict=True)
    ).encode()


def _frame(kind, payload):
    """One message of Amazon's binary event stream."""
    pairs = ((b":event-type", kind.encode()), (b":message-type", b"event"))
    head = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in pairs)
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(data), len(head))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + data
    return message + struct.pack(">I", zlib.crc32(message))
