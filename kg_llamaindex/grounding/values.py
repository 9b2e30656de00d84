"""Numbers and dates, read by value so that any spelling of one matches any other."""

import re
from functools import lru_cache

from kg_llamaindex.grounding.words import fold

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth
    twentieth""".split()  # noqa: SIM905

NUMBER_WORDS: dict[str, int] = {
    **{word: value for value, word in enumerate(_UNITS)},
    **{word: value * 10 for value, word in enumerate(_TENS, 2)},
    **{word: value for value, word in enumerate(ORDINALS, 1)},
    **{word: value for value, word in enumerate(_MONTHS, 1)},
    **{word[:3]: value for value, word in enumerate(_MONTHS, 1)},
    "sept": 9,
}
SCALES = {
    **{"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6, "mn": 1e6},
    **{"billion": 1e9, "bn": 1e9, "b": 1e9, "trillion": 1e12, "万": 1e4, "亿": 1e8},
}
_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?(e[+-]?\d\d?\b)?|[a-z]+|[万亿]")
_EUROPEAN = re.compile(r"\d{1,3}(?:[. ]\d{3})+(?:,\d+)?|\d+,\d+")
_MINUS = re.compile(r"(?:^|[a-z,:] |\()[-−]$")
_DOTTED_DATE = re.compile(r"\b(\d{1,4})\.(\d\d?)\.(\d{1,4})\b")


@lru_cache(maxsize=4096)
def readings(text: str) -> tuple[frozenset[float], ...]:
    """Return, for each number or month in `text`, the values that it may stand for."""
    found: list[set[float]] = []
    previous = ""
    for match in _NUMBER.finditer(_DOTTED_DATE.sub(r"\1-\2-\3", fold(text))):
        token = match[0]
        if match[1]:
            is_negative = _MINUS.search(match.string[max(0, match.start() - 3) : match.start()])
            found.append({float(token.replace(",", "")) * (-1 if is_negative else 1)})
        elif previous in _TENS and token in _UNITS[1:10]:
            found[-1] = {float(NUMBER_WORDS[previous] + NUMBER_WORDS[token])}
        elif token in NUMBER_WORDS:
            found.append({float(NUMBER_WORDS[token])})
        elif token in SCALES and (previous[:1].isdigit() or previous in NUMBER_WORDS):
            scaled = {round(value * SCALES[token], 4) for value in found[-1]}
            # A single letter may be a unit, as in "62 m".
            found[-1] = scaled | found[-1] if len(token) == 1 and token.isascii() else scaled
        previous = token
    return tuple(frozenset(values) for values in found)


@lru_cache(maxsize=1024)
def values_in(text: str) -> frozenset[float]:
    """Return every value that `text` may state, with a comma or a point as its decimal mark."""
    european = (
        float(re.sub("[. ]", "", number).replace(",", ".")) for number in _EUROPEAN.findall(text)
    )
    digits = (float(run) for run in re.findall(r"(?<![\d.])\d+(?=,)|(?<=,)\d+", text))
    return frozenset().union(*readings(text), european, digits)


def states_values(text: str, name: str) -> bool:
    """Tell whether `text` holds every number and month in `name`."""
    stated = values_in(text)
    return all(not values.isdisjoint(stated) for values in readings(name))
