"""Errors, divided by what the caller should do about them."""


class KgError(Exception):
    """Base of every error that this package raises. The message names the cause and the remedy."""


class SchemaError(KgError):
    """Correct the schema."""


class InputError(KgError):
    """Correct the document, file, question or argument."""


class NotFoundError(InputError):
    """Name something that is there."""


class StoreError(KgError):
    """Mend the store, or the way to reach it."""


class DamagedError(StoreError):
    """Restore the store, or build it again."""

    def __init__(self, where: str, cause: str, remedy: str = "add --rebuild to 'kg build'") -> None:
        super().__init__(
            f"{where} is damaged: {cause}. Restore it from a backup, or {remedy}. "
            "The cached replies spare the model calls."
        )


class ReadOnlyError(StoreError):
    """Write to a copy of the store, or change its permissions."""


class ModelError(KgError):
    """Mend the model's settings, key or quota. No request can succeed until then."""


class ReplyError(KgError):
    """One request gave nothing usable. Others may still succeed, and so may a later try."""


class StoppedError(KgError):
    """The run is ending, as its budget is spent or it was cancelled. Run again to carry on."""


class MissingExtraError(KgError):
    """Install an optional part of the package."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. "
            f'In a clone of this project, run: pip install ".[{extra}]"'
        )
