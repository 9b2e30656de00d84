"""Works out the numbers of Word's lists and clauses, which the file does not store."""

import re
from collections import defaultdict

from kg_llamaindex.documents.readers.archive import Element, attribute

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


class Numbering:
    """Counts the items of each list as they come."""

    def __init__(self, root: Element | None) -> None:
        self._levels: dict[tuple[str, int], Element] = {}
        self._lists: dict[str, str] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        if root is None:
            return
        for abstract in root.iterfind("{*}abstractNum"):
            for level in abstract.iterfind("{*}lvl"):
                depth = integer(attribute(level, "ilvl"))
                self._levels[attribute(abstract, "abstractNumId"), depth] = level
        for instance in root.iterfind("{*}num"):
            id_ = attribute(instance, "numId")
            self._lists[id_] = attribute(instance.find("{*}abstractNumId"))
            for start in instance.iterfind("{*}lvlOverride/{*}startOverride"):
                depth = integer(attribute(start.getparent(), "ilvl"))
                self._restarts[id_, depth] = integer(attribute(start))

    def next_label(self, id_: str, depth: int) -> str:
        """Count an item, and return its label, such as "2.1", "(a)" or "-"."""
        list_ = self._lists.get(id_, "")
        if (list_, depth) not in self._levels:
            return ""
        counts = self._counts[list_]
        following = counts[depth] + 1 if depth in counts else self._start(list_, depth)
        counts[depth] = self._restarts.pop((id_, depth), following)
        for deeper in [level for level in counts if level > depth]:
            del counts[deeper]
        if self._setting(list_, depth, "numFmt") == "bullet":
            return "-"

        def number(match: re.Match[str]) -> str:
            level = int(match[1]) - 1
            count = counts.get(level, self._start(list_, level))
            return _spelled(count, self._setting(list_, level, "numFmt"))

        return re.sub(r"%(\d)", number, self._setting(list_, depth, "lvlText")[:100])

    def _start(self, list_: str, depth: int) -> int:
        return integer(self._setting(list_, depth, "start"), 1)

    def _setting(self, list_: str, depth: int, name: str) -> str:
        level = self._levels.get((list_, depth))
        return "" if level is None else attribute(level.find(f"{{*}}{name}"))


def integer(value: str, default: int = 0) -> int:
    """Return a small whole number that an attribute holds."""
    return int(value) if value.isdecimal() and len(value) < 6 else default


def _spelled(number: int, style: str) -> str:
    text = ""
    if style.endswith("Letter") and number:
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman"):
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            text += letters * times
    elif style != "none":
        text = f"{number:02}" if style == "decimalZero" else str(number)
    return text.upper() if style.startswith("upper") else text
