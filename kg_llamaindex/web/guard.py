"""Checks each request before its body is read, and sets the browser's policy on each response."""

from collections.abc import Collection
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kg_llamaindex.web.problems import refusal

MAX_UPLOAD_BYTES = 200_000_000
MAX_BODY_BYTES = 1_000_000
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

_PUBLIC = ("/", "/workbench.js", "/workbench.css", "/openapi.json")
_POSTS_THAT_READ = ("/api/match", "/api/answers", "/v1/chat/completions")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass
class Guard:
    """A route is closed, and a changing one read-only, unless it is listed here as otherwise."""

    app: ASGIApp
    token: str
    hosts: Collection[str]
    read_only: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path, headers = scope["path"].removeprefix(scope.get("root_path", "")), Headers(scope=scope)
        most, size = MAX_UPLOAD_BYTES if path == "/api/documents" else MAX_BODY_BYTES, 0
        too_large = f"The request is over {most // 10**6} MB. Send less at a time."

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > most:
                raise HTTPException(413, too_large)
            return message

        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = self._objection(scope["method"], path, headers)
        if not objection and int(headers.get("content-length", 0)) > most:
            objection = 413, too_large
        await (refusal(*objection) if objection else self.app)(scope, counted, with_policy)

    def _objection(self, method: str, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        name = host if host.endswith("]") else host.rpartition(":")[0] or host
        if name not in self.hosts:
            return 421, "This server does not go by that name. Start it with --allow-host NAME."
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return 403, "Another site sent this request. Use the workbench's own address."
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and compare_digest(
            given.encode(), self.token.encode()
        )
        if path not in _PUBLIC and not is_known:
            return 401, "The token is missing or wrong. Use the one that the server started with."
        if self.read_only and method not in ("GET", "HEAD") and path not in _POSTS_THAT_READ:
            return 403, "This server is read-only. Start it without --read-only to make changes."
        return None
