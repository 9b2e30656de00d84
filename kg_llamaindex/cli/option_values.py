"""Reads the values of options, whether from flags or from settings."""

import re
from argparse import ArgumentTypeError

STRATEGIES = ("auto", "joint", "two-pass", "scored")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def positive(text: str) -> int:
    """Read a count."""
    if not text.isdecimal() or not 0 < int(text[:20]) <= 10**12:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to a trillion")
    return int(text)


def amount(text: str) -> float:
    """Read dollars."""
    if not re.fullmatch(r"\$?(?:\d+\.?\d*|\.\d+)", text):
        raise ArgumentTypeError(f"{text!r} is not an amount such as 2.50")
    return float(text.lstrip("$"))


def pair(text: str) -> tuple[str, str]:
    """Read KEY=VALUE."""
    key, is_pair, value = text.partition("=")
    if not key or not is_pair:
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def strategy(text: str) -> str:
    """Read the name of an extraction strategy."""
    if text.lower() not in STRATEGIES:
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(STRATEGIES)}")
    return text.lower()


def effort(text: str) -> str:
    """Read how hard a model should reason."""
    if text.lower() not in EFFORTS:
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(EFFORTS)}")
    return text.lower()


def seconds(text: str) -> float:
    """Read a duration."""
    if not re.fullmatch(r"\d{1,6}(?:\.\d+)?", text) or not float(text):
        raise ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)
