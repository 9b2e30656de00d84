"""The scored strategy: code proposes each fact that the schema allows, and a model weighs it."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Code, Extraction, Mention, Objection, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.extraction.spotting import Spotted, Spotter
from kg_llamaindex.extraction.strategy import joined
from kg_llamaindex.grounding.cues import find_cues
from kg_llamaindex.grounding.definitions import defined_names
from kg_llamaindex.grounding.names import Kind, kind_of
from kg_llamaindex.grounding.negation import denial
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.providers.requests import Ask, Request, weighed
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.parts import RelationType
from kg_llamaindex.schema.spelling import in_words

THRESHOLD = 0.6
UNWORDED = 0.1
"""What a candidate loses if the sentence has none of its relation's words."""
_HALF_WORDED = 0.07
"""What it loses to its rivals if the sentence has only some, as "leader" for LEADER_TITLE."""
MAX_CANDIDATES = 16
"""For one sentence. Those whose ends stand closest to the relation's words are asked first."""

_USUAL_CANDIDATES = 3
_WORTH_RECORDING = 0.5
_ASKS_WHEN = re.compile(r"\b(?:date|year|time|when)\b")
_SHARED_START = 5
"""Letters that tie a relation's word to the text's, as "director" to "directed"."""
_OPENS_WITH_REFERENCE = re.compile(
    r"(?:[^,]{1,30}, |In \d{4} )?(?:(?P<person>he|she|his|her)|its?|the (?:company|firm))\b", re.I
)


class _Candidate(NamedTuple):
    remoteness: int
    source: int
    type: str
    target: int
    loss: float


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

    def extract(self, text: str, about: Briefing, ask: Ask) -> Extraction:
        """Return the claims of a chunk, one sentence at a time."""
        parts = []
        earlier: list[tuple[int, Spotted]] = []
        for start, end in _worth_reading(text):
            sentence = text[start:end]
            names = _without_aliases(self._spotter.spot(sentence, ask), sentence)
            window = start
            if referent := _referent(sentence, earlier, names):
                window, names = referent[0], [referent[1], *names]
            parts.append(self._weigh(text, (window, end), start, names, ask))
            typed = zip(parts[-1].mentions, names, strict=True)
            names = [Spotted(m, [m.type or ""], name.is_date) for m, name in typed]
            earlier = [(window, n) for n in names[:1]] + [(start, n) for n in names[1:]]
            earlier = [(at, name) for at, name in earlier if end - at < 500]
        return joined(parts)

    def forecast(self, text: str, about: Briefing) -> list[Request]:
        """Return the requests for names, and a usual number of weighings."""
        sentences = [text[start:end] for start, end in _worth_reading(text)]
        guesses = (f"the thing {number} is part of another" for number in range(_USUAL_CANDIDATES))
        weighings = [weighing(sentence, guess) for guess in guesses for sentence in sentences]
        return [*map(self._spotter.request, sentences), *weighings]

    def _weigh(
        self, text: str, window: Span, start: int, names: Sequence[Spotted], ask: Ask
    ) -> Extraction:
        sentence, passage = text[start : window[1]], text[window[0] : window[1]]
        mentions, types = [name.mention for name in names], [name.types for name in names]
        candidates = sorted(self._candidates(sentence, names))
        scores = []
        for _, source, label, target, loss in candidates[:MAX_CANDIDATES]:
            statement = self._schema.statement(mentions[source].name, label, mentions[target].name)
            score, model = ask(weighing(passage, statement), weighed)
            scores.append((score, loss, source, label, target, model))
        claims, best = [], dict[frozenset[int], str]()
        for score, loss, source, label, target, model in sorted(scores, key=lambda r: r[1] - r[0]):
            if score < _WORTH_RECORDING:
                continue
            ends, relation = (mentions[source], mentions[target]), self._schema.relation(label)
            pair, defect = frozenset((source, target)), None
            cues = relation.cues or in_words(label).split()[:1]
            if score < (least := round(THRESHOLD + (loss if loss == UNWORDED else 0), 2)):
                defect = Objection(Code.LOW_CONFIDENCE, f"P(yes) is {score}, under {least}.")
            elif objection := denial(sentence, cues, *ends, hypotheticals=False):
                defect = objection
            elif pair in best:
                defect = Objection(Code.LESS_SPECIFIC, f"{best[pair]!r} scored higher.")
            else:
                best[pair] = self._schema.statement(ends[0].name, label, ends[1].name)
                # Where several types fit a name, its best fact decides.
                if fitting := _fitting(relation, types[source], types[target]):
                    types[source], types[target] = fitting
            # Evidence reaches back only if an end is named there alone.
            span = (start, window[1]) if all(_at(sentence, end) >= 0 for end in ends) else window
            claims.append(Claim(source, label, target, (span,), score, defect=defect, model=model))
        typed = tuple(replace(m, type=own[0]) for m, own in zip(mentions, types, strict=True))
        cut = len(candidates) - MAX_CANDIDATES
        lost = f"{cut} of {len(candidates)} candidates in {sentence[:60]!r} were over the cap."
        return Extraction(typed, tuple(claims), losses=(lost,) if cut > 0 else ())

    def _candidates(self, sentence: str, names: Sequence[Spotted]) -> Iterator[_Candidate]:
        places = [max(0, _at(sentence, name.mention)) for name in names]
        for label, relation in (self._schema.relations or {}).items():
            cues = self._cues(sentence, label)
            if relation.cues and not cues:
                continue
            lack = 0 if relation.cues or _has_all_words(sentence, label) else _HALF_WORDED
            asks_when = bool(_ASKS_WHEN.search(in_words(label)))
            for source, target in permutations(range(len(names)), 2):
                (one, ones, from_date), (other, others, to_date) = names[source], names[target]
                if one.defect or other.defect or not _fitting(relation, ones, others):
                    continue
                if relation.symmetric and source > target and _fitting(relation, others, ones):
                    continue
                if one.name in other.name or other.name in one.name:
                    continue
                # Where the schema leaves an end open, dates go only where the wording leads.
                if (from_date and not relation.source) or (
                    not relation.target and to_date != asks_when and (asks_when or not cues)
                ):
                    continue
                here, there = places[source], places[target]
                # The first name is usually the subject, however far off the verb is.
                spread = (
                    abs(cue - there) + (abs(cue - here) if source else 0) // 2 for cue in cues
                )
                unworded = len(sentence) * (1 if relation.target or to_date else 2) + abs(
                    here - there
                )
                loss = lack if cues or (asks_when and to_date) else UNWORDED
                yield _Candidate(min(spread, default=unworded), source, label, target, loss)

    def _cues(self, sentence: str, label: str) -> list[int]:
        """Return where the relation's cues stand or, if it has none, the words that state it."""
        relation = self._schema.relation(label)
        wording = relation.cues or terms(self._schema.statement("", label, ""))
        found = [start for _, (start, _) in find_cues(sentence, wording, relation.not_cues)]
        if relation.cues or relation.not_cues:
            return found
        starts = {word[:_SHARED_START] for word in wording if len(word) >= _SHARED_START}
        spelled = re.finditer(r"\w+", sentence.lower())
        return found + [word.start() for word in spelled if word[0][:_SHARED_START] in starts]


def _has_all_words(sentence: str, label: str) -> bool:
    starts = {word[:_SHARED_START] for word in terms(sentence)}
    return all(word[:_SHARED_START] in starts for word in terms(in_words(label)))


def _fitting(
    relation: RelationType, sources: Sequence[str], targets: Sequence[str]
) -> tuple[list[str], list[str]] | None:
    """Return those of each end's types that the relation takes, if both have some."""
    ones = [kind for kind in sources if relation.allows(kind, None)]
    others = [kind for kind in targets if relation.allows(None, kind)]
    return (ones, others) if ones and others else None


def _worth_reading(text: str) -> list[Span]:
    """A fact takes three words, or as many characters in a script without spaces."""
    spans = sentence_spans(text)
    return [(a, b) for a, b in spans if len(text[a:b].split()) > 2 or len(terms(text[a:b])) > 2]


def _at(sentence: str, mention: Mention) -> int:
    return " ".join(sentence.split()).find(mention.name)


def _without_aliases(names: Sequence[Spotted], sentence: str) -> list[Spotted]:
    """Fold each name that the sentence defines for an earlier one into that one."""
    kept: list[Spotted] = []
    for name in names:
        if not any(name.mention.name in other.mention.aliases for other in kept):
            aliases = tuple(defined_names(sentence, name.mention.name))
            kept.append(name._replace(mention=replace(name.mention, aliases=aliases)))
    return kept


def _referent(
    sentence: str, earlier: Sequence[tuple[int, Spotted]], names: Sequence[Spotted]
) -> tuple[int, Spotted] | None:
    """Return what an opening pronoun most likely stands for, and where it was named."""
    if not (found := _OPENS_WITH_REFERENCE.match(sentence)):
        return None
    for at, name in earlier:
        mention = name.mention
        is_person = kind_of(mention.type) is Kind.PERSON
        if is_person == bool(found["person"]) and not mention.name[:1].isdigit():
            return None if any(n.mention.name == mention.name for n in names) else (at, name)
    return None
