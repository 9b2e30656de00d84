"""Gathers all that an answer is given: the best facts, and then the best passages' sentences."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from kg_llamaindex.claims import DENIED_BY, Evidence
from kg_llamaindex.collector import seldom_collecting
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.documents.sources import label_of
from kg_llamaindex.extraction.briefing import headings_above
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.query.citations import Citation, Marks
from kg_llamaindex.query.facts import best_facts
from kg_llamaindex.query.linking import Linked, link
from kg_llamaindex.query.room import Room
from kg_llamaindex.query.searching import Searcher, checked_question
from kg_llamaindex.query.wording import qualified, spelled
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.elements import EdgeId, Entity, Passage, document_key
from kg_llamaindex.storage.lookup import ends_of, find_passages, page_at, with_headers
from kg_llamaindex.storage.records import Header
from kg_llamaindex.storage.standing import standings

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 12_000
FACTS_SHARE = 0.7
"""The most of the budget that facts take, unless the passages leave more."""

_MOST_QUOTES = 999
_LONGEST_DENIAL = 300
_ALIASES = 4
_SHORTEST_PIECE = 16
_CUT_SHORT = "Facts that seemed to bear less on the question are left out.\n\n"

Retrieved = Sequence[tuple[str, str]]
"""The id of each passage, best first, and its text as any postprocessor left it."""


class Gathered(NamedTuple):
    """Numbered sources, of which facts come first. `background` says what the names stand for."""

    sources: list[Citation]
    background: str = ""
    entities: Sequence[str] = ()
    left_out: int = 0

    def row(self, question: str) -> dict[str, Any]:
        """Return it as JSON data."""
        marks = Marks.absent_from(self.background + laid_out(self.sources, None))
        return {
            "question": question,
            "text": self.background + laid_out(self.sources, marks),
            "entities": list(self.entities),
            "sources": [dict(vars(source)) for source in self.sources],
            "facts_left_out": self.left_out,
        }


@seldom_collecting()
def gather(searcher: Searcher, question: str, retrieved: Retrieved, room: Room) -> Gathered:
    """Return as much as fits."""
    question = checked_question(question)
    linked = searcher.backend.read(lambda reader: link(reader, question), may_grow=True)
    likeness = searcher.likeness(linked.rest)

    def work(reader: Reader) -> Gathered:
        left = room.share(1)
        stored = with_headers(reader, find_passages(reader, [id_ for id_, _ in retrieved]).values())
        stated = {edge for passage, _ in stored for edge, _, _ in passage.facts}
        ranked, weighed = best_facts(reader, linked, stated, likeness, searcher.filters)
        ends = ends_of(reader, ranked)
        ranked = [
            e
            for e in ranked
            if all(searcher.filters.allows_entity(ends[k]) for k in (e.source, e.target))
        ]
        background = _aliases(linked)
        background = background if left.share(0.1).fits(background) else ""
        left.take(f"{background}{_CUT_SHORT}")
        told, for_facts = fact_sources(reader, ranked, ends), left.share(FACTS_SHARE)
        facts = list(_fitting(told, for_facts, left))
        sentences = _sentences(reader, question, retrieved, stored, left)
        facts += _fitting(told[len(facts) :], left)
        if is_cut := len(facts) < weighed:
            background += _CUT_SHORT if facts else ""
        sources = [*(source for group in facts for source in group), *sentences][:_MOST_QUOTES]
        numbered = [replace(source, number=number) for number, source in enumerate(sources, 1)]
        entities = [entity.id for entity in linked.entities]
        return Gathered(numbered, background, entities, (weighed - len(facts)) * is_cut)

    return searcher.backend.read(work, may_grow=True)


def fact_sources(
    reader: Reader, ids: Sequence[EdgeId], ends: dict[str, Entity]
) -> list[list[Citation]]:
    """Return each fact as a source that leads to its quote, with the other side of any dispute."""
    edges = reader.edges(ids)
    standing, names = (
        standings(reader, edges.values()),
        {key: one.name for key, one in ends.items()},
    )
    quoted = (i for id_, e in edges.items() for i in (*e.leads, *standing[id_].denials))
    headers = records.HEADERS.get(reader, {document_key(item.document) for item in quoted})

    def source(item: Evidence, fact: str, doubts: tuple[str, ...] = ()) -> Citation:
        title = label_of(headers[document_key(item.document)])
        place = item.document, item.start, item.end, item.text, item.page
        return Citation(0, *place, doubts=doubts, fact=fact, title=title)

    found = []
    for id_ in (id_ for id_ in ids if id_ in edges):
        edge, own, bare = edges[id_], standing[id_], spelled(edges[id_], names)
        doubts = (f"{bare}. {edge.status_reason}",) * (edge.status == "doubted")
        lead = source(edge.lead, qualified(bare, edge, own), doubts)
        group = [replace(lead, disputed=own.is_disputed, edge=(ends[id_.source].id, id_.key))]
        for item in edge.leads[1:]:
            differing = (k for k in own.disagreements if own.is_disputed and k in item.properties)
            sides = [f"{key}: {item.properties[key]}" for key in differing]
            if sides or (item.period and item.period != edge.lead.period):
                said = "; ".join(sides) or _flat(item.text)[:_LONGEST_DENIAL]
                group.append(source(item, f"Another source on that: {said}"))
        for item in own.denials[:3]:
            who = item.properties.get(DENIED_BY) or "A source"
            group.append(source(item, f'{who} denies that: "{_flat(item.text)[:_LONGEST_DENIAL]}"'))
        found.append(group)
    return found


def _fitting(groups: Iterable[list[Citation]], *rooms: Room) -> Iterator[list[Citation]]:
    """Yield groups up to the first that does not fit, so that no side of a dispute stands alone."""
    for group in groups:
        lines = "\n       ".join(map(fact_line, group))
        if not all(room.fits(lines) for room in rooms):
            return
        for room in rooms:
            room.take(lines)
        yield group


def _aliases(linked: Linked) -> str:
    named = (entity for entity in linked.entities if entity.aliases)
    lines = [f"{e.name} is also called {', '.join(e.aliases[:_ALIASES])}.\n" for e in named]
    return "".join(dict.fromkeys(lines))


def _sentences(
    reader: Reader,
    question: str,
    retrieved: Retrieved,
    stored: Sequence[tuple[Passage, Header]],
    room: Room,
) -> list[Citation]:
    """Return the passages' sentences in order, dropping the least relevant until they fit."""
    asked, originals = set(terms(question)), {pair[0].id: pair for pair in stored}
    ranked = []
    for place, (id_, shown) in enumerate(retrieved):
        quotes = list(_quotes(shown, *originals[id_], room)) if id_ in originals else []
        if not quotes:
            logger.warning("A result is left out, as its text is not in a stored document.")
            continue
        title = _title(reader, *originals[id_])
        for position, quote in enumerate(quotes):
            worth = len(asked.intersection(terms(quote.text))) + 0.5 * (position == 0) - 0.3 * place
            ranked.append((-worth, place, position, replace(quote, title=title)))
    kept: dict[tuple[int, int], Citation] = {}
    labelled = set[int]()
    for _, place, position, quote in sorted(ranked, key=lambda row: row[:3]):
        label = "" if place in labelled else f"From {quote.title}:\n\n"
        if room.take(label + _flat(quote.text)):
            kept[place, position] = quote
            labelled.add(place)
    return [kept[place] for place in sorted(kept)]


def _title(reader: Reader, passage: Passage, header: Header) -> str:
    whole = records.SOURCES.one(reader, document_key(header.id)) if passage.start else None
    above = headings_above(whole.text, passage.start) if whole else []
    return " > ".join(filter(None, [label_of(header), *above[-2:]]))


def _quotes(shown: str, passage: Passage, header: Header, room: Room) -> Iterator[Citation]:
    """Yield the stored sentences that a result still holds after any postprocessor."""
    pending = list(reversed(sentence_spans(passage.text)))
    while pending:
        start, end = pending.pop()
        text, offset = passage.text[start:end], passage.start + start
        if end - start > _SHORTEST_PIECE and not room.fits(text):
            pending += [((start + end) // 2, end), (start, (start + end) // 2)]
        elif text in shown:
            page = page_at(header.pages, offset)
            yield Citation(0, passage.document, offset, offset + len(text), text, page)


def fact_line(source: Citation) -> str:
    """Return a fact with the label of its source."""
    return f"{source.fact} [{source.title}]" if source.title else str(source.fact)


def laid_out(sources: Sequence[Citation], marks: Marks | None) -> str:
    """Lay out sources for a prompt, each after its mark if there are `marks`."""
    paragraphs = []
    for label, group in groupby(sources, key=lambda s: None if s.fact else (s.document, s.title)):
        texts = [(s.number, fact_line(s) if s.fact else _flat(s.text)) for s in group]
        lines = [f"{marks.around(number)} {text}" if marks else text for number, text in texts]
        heading = f"From {label[1]}:\n" if label and label[1] else ""
        paragraphs.append(heading + ("\n" if marks or not label else " ").join(lines))
    return "\n\n".join(paragraphs)


def _flat(text: str) -> str:
    return " ".join(text.split())
