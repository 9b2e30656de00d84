"""Decides whether a passage denies a relation, or puts it as only possible."""

import re
from collections.abc import Sequence

from kg_llamaindex.claims import Code, Mention, Objection, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.cues import find_cues
from kg_llamaindex.grounding.naming import find_name

# Lower case only, or the start of a sentence: "May", "No. 5" and "Never Let Me Go" are names.
_NEGATION = re.compile(
    r"\b(?:(?<!whether or )not(?! (?:only|just|merely|least|until|long)\b)|cannot|never|no longer"
    r"|[Nn]either|nor|(?<![\w-])no(?! (?:fewer|less|more|later|doubt)\b|\.)|No(?= [a-z])|None|Nothing"
    r"|without|rather than|instead of|(?:declin|refus|fail)\w+ (?:\w+ ){0,3}?to"
    r"|(?:spurn|reject|resist|rebuff|declin)\w* (?:\w+ ){1,3}?to"
    r"|den(?:y|ies|ied|ying)(?= (?:that|having|\w+ing)\b))\b|n['’]t\b"
    r"|没有|并未|并非|从未|未能|不是"
)
_HYPOTHETICAL = re.compile(
    r"\b(?:may|might|could|should|would(?! (?:later|eventually|go on|soon|then))|whether"
    r"|[Ii]f|[Uu]nless|[Ww]ere we to|(?:plan|intend|hope|aim|seek|sought|propos|want|threaten"
    r"|attempt|tri|try|offer|expect|rumou?r)\w* to|(?:ask|urg|invit)\w* (?:\w+ ){0,3}?to"
    r"|consider(?:s|ing|ed)?(?= \w+ing)|in talks)\b|可能|计划|拟"
)
# A marker's reach ends with its clause.
_CLAUSE_END = re.compile(
    r"[;:,()，；—]|\b(?:but|although|though|while|whereas|because|until|after|before|when|which|who"
    r"|and|so|yet|instead(?! of))\b|但"
)
# "None of the reasons given is cause to sell": a negative subject governs its whole clause.
_NEGATIVE_SUBJECTS = ("Neither", "None", "Nothing", "No")
# "Selling Norvik would hurt": the deed is the subject of a conditional.
_CONDITIONAL = re.compile(r"(?: [\w'’]+){0,4} (would|could|might)\b")
_ASIDE = re.compile(r", (?:however|in fact|in the end|therefore|though|as \w+ \w+),")
_POSSIBLE = "puts it as only possible"
_REACH = 6
"""The most words between a marker and the cue that it governs."""


def denial(
    text: str, cues: Sequence[str], source: Mention, target: Mention, *, hypotheticals: bool = True
) -> Objection | None:
    """Object if every statement of the relation in `text` is negated or hypothetical.

    The relation is stated at its cue words or, where there are none, just before its later end.
    """
    text = _ASIDE.sub(" ", " ".join(text.split()))
    if not _NEGATION.search(text) and not (hypotheticals and _HYPOTHETICAL.search(text)):
        return None
    ends = [_places(text, end) for end in (source, target)]
    found = [span for _, span in find_cues(text, cues)]
    objections = []
    for sentence in _stating(text, ends):
        named = [[span for span in places if _within(span, sentence)] for places in ends]
        last = max((places[0] for places in named if places), default=None)
        here = [span for span in found if _within(span, sentence)]
        # Of several cues, as in "did not buy A but bought B", the nearest to the later end counts.
        if last and here:
            here = [min(here, key=lambda span: (span[0] > last[0], abs(span[0] - last[0])))]
        masked = _without_names(text, [span for places in named for span in places])
        for anchor in here or ([last] if last else []):
            objection = _governed(masked[sentence[0] : anchor[0]], hypotheticals)
            # "was founded by Ada, not by Bo": a denial right before the later end.
            if not objection and last and anchor[1] < last[0]:
                objection = _governed(masked[anchor[1] : last[0]], False, reach=1)
            is_deed = hypotheticals and here and text[slice(*anchor)].endswith("ing")
            if not objection and is_deed and (modal := _CONDITIONAL.match(masked, anchor[1])):
                objection = Objection(Code.HYPOTHETICAL, f"The evidence {_POSSIBLE}: {modal[1]!r}.")
            objections.append(objection)
    return objections[0] if objections and all(objections) else None


def _places(text: str, mention: Mention) -> list[Span]:
    parts = mention.name.split()
    for form in (mention.name, *mention.aliases, *parts[:1], *parts[-1:]):
        places, at = [], 0
        while place := find_name(text, form, at):
            places.append(place)
            at = place[1]
        if places:
            return places
    return []


def _stating(text: str, ends: list[list[Span]]) -> list[Span]:
    """Return the sentences that name both ends or, if none does, all of them."""
    sentences = sentence_spans(text)
    both = [s for s in sentences if all(any(_within(p, s) for p in places) for places in ends)]
    return both or list(sentences)


def _within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] < outer[1]


def _without_names(text: str, places: list[Span]) -> str:
    for start, end in places:
        text = text[:start] + "X" * (end - start) + text[end:]
    return text


def _governed(before: str, hypotheticals: bool, reach: int = _REACH) -> Objection | None:
    clause = _CLAUSE_END.split(before)[-1]
    markers = [(_NEGATION, Code.NEGATED, "denies it")]
    if hypotheticals:
        markers.append((_HYPOTHETICAL, Code.HYPOTHETICAL, _POSSIBLE))
    for pattern, code, effect in markers:
        for marker in pattern.finditer(clause):
            if marker[0] in _NEGATIVE_SUBJECTS or len(clause[marker.end() :].split()) <= reach:
                return Objection(code, f"The evidence {effect}: {marker[0]!r}.")
    return None
