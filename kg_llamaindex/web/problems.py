"""Every error as JSON, in a shape that OpenAI's clients read too."""

import json
import re

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from kg_llamaindex import errors

_STATUS: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.InputError: 400,
    errors.SchemaError: 400,
    errors.ReadOnlyError: 403,
    errors.StoppedError: 402,
    errors.MissingExtraError: 501,
    errors.StoreError: 503,
}
_SEE = "See openapi.json."
_NEXT_SENTENCE = re.compile(r"(?<=[.?]) (?=[A-Z'])")


class Trouble(BaseModel):
    """`message` is the cause followed by the remedy."""

    message: str
    cause: str
    remedy: str


class Problem(BaseModel):
    """What any route returns in place of its result."""

    error: Trouble


def problem(message: str) -> dict[str, dict[str, str]]:
    """Return a message whose last sentence is the remedy as a `Problem`."""
    *cause, remedy = _NEXT_SENTENCE.split(message)
    told = {"cause": " ".join(cause), "remedy": remedy}
    return {"error": {"message": message} | (told if cause else {"cause": remedy, "remedy": _SEE})}


def refusal(status: int, message: str) -> Response:
    """Return an error's response."""
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(json.dumps(problem(message)), status, headers, "application/json")


def explain_errors(app: FastAPI) -> None:
    """Have the application answer each kind of error with a `Problem`."""

    @app.exception_handler(errors.KgError)
    def ours(_: Request, error: errors.KgError) -> Response:
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 502)
        remedy = " Start the server with a larger one." * isinstance(error, errors.StoppedError)
        return refusal(status, f"{error}{remedy}")

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(422, f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}. {_SEE}")

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> Response:
        response = refusal(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
