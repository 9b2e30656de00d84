"""Words with case and accents folded away, and the search terms made from them."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer
from anyascii import anyascii

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""Scripts that are written without spaces between words, as a character class."""

STOP_WORDS = frozenset(
    """a an and are as at be been but by did do does for from had has have he her his how i if in
    into is it its of on or s she that the their them there these they this to was we were what when
    where which who whom whose why with you""".split()  # noqa: SIM905
)

_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]")
_LATIN = re.compile("[\u00c0-\u024f]")
_WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_PARTICLES = re.compile(
    "(?<=[가-힣a-z0-9]{2})(?=[가-힣])(?:에서|에게서?|한테|으?로(?:부터|서|써)?|부터|까지|처럼|보다|께서|에|와|과)?"
    "(?:은|는|이|가|을|를|의|도|만|이다|이며|이고|이?라는|입니다|였다|이었다)?$"
)
SIGN = re.compile(r"(?<=[^\W\d])(?:\++|#)(?![\w+#])")
_SIGNED = re.compile(r"\b[A-Za-z]{1,20}(?:\+{1,2}|#)(?![\w+#])")
_MAX_TERM = 40
_local = threading.local()


def fold(text: str) -> str:
    """Return `text` in lower case, with one Unicode form and no accents on Latin letters."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _LATIN.sub(lambda found: anyascii(found[0]), bare)).lower()


def words(text: str) -> list[str]:
    """Return the folded words. A run of an unspaced script counts as one."""
    folded = fold(text)
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def is_unspaced(text: str) -> bool:
    """Tell whether `text` holds a script that is written without spaces."""
    return not text.isascii() and bool(_IS_UNSPACED.search(text))


def without_particle(word: str) -> str:
    """Return a Korean word without the case marker that is written onto it."""
    return _PARTICLES.sub("", word, count=1)


@lru_cache(maxsize=65536)
def stem(word: str, language: str = "english") -> str:
    """Return the stem of a folded word."""
    if not hasattr(_local, language):  # A stemmer must stay on one thread.
        setattr(_local, language, Stemmer.Stemmer(language))
    return str(getattr(_local, language).stemWord(word))


def signs_in_words(text: str) -> str:
    """Spell out the signs that make C, C++ and C# three words."""
    return SIGN.sub(lambda sign: sign[0].replace("+", "plus").replace("#", "sharp"), text)


def terms(text: str) -> list[str]:
    """Return the search terms: stems, and pairs of characters in unspaced scripts.

    Stores index these, so a change here needs a new format version. Format 2 only adds terms, so
    that an index in format 1 can still be searched.
    """
    signed = _SIGNED.findall(text) if "+" in text or "#" in text else ()
    found = [signs_in_words(word.lower()) for word in signed]
    if text.isascii():
        return [stem(word[:_MAX_TERM]) for word in words(text) if word not in STOP_WORDS] + found
    for word in words(text):
        if is_unspaced(word):
            found += [word[i : i + 2] for i in range(max(1, len(word) - 1))]
        elif word not in STOP_WORDS:
            word = word[:_MAX_TERM]
            bare = stem(word, "russian") if "а" <= word[0] <= "я" else without_particle(word)
            found += [stem(word)] if bare == word else [stem(word), bare]
    return found
