"""Tells English from other languages, and knows a name in the forms that those give it."""

import re
from functools import lru_cache

from kg_llamaindex.grounding.words import fold, without_particle

_SURELY_ENGLISH = re.compile(r"\b(?:the|and|with|that|have|been|were|which|its|from|this)\b")
_LOWER_WORD = re.compile(r"\b[a-zß-ÿ][^\W\d_]+")
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")
_KNOWN_SHARE = 0.8
# Each dictionary takes seconds to load, so only a text that shows these signs loads it.
_SIGNS = {
    "ru": re.compile("[а-я]"),
    "pl": re.compile(r"[ąćęłńśźż]|\b(?:w|z|we|przez)\b"),
    "fi": re.compile(r"(?:ss|ll|st|lt)[aä]\b.*(?:ää|uu|ä\b)|(?:ää|uu|ä\b).*(?:ss|ll|st|lt)[aä]\b"),
}
_ARABIC_CLITICS = re.compile("[وف]?[بكل]?")
_HEBREW_CLITICS = re.compile("ו?(?:כש|ש)?[בכלמ]?ה?")
_VOWELS = re.compile("(?:[aeiouyаеиоуыэюяь]+|nen)$")
_LONGEST_ENDING = 5


@lru_cache(maxsize=4096)
def is_english(text: str) -> bool:
    """Tell whether English patterns can be trusted on a sentence."""
    if len(set(_SURELY_ENGLISH.findall(text))) > 1 or "n't" in text or "n’t" in text:
        return True
    own = _LOWER_WORD.findall(text)
    if not own:
        return not _OTHER_SCRIPT.search(text)
    return sum(map(is_english_word, own)) >= _KNOWN_SHARE * len(own)


@lru_cache(maxsize=16384)
def is_english_word(word: str) -> bool:
    """Look a word up, in any of its forms."""
    from simplemma import is_known

    return is_known(word, "en", low_memory=True)


def inflects(word: str, written: str, text: str) -> bool:
    """Tell whether `text` may write a word of a name in this other way. Both are folded."""
    if not written.isascii():
        if without_particle(written) == word:
            return True
        # After the Arabic "li", the article loses its first letter.
        bare = word[1:] if word.startswith("ال") and written.endswith(f"ل{word[1:]}") else word
        before = written.removesuffix(bare)
        if before != written and (
            _ARABIC_CLITICS.fullmatch(before) or _HEBREW_CLITICS.fullmatch(before)
        ):
            return True
    if word[:2] != written[:2] or len(word) < 3 or not word.isalpha() or is_english(text):
        return False
    root = _VOWELS.sub("", word)
    root = root if len(root) > 2 else word
    if written.startswith(root) and len(written) - len(root) <= _LONGEST_ENDING:
        return True
    return word in _lemmas(text, written)


@lru_cache(maxsize=4096)
def _lemmas(text: str, written: str) -> frozenset[str]:
    """Return a word's dictionary forms, for a stem that changes as in Helsinki, Helsingissä."""
    from simplemma import lemmatize

    spelled = {word for word in re.findall(r"\w+", text) if fold(word) == written}
    languages = (language for language, sign in _SIGNS.items() if sign.search(text))
    return frozenset(
        fold(lemmatize(word, language, low_memory=True))
        for language in languages
        for word in spelled
    )
