"""Every error that Fairmark expects to raise. Each names its cause and, where there is one, a remedy."""


class FairmarkError(Exception):
    """The base of every expected error. The parts stay apart so that each edge can present them its own way."""

    code = "error"

    def __init__(self, cause: str, remedy: str = "", *, place: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.place = place

    def __str__(self) -> str:
        sentence = f"{self.place}: {self.cause}" if self.place else self.cause
        return f"{sentence.rstrip('.')}. {self.remedy}".rstrip()


class InputError(FairmarkError):
    """A value, row or file cannot be used as given."""

    code = "invalid_input"


class NotFoundError(FairmarkError):
    """The agent, outcome, penalty or store does not exist."""

    code = "not_found"


class ConflictError(FairmarkError):
    """The request is well formed, but the rules or an earlier request forbid it."""

    code = "conflict"


class RefusedError(FairmarkError):
    """An agent may not take this work now. `retry_after` is in seconds, or None if no time can be named."""

    code = "refused"

    def __init__(self, cause: str, remedy: str = "", *, place: str = "", retry_after: float | None = None) -> None:
        super().__init__(cause, remedy, place=place)
        self.retry_after = retry_after


class StoreError(FairmarkError):
    """The store cannot be reached, read or written. The call was not acknowledged."""

    code = "store_unavailable"


class MissingExtraError(FairmarkError):
    """A feature needs packages that are not installed."""

    code = "missing_extra"

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs Fairmark's '{extra}' extra",
            f"Install it from your clone of Fairmark: pip install '.[{extra}]'",
        )


def shown(value: object) -> str:
    """Quote a caller's value for a message: escaped, and short however large the value is."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a number too long to show"
    if isinstance(value, dict | list | tuple | set):
        return f"a {type(value).__name__} of {len(value):,}"
    text = repr(value[:80] if isinstance(value, str | bytes) else value)
    return text if len(text) <= 70 else f"{text[:67]}..."
