"""Reads a sum of money as a number and a currency."""

import re
from decimal import Decimal

CURRENCY = "currency"
"""The property that holds the currency of an edge's or an entity's amounts."""

_SCALE = re.compile(r"(?<=[\d ])(thousand|k|million|mn?|billion|bn?|trillion)\b", re.IGNORECASE)
_POWERS = {"th": 3, "k": 3, "m": 6, "mi": 6, "mn": 6, "b": 9, "bi": 9, "bn": 9, "tr": 12}
_CODES = {"€": "EUR", "£": "GBP", "$": "USD", "US$": "USD", "₹": "INR", "₩": "KRW", "₽": "RUB"}
_CODES |= {"euro": "EUR", "euros": "EUR", "dollars": "USD", "C$": "CAD", "A$": "AUD"}
_ONE_NUMBER = re.compile(r"\D{0,12}\d[\d.,' \u00a0]*\D{0,24}")
_NEGATIVE = re.compile(r"^\D*[-−]|^\(.*\)$")


def read_amount(text: str) -> tuple[int | float, str | None] | None:
    """Read "EUR 48,000" or "$2.5 million". A range or a percentage is no amount."""
    if not _ONE_NUMBER.fullmatch(text) or "%" in text:
        return None
    from price_parser import Price

    scale = _SCALE.search(text)
    # Before "million", the point in 1.250 is no separator of thousands.
    price = Price.fromstring(
        _SCALE.sub("", text), decimal_separator="." if scale and "." in text else None
    )
    if price.amount is None:
        return None
    number = price.amount * Decimal(10) ** (_POWERS[scale[1].lower()[:2]] if scale else 0)
    number = -number if _NEGATIVE.search(text) else number
    code = re.search(r"\b[A-Z]{3}\b", text)
    currency = code[0] if code else _CODES.get(price.currency or "", price.currency)
    return int(number) if number == int(number) else float(number), currency
