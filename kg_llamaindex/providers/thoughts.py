"""Takes out the reasoning that a model has written into its reply's text."""

import re
from collections.abc import Iterable, Iterator

from kg_llamaindex.providers.requests import Request

_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENER = re.compile(
    rf"\s*(?:<(?:{_TAGS})>|\[THINK\]|<\|channel\|>analysis|<\|begin_of_thought\|>|◁think▷)", re.I
)
_CLOSER = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|<\|channel\|>final<\|message\|>|<\|end_of_thought\|>|◁/think▷",
    re.I,
)
_LONGEST_OPENER = 24


def without_thoughts(text: str, request: Request) -> str:
    """Return what follows any thoughts. If they never end, that is nothing.

    A chat template may write the opening tag itself, so a closing one counts alone too.
    """
    end = _end_of_thoughts(text, request)
    if end is None:
        return "" if _OPENER.match(text) else text
    rest = text[end:].lstrip()
    return without_thoughts(rest, request) if end and _OPENER.match(rest) else rest


def past_thoughts(
    pieces: Iterable[str | None], request: Request, *, is_parted: bool, opening: str
) -> Iterator[str]:
    """Yield a stream's text, holding back whatever may yet turn out to be thoughts.

    Text is safe once the thoughts are known to be kept apart, or if it starts with the `opening`
    that the answer was asked to have.
    """
    rest, held = iter(pieces), list[str]()
    for piece in rest:
        is_parted = is_parted or piece is None
        held += [piece] if piece else []
        text = "".join(held)
        if len(text.lstrip()) < _LONGEST_OPENER:
            continue
        if not _OPENER.match(text) and (is_parted or text.lstrip(" \n*").startswith(opening)):
            break
        end = _end_of_thoughts(text, request)
        if (
            end is not None
            and len(text) > end + _LONGEST_OPENER
            and without_thoughts(text, request)
        ):
            break
    text = "".join(held)
    answer = text if is_parted and not _OPENER.match(text) else without_thoughts(text, request)
    yield from held if answer == text else [answer]
    yield from filter(None, rest)


def _end_of_thoughts(text: str, request: Request) -> int | None:
    for closer in _CLOSER.finditer(text):
        before, after = text[: closer.start()], text[closer.end() :]
        is_in_prompt = any(closer[0] in content for _, content in request.messages)
        is_in_json = before.lstrip().startswith(('{"', "{\n", "```")) and before.count('"') % 2
        is_set_off = not before.strip() or before.endswith("\n") or after.startswith(("\n", "{"))
        is_attached = before[-1:] in (".", "!", "?", "]") and after[:1].isalnum()
        if not is_in_json and (is_set_off or is_attached or not is_in_prompt):
            return closer.end()
    return None
