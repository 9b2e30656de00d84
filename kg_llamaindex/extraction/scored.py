"""The scored strategy: code proposes each fact that the schema allows, and a model weighs it."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from kg_llamaindex.claims import Claim, Code, Extraction, Mention, Objection, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.extraction.spotting import Spotter
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.grounding.cues import find_cues
from kg_llamaindex.grounding.definitions import defined_names
from kg_llamaindex.grounding.names import Kind, kind_of
from kg_llamaindex.grounding.negation import denial
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.providers.requests import Ask, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.spelling import in_words

THRESHOLD = 0.6
MAX_CANDIDATES = 16
"""For one sentence. Those whose ends stand closest to the relation's words are asked first."""

_USUAL_CANDIDATES = 3
_WORTH_RECORDING = 0.5
_OPENS_WITH_REFERENCE = re.compile(
    r"(?:[^,]{1,30}, |In \d{4} )?(?:(?P<person>he|she|his|her)|its?|the (?:company|firm))\b", re.I
)


class _Candidate(NamedTuple):
    remoteness: int
    source: int
    type: str
    target: int


def weighing(text: str, statement: str) -> Request:
    """Return the one-token question whether `text` says `statement`."""
    question = f"Does the text say that {statement}? Answer Yes or No."
    prompt = f"Text: {' '.join(text.split())}\n\n{question}"
    return Request((("user", prompt),), max_tokens=1, logprobs=True)


class Scored:
    """For small models, which name entities well and write relations badly."""

    name = "scored"

    def __init__(self, schema: GraphSchema) -> None:
        self._schema = schema
        self._spotter = Spotter(schema)

    def extract(self, text: str, title: str, ask: Ask) -> Extraction:
        """Return the claims of a chunk, one sentence at a time."""
        parts = []
        earlier: list[tuple[int, Mention]] = []
        for start, end in _worth_reading(text):
            sentence = text[start:end]
            mentions = _without_aliases(self._spotter.spot(sentence, ask), sentence)
            window = start
            if referent := _referent(sentence, earlier, mentions):
                window, mentions = referent[0], [referent[1], *mentions]
            parts.append(self._weigh(text, (window, end), start, mentions, ask))
            earlier = [(window, m) for m in mentions[:1]] + [(start, m) for m in mentions[1:]]
            earlier = [(at, mention) for at, mention in earlier if end - at < 500]
        return joined(parts)

    def forecast(self, text: str, title: str) -> list[Request]:
        """Return the requests for names, and a usual number of weighings."""
        sentences = [text[start:end] for start, end in _worth_reading(text)]
        guesses = (f"the thing {number} is part of another" for number in range(_USUAL_CANDIDATES))
        weighings = [weighing(sentence, guess) for guess in guesses for sentence in sentences]
        return [*map(self._spotter.request, sentences), *weighings]

    def _weigh(
        self, text: str, window: Span, start: int, mentions: Sequence[Mention], ask: Ask
    ) -> Extraction:
        sentence, passage = text[start : window[1]], text[window[0] : window[1]]
        candidates = sorted(self._candidates(sentence, mentions))
        scores = []
        for _, source, label, target in candidates[:MAX_CANDIDATES]:
            statement = self._schema.statement(mentions[source].name, label, mentions[target].name)
            score = ask(weighing(passage, statement), Reply.probability_of_yes)
            scores.append((score, source, label, target))
        claims, best = [], dict[frozenset[int], str]()
        for score, source, label, target in sorted(scores, key=lambda row: -row[0]):
            if score < _WORTH_RECORDING:
                break
            ends = mentions[source], mentions[target]
            pair, defect = frozenset((source, target)), None
            cues = self._schema.relation(label).cues or in_words(label).split()[:1]
            if score < THRESHOLD:
                defect = Objection(Code.LOW_CONFIDENCE, f"P(yes) is {score}, under {THRESHOLD}.")
            elif objection := denial(sentence, cues, *ends, hypotheticals=False):
                defect = objection
            elif pair in best:
                defect = Objection(Code.LESS_SPECIFIC, f"{best[pair]!r} scored higher.")
            else:
                best[pair] = self._schema.statement(ends[0].name, label, ends[1].name)
            # Evidence reaches back only if an end is named there alone.
            span = (start, window[1]) if all(_at(sentence, end) >= 0 for end in ends) else window
            claims.append(Claim(source, label, target, (span,), score, defect=defect))
        cut = len(candidates) - MAX_CANDIDATES
        loss = f"{cut} of {len(candidates)} candidates in {sentence[:60]!r} were over the cap."
        return Extraction(tuple(mentions), tuple(claims), losses=(loss,) if cut > 0 else ())

    def _candidates(self, sentence: str, mentions: Sequence[Mention]) -> Iterator[_Candidate]:
        places = [max(0, _at(sentence, mention)) for mention in mentions]
        for label, relation in (self._schema.relations or {}).items():
            wording = relation.cues or terms(self._schema.statement("", label, ""))
            cues = [start for _, (start, _) in find_cues(sentence, wording, relation.not_cues)]
            if relation.cues and not cues:
                continue
            for source, target in permutations(range(len(mentions)), 2):
                one, other = mentions[source], mentions[target]
                if one.defect or other.defect or not relation.allows(one.type, other.type):
                    continue
                if relation.symmetric and source > target and relation.allows(other.type, one.type):
                    continue
                if one.name in other.name or other.name in one.name:
                    continue
                here, there = places[source], places[target]
                # The first name is usually the subject, however far off the verb is.
                spread = (
                    abs(cue - there) + (abs(cue - here) if source else 0) // 2 for cue in cues
                )
                remoteness = min(spread, default=len(sentence) + abs(here - there))
                yield _Candidate(remoteness, source, label, target)


def _worth_reading(text: str) -> list[Span]:
    """A fact takes three words, or as many characters in a script without spaces."""
    spans = sentence_spans(text)
    return [(a, b) for a, b in spans if len(text[a:b].split()) > 2 or len(terms(text[a:b])) > 2]


def _at(sentence: str, mention: Mention) -> int:
    return " ".join(sentence.split()).find(mention.name)


def _without_aliases(mentions: Sequence[Mention], sentence: str) -> list[Mention]:
    """Fold each name that the sentence defines for an earlier one into that one."""
    kept: list[Mention] = []
    for mention in mentions:
        if not any(mention.name in other.aliases for other in kept):
            aliases = tuple(defined_names(sentence, mention.name))
            kept.append(Mention(mention.name, mention.type, aliases, defect=mention.defect))
    return kept


def _referent(
    sentence: str, earlier: Sequence[tuple[int, Mention]], mentions: Sequence[Mention]
) -> tuple[int, Mention] | None:
    """Return what an opening pronoun most likely stands for, and where it was named."""
    if not (found := _OPENS_WITH_REFERENCE.match(sentence)):
        return None
    for at, mention in earlier:
        is_person = kind_of(mention.type) is Kind.PERSON
        if is_person == bool(found["person"]) and not mention.name[:1].isdigit():
            return None if any(m.name == mention.name for m in mentions) else (at, mention)
    return None
