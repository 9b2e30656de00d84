"""kg doctor."""

from argparse import Namespace

from kg_llamaindex.cli import terminal
from kg_llamaindex.cli.main import COULD_NOT_RUN, DONE
from kg_llamaindex.cli.opening import given_options, where
from kg_llamaindex.diagnosis import diagnose


def doctor(options: Namespace) -> int:
    """Try the store, the schema and both models, and say how to mend each that fails."""
    for key, origin in options.origins.items():
        terminal.note(f"{key} is set by {origin}.", "dim")
    checks = []
    for check in diagnose(where(options), **given_options(options)):
        checks.append(check)
        if not options.json:
            mark, style = ("ok    ", "") if check["ok"] else ("FAILED", "red")
            terminal.say(f"{mark} {check['check']:<9}{check['message']}", style)
    if options.json:
        terminal.emit({"checks": checks, "settings": options.origins})
    return DONE if all(check["ok"] for check in checks) else COULD_NOT_RUN
