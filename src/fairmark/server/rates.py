"""How often one token may call this process, so that a caller stuck in a loop cannot crowd out the rest."""

from collections.abc import Callable, Mapping
from time import monotonic

from msgspec.structs import replace

from fairmark.calls import OverloadedError
from fairmark.model.discipline_views import Admission
from fairmark.model.tokens import Token
from fairmark.roles import Role

# Requests a second. Reporters and operators speak for a whole fleet, and the others for one agent or one person.
USUAL_RATES: Mapping[Role, float] = {"agent": 200, "reviewer": 200, "reporter": 10_000, "operator": 10_000}
BURST_S = 10  # a token that has been quiet may spend this many seconds' worth at once


class Rates:
    def __init__(self, rate: float | None = None, clock: Callable[[], float] = monotonic) -> None:
        """`rate` takes the place of every role's usual one, and 0 means no limit."""
        self._rate, self._clock = rate, clock
        self._paid_off_at: dict[str, float] = {}  # by token: when it will have its whole burst again

    def spend(self, token: Token) -> float:
        """Count a request and give 0, or give the seconds until there is room for it."""
        rate = USUAL_RATES[token.role] if self._rate is None else self._rate
        if not rate:
            return 0
        now = self._clock()
        owed = max(0.0, self._paid_off_at.get(token.token_id, now) - now)
        if owed > BURST_S:
            return owed - BURST_S
        self._paid_off_at[token.token_id] = now + owed + 1 / rate
        return 0


def too_fast() -> OverloadedError:
    return OverloadedError("this token is over its rate limit", "Nothing was stored. Send it again shortly.")


def put_off(admission: Admission, wait: float) -> Admission:
    """What `admit` says over the limit. A client would take a 429 for an outage, and let the agent work."""
    if not admission.allowed:
        return admission
    reason = f"{admission.agent} may not take this task yet: the token is over its rate limit."
    return replace(admission, allowed=False, reason=reason, retry_after=wait)
