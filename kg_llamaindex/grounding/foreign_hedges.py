"""Words that deny, plan or only report, in languages whose grammar the rules do not know.

Each pattern goes from German, Dutch and the Nordic languages through the Romance and Slavic ones,
Finnish, Hungarian, Turkish, Greek, Indonesian and Vietnamese to Hebrew, Arabic, Hindi, Korean,
Japanese and Chinese.
"""

import re

from kg_llamaindex.claims import Code, Flag
from kg_llamaindex.grounding.statements import Sentence

_NEVER = (
    r"\b(?:niemals|nooit|aldrig?|jamais|nunca|jamás|mai stat[oa]|niciodată|nigdy|nikdy|никогда"
    r"|ніколи|koskaan|soha|hiçbir zaman|asla|ποτέ|tidak pernah|chưa từng|מעולם|قط)\b"
    r"|कभी नहीं|없|从未"
)
_NOT = (
    r"\b(?:nicht|nie|keine?[nrms]?|niet|geen|inte|ikke|pas|não|non|no (?:es|fue|ha|está|tiene)"
    r"|nu|není|не|ei|değil|δεν|tidak|bukan|không|לא|لم|لن|ليس)\b|नहीं|않|아니|なかった|ない|ません"
    r"|没有|并未|并非|不是"
)
_ENDED = re.compile(
    r"не только|nicht nur|больше не|nicht mehr|niet meer|inte längre|ikke lenger|ikke længere"
    r"|już nie|já não|ya no|non \w+ più|ei enää|tidak lagi|không còn|לא עוד|لم [يت]عد"
)
_PLANNED = re.compile(
    r"\b(?:plant|planen|erwägt|beabsichtigt|könnte|würde|wil|overweegt|van plan|planerar|överväger"
    r"|planlegger|vurderer|envisage|prévoit|pourrait|souhaite|pretende|planea|planeja|prevé|podría"
    r"|poderá|estud[ia]+ \w+[aei]r|intende|potrebbe|valuta di|intenționează|planuje|zamierza"
    r"|rozważa|plánuje|zvažuje|планиру\w+|намерен\w*|собира[ею]тся|мечтает|может|планує|має намір"
    r"|aikoo|suunnittelee|harkitsee|tervezi|planlıyor|düşünüyor|σχεδιάζει|berencana|dự định"
    r"|dự kiến|מתכננת?|שוקלת?|[يت]عتزم|[يت]خطط|[يت]درس)\b|योजना|계획|예정|검토|予定|計画"
    r"|検討|かもしれ|打算|计划|考虑|可能"
)
_REPORTED = re.compile(
    r"\b(?:angeblich|Gerücht\w*|mutmaßlich\w*|behauptet|naar verluidt|gerucht\w*|påstås|rykte\w*"
    r"|prétend\w*|rumeurs?|aurait|supuestamente|presuntamente|supostamente|alegadamente|rumor\w*"
    r"|boatos?|voci|presunt[oa]|zvonuri|rzekomo|podobno|plot[ek]+|údajně|якобы|слух\w+|нібито"
    r"|чутк\w+|väitetysti|huhu\w*|állítólag|iddia\w*|φήμες|φέρεται|diduga|kabarnya|tin đồn|לכאורה"
    r"|שמועות|[يت]زعم|شائعات)\b|कथित|अफ़?वाह|소문|의혹|주장|噂|うわさ|とされる|疑い|据传|传闻|据称|涉嫌",
    re.IGNORECASE,
)
_NEVER_WORDS, _NEGATIVE = re.compile(_NEVER), re.compile(f"{_NEVER}|{_NOT}")
_CLAUSE_END = re.compile(r"[;:,()，、；—]")


def hedge_abroad(sentence: Sentence) -> Flag | None:
    """Doubt a claim whose ends share a clause with such a word."""
    text = _ENDED.sub(lambda found: " " * len(found[0]), sentence.text)
    ends = [*sentence.source, *sentence.target]

    def is_near(found: re.Match[str]) -> bool:
        return not any(_CLAUSE_END.search(sentence.between(found.span(), end)) for end in ends)

    for found in _NEGATIVE.finditer(text):
        if is_near(found) if sentence.pair else _NEVER_WORDS.fullmatch(found[0]):
            return Flag(Code.NEGATED, f"The evidence may deny it: {found[0]!r}.")
    if reported := _REPORTED.search(text):
        return Flag(Code.ALLEGED, f"The evidence only reports it: {reported[0]!r}.")
    if planned := next(filter(is_near, _PLANNED.finditer(text)), None):
        return Flag(Code.HYPOTHETICAL, f"The evidence may only foresee it: {planned[0]!r}.")
    return None
