"""Judging a past that Fairmark did not steer: the audit of a history, and the comparison of two policies on one."""

from fairmark.audit.auditing import audit, compare_on_history
from fairmark.audit.comparison import NamedPolicy
from fairmark.audit.results import Audit, Comparison

__all__ = ["Audit", "Comparison", "NamedPolicy", "audit", "compare_on_history"]
