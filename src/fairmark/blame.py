"""Whose fault an exception is. It goes by class names, so that no provider's or framework's package is imported."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

# In a group of errors, the earliest of these decides.
Blame = Literal["failure", "timeout", "system_error", "cancelled"]

# The first pattern that any of an error's class names matches decides.
_BY_NAME: tuple[tuple[re.Pattern[str], Blame], ...] = tuple(
    (re.compile(pattern), blame)
    for pattern, blame in list[tuple[str, Blame]](
        [
            (r"^RunTimedOut$", "timeout"),
            (r"Cancel|^(KeyboardInterrupt|SystemExit|GeneratorExit)$", "cancelled"),
            # Someone else stopped the work: Fairmark refused a delegate, or a guardrail refused the request.
            (r"^(RefusedError|InputGuardrailTripwireTriggered)$", "cancelled"),
            (r"ContextWindow|ContextLength|ContextOverflow", "failure"),
            (
                r"RateLimit|Quota|Overloaded|Unavailable|Throttl|Authentication|PermissionDenied|ResourceExhausted"
                r"|ServerError$|Connect(ion)?(Error|Timeout)$|APIError$|^(Read|Write|Pool)Timeout$"
                r"|(API|Model|Tool)(Request)?Timeout|^(TransportError|SSLError|gaierror|FairmarkError)$"
                r"|^(UserError|ConcurrencyLimitExceeded|IncompleteStreamError)$",
                "system_error",
            ),
            (r"Timeout|TimedOut|DeadlineExceeded", "timeout"),
        ]
    )
)
_PROVIDERS_STATUSES = frozenset({401, 402, 403, 408, 429, *range(500, 600)})
# Mistakes in a request stay the agent's, although providers' libraries raise them as kinds of APIError.
# A 404 goes by its class: from a provider it means an unknown model, which is not the agent's choice.
_REQUEST_STATUSES = frozenset({400, 405, 413, 415, 422})
_LONGEST_CHAIN = 8


def blame(error: BaseException) -> Blame:
    """An error is the agent's unless it, or the error that it was raised from, points elsewhere."""
    if isinstance(error, BaseExceptionGroup):
        return min(map(blame, error.exceptions), key=get_args(Blame).index)
    for link in causes(error):
        if found := blame_for((kind.__name__ for kind in type(link).__mro__), _status(link)):
            return found
    return "failure"


def blame_for(class_names: Iterable[str], status: int | None = None) -> Blame | None:
    """None if neither the names nor the HTTP status say anything."""
    if status in _PROVIDERS_STATUSES:
        return "system_error"
    if status in _REQUEST_STATUSES:
        return "failure"
    names = list(class_names)
    return next((found for pattern, found in _BY_NAME if any(map(pattern.search, names))), None)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then those that it was raised from."""
    for _ in range(_LONGEST_CHAIN):
        if error is None:
            return
        yield error
        wrapped = _attribute(error, "reason")  # where urllib keeps it
        error = error.__cause__ or (wrapped if isinstance(wrapped, BaseException) else None)


def _status(error: BaseException) -> int | None:
    holders = (error, _attribute(error, "response"))
    statuses = (_attribute(holder, name) for holder in holders for name in ("status_code", "status"))
    return next((status for status in statuses if isinstance(status, int)), None)


def _attribute(holder: object, name: str) -> object:
    """A property that raises must not take the place of the error being judged."""
    try:
        return getattr(holder, name)
    except Exception:
        return None
