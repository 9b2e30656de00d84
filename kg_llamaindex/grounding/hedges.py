"""Hunches that a sentence does not assert what it says: it reports, plans or denies it."""

import re
from collections.abc import Sequence

from kg_llamaindex.claims import Code, Flag, Objection, Span
from kg_llamaindex.grounding.foreign_hedges import hedge_abroad
from kg_llamaindex.grounding.languages import is_english
from kg_llamaindex.grounding.negation import without_endings
from kg_llamaindex.grounding.roles import cues_in
from kg_llamaindex.grounding.statements import Sentence, stating
from kg_llamaindex.grounding.words import STOP_WORDS
from kg_llamaindex.schema.parts import RelationType

_REPORTED = re.compile(
    r"\b(?:alleg(?:e|es|ed|edly|ing|ations?)|(?:claim|argu|assert|insist|maintain|suggest|believ"
    r"|suspect|speculat)(?:e?s|e?d|ing|e)?(?:,[^,]+,| (?:\w+ ){0,2}?)? ?that|argu(?:es|ing)"
    r"|(?<=X )claims(?! (?:are|were|at|of|for|against)\b)|claim(?:s|ed)(?=,| to )|contend\w*"
    r"|accus\w+|rumou?r\w*|unsubstantiated|legend|hearsay|unproven|said to"
    r"|according to the (?:complaint|suit|lawsuit|indictment)"
    r"|gossip|purported\w*|reportedly|supposedly|unconfirmed|unverified|(?:is|are|was|were|often) "
    r"(?:said|thought|believed|reported|suspected)|(?:asks?|urges?|invites?) (?:us|th\w+ Court)"
    r"|would have (?:us|th\w+ Court))\b",
    re.IGNORECASE,
)
_POSSIBLE = re.compile(
    r"\b(?:may|might|could|should|would(?! (?:later|eventually|go on|soon|then))|whether|[Ii]f|^Had"
    r"|(?:plan|intend|hope|aim|want|seek|propose|expect|prepare|dream|tip|vow|pledge|threaten)s?"
    r"|(?:plann|hop|aim|seek|weigh|consider|explor|mull|prepar|eye?|negotiat|look)ing|talks|bid|offer"
    r"|(?:planned|proposed|expected|tipped|considered|tried|sought|applied|poised|slated|scheduled)"
    r"|thinking (?:of|about)|(?:was|were|is|are) to(?= \w)|nominated|shortlisted"
    r"|(?:set|due|about|likely|agreed) to|candidate|favou?rite to|possible|potential)\b"
)
_NEGATIVE = re.compile(
    r"\b(?:not(?! only| just| until| inconsistent| unlike)|cannot|never"
    r"|no(?! (?:less|fewer|more|secret|doubt|later))|[Nn]either|nor|without|rather than"
    r"|den(?:y|ies|ied)|(?:declin|refus|reject|abandon|cancell?|scrapp|boycott)(?:e|es|s|ed|ing)?"
    r"|fail(?:s|ed)? to|turned down|pass(?:ed|es) on|pulled out|withdrew|called off)\b|n['’]t\b"
)
_RETRACTED = re.compile(
    r"\b(?:myth|untrue|false|unfounded|not true|not so|fell through|collapsed|called off"
    r"|came to nothing|never happened|unproven)\b"
)
_CONDITION = re.compile(r"(?:If|Unless|Should|Suppose|Supposing|Assuming|Provided)\b(?!.*, wh)")
_REFUTED_BEFORE = re.compile(
    r"\b(?:[Ii]t (?:is|was) (?:simply )?(?:a myth|untrue|false|not true|not the case)"
    r"|no truth (?:in|to) (?:the )?\w+|(?:wrongly|falsely|incorrectly|erroneously) \w+ed) that "
    r"[^,;]*$"
)
_REFUTED_AFTER = re.compile(
    r"[^,;]*? (?:is|are|was|were|proved) (?:\w+ly )?(?:false|untrue|unfounded|baseless|wrong)\b"
)
_NO_MORE = re.compile(
    r"[.;,]|$| (?:is|are|was|were|proved) (?:\w+ly )?(?:false|un\w+|baseless|wrong)\W*$"
)
_REPORT = re.compile(r"\b(?:[Rr]eport|[Rr]umou?r|[Cc]laim|[Aa]llegation|[Ss]tory)s? that [^,;]*$")
_CLAUSE_END = re.compile(
    r"[;:,()，、；—]|\b(?:but|although|though|while|when|because|after|before|and)\b"
)


def hedge(sentences: Sequence[Sentence], relation: RelationType, quote: str) -> Objection | None:
    """Object if each sentence that states the claim has such a word in reach of it."""
    chosen = stating(sentences)
    if not is_english(quote):
        return hedge_abroad(chosen[0]) if len(chosen) == 1 else None
    if len(chosen) == 1 and (refuted := _refuted(chosen[0])):
        return refuted
    if any(_may_hedge(one.text) for one in chosen):
        cued = [(one, [cue.place for cue in cues_in(one, relation)]) for one in chosen]
        objections = [_hedged(*pair) for pair in [pair for pair in cued if pair[1]] or cued]
        if all(objections):
            return objections[0]
    if found := _RETRACTED.search(sentences[-1].text) if sentences else None:
        return Flag(Code.NEGATED, f"The evidence may take it back: {found[0]!r}.")
    return None


def _refuted(sentence: Sentence) -> Objection | None:
    """Find the claim inside a clause that the sentence calls false."""
    if " that " not in sentence.text or not (pair := sentence.pair):
        return None
    before, between = sentence.text[: min(pair)[0]], sentence.between(*pair)
    opening = _REFUTED_BEFORE.search(before)
    if not opening and _REFUTED_AFTER.match(sentence.text, max(pair)[1]):
        opening = _REPORT.search(before)
    # The ends must be all that the clause is about: not "that Ada, who founded Norvik, lied".
    if not opening or _CLAUSE_END.search(between) or _NEGATIVE.search(between):
        return None
    is_sure = (
        not sentence.others
        and sentence.distance(*pair) < 5
        and opening.start() <= len("The ")
        and _NO_MORE.match(sentence.text, max(pair)[1])
    )
    return (Objection if is_sure else Flag)(Code.NEGATED, "The evidence calls it false.")


def _may_hedge(text: str) -> bool:
    """Most sentences have no such word anywhere, and need no closer look."""
    is_marked = _NEGATIVE.search(text) or _POSSIBLE.search(text) or _REPORTED.search(text)
    return bool(is_marked or _CONDITION.match(text)) or "?" in text or "Had" in text


def _hedged(sentence: Sentence, cues: Sequence[Span]) -> Objection | None:
    text, ends = without_endings(sentence.text), sentence.pair or sentence.target or sentence.source
    last = max(ends, default=(len(text), len(text)))
    telling = [cue for cue in cues if text[slice(*cue)].lower() not in STOP_WORDS]
    anchor = min(telling, key=lambda cue: sentence.distance(cue, last), default=last)
    if found := _REPORTED.search(text, 0, max(anchor[1], last[0])):
        return Flag(Code.ALLEGED, f"The evidence only reports it: {found[0]!r}.")
    if text.rstrip("\"”'’").endswith("?"):
        return Flag(Code.HYPOTHETICAL, "The evidence only asks it.")
    if found := _CONDITION.match(text):
        return Flag(Code.HYPOTHETICAL, f"The evidence makes it hang on a condition: {found[0]!r}.")
    clause = _CLAUSE_END.split(text[: anchor[0]])[-1]
    if anchor[1] < last[0]:
        clause += " " + _CLAUSE_END.split(text[anchor[1] : last[0]])[-1]
    if found := _NEGATIVE.search(clause):
        return Flag(Code.NEGATED, f"The evidence may deny it: {found[0]!r}.")
    if found := _POSSIBLE.search(clause):
        return Flag(Code.HYPOTHETICAL, f"The evidence may only foresee it: {found[0]!r}.")
    return None
