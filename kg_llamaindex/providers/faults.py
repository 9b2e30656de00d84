"""Sorts a provider's errors into those to retry, to give up on, and to stop the run for."""

import re
import time
from email.utils import parsedate_to_datetime
from pathlib import Path
from traceback import walk_tb
from typing import Any

from kg_llamaindex.errors import KgError, ModelError, ReplyError

_SECRET = re.compile(r"\b(?:sk|key|Bearer)[-_ ][\w*.-]{8,}|(?<=://)[^/\s]*@")
_NETWORK = ("Connect", "Timeout", "Protocol", "ReadError", "WriteError", "JSONDecode")
_BUGS = (AttributeError, LookupError, TypeError, NameError, ImportError, AssertionError)
_READERS = (
    "llama_index.llms.",
    "llama_index.embeddings.",
    "openai.",
    "kg_llamaindex.providers.compatible",
)


class TransientError(ReplyError):
    """A fault that may pass. `wait` is how long the provider asked to be left alone."""

    def __init__(self, message: str, wait: float | None = None, *, throttled: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.throttled = throttled


class UnreachableError(TransientError):
    """No connection could be made."""


class FinalReplyError(ReplyError):
    """This request would fail the same way again."""


class TooLongError(FinalReplyError):
    """The prompt does not fit the model's context window."""


class BugError(ModelError):
    """The model's own Python code is at fault. The cause has the traceback."""


def classify(error: Exception, model: str, secret: str | None = None) -> KgError:
    """Return our error for a provider's, with any key removed from its message."""
    if isinstance(error, KgError):
        return error
    said = _message(error)
    detail = _SECRET.sub("***", said.replace(secret, "***") if secret else said)[:300]
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if not isinstance(status, int):
        return _without_status(error, model, detail)
    whole = f"{error} {getattr(error, 'code', '')}".lower()
    if status in (401, 403):
        return ModelError(
            f"The provider refused the key for {model} (HTTP {status}). Check the key "
            "(OPENAI_API_KEY for openai: models) and that it may use this model."
        )
    if status == 404 or "model_not_found" in whole:
        return ModelError(
            f"The provider does not know {model}: {detail} Check the model's name and the server's "
            "address (OPENAI_BASE_URL usually ends in /v1). With Ollama, run 'ollama pull' first."
        )
    if status == 402 or "insufficient_quota" in whole:
        return ModelError(
            f"The quota for {model} is used up. Add credit and run again; what is paid for is kept."
        )
    message = f"{model} answered HTTP {status}: {detail}"
    if status in (408, 409, 429) or status >= 500:
        wait = _retry_after(getattr(response, "headers", None) or {})
        return TransientError(message, wait, throttled=status == 429)
    if status == 413 or re.search("context[ _](?:length|size|window)|too long", whole):
        return TooLongError(message)
    return FinalReplyError(message)


def _without_status(error: Exception, model: str, detail: str) -> KgError:
    chain, cause = list[BaseException](), error.__cause__
    while cause and len(chain) < 10:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    kinds = " ".join(type(link).__name__ for link in (error, *chain))
    if "ConnectError" in kinds or "ConnectionRefused" in kinds:
        return UnreachableError(f"No connection could be made to the server of {model}.")
    message = f"{model} failed with {type(error).__name__}: {detail}"
    is_transient = isinstance(error, OSError) or any(kind in kinds for kind in _NETWORK)
    if is_transient:
        return TransientError(message)
    if not isinstance(error, _BUGS) or not (frames := list(walk_tb(error.__traceback__))):
        return FinalReplyError(message)
    frame, line = frames[-1]
    # A body that is not a completion at all fails a lookup in the library that reads it.
    if frame.f_globals.get("__name__", "").startswith(_READERS) and "argument" not in detail:
        return TransientError(message)
    place = f"{frame.f_code.co_qualname} ({Path(frame.f_code.co_filename).name}, line {line})"
    bug = BugError(f"{message}. It was raised in {place}. Correct the code or its arguments.")
    bug.__cause__ = error
    return bug


def _message(error: Exception) -> str:
    body = getattr(error, "body", None)
    return str(body.get("message") or body) if isinstance(body, dict) else str(error)


def _retry_after(headers: Any) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        value = headers.get("retry-after")
        if value is None:
            return None
        if value.replace(".", "", 1).isdigit():
            return float(value)
        return max(0.0, float(parsedate_to_datetime(value).timestamp()) - time.time())
    except (TypeError, ValueError):
        return None
