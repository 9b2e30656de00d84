"""Finds the other names that a text defines for a thing: `Norvik AS ("Vendor")`, `... (IBM)`."""

import re

from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.words import STOP_WORDS, fold, words

_OPEN, _CLOSE = "[\"“'‘]", "[\"”'’]"
_NAME = r"[A-Z][\w&'-]*(?:\.[A-Z]\.?)*(?: (?:of |and )?[A-Z0-9][\w&'-]*){0,6}"
_CALLED = (
    r"(?:also|better|best|commonly|formerly|previously|originally) "
    r"(?:known as|called|named|spelled)"
    r"|known as|nicknamed|a\.?k\.?a\.?|d/b/a|doing business as|trading as|abbreviated(?: as| to)?"
    r"|(?:better )?known by (?:the|his|her) (?:stage name|pen name|ring name|pseudonym)"
)
# A person's dates may stand in between.
_ANOTHER_NAME = re.compile(
    rf"(?: \([^()]{{4,80}}\))?(?: ?,| \(| is|,? or) ?(?:{_CALLED}) (?:the )?{_OPEN}? ?({_NAME})"
)
# In a contract, a phrase such as ", a Delaware corporation" may come before the defined term.
_DEFINED_TERM = re.compile(
    r"(?:,? (?:Inc|Ltd|LLC|Corp|Co)\.?)?(?:,? an? [^();\n]{3,300}?)?,? ?"
    r"\((?:(?:hereinafter|hereafter|herein|referred to as|called|the|this|collectively),? )*"
    rf"{_OPEN}([^\"“”()]{{2,60}}?),?{_CLOSE}(?: or (?:the )?{_OPEN}([^\"“”()]{{2,60}}?){_CLOSE})?\)"
)
_BRACKETED = re.compile(r" ?[(（] ?(?:[A-Za-z ]{2,30}: )?([^()（）;]{2,80}?) ?[;)）]")
_SIGNS = (
    "(",
    "（",
    "known",
    "called",
    "named",
    "spelled",
    " aka",
    ",aka",
    "a.k",
    "d/b/a",
    "trading as",
    "business as",
    "abbrev",
)
"""Each way to define a name, above, holds one of these."""
# In 'Bank of Norway ("Lender")' and 'Acme, of Oslo, Norway ("Buyer")' nothing is said of Norway.
_INSIDE_A_NAME = re.compile(r"(?:\b(?:of|in|at)|\b(?!The )[A-Z][a-z]+,?) $")
_MAX_OCCURRENCES = 20


def may_define(text: str) -> bool:
    """Tell cheaply whether `text` could define any name at all."""
    return any(sign in text for sign in _SIGNS)


def defined_names(text: str, name: str) -> list[str]:
    """Return the abbreviations, expansions, nicknames and defined terms right after `name`."""
    found, end = list[str](), 0
    for _ in range(_MAX_OCCURRENCES):
        if not (place := find_name(text, name, end)):
            break
        end = place[1]
        if match := _DEFINED_TERM.match(text, end) or _ANOTHER_NAME.match(text, end):
            if not _INSIDE_A_NAME.search(text[max(0, place[0] - 30) : place[0]]):
                found += filter(None, match.groups())
        elif (match := _BRACKETED.match(text, end)) and (
            _is_drawn_from(match[1], name)
            or _is_drawn_from(name, match[1])
            or _is_other_script(match[1], name)
        ):
            found.append(match[1])
    return list(dict.fromkeys(found))


def _is_drawn_from(short: str, long: str) -> bool:
    """Right after a name, an abbreviation may also take letters from within its words."""
    letters, rest = "".join(words(short)), iter(whole := "".join(words(long)))
    is_code = short.isupper() and short.isalpha() and 2 < len(letters) < min(11, len(whole) // 2)
    is_drawn = is_code and letters[0] == whole[0] and all(letter in rest for letter in letters)
    return (is_drawn and len(words(long)) > 1) or abbreviates(short, long)


def _is_other_script(written: str, name: str) -> bool:
    """As in "Arjuna (अर्जुन)"."""
    own = "".join(words(written))
    return (
        fold(name).isascii() and bool(own) and not any(map(str.isascii, own)) and "," not in written
    )


def abbreviates(short: str, long: str) -> bool:
    """Tell whether `short` is made of the initials of `long`, with or without its small words."""
    letters, parts = "".join(words(short.removesuffix("s"))), words(long)
    if not 1 < len(letters) < 10 or len(parts) < 2 or sum(map(str.isupper, short)) < 2:
        return False
    main = [part for part in parts if part not in STOP_WORDS]
    # "IBM" leaves out "Corporation", but "US" is not the "United States Zone".
    choices = [parts, main, main[:-1] if len(letters) > 2 else main]
    return any(letters == "".join(word[0] for word in choice) for choice in choices)
