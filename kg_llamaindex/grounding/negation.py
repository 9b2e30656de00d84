"""Decides whether a passage denies a relation, or puts it as only possible."""

import re
from collections.abc import Sequence

from kg_llamaindex.claims import Code, Flag, Mention, Objection, Span
from kg_llamaindex.documents.sentences import sentence_spans
from kg_llamaindex.grounding.cues import find_cues
from kg_llamaindex.grounding.languages import is_english
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.words import STOP_WORDS, is_unspaced

# Lower case only, or the start of a sentence: "May", "No. 5" and "Never Let Me Go" are names.
_NEGATION = re.compile(
    r"\b(?:(?<!whether or )not(?!-| (?:only|just|merely|least|until|long|inconsistent|unlike)\b)"
    r"|cannot|never|at no (?:time|point)"
    r"|[Nn]either|nor|(?<![\w-])no(?! (?:fewer|less|more|later|doubt)\b|[.-])"
    r"|No(?= [a-z])|None|Nothing|without|rather than|instead of"
    r"|(?:declin|refus|fail)(?:e|es|s|ed|ing|ure|al)? (?:[\w'’]+ ){0,3}?to"
    r"|(?:spurn|reject|resist|rebuff)(?:s|ed|ing)? (?:\w+ ){1,3}?to"
    r"|den(?:y|ies|ied|ying)(?= (?:that|having|\w+ing)\b))\b|n['’]t\b"
    r"|没有|并未|并非|从未|未能|不是"
)
_HYPOTHETICAL = re.compile(
    r"\b(?:may|might|could|should|would(?! (?:later|eventually|go on|soon|then))|whether"
    r"|[Ii]f|[Uu]nless|[Ww]ere we to|(?:plann?|intend|hop|aim|seek|sought|propos|want|threaten"
    r"|attempt|tri|try|offer|expect|rumou?r)(?:e|es|s|ed|ing)? to"
    r"|(?:ask|urg|invit)(?:e|es|s|ed|ing)? (?:\w+ ){0,3}?to"
    r"|(?:tipped|poised|slated|scheduled|(?:is|are) (?:set|about|preparing|looking)) to"
    r"|(?:thinking|dreaming|(?<=X )dreams) (?:of|about)"
    r"|(?:is|are) (?:weighing|mulling)"
    r"|consider(?:s|ing|ed)?(?= \w+ing)|talks (?:to|about|over|on))\b|可能|计划|拟"
)
_RULING = re.compile(r"\b(?:conclude|hold|held)[sd]? that\b")
_CAME_TO_NOTHING = re.compile(
    r" (?:(?:never|did not) (?:happen|close|occur|t\w+ place|materiali)\w*|fell through"
    r"|was (?:called off|abandoned|blocked|cancell?ed))"
)
# "We see no very strong reason to sell": the marker passes through such a noun.
_GROUNDS = frozenset({"reason", "cause", "basis", "justification", "authority", "power", "grounds"})
# A marker governs a cue across these words, but not across another verb or noun.
_LIGHT = frozenset(
    """be been being is are was were have has had having do does did to that a an the any its his
    her their it he she we they us yet ever even also still now soon able going want plan plans
    manage agree intend intention need evidence of for""".split()  # noqa: SIM905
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
_ASIDE = re.compile(r"(?<=\bnot),(?: \w+){1,5},|, (?:however|in fact|therefore|though),")
# These say that the fact once held.
_ENDED = re.compile(
    r"\bno longer\b|(?:\bnot|n['’]t)\b(?=[^,;.]*\b(?:any ?more|any longer|since)\b)"
)
# To plan or refuse such a thing is to say that the fact holds.
_PARTING = re.compile(
    r"\b(?:leav(?:e|ing)|(?:quit|resign|sell|divest|exit)(?:t?ing)?|retir(?:e|ing)|sale"
    r"|step(?:ping)? down|spin(?:ning)? off)\b"
)
_SUBORDINATE = re.compile(r"\b(?:which|that|while|whereas|although)\b")
_UNSURE = ("should", "whether", "if", "unless", "without", "deny", "denies", "denied", "denying")
_CONJUNCTIONS = ("whether", "if", "unless", "were we to")
_POSSIBLE = "puts it as only possible"
_REACH = 6
"""The most words between a marker and the cue that it governs."""


def denial(
    text: str, cues: Sequence[str], source: Mention, target: Mention, *, hypotheticals: bool = True
) -> Objection | None:
    """Object if every statement of the relation in `text` is negated or hypothetical.

    The relation is stated at its cue words or, where there are none, just before its later end.
    Unless the marker bears directly on a cue, the objection is only a `Flag`.
    """
    text = without_endings(_ASIDE.sub(" ", " ".join(text.split())))
    if not _NEGATION.search(text) and not (hypotheticals and _HYPOTHETICAL.search(text)):
        return None
    if not is_unspaced(text) and not is_english(text):
        return None
    ends = [_places(text, end) for end in (source, target)]
    found = [span for _, span in find_cues(text, cues)]
    plain = [span for span in found if not _NEGATION.search(text, *span)]  # Not "is not a".
    objections = []
    for sentence in _stating(text, ends):
        named = [[span for span in places if _within(span, sentence)] for places in ends]
        last = max((places[0] for places in named if places), default=None)
        here = [span for span in found if _within(span, sentence)]
        # Of several cues, as in "did not buy A but bought B", the nearest to the later end counts.
        if last and here:
            here = [span for span in here if _leads_to(text, span, here, last)] or here
            here = [min(here, key=lambda span: (span[0] > last[0], abs(span[0] - last[0])))]
        masked = _without_names(text, [span for places in named for span in places])
        for anchor in here or ([last] if last else []):
            is_telling = bool(here) and text[slice(*anchor)].lower() not in STOP_WORDS
            before = _without_names(masked, [span for span in plain if span < anchor])
            objection = _governed(before[sentence[0] : anchor[0]], hypotheticals, is_telling)
            # "was founded by Ada, not by Bo": a denial right before the later end.
            if not objection and last and anchor[1] < last[0]:
                objection = _governed(masked[anchor[1] : last[0]], False, False, reach=1)
            is_deed = hypotheticals and here and text[slice(*anchor)].endswith("ing")
            if not objection and is_deed and (modal := _CONDITIONAL.match(masked, anchor[1])):
                objection = Flag(Code.HYPOTHETICAL, f"The evidence {_POSSIBLE}: {modal[1]!r}.")
            if not objection and last and (ending := _CAME_TO_NOTHING.match(text, last[1])):
                objection = Objection(
                    Code.NEGATED, f"The evidence denies it: {ending[0].strip()!r}."
                )
            if objection and _PARTING.search(masked, sentence[0], anchor[1]):
                objection = Flag(objection.code, objection.reason)
            objections.append(objection)
    if not objections or not all(objections):
        return None
    return next((one for one in objections if isinstance(one, Flag)), objections[0])


def _leads_to(text: str, cue: Span, cues: Sequence[Span], end: Span) -> bool:
    """Tell whether a cue is more than the small word that ties another to an end: "member of"."""
    return text[slice(*cue)].lower() not in STOP_WORDS or not any(
        other[1] + 1 == cue[0] < end[0] for other in cues
    )


def is_outcome(text: str, start: int, end: int) -> bool:
    """Tell whether a word says what happened, unlike "affirmative" or "which had affirmed"."""
    is_adjective = text.endswith(("ive", "ble"), start, end)
    return not (
        is_adjective or _NEGATION.search(text, 0, start) or _SUBORDINATE.search(text, 0, start)
    )


def says_it_ended(text: str, source: Mention, target: Mention) -> bool:
    """Tell whether "no longer" or its like stands between the ends, in their own clause."""
    if not (found := _ENDED.search(text)):
        return False
    before, after = (
        _CLAUSE_END.split(text[: found.start()])[-1],
        _CLAUSE_END.split(text[found.end() :])[0],
    )
    return any(
        _places(before, a) and _places(after, b) for a, b in ((source, target), (target, source))
    )


def without_endings(text: str) -> str:
    """Blank out "no longer" and its like, which deny nothing."""
    return _ENDED.sub(lambda found: " " * len(found[0]), text)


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


def _governed(
    before: str, hypotheticals: bool, at_cue: bool, reach: int = _REACH
) -> Objection | None:
    clause = _CLAUSE_END.split(before)[-1]
    markers = [(_NEGATION, Code.NEGATED, "denies it")]
    if hypotheticals and not _RULING.search(clause):
        markers.append((_HYPOTHETICAL, Code.HYPOTHETICAL, _POSSIBLE))
    for pattern, code, effect in markers:
        for marker in pattern.finditer(clause):
            between = clause[marker.end() :].split()
            is_direct = not at_cue or marker[0].lower() in _CONJUNCTIONS or _is_light(between)
            is_whole = marker[0] in _NEGATIVE_SUBJECTS or not _GROUNDS.isdisjoint(between[-3:])
            if is_whole or (is_direct and len(between) <= reach):
                is_sure = (at_cue or len(between) < 2) and marker[0].lower() not in _UNSURE
                kind = Objection if is_sure else Flag
                return kind(code, f"The evidence {effect}: {marker[0]!r}.")
    return None


def _is_light(between: list[str]) -> bool:
    """Allow names, adverbs, one word after an article, and a first verb as in "buy or acquire"."""
    return "or" in between or all(
        word in _LIGHT or word[0] == "X" or word.endswith("ly") or previous in ("a", "an", "the")
        for previous, word in zip(["", *between], between, strict=False)
    )
