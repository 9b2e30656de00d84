"""Hunches about who does what to whom in an English sentence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kg_llamaindex.claims import Code, Flag, Mention, Span
from kg_llamaindex.grounding.actors import other_actor
from kg_llamaindex.grounding.cues import find_cues, is_irregular
from kg_llamaindex.grounding.statements import Sentence, stating
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.schema.parts import RelationType

_BY = re.compile(r"\bby\b(?! \d)")
_LINKS_ON = re.compile(r"\s*(?:\w+ )?(?:of|to|for|in|into|with|on|at|from|over)\b")
_OWNED = re.compile(r"(?:\b(?:the|its|their|his|her|by|and)|['’]s?|,) (?:\w+ )?$")
_ROLE = re.compile(r"(?:[eo]r|ary|ent|unit|sion)s?$")


class Cue(NamedTuple):
    """A word for the relation. A `reverse` one states it from the target's side."""

    place: Span
    reverse: bool


def cues_in(sentence: Sentence, relation: RelationType) -> list[Cue]:
    """Return a sentence's cues, apart from those in an aside about something else.

    A small word such as "of" counts only right before an end.
    """
    text, ends = sentence.text, [*sentence.source, *sentence.target]
    apart = [(a, b) for a, b in sentence.asides if not any(a <= end[0] < b for end in ends)]
    apart = apart if sentence.pair else []
    reverse = [place for _, place in find_cues(text, relation.reverse_cues)]
    cues = [Cue(place, True) for place in reverse]
    for word, place in find_cues(text, (*relation.cues, *relation.hints), relation.not_cues):
        is_loose = word in STOP_WORDS and not any(
            place[1] <= end[0] and sentence.adjoins(place, end) for end in ends
        )
        if not is_loose and not any(a <= place[0] < b for a, b in reverse):
            cues.append(Cue(place, False))
    return [cue for cue in cues if not any(a <= cue.place[0] < b for a, b in apart)]


def misreading(
    sentences: Sequence[Sentence], relation: RelationType, source: Mention, target: Mention
) -> Flag | None:
    """Object if each sentence seems to state something else than this claim."""
    objections = []
    cued = [(one, cues_in(one, relation)) for one in stating(sentences)]
    named = [(one, cues) for one, cues in cued if one.source or one.target or one.refers]
    # Each end has a sentence of its own, and no pronoun ties them.
    is_apart = not any(one.pair for one in sentences) and all(
        map(any, ([one.source for one in sentences], [one.target for one in sentences]))
    )
    for sentence, cues in [pair for pair in named if pair[1]] or named or cued:
        if not cues or (is_apart and not sentence.refers):
            objections.append(_unstated(sentence, relation, source, target))
        elif _is_reversed(sentence, cues, relation, source, target):
            objections.append(Flag(Code.REVERSED, "The evidence seems to say the reverse."))
        elif relation.implied:
            return None
        else:
            other = other_actor(sentence, [cue.place for cue in cues], source, target)
            reason = f"The evidence seems to say it of {other}."
            objections.append(Flag(Code.WRONG_ACTOR, reason) if other else None)
    return objections[0] if objections and all(objections) else None


def _unstated(
    sentence: Sentence, relation: RelationType, source: Mention, target: Mention
) -> Flag | None:
    if relation.implied or not (relation.cues or relation.hints):
        return None
    # Apposition states much: "Oslo, Norway", "Ada Lund (1950–2020)". A list of firms does not.
    is_list = source.type == target.type and not relation.allows(None, "LOCATION")
    pair = sentence.pair
    if pair and not is_list and sentence.is_apposed:
        return None
    return Flag(Code.NOT_STATED, "No usual word for this relation ties the two together.")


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
        is_adjective = word.endswith("ed") and any(
            a == end + 1 and sentence.text[a:b] not in STOP_WORDS for (a, b), _ in cues
        )
        if word in STOP_WORDS or start < first[1] or is_adjective:  # "a wholly owned unit of"
            continue
        if start < second[0]:
            is_role = _ROLE.search(word) and not _LINKS_ON.match(after) and " " not in word
            if is_role and word[-1] == "s":  # "its founders Ada and Bo", but "Ombra powers Skarv"
                is_role = after[:1] == ":" or bool(_OWNED.search(sentence.text, 0, start))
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
