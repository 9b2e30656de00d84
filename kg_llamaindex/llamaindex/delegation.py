"""Makes methods from others, with their signatures and their documentation."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)
"""In a method that is being awaited, this is set once the waiting is cancelled."""


def of_graph(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Return a method of `StoredGraph` as one of an object that has a `graph`."""

    @wraps(method)
    def call(self: Any, /, *arguments: P.args, **options: P.kwargs) -> T:
        return method(self.graph, *arguments, **options)

    return call


def in_a_thread(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """Return the form of a method that does not block the event loop."""

    @wraps(method)
    async def call(self: Any, /, *arguments: P.args, **options: P.kwargs) -> T:
        own: Callable[P, T] = getattr(self, method.__name__)
        token = cancelled.set(stop := threading.Event())
        try:
            return await asyncio.to_thread(own, *arguments, **options)
        except asyncio.CancelledError:
            stop.set()
            raise
        finally:
            cancelled.reset(token)

    call.__name__ = f"a{method.__name__}"
    call.__doc__ = f"Like `{method.__name__}`, without blocking the event loop."
    return call


def with_options_of(other: Callable[..., Any]) -> Callable[[F], F]:
    """Show the keywords of `other` in the place of a function's `**options`."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        theirs = inspect.signature(other).parameters.values()
        more = [p for p in theirs if p.kind is p.KEYWORD_ONLY and p.name not in own]
        vars(function)["__signature__"] = signature.replace(parameters=[*own.values(), *more])
        return function

    return decorate
