"""Sorts a provider's errors into those to retry, to give up on, and to stop the run for."""

import re
import time
from email.utils import parsedate_to_datetime
from pathlib import Path
from traceback import walk_tb
from typing import Any, NamedTuple, Protocol

from kg_llamaindex.errors import KgError, ModelError, ReplyError

_SECRET = re.compile(r"\b(?:sk|key|Bearer)[-_ ][\w*.-]{8,}|\bAIza[\w-]{8,}|(?<=://)[^/\s]*@")
_FLAGGED = re.compile(r"flagged|moderation|content.policy|guardrail")
_BAD_KEY = re.compile(r"api.key (?:not valid|expired)|(?:invalid|valid) api.key")
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance")
_TOO_LARGE = re.compile(r"request too large|too large to process")
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|too long|maximum number of tokens allowed"
)
_UNREACHABLE = ("ConnectError", "ConnectTimeout", "ConnectionRefused", "EndpointConnection")
_NETWORK = ("Connect", "Protocol", "ReadError", "WriteError", "JSONDecode")
_BUGS = (AttributeError, LookupError, TypeError, NameError, ImportError, AssertionError)
_READERS = (
    "llama_index.llms.",
    "llama_index.embeddings.",
    "openai.",
    "kg_llamaindex.llamaindex.compatible",
)


class Complaint(NamedTuple):
    """An HTTP error, whichever SDK raised it."""

    status: int
    message: str
    headers: Any


class Provider(Protocol):
    """Reads its SDK's errors, and says where its key and its address are set."""

    key_setting: str
    address_setting: str

    def complaint(self, error: Exception) -> Complaint | KgError | None: ...


class TransientError(ReplyError):
    """A fault that may pass. `wait` is how long the provider asked to be left alone."""

    def __init__(self, message: str, wait: float | None = None, *, throttled: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.throttled = throttled


class UnreachableError(TransientError):
    """No connection could be made."""


class SilenceError(TransientError):
    """The request timed out."""


class OutageError(ModelError):
    """Request after request has timed out."""


class FinalReplyError(ReplyError):
    """This request would fail the same way again."""


class BadRequestError(FinalReplyError):
    """The server objects to something in the request, and has `said` what."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said


class UnfinishedError(FinalReplyError):
    """The reply reached the token limit before it held anything."""


class TooLongError(FinalReplyError):
    """The prompt does not fit the model's context window."""


class BugError(ModelError):
    """The model's own Python code is at fault. The cause has the traceback."""


def classify(error: Exception, model: str, vendor: Provider, secret: object = None) -> KgError:
    """Return our error for a provider's, with any key removed from its message."""
    complaint = error if isinstance(error, KgError) else vendor.complaint(error)
    if isinstance(complaint, KgError):
        return complaint
    said = complaint.message if complaint else str(error)
    if isinstance(secret, str) and len(secret) > 7:
        said = said.replace(secret, "***")
    said = _SECRET.sub("***", said)
    detail = said[:300]
    if not complaint:
        return _without_status(error, model, detail, vendor.address_setting)
    status, whole = complaint.status, f"{said} {getattr(error, 'code', '')}".lower()
    message = f"{model} answered HTTP {status}: {detail}"
    if status == 403 and _FLAGGED.search(whole):
        return FinalReplyError(message)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(whole)):
        return ModelError(
            f"The provider refused the key for {model} (HTTP {status}: {detail}). Check "
            f"{vendor.key_setting}, and that it may use this model."
        )
    if status == 404 or "model_not_found" in whole:
        return ModelError(
            f"The provider does not know {model}: {detail} Check the model's name, and "
            f"{vendor.address_setting}."
        )
    if status == 402 or _NO_CREDIT.search(whole):
        return ModelError(
            f"The quota for {model} is used up ({detail}). Add credit and run again; what is paid "
            "for is kept."
        )
    if status == 413 or _TOO_LARGE.search(whole):
        return TooLongError(message)
    if status in (408, 409, 424, 429) or status >= 500:
        wait = _retry_after(complaint.headers)
        return TransientError(message, wait, throttled=status in (429, 529))
    return TooLongError(message) if _TOO_LONG.search(whole) else BadRequestError(message, said)


def _without_status(error: Exception, model: str, detail: str, address: str) -> KgError:
    chain, cause = list[BaseException](), error.__cause__
    while cause and len(chain) < 10:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    kinds = " ".join(type(link).__name__ for link in (error, *chain))
    if any(kind in kinds for kind in _UNREACHABLE):
        return UnreachableError(
            f"No connection could be made to the server of {model}. Start it, or check the "
            f"network and {address}."
        )
    if "Timeout" in kinds:
        return SilenceError(
            f"{model} did not answer in time. Check the server, or give it longer with "
            "--request-timeout (request_timeout=). One that queues needs fewer --workers."
        )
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
