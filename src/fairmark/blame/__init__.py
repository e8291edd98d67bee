"""Whose fault an error is, by whichever route it comes. No provider's or framework's package is imported.

An error is matched by its HTTP status, its provider's code, and the names of its class and bases. A message is read
only if a provider's client wrote it, or a log names no class. If none of these tells, the error that it was raised from
decides. A group of errors takes the worst of its members.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from fairmark import limits, retry_after
from fairmark.blame import signs
from fairmark.blame.table import TABLE, Blame, fold

__all__ = ["Blame", "Ruling", "blame", "judge", "report_of"]

_HEADERS = ("response.headers", "headers", "litellm_response_headers", "response.ResponseMetadata.HTTPHeaders")
_LONGEST_WAIT_S = 365 * 86_400


class Ruling(NamedTuple):
    blame: Blame
    signs: tuple[str, ...]  # codes, classes and statuses, and never a message

    @property
    def error_signs(self) -> str | None:
        """As a report has them, for the policy's additions to match."""
        return " ".join(self.signs)[: limits.TEXT_CHARS] or None


def blame(error: BaseException) -> Blame:
    return judge(signs.of_exception(error)).blame


def report_of(error: BaseException) -> dict[str, Any]:
    """The arguments of `record` for work that raised this."""
    ruling = judge(signs.of_exception(error))
    fields = {
        "outcome": ruling.blame,
        "error_class": type(error).__name__[: limits.NAME_CHARS],
        "error_signs": ruling.error_signs,
        "crashed": ruling.blame in ("failure", "timeout"),
    }
    wait = next(_waits_asked(error), None) if ruling.blame == "system_error" else None
    return fields if wait is None else fields | {"retry_after_s": wait}


def judge(chain: signs.Chain) -> Ruling:
    """An error is the agent's unless it, or an error that it was raised from, points elsewhere."""
    seen: list[str] = []
    found = None
    for link in chain:
        seen += [*link.names(), *([str(link.status)] if link.status else [])]
        found = _looked_up(link, is_cause=link is not chain[0])
        if link.members and not found:
            found, shared = _of_group([judge(member) for member in link.members])
            seen += shared
        if found:
            break
    return Ruling(found or "failure", tuple(filter(str.isprintable, dict.fromkeys(seen))))


def _waits_asked(error: BaseException, depth: int = 0) -> Iterator[float]:
    for link in signs.causes(error):
        for place in _HEADERS:
            header = signs.at(link, f"{place}.retry-after")
            if isinstance(header, str) and 0 < (wait := retry_after.seconds(header, otherwise=0)) <= _LONGEST_WAIT_S:
                yield wait
        if isinstance(link, BaseExceptionGroup) and depth < signs.LONGEST_CHAIN:
            yield from (wait for member in link.exceptions for wait in _waits_asked(member, depth + 1))


def _looked_up(error: signs.Signs, *, is_cause: bool) -> Blame | None:
    names, message = set(map(fold, error.names())), error.message.lower()
    for row in TABLE:
        if error.status in row.statuses or names & row.names or any(phrase in message for phrase in row.phrases):
            return row.blame if row.as_cause or not is_cause else None
    return None


def _of_group(members: list[Ruling]) -> Ruling:
    """A sign that only some of the worst members have must not excuse the others."""
    worst = min((member.blame for member in members), key=get_args(Blame).index)
    first, *others = (member.signs for member in members if member.blame == worst)
    return Ruling(worst, tuple(sign for sign in first if all(sign in other for other in others)))
