"""Splits text into sentences, keeping their offsets."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import sentencex

from kg_llamaindex.claims import Span
from kg_llamaindex.documents.citations import citations_in

MAX_SENTENCE = 1000

# Layout ends a sentence at a blank line or page break, after a heading, and before a heading,
# list item or table row. Any other line break may be wrapping.
_LAYOUT = re.compile(
    r"\n[^\S\n]*\n|\f|^#{1,6} .*$|\n(?=[^\S\n]*(?:#{1,6} |[-*•|] |\d{1,2}[.)] ))", re.MULTILINE
)
# Abbreviations, mostly legal, that the segmenter takes for the end of a sentence.
_ABBREVIATED = re.compile(
    r"(?:^|[\s(])(?:v|vs|Nos?|Cir|Supp|App|Stat|Const|Amdt|Art|Cf|cf|pp?|Sec|Pet|Tr|Ct|Ed|Rev|Ann"
    r"|Dept|Assn|Cong|Sess|Reg|Crim|Civ|Proc|Evid|Mr|Mrs|Ms|Dr|Prof|St|e\. ?g|i\. ?e"
    r"|г|гг|ул|им|д|пр|т|тыс|млн|млрд|руб|обл|[А-Я]|z\. ?B|bzw|ca|Nr|Str|ul|im|prof|dr)\.$"
)
_GERMAN_DATE = re.compile(
    r"(?<=\d\. )(?:J[aä]n(?:uar|ner)|Februar|März|April \d|Mai|Ju[nl]i|August \d|September \d"
    r"|Oktober|November \d|Dezember|Jahrhundert)"
)
_CONTINUES = re.compile(r"[,;)\]]|v\. |\(\d{4}\)")
_LIST_MARKER = re.compile(r"\s*(?:(?:\(?\w{1,4}\)|(?:\d{1,3}\.)+\d*|[a-zA-Z]\.|[-*+•◦▪])\s+)+")
_PLAIN = re.compile(r"\w[\w ,'-]{0,900}+(?:\.|(?<! ))")
_FOOTNOTES = re.compile(r"(?:\[\d+\])+")


def sentence_spans(text: str) -> tuple[Span, ...]:
    """Return each sentence's start and end, without the white space around it."""
    if _PLAIN.fullmatch(text):
        return ((0, len(text)),)
    return _remembered(text) if len(text) < 20_000 else _split(text)


def _split(text: str) -> tuple[Span, ...]:
    cuts = {0, len(text)}
    for match in _LAYOUT.finditer(text):
        cuts.update(match.span())
    spans = (span for start, end in pairwise(sorted(cuts)) for span in _in_block(text, start, end))
    return tuple(piece for span in spans for piece in _bounded(text, *span))


_remembered = lru_cache(maxsize=256)(_split)


def _in_block(text: str, start: int, end: int) -> Iterator[Span]:
    block = text[start:end].replace("\r", " ").replace("\n", " ")
    if not block.strip():
        return
    # The segmenter would keep a list item whole, however many sentences it has.
    if marker := _LIST_MARKER.match(block):
        block = "X" * marker.end() + block[marker.end() :]
    previous, cited = 0, [citation.span for citation in citations_in(block)]
    for boundary in sentencex.get_sentence_boundaries("en", block)[:-1]:
        cut = boundary["end_index"]
        if marks := _FOOTNOTES.match(block, cut):
            cut = marks.end()
        before = block[max(previous, cut - 16) : cut].rstrip()
        if cut <= previous or _ABBREVIATED.search(before) or _CONTINUES.match(block, cut):
            continue
        if _GERMAN_DATE.match(block, cut) or any(start < cut < end for start, end in cited):
            continue
        yield start + previous, start + cut
        previous = cut
    yield start + previous, end


def _bounded(text: str, start: int, end: int) -> Iterator[Span]:
    """Trim a span, and cut an overlong one at a line end, clause or word."""
    while start < end:
        cut = end
        if end - start > MAX_SENTENCE:
            low, high = start + MAX_SENTENCE // 4, start + MAX_SENTENCE
            places = (text.rfind(mark, low, high) for mark in ("\n", "; ", ", ", "，", " "))
            cut = next((place + 1 for place in places if place > 0), high)
        piece = text[start:cut]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start = cut
