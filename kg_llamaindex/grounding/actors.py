"""Hunches that an English sentence says a thing of someone other than a claim's end."""

import re
from collections.abc import Sequence

from kg_llamaindex.claims import Mention, Span
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.grounding.references import references
from kg_llamaindex.grounding.statements import Sentence
from kg_llamaindex.grounding.words import STOP_WORDS

_TOGETHER = re.compile(r"\b(?:with|as well as|alongside|including|as did|too|also|both)\b")
_LISTED = re.compile(r"\b(?:and|or|nor|then)\b|&|^[\sX,.]*$|, (?:the |an? )?$")
_ONLY_A_LIST = re.compile(r"(?:[\sX,.&]|\b(?:and|or|then|the)\b)*")
_NEW_CLAUSE = re.compile(r"[;,|.]|\b(?:and|but|while|whereas)\b|^ $")
_BY_ANOTHER = re.compile(r"(?<=ed) by [A-Z]")
_MAIN_VERB = re.compile(r", (?:$|(?:ha[sd]|have|is|was|will|\w+ed|\w+ly) )")
_PREPOSITION = re.compile(r" (?:in|at|on|of|from) (?:the )?")
_ASSOCIATES = (
    "husband|wife|spouse|son|daughter|father|mother|brother|sister|cousin|uncle|aunt|nephew|niece"
    "|friend|colleague|neighbou?r|lawyer|assistant|deputy|boss|predecessor|successor|rival"
    "|competitor|supplier|customer|client|partner|owner|founder|landlord|tenant"
)
_ASSOCIATE_AFTER = re.compile(rf"['’]s? (?:[a-z-]+ )?({_ASSOCIATES})s?\b")
_ASSOCIATE_BEFORE = re.compile(rf"\b(?:[Aa]n?|[Tt]he|[Oo]ne) (?:[a-z-]+ )?({_ASSOCIATES}) of $")


def other_actor(
    sentence: Sentence, cues: Sequence[Span], source: Mention, target: Mention
) -> str | None:
    """Return whom the sentence seems to be about in place of an end, by each of its cues."""
    for end, places in ((source, sentence.source), (target, sentence.target)):
        # "Guinea" is there only as a part of "Equatorial Guinea".
        longer = (m.name for m, _ in sentence.others if m.type == end.type and end.name in m.name)
        if not places and (name := next(longer, None)):
            return repr(name)
    if found := _crosswise(sentence, source, target):
        return found
    if sentence.is_apposed:
        return None
    if found := _associate(sentence, cues, source, target):
        return found
    pair = sentence.pair
    if pair and source.type != target.type:
        link = sentence.between(*pair)
        # "Bo works for Orsk, Ada for Norvik" leaves out its second verb.
        is_gapped = len(sentence.others) > 1 and link.strip() in STOP_WORDS
        is_gapped = is_gapped and sentence.text.endswith((", ", " and "), 0, min(pair)[0])
        if is_gapped or _PREPOSITION.fullmatch(link):
            return None
    rivals = [_rival(sentence, cue, source, target) for cue in cues]
    return rivals[0] if all(rivals) else None


def _associate(
    sentence: Sentence, cues: Sequence[Span], source: Mention, target: Mention
) -> str | None:
    """In "Ada's brother runs Norvik", Ada does nothing."""
    text = sentence.text
    for end, places in ((source, sentence.source), (target, sentence.target)):
        if len(places) != 1:
            continue
        [(start, stop)] = places
        found = _ASSOCIATE_AFTER.match(text, stop)
        if not found and text.endswith(" of ", 0, start):
            found = _ASSOCIATE_BEFORE.search(text, 0, start)
        is_other = found and not any(a <= found.start(1) < b for a, b in cues)
        is_informant = text.endswith("ccording to ", 0, start)
        if (is_other or is_informant) and not references(text, kind_of(end.type)):
            return f"{end.name}'s {found[1]}" if found else "another"
    return None


def _crosswise(sentence: Sentence, source: Mention, target: Mention) -> str | None:
    """In "Ada lives in Oslo, and Bo in Bergen", each end has a partner that stands nearer."""
    if len(sentence.others) < 2 or not (pair := sentence.pair):
        return None
    (first, last), ends = sorted(pair), (source.type, target.type)
    inside = [(one, place) for one, place in sentence.others if first < place < last]
    wanted = ends[::-1] if first == pair[0] else ends
    if len(inside) < 2 or (inside[0][0].type, inside[-1][0].type) != wanted:
        return None
    (_, partner), (other, place) = inside[0], inside[-1]
    gap = sentence.between(place, last)
    is_paired = not _ONLY_A_LIST.fullmatch(gap) and " and " not in gap
    is_paired = is_paired and (source.type != target.type or any(map(str.islower, gap)))
    if is_paired and _NEW_CLAUSE.search(sentence.between(partner, place)):
        return repr(other.name)
    return None


def _rival(sentence: Sentence, cue: Span, source: Mention, target: Mention) -> str | None:
    """Return a name of an end's type that the cue seems to belong to."""
    if sentence.text[slice(*cue)] in STOP_WORDS:
        return None
    if not sentence.source and sentence.target and _BY_ANOTHER.match(sentence.text, cue[1]):
        return "another"
    here, there = sentence.source, sentence.target
    for end, places, far in ((source, here, there), (target, there, here)):
        for other, place in sentence.others if places else ():
            if other.type != end.type or other.name in end.name or other.name in end.aliases:
                continue
            own = min(places, key=lambda place: sentence.distance(place, cue))
            if _takes(sentence, cue, place, own, far):
                return repr(other.name)
    return None


def _takes(sentence: Sentence, cue: Span, place: Span, own: Span, far: list[Span]) -> bool:
    """Tell whether the name at `place` has a better claim to the cue than the end at `own`."""
    asides, gap = sentence.asides, sentence.between(place, own)
    if any(a < own[0] < b and place[1] == a for a, b in asides):
        # "Medora, advised by Sable, has bought"
        return own[1] < cue[0] and bool(_MAIN_VERB.match(sentence.between(own, cue)))
    if place < own < cue and sentence.between(own, cue) == " and ":
        return not _LISTED.search(gap)  # "Medora outbid Sable and bought"
    low, high = sorted((place[0], cue[0]))
    if (
        sentence.distance(place, cue) >= sentence.distance(own, cue)
        or any(a < place[0] < b and not a < cue[0] < b for a, b in asides)
        or any(low < start < high for start, _ in (*sentence.source, *sentence.target))
        or _TOGETHER.search(gap)
    ):
        return False
    if far and place < cue < min(far) and cue < own:  # "Bo founded Norvik, and Ada joined"
        return True
    goes_on = _LISTED.search(sentence.between(place, cue).strip() or "-")
    if own < place < cue and (gap == ", " or goes_on):  # "Outbidding Sable, Medora bought"
        return not goes_on
    return not _LISTED.search(gap)
