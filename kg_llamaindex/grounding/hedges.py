"""Hunches that a sentence does not assert what it says: it reports, plans or denies it."""

import re
from collections.abc import Sequence

from kg_llamaindex.claims import Code, Objection, Span
from kg_llamaindex.grounding.languages import is_english
from kg_llamaindex.grounding.negation import without_endings
from kg_llamaindex.grounding.roles import cues_in
from kg_llamaindex.grounding.statements import Sentence, stating
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.schema.parts import RelationType

_REPORTED = re.compile(
    r"\b(?:alleg(?:e|es|ed|edly|ing|ations?)|(?:claim|argu|assert|insist|maintain|suggest|believ"
    r"|suspect|speculat)\w* (?:\w+ ){0,3}?that|argu(?:es|ing)|claims|contend\w*|accus\w+|rumou?r\w*"
    r"|gossip|purported\w*|reportedly|supposedly|unconfirmed|unverified|(?:is|are|was|were|often) "
    r"(?:said|thought|believed|reported|suspected)|(?:asks?|urges?|invites?) (?:us|th\w+ Court)"
    r"|would have (?:us|th\w+ Court))\b",
    re.IGNORECASE,
)
_POSSIBLE = re.compile(
    r"\b(?:may|might|could|should|would(?! (?:later|eventually|go on|soon|then))|whether|[Ii]f|^Had"
    r"|(?:plan|intend|hope|aim|want|seek|propose|expect|prepare|dream|tip|vow|pledge|threaten)s?"
    r"|(?:plann|hop|aim|seek|weigh|consider|explor|mull|prepar|ey|negotiat|look)ing|talks|bid|offer"
    r"|(?:planned|proposed|expected|tipped|considered|tried|sought|applied|poised|slated|scheduled)"
    r"|(?:set|due|about|likely|agreed) to|candidate|favou?rite to|possible|potential)\b"
)
_NEGATIVE = re.compile(
    r"\b(?:not(?! only| just| until)|cannot|never|no(?! (?:less|fewer|more|secret|doubt|later))"
    r"|[Nn]either|nor|without|rather than"
    r"|den(?:y|ies|ied)|(?:declin|refus|reject|abandon|cancell?|scrapp)(?:e|es|s|ed|ing)?"
    r"|fail(?:s|ed)? to|turned down|pass(?:ed|es) on|pulled out|withdrew|called off)\b|n['’]t\b"
)
_RETRACTED = re.compile(
    r"\b(?:myth|untrue|false|unfounded|not true|not so|fell through|collapsed|called off"
    r"|came to nothing|never happened|unproven)\b"
)
# Words that deny in German, French, Spanish, Portuguese, Italian, Dutch, Polish, Finnish, Turkish,
# Russian, Hebrew, Arabic, Korean, Japanese and Chinese.
_FOREIGN_NEGATIVE = re.compile(
    r"\b(?:nicht|nie|niemals|keine?[nrms]?|pas|jamais|nunca|jamás|não|non|niet|nooit|nigdy|ei|değil"
    r"|не|никогда|לא|מעולם|لم|لن|ليس)\b|않|없|なかった|ない|ません|没有|并未|从未"
)
_NEVER = re.compile("niemals|jamais|nunca|jamás|nooit|nigdy|никогда|מעולם|없|从未")
_FOREIGN_ENDED = re.compile(
    r"не только|nicht nur|больше не|nicht mehr|niet meer|już nie|já não|לא עוד|لم [يت]عد"
)
_CLAUSE_END = re.compile(
    r"[;:,()，、；—]|\b(?:but|although|though|while|when|because|after|before|and)\b"
)


def hedge(sentences: Sequence[Sentence], relation: RelationType, quote: str) -> Objection | None:
    """Object if each sentence that states the claim has such a word in reach of it."""
    chosen = stating(sentences)
    if not is_english(quote):
        return _denied_abroad(chosen[0]) if len(chosen) == 1 else None
    if any(_may_hedge(one.text) for one in chosen):
        cued = [(one, [cue.place for cue in cues_in(one, relation)]) for one in chosen]
        objections = [_hedged(*pair) for pair in [pair for pair in cued if pair[1]] or cued]
        if all(objections):
            return objections[0]
    if found := _RETRACTED.search(sentences[-1].text) if sentences else None:
        return Objection(Code.NEGATED, f"The evidence may take it back: {found[0]!r}.")
    return None


def _may_hedge(text: str) -> bool:
    """Most sentences have no such word anywhere, and need no closer look."""
    is_marked = _NEGATIVE.search(text) or _POSSIBLE.search(text) or _REPORTED.search(text)
    return bool(is_marked) or "?" in text or "Had" in text


def _denied_abroad(sentence: Sentence) -> Objection | None:
    text = _FOREIGN_ENDED.sub(lambda found: " " * len(found[0]), sentence.text)
    for found in _FOREIGN_NEGATIVE.finditer(text):
        ends = [*sentence.source, *sentence.target]
        gaps = (sentence.between(found.span(), end) for end in ends)
        is_near = sentence.pair and all(not _CLAUSE_END.search(gap) for gap in gaps)
        if is_near or (_NEVER.fullmatch(found[0]) and len(ends) < 2):
            return Objection(Code.NEGATED, f"The evidence may deny it: {found[0]!r}.")
    return None


def _hedged(sentence: Sentence, cues: Sequence[Span]) -> Objection | None:
    text, ends = without_endings(sentence.text), sentence.pair or sentence.target or sentence.source
    last = max(ends, default=(len(text), len(text)))
    telling = [cue for cue in cues if text[slice(*cue)].lower() not in STOP_WORDS]
    anchor = min(telling, key=lambda cue: sentence.distance(cue, last), default=last)
    if found := _REPORTED.search(text, 0, max(anchor[1], last[0])):
        return Objection(Code.ALLEGED, f"The evidence only reports it: {found[0]!r}.")
    if text.rstrip("\"”'’").endswith("?"):
        return Objection(Code.HYPOTHETICAL, "The evidence only asks it.")
    clause = _CLAUSE_END.split(text[: anchor[0]])[-1]
    if anchor[1] < last[0]:
        clause += " " + _CLAUSE_END.split(text[anchor[1] : last[0]])[-1]
    if found := _NEGATIVE.search(clause):
        return Objection(Code.NEGATED, f"The evidence may deny it: {found[0]!r}.")
    if found := _POSSIBLE.search(clause):
        return Objection(Code.HYPOTHETICAL, f"The evidence may only foresee it: {found[0]!r}.")
    return None
