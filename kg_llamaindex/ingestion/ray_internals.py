"""The one place that reaches into Ray's private members. A test fails when one of them changes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ray._private import node, ray_constants

_SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_MEMBERS = (
    (ray_constants, "ENABLE_RAY_CLUSTER", False),
    (node.Node, "start_api_server", lambda *_, **__: None),
)


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """Make the Ray that starts meanwhile listen on loopback, and call nobody.

    Even with no dashboard and reporting off, its API server asks the clouds' metadata addresses
    where it runs, and tells Ray's makers that reporting is off. No option leaves that server out.
    """
    with ExitStack() as undo:
        for owner, name, value in _MEMBERS:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        for name, text in _SETTINGS.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            undo.callback(os.environ.pop, name)
            os.environ[name] = text
        yield
