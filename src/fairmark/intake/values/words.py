"""The words that people write for outcomes, priorities and verdicts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import get_args

from fairmark.errors import InputError
from fairmark.intake.headers import EXIT_CODES, FAIL_FLAGS, PASS_FLAGS, fold, folded
from fairmark.intake.names import is_status
from fairmark.intake.options import AmbiguityError
from fairmark.model.terms import Outcome


def _meanings(**spellings: str) -> dict[str, str]:
    return {word: meaning for meaning, words in spellings.items() for word in folded(f"{meaning} {words}")}


_YES, _NO = "true yes y t wahr vrai ja oui", "false no n f falsch faux nein non"
_PASS = "succeeded successful succeed pass passed ok okay resolved solved correct accepted approved ✓ ✔ ✅"
_FAIL = "fail failed unsuccessful ko nok not_ok unresolved not_resolved unsolved incorrect wrong ✗ ✘ ❌"
_OUTCOMES = _meanings(
    success=_PASS,
    completed="done complete",
    failure=_FAIL,
    crashed="error errored exception",
    timeout="timed_out deadline_exceeded",
    rejected="reject declined",
    system_error="infra_error infrastructure_error provider_error api_error outage rate_limited",
    cancelled="canceled cancel aborted skipped",
    finished="ungraded",
)
_RAN = folded("success succeeded successful ok okay")
_HTTP_STATUS = re.compile(r"[245]\d\d")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:[.,]0+)?")

KEYWORDS: Mapping[str, Mapping[str, str]] = {
    "priority": _meanings(P0="0 critical urgent blocker highest", P1="1 high", P2="2 medium normal", P3="3 low lowest"),
    "difficulty": _meanings(easy="simple low", medium="moderate normal", hard="difficult complex high"),
    "qa": _meanings(**{"pass": f"{_PASS} {_YES}"}, fail=f"{_FAIL} {_NO} rejected", escalated="escalate"),
    "severity": _meanings(minor="low", major="high", critical="blocker"),
    "timing": _meanings(clock="", sequence="", unordered=""),
}


def word_key(text: str) -> str:
    """Spreadsheets turn 1 into 1.0, and other numbers must keep their point: 0.1 is not 01."""
    text = text.strip()
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return text if re.fullmatch(r"[\d.,]+", text) else fold(text.replace("\ufe0f", ""))


def lookalikes(names: Iterable[str]) -> list[tuple[str, ...]]:
    """Names that differ only as typing does. They are not merged, since a store would tell them apart."""
    alike = defaultdict(list)
    for name in sorted(names):
        alike[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    return [tuple(group) for group in alike.values() if len(group) > 1]


def has_run(header: str, text: str, given: Mapping[str, str]) -> bool:
    """Whether a cell may say no more than that its task ran."""
    if (word := word_key(text)) in map(word_key, given):
        return False
    is_vague = word in _RAN or word in ("0", "false") or (word[:1] == "2" and len(word) == 3)
    return _OUTCOMES.get(word) in ("completed", "finished") or (is_vague and is_status(header))


class OutcomeWords:
    """Reads one column's outcomes. What 0, 1, yes and no mean depends on what the column is called.

    Beside outcomes it gives `completed`, `crashed` and the HTTP status of an error, which `verdicts` settles.
    """

    def __init__(self, header: str, given: Mapping[str, str]) -> None:
        self._is_status = is_status(header)
        name = fold(header)
        self._is_exit_code = name in folded(EXIT_CODES)
        if name in folded(FAIL_FLAGS):
            flags = _meanings(success=f"{_NO} 0", failure=f"{_YES} 1")
        elif name in folded(f"outcome pass_fail {PASS_FLAGS}"):
            flags = _meanings(success=f"{_YES} 1", failure=f"{_NO} 0")
        else:
            flags = _meanings(success=_YES, failure=_NO)
        self._words = _OUTCOMES | flags | {word_key(word): outcome for word, outcome in given.items()}

    def read(self, text: str) -> str:
        word = word_key(text)
        if word in self._words:
            return self._words[word]
        if self._is_exit_code and _WHOLE_NUMBER.fullmatch(word):
            return "success" if word == "0" else "failure"
        if self._is_status and _HTTP_STATUS.fullmatch(word):
            return "completed" if word[0] == "2" else word
        if word in ("0", "1"):
            raise AmbiguityError(
                "could mean success or failure",
                "Say which with --outcome 1=success --outcome 0=failure, or the other way round.",
            )
        known = ", ".join(get_args(Outcome))
        raise InputError("is not a known outcome", f"Give --outcome WORD=OUTCOME, where OUTCOME is one of {known}.")
