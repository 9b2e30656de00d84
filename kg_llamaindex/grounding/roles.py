"""Hunches about who does what to whom in an English sentence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kg_llamaindex.claims import Code, Mention, Objection, Span
from kg_llamaindex.grounding.cues import find_cues, is_irregular
from kg_llamaindex.grounding.names import Kind
from kg_llamaindex.grounding.references import references, speaks_of_itself
from kg_llamaindex.grounding.statements import Sentence, stating
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.schema.parts import RelationType

_ASIDE = re.compile(r", (?:who|whose|which|an?|[a-z]+ed (?:by|in))\b[^,;]*,")
_JOINED = re.compile(
    r"\b(?:and|or|nor|with|as well as|then|alongside|including)\b|&|^[\sX,.]*$|, (?:the |an? )?$"
)
_NO_WORDS = re.compile(r"(?:[\W\dX]|\b(?:the|[A-Z]\w+)\b)*")
_BY = re.compile(r"\bby\b(?! \d)")
_BY_ANOTHER = re.compile(r"(?<=ed) by [A-Z]")
_LINKS_ON = re.compile(r"\s*(?:\w+ )?(?:of|to|for|in|into|with|on|at|from|over)\b")
_ROLE = re.compile(r"(?:[eo]r|ary|ent|unit|sion)s?$")
_MAIN_VERB = re.compile(r", (?:$|(?:ha[sd]|have|is|was|will|\w+ed|\w+ly) )")


class Cue(NamedTuple):
    """A word for the relation. A `reverse` one states it from the target's side."""

    place: Span
    reverse: bool


def cues_in(sentence: Sentence, relation: RelationType) -> list[Cue]:
    """Return a sentence's cues, apart from those in an aside about something else.

    A small word such as "of" counts only right before an end.
    """
    text, ends = sentence.text, [*sentence.source, *sentence.target]
    asides = (found.span() for found in _ASIDE.finditer(text))
    apart = [(a, b) for a, b in asides if not any(a <= end[0] < b for end in ends)]
    apart = apart if sentence.pair else []
    reverse = [place for _, place in find_cues(text, relation.reverse_cues)]
    cues = [Cue(place, True) for place in reverse]
    for word, place in find_cues(text, (*relation.cues, *relation.hints), relation.not_cues):
        is_loose = word in STOP_WORDS and not any(
            place[1] <= end[0] and _NO_WORDS.fullmatch(sentence.between(place, end)) for end in ends
        )
        if not is_loose and not any(a <= place[0] < b for a, b in reverse):
            cues.append(Cue(place, False))
    return [cue for cue in cues if not any(a <= cue.place[0] < b for a, b in apart)]


def misreading(
    sentences: Sequence[Sentence], relation: RelationType, source: Mention, target: Mention
) -> Objection | None:
    """Object if each sentence seems to state something else than this claim."""
    objections = []
    cued = [(one, cues_in(one, relation)) for one in stating(sentences)]
    named = [(one, cues) for one, cues in cued if one.source or one.target or _refers(one)]
    # Each end has a sentence of its own, and no pronoun ties them.
    is_apart = not any(one.pair for one in sentences) and all(
        map(any, ([one.source for one in sentences], [one.target for one in sentences]))
    )
    for sentence, cues in [pair for pair in named if pair[1]] or named or cued:
        if not cues or (is_apart and not _refers(sentence)):
            objections.append(_unstated(sentence, relation, source, target))
        elif _is_reversed(sentence, cues, relation, source, target):
            objections.append(Objection(Code.REVERSED, "The evidence seems to say the reverse."))
        elif relation.implied:
            return None
        else:
            rivals = [_rival(sentence, cue, source, target) for cue in cues]
            reason = f"The evidence seems to say it of {rivals[0]}."
            objections.append(Objection(Code.WRONG_ACTOR, reason) if all(rivals) else None)
    return objections[0] if objections and all(objections) else None


def _are_apposed(sentence: Sentence) -> bool:
    """A comma before the source more often ends an opening phrase: "While in Oslo, Ada said"."""
    pair = sentence.pair
    gap = sentence.between(*pair) if pair else "no"
    return bool(pair and _NO_WORDS.fullmatch(gap) and (pair[0] < pair[1] or "," not in gap))


def _refers(sentence: Sentence) -> bool:
    return bool(references(sentence.text, Kind.OTHER)) or speaks_of_itself(sentence.text)


def _unstated(
    sentence: Sentence, relation: RelationType, source: Mention, target: Mention
) -> Objection | None:
    if relation.implied or not (relation.cues or relation.hints):
        return None
    # Apposition states much: "Oslo, Norway", "Ada Lund (1950–2020)". A list of firms does not.
    is_list = source.type == target.type and not relation.allows(None, "LOCATION")
    pair = sentence.pair
    if pair and not is_list and _are_apposed(sentence):
        return None
    return Objection(Code.NOT_STATED, "No usual word for this relation ties the two together.")


def _is_reversed(
    sentence: Sentence,
    cues: Sequence[Cue],
    relation: RelationType,
    source: Mention,
    target: Mention,
) -> bool:
    pair = sentence.pair
    if not pair or relation.symmetric or not relation.allows(target.type, source.type):
        return False
    first, second = sorted(pair)
    # A relation that is named in the passive, such as JOINED_BY, has its doer as its target.
    is_doer_first = (first == pair[0]) != (" by {target}" in (relation.template or ""))
    votes = []
    for (start, end), reverse in cues:
        word, after = sentence.text[start:end].lower(), sentence.text[end : second[0]]
        if word in STOP_WORDS or start < first[1]:
            continue
        if start < second[0]:
            is_role = _ROLE.search(word) and not _LINKS_ON.match(after) and " " not in word
            is_passive = _BY.search(after) and (
                word.endswith(("ed", "ion")) or is_irregular(word.split()[0])
            )
            is_turned = bool(is_passive or is_role)
        elif (
            sentence.distance(second, (start, end)) < 2
            and "," not in sentence.text[second[1] : start]
        ):
            is_turned = True  # "Norvik, which Tessel bought"; "Tessel and its Norvik unit"
        else:
            continue
        votes.append((is_turned != reverse) == is_doer_first)
    return bool(votes) and all(votes)


def _rival(sentence: Sentence, cue: Cue, source: Mention, target: Mention) -> str | None:
    """Return a name of an end's type that the cue seems to belong to."""
    at, ends = cue.place, [*sentence.source, *sentence.target]
    text = sentence.text
    for end, places in ((source, sentence.source), (target, sentence.target)):
        # "Guinea" is there only as a part of "Equatorial Guinea".
        longer = (m.name for m, _ in sentence.others if m.type == end.type and end.name in m.name)
        if not places and (name := next(longer, None)):
            return repr(name)
    if text[slice(*at)] in STOP_WORDS or _are_apposed(sentence):
        return None
    if not sentence.source and sentence.target and _BY_ANOTHER.match(text, at[1]):
        return "another"
    asides = [found.span() for found in _ASIDE.finditer(text)]
    for end, places in ((source, sentence.source), (target, sentence.target)):
        if not places:
            continue
        own = min(places, key=lambda place: sentence.distance(place, at))
        for other, place in sentence.others:
            if other.type != end.type or other.name in end.name or other.name in end.aliases:
                continue
            if any(a < own[0] < b and place[1] == a for a, b in asides):
                # "Medora, advised by Sable, has bought"
                if own[1] < at[0] and _MAIN_VERB.match(sentence.between(own, at)):
                    return repr(other.name)
                continue
            low, high = sorted((place[0], at[0]))
            if (
                sentence.distance(place, at) < sentence.distance(own, at)
                and not any(a < place[0] < b and not a < at[0] < b for a, b in asides)
                and not any(low < start < high for start, _ in ends)
                and not _JOINED.search(sentence.between(place, own))
                and not (
                    own < place < at and _JOINED.search(sentence.between(place, at).strip() or "-")
                )
            ):
                return repr(other.name)
    return None
