"""Numbered quotes, and the markers by which an answer cites them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.words import terms

_NUMBER = r"(?:[Ss]ources? *|\^)?\d{1,3}"
_MARKER = re.compile(rf" ?[\[【] *({_NUMBER}(?: *(?:[,;–-]|,? ?and) *{_NUMBER})*) *[\]】]")
_UNFINISHED = re.compile(r" ?(?:[\[【][\w,;^ –-]{0,40})?$")
_SUPPORT = 0.6
"""The share of a sentence's new terms that quotes must hold for code to cite them for it."""


@dataclass(frozen=True)
class Citation:
    """A quote: `document_text[start:end] == text`. It is `inferred` if code chose it."""

    number: int
    document: str
    start: int
    end: int
    text: str
    page: int | None = None
    inferred: bool = False


class Citing:
    """Checks an answer's markers as it is written, and numbers them from one in order of use."""

    def __init__(self, quotes: Sequence[Citation], question: str) -> None:
        self._asked = set(terms(question))
        self._quotes = {quote.number: quote for quote in quotes}
        self._used: dict[int, Citation] = {}
        self.removed: list[int] = []

    @property
    def citations(self) -> list[Citation]:
        """The quotes that the answer cites, under their new numbers."""
        return list(self._used.values())

    def checked(self, pieces: Iterable[str]) -> Iterator[str]:
        """Yield the answer without markers that point at nothing.

        If it cites nothing at all, add markers for the quotes that hold its words.
        """
        held, written = "", ""
        for piece in pieces:
            held += piece
            unfinished = _UNFINISHED.search(held)
            cut = unfinished.start() if unfinished else len(held)
            ready, held = _MARKER.sub(self._renumbered, held[:cut]), held[cut:]
            if ready:
                written += ready
                yield ready
        if not self._used and (found := self.support(written)):
            held = " " + "".join(self._cite(number, inferred=True) for number in found)
        if held.strip():
            yield held

    def support(self, answer: str) -> list[int]:
        """Return the fewest quotes that hold most words of each sentence, where there are such."""
        vocabulary = {number: set(terms(quote.text)) for number, quote in self._quotes.items()}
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
        numbers: list[int] = []
        for part in re.split("[,;]|and", marker[1]):
            bounds = [int(bound) for bound in re.findall(r"\d+", part)]
            is_range = len(bounds) == 2 and 0 < bounds[1] - bounds[0] < 20
            numbers += range(bounds[0], bounds[1] + 1) if is_range else bounds
        self.removed += [number for number in numbers if number not in self._quotes]
        cited = "".join(self._cite(number) for number in numbers if number in self._quotes)
        return cited and (" " if marker[0].startswith(" ") else "") + cited

    def _cite(self, number: int, inferred: bool = False) -> str:
        renumbered = replace(self._quotes[number], number=len(self._used) + 1, inferred=inferred)
        return f"[{self._used.setdefault(number, renumbered).number}]"
