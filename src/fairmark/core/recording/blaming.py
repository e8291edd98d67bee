"""The policy's additions to the table of blame. They apply here, where every route of an error ends."""

from functools import lru_cache
from typing import get_args

from msgspec.structs import replace

from fairmark.blame import table
from fairmark.model.inputs import Report
from fairmark.model.policy import Blame
from fairmark.model.terms import AGAINST

# Not `cancelled`: the caller of a delegate is cancelled with the delegate's error, which must be charged only once.
_OPEN = ("failure", "timeout", "system_error")


def reblamed(report: Report, policy: Blame) -> Report:
    """The narrowest sign that the policy names decides. The signs go no further."""
    signs = (report.error_class or "", *(report.error_signs or "").split())
    known = _by_sign(policy)
    named = (known.get(table.fold(sign)) for sign in signs) if known and report.outcome in _OPEN else ()
    outcome = next(filter(None, named), report.outcome)
    if outcome != report.outcome:
        quality = report.quality if outcome in AGAINST else None
        report = replace(report, outcome=outcome, crashed=outcome in AGAINST, quality=quality)
    return replace(report, error_signs=None) if report.error_signs else report


@lru_cache(maxsize=8)
def _by_sign(policy: Blame) -> dict[str, table.Blame]:
    return {table.fold(str(sign)): outcome for outcome in get_args(table.Blame) for sign in getattr(policy, outcome)}
