"""Judging a past that Fairmark did not steer: the audit of a history, and the comparison of two policies on one."""

from fairmark.audit.auditing import audit, compare_on_history
from fairmark.audit.comparison import NamedPolicy
from fairmark.audit.results import Audit, PolicyComparison

__all__ = ["Audit", "NamedPolicy", "PolicyComparison", "audit", "compare_on_history"]
