"""Commands that change a graph without a language model."""

import sys
from argparse import Namespace

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE
from kg_llamaindex.cli.opening import require_file, store_at
from kg_llamaindex.errors import InputError


def drop(options: Namespace) -> int:
    """Remove a namespace, after asking."""
    require_file(options.store)
    with store_at(options.store, options.namespace, create=True) as store:
        where = f"the namespace {store.namespace!r} of {store._backend.location}"
        if not options.yes:
            terminal.note(f"Remove {where}, with its claims and paid replies? [y/N]")
            answer = sys.stdin.readline()
            if not answer:
                raise InputError("There is nobody to ask. Add --yes to drop it without asking.")
            if answer.strip().lower() not in ("y", "yes"):
                terminal.note("Nothing was removed.")
                return COULD_NOT_RUN
        store.drop()
    terminal.note(f"Removed {where}.")
    if options.json:
        terminal.emit({"dropped": store.namespace})
    return DONE
