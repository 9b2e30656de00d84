"""The entry point of the kg command."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from kg_llamaindex.cli.parser import build_parser
from kg_llamaindex.errors import KgError, StoppedError

DONE, COULD_NOT_RUN, WRONG_USAGE, PARTLY_FAILED, INTERRUPTED = 0, 1, 2, 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    parser = build_parser()
    options = parser.parse_args(arguments)
    if options.version:
        sys.stdout.write(f"kg {import_module('importlib.metadata').version('kg-llamaindex')}\n")
        return DONE
    if not options.command:
        parser.print_help(sys.stderr)
        return WRONG_USAGE
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8" if options.json else None, errors="backslashreplace"
            )

    from kg_llamaindex.cli import settings, terminal

    module, _, function = options.handler.partition(":")
    try:
        with terminal.showing_logs():
            if "config" in options:
                settings.apply_settings(options)
            status: int = getattr(import_module(f"kg_llamaindex.cli.{module}"), function)(options)
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except KgError as error:
        terminal.complain(str(error))
        return PARTLY_FAILED if isinstance(error, StoppedError) else COULD_NOT_RUN
    except OSError as error:
        terminal.complain(f"{error.filename or 'A file'}: {error.strerror or error}.")
    except KeyboardInterrupt:
        terminal.note("Stopped. Run the command again to carry on.")
        return INTERRUPTED
    return COULD_NOT_RUN
