"""Finds a claim that was pinned on a namesake of the one whom its evidence names."""

import re

from kg_llamaindex.claims import Code, Flag, Mention, Objection
from kg_llamaindex.derivation.resolution.across.shapes import shape_of
from kg_llamaindex.derivation.resolution.across.slips import likeness
from kg_llamaindex.derivation.rules.candidate import Candidate
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.languages import is_english
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.references import references, speaks_of_itself
from kg_llamaindex.grounding.statements import Cast
from kg_llamaindex.grounding.words import STOP_WORDS, is_unspaced, words

_ACCOMPANIED = re.compile(r"\b(?:and|or|with|alongside|like|under|after) (?:the )?…")


def mistaken(claim: Candidate, cast: Cast, document: Grounder) -> Objection | None:
    """Object if all that the evidence has of an end's name belongs to another entity.

    That is sure if the document spells out both, and nothing else in the evidence can mean the end.
    """
    quote, ends = claim.evidence, (claim.source.name, claim.target.name)
    for end, far in ((claim.source, claim.target), (claim.target, claim.source)):
        if find_name(quote, end.name):
            continue
        for other in cast.mentions:
            if other.name in ends or not find_name(quote, other.name) or not _rivals(end, other):
                continue
            rest = quote.replace(other.name, "…").replace(far.name, "…")
            if document.is_named(rest, end) or document.is_topic(end):
                continue
            # A sentence about one family's members may leave unsaid whose they are.
            is_unsure = _may_mean(quote, end, other, far) or _rivals(end, far)
            kind = Flag if is_unsure or not find_name(document.text, end.name) else Objection
            return kind(Code.WRONG_ACTOR, f"The evidence names {other.name!r}, not {end.name!r}.")
    return None


def _may_mean(quote: str, end: Mention, other: Mention, far: Mention) -> bool:
    """It may by a pronoun, by its own part as in "North and South Tarn", or as a companion."""
    rest = quote.replace(other.name, "…").replace(far.name, "_")
    own = set(words(end.name)) - set(words(other.name)) - STOP_WORDS
    return (
        not is_english(quote)
        or bool(references(rest, kind_of(end.type)) or _ACCOMPANIED.search(rest))
        or speaks_of_itself(rest)
        or not own.isdisjoint(words(rest))
    )


def _rivals(end: Mention, other: Mention) -> bool:
    """Tell whether two names share half their words, and each has one that the other lacks."""
    if end.type != other.type or other.name in end.aliases or end.name in other.aliases:
        return False
    one, two = (shape_of(mention.name, kind_of(end.type)) for mention in (end, other))
    ours, theirs = (
        set(shape.letters if is_unspaced(end.name) else shape.words) - STOP_WORDS - {"v"}
        for shape in (one, two)
    )
    if ours <= theirs or theirs <= ours or 2 * len(ours & theirs) < max(len(ours), len(theirs)):
        return False
    alike = likeness(one, two)
    return not alike or (alike.is_slip and alike.needs_judge)
