"""Writes a number with its noun."""


def counted(number: int, noun: str) -> str:
    """Return "1 entity" or "1,200 entities"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun[:-1]}ies" if noun.endswith("y") else f"{number:,} {noun}s"
