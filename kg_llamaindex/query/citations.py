"""Numbered quotes, and the markers by which an answer cites them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.words import terms

_BRACKETS = ("⟦⟧", "⟪⟫", "⦃⦄", "⦅⦆", "⧼⧽", "⸨⸩")
_NUMBER = r"(?:[Ss]ources? *|\^)?\d{1,4}"
_NUMBERS = rf" *({_NUMBER}(?: *(?:[,;–-]|(?:, ?)?and) *{_NUMBER})*) *"
_SQUARE = re.compile(
    rf"(?:(?<=\S) |(?<=[.,;:!?。]))(?:[\[【]{_NUMBERS}[\]】])+(?= *(?:[.,;:!?。)\n]|$)| [A-Z])"
)
_SQUARE_BEGINS = re.compile(r"[\[【] *(?:[\d^Ss]|$)")
_SUPPORT = 0.6
"""The share of a sentence's new terms that quotes must hold for code to cite them for it."""


@dataclass(frozen=True)
class Citation:
    """A quote: `document_text[start:end] == text`. It is `inferred` if code chose it.

    If the model was shown a `fact`, this is that fact's quote, and `doubts` says why it is doubted.
    `title` labels the source. `edge` is the id of the fact's source entity, and its own.
    """

    number: int
    document: str
    start: int
    end: int
    text: str
    page: int | None = None
    inferred: bool = False
    doubts: tuple[str, ...] = ()
    fact: str | None = None
    title: str = ""
    disputed: bool = False
    edge: tuple[str, str] | None = None


class Marks(NamedTuple):
    """The brackets in which a model reads and writes the numbers of quotes."""

    left: str
    right: str

    @classmethod
    def absent_from(cls, text: str) -> "Marks":
        """Return brackets that the text does not contain."""
        pairs = ((left * n, right * n) for n in count(1) for left, right in map(tuple, _BRACKETS))
        return cls(*next(pair for pair in pairs if pair[0] not in text))

    def around(self, number: int) -> str:
        """Return the mark of a quote."""
        return f"{self.left}{number}{self.right}"


class Citing:
    """Checks an answer's markers as it is written, and numbers them from one in order of use."""

    def __init__(self, quotes: Sequence[Citation], question: str, marks: Marks) -> None:
        self._marker = re.compile(rf" ?{marks.left}{_NUMBERS}{marks.right}")
        self._unfinished = re.compile(
            rf" ?(?:{marks.left[0]}+[\w,;^ –-]{{0,40}}{marks.right[0]}*)?$"
        )
        self._given = " ".join(" ".join([question, *(quote.text for quote in quotes)]).split())
        self._asked = set(terms(question))
        self._quotes = {quote.number: quote for quote in quotes}
        self._used: dict[int, Citation] = {}
        self.removed: list[int] = []

    @property
    def citations(self) -> list[Citation]:
        """The quotes that the answer cites, under their new numbers."""
        return list(self._used.values())

    def checked(self, pieces: Iterable[str]) -> Iterator[str]:
        """Yield the answer with each mark as `[1]`, and without those that point at nothing.

        Square brackets are content, unless the model used no mark at all. If it cites nothing,
        markers are added for the quotes that hold its words.
        """
        held, written, is_marked = "", "", False
        for piece in pieces:
            held += piece
            is_marked = is_marked or bool(self._marker.search(held))
            if not is_marked and _SQUARE_BEGINS.search(held):
                continue
            unfinished = self._unfinished.search(held)
            cut = unfinished.start() if unfinished else len(held)
            ready, held = self._marker.sub(self._renumbered, held[:cut]), held[cut:]
            if ready:
                written += ready
                yield ready
        whole = written + self._marker.sub(self._renumbered, held.rstrip())
        if not is_marked:
            whole = _SQUARE.sub(self._in_square_brackets, whole)
        if not self._used and (found := self.support(whole)):
            whole += " " + "".join(self._cite(number, inferred=True) for number in found)
        if rest := whole[len(written) :]:
            yield rest

    def support(self, answer: str) -> list[int]:
        """Return the fewest quotes that hold most words of each sentence, where there are such."""
        vocabulary = {
            number: set(terms(f"{quote.text} {quote.fact or ''}"))
            for number, quote in self._quotes.items()
        }
        found: list[int] = []
        for start, end in sentence_spans(answer):
            wanted = set(terms(answer[start:end]))
            missing, chosen = set(wanted), list[int]()
            # Words that only repeat the question prove nothing, so they count for less.
            news = wanted - self._asked or wanted
            while vocabulary and len(chosen) < 3:
                gains = {
                    n: 2 * len(own & missing & news) + len(own & missing)
                    for n, own in vocabulary.items()
                }
                shared = set().union(*(vocabulary[number] for number in chosen))
                best = max(gains, key=lambda n: (gains[n], len(vocabulary[n] & shared)))
                if gains[best] < 2:
                    break
                chosen.append(best)
                missing -= vocabulary[best]
            if len(missing & news) <= (1 - _SUPPORT) * len(news):
                found += chosen
        return list(dict.fromkeys(found))

    def _renumbered(self, marker: re.Match[str]) -> str:
        numbers = _numbers_in(marker[0])
        self.removed += [number for number in numbers if number not in self._quotes]
        cited = "".join(self._cite(number) for number in numbers if number in self._quotes)
        return cited and (" " if marker[0].startswith(" ") else "") + cited

    def _in_square_brackets(self, found: re.Match[str]) -> str:
        """They cite if they end a clause, name only quotes, and were not copied from one."""
        before = found.string[: found.start()]
        is_copied = "".join(before.split()[-1:]) + found[0] in self._given
        is_code = before.count("`") % 2 or before.endswith(("=", "(", " in", " is", " are"))
        is_known = self._quotes.keys() >= set(_numbers_in(found[0]))
        return self._renumbered(found) if is_known and not (is_copied or is_code) else found[0]

    def _cite(self, number: int, inferred: bool = False) -> str:
        renumbered = replace(self._quotes[number], number=len(self._used) + 1, inferred=inferred)
        return f"[{self._used.setdefault(number, renumbered).number}]"


def _numbers_in(marker: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: *[–-] *(\d+))?", marker):
        is_range = last and 0 < int(last) - int(first) < 20
        numbers += (
            range(int(first), int(last) + 1) if is_range else map(int, filter(None, (first, last)))
        )
    return numbers
