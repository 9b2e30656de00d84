"""Guesses the code page of text that is not Unicode.

Statistical detectors need more text than a short file with one "Müller" has, so the usual code
pages are first tried against the alphabets that they serve.
"""

import codecs
import re
from collections import Counter
from contextlib import suppress

_WESTERN = (
    "äöüßé",
    "àâæçéèêëîïôœùûüÿ",
    "áéíóúüñ",
    "áàâãçéêíóôõú",
    "àèéìòù",
    "åäöé",
    "åæøé",
    "áðéíóúýþæö",
)
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áéíóöőúüű", "čćđšž", "ăâîşţ", "áäčďéíĺľňóôŕšťúýž")
# In order of preference, since the first of equally good readings wins.
_LATIN = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "cp1254": ("çğıöşüâ",),
    "iso8859_2": _CENTRAL,
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}
# The lead bytes of the punctuation and the common characters in each double-byte code page.
_EASTERN = {
    "cp949": (range(0xA1, 0xA4), range(0xB0, 0xC9)),
    "gb18030": (range(0xA1, 0xA4), range(0xB0, 0xD8)),
    "cp932": (range(0x81, 0x84), range(0x88, 0x99)),
    "euc_jp": (range(0xA1, 0xA6), range(0xB0, 0xD0)),
    "cp950": (range(0xA1, 0xC7),),
}
_OTHERS = ("cp1251", "koi8_r", "cp866", "cp1253", "cp1255", "cp1256", "cp874", *_EASTERN)
_MARKS = frozenset("‘’“”„–—…•€£¥§©®™°±·×÷«»¿¡ºªµ¼½¾²³´\xa0\xad")
_LETTER = r"[^\W\d_¹²³¼½¾]"
_MISPLACED = re.compile(
    rf"(?<={_LETTER})[‘“”„•€£¥§©±×÷«»¿¡ºªµ¼½¾²³°®™](?={_LETTER})|[¿¡](?!\w)|[£¥³](?={_LETTER})"
)
_WORD = re.compile(rf"{_LETTER}+")
# Turkish has ğ, ı and ş where cp1252 has Icelandic letters, but has no acute accents.
_TURKISH = re.compile(rb"[\xf0\xfd\xfe]")
_ICELANDIC = re.compile(rb"[\xe1\xe9\xed\xf3\xfa]")
_RUN = re.compile(r"[^\0-\x7f]{2,}")


def guess_code_page(sample: bytes) -> str:
    """Return the encoding in which the sample reads most like writing."""
    oddities = {name: _oddity(sample.decode(name, "replace"), _LATIN[name]) for name in _LATIN}
    # Names from several languages in one Western file are more usual than another code page.
    oddities["cp1252"] -= 0.1
    if _TURKISH.search(sample) and not _ICELANDIC.search(sample):
        oddities["cp1254"] -= 0.2
    latin = min(oddities, key=oddities.__getitem__)
    if oddities[latin] <= 0.2:
        return latin
    shares = {name: _common_share(sample, name) for name in _EASTERN}
    eastern = max(shares, key=shares.__getitem__)
    if shares[eastern] >= 0.85:
        return eastern
    if _is_russian(sample.decode("cp1251", "replace")):
        return "cp1251"
    if oddities[latin] <= 0.5:
        return latin
    from charset_normalizer import from_bytes

    lines = sample[: sample.rfind(b"\n") + 1] if len(sample) > 10_000 else sample
    best = from_bytes(lines or sample, cp_isolation=list(_OTHERS)).best()
    return best.encoding if best else latin


def _oddity(text: str, alphabets: tuple[str, ...]) -> float:
    """Return the faults in a reading for each character that is not ASCII."""
    counts = Counter(character for character in text if character > "\x7f")
    letters = Counter({c: n for c, n in counts.items() if c.isalpha() and c not in _MARKS})
    faults = float(sum(n for c, n in counts.items() if c not in letters and c not in _MARKS))
    foreign = min(
        sum(n for c, n in letters.items() if c.lower() not in alphabet and c != "İ")
        for alphabet in alphabets
    )
    unknown = sum(n for c, n in letters.items() if c.lower() not in "".join(alphabets) + "šž")
    faults += foreign / 5 + unknown / 2 + len(_MISPLACED.findall(text))
    faults += sum(len(run) for run in _RUN.findall(text) if len(set(run)) > 3)
    for word in _WORD.findall(text):
        if not word.isascii():
            accented = sum(character > "\x7f" for character in word)
            if accented > 1 and accented == len(word):
                faults += accented
            elif not word.isupper():
                faults += sum(c > "\x7f" and c.isupper() for c in word[1:])
    return faults / max(counts.total(), 1)


def _common_share(sample: bytes, encoding: str) -> float:
    with suppress(UnicodeError):
        text = codecs.getincrementaldecoder(encoding)().decode(sample)
        wide = [character.encode(encoding) for character in text if character > "\x7f"]
        common = sum(
            len(code) == 2
            and any(code[0] in leads for leads in _EASTERN[encoding])
            and (code[1] > 0xA0 or encoding in ("cp932", "cp950"))
            for code in wide
        )
        # An accented letter and the ASCII letter after it can pass for one lone character.
        if sum(map(len, _RUN.findall(text))) > len(wide) / 2:
            return common / len(wide)
    return 0.0


def _is_russian(text: str) -> bool:
    words = [word for word in _WORD.findall(text) if not word.isascii()]
    letters = "".join(words)
    frequent = sum(letter in "оеаинтсрвл" for letter in letters)
    are_cyrillic = not any(letter.isascii() for letter in letters)
    return are_cyrillic and frequent > 0.55 * len(letters) > 0
