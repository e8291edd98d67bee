"""From what a row says about its task to an outcome. That a task ran does not show that it was right."""

import re
from typing import Any

from fairmark.blame import blame_for
from fairmark.intake.options import Options

_CLASS = re.compile(r"\b[A-Z][A-Za-z]{1,60}(?:Error|Exception|Exceeded|Timeout)\b")
_CODE = re.compile(r"(?:[a-z]+_){0,3}(?:error|exceeded|exhausted|limit|limited|unavailable|quota|overloaded)", re.I)
_STATUS = re.compile(r"(?:^|(?:error|code|status|http)\W{1,4})([45]\d\d)\b", re.I)
_PHRASE = re.compile(r"rate.?limit|overloaded|connection error|context (?:length|window)", re.I)
_RAISED = re.compile(r"[\w.]+(?:Error|Exception)\b(?<!AssertionError)|(?:API error|Error code)", re.I)
_TEXT_READ = 500


def settle(values: dict[str, Any], options: Options) -> None:
    """Leaves only fields of a report. An error's text is read for whose fault it was, and goes no further."""
    error = values.pop("error", "")[:_TEXT_READ]
    outcome, score = values.get("outcome", "finished"), values.get("quality")
    if outcome.isdigit():
        error, outcome = f"{outcome} {error}", "crashed"
    if outcome == "completed":
        outcome = "finished"
    if outcome == "finished" and (values.get("crashed") or (error and score is None)):
        outcome = "crashed"
    if outcome == "crashed":
        outcome, values["crashed"] = "failure", True
    if isinstance(score, bool):
        del values["quality"]
    if isinstance(score, bool | float) and not values.get("crashed"):
        mark = options.share_to_pass
        if mark is not None and outcome in ("finished", "success", "failure"):
            outcome = "success" if score >= mark else "failure"
        elif outcome == "finished" and score in (0, 1):
            outcome = "success" if score else "failure"
    if outcome == "failure" and (error or "error_class" in values):
        outcome = _blamed(values, error)
    if outcome != "failure":
        values.pop("crashed", None)
    if outcome == "system_error":
        values.pop("quality", None)
    values["outcome"] = outcome


def _blamed(values: dict[str, Any], error: str) -> str:
    """`error_class` also labels wrong answers, so it speaks only where it is spelled as errors are."""
    if not values.get("crashed") and not _RAISED.match(error):
        error = ""  # why an answer was wrong, which may well quote a status
    label = values.get("error_class", "")[:_TEXT_READ]
    named, stated = _CLASS.search(label) or _CLASS.search(error), _STATUS.search(error) or _STATUS.fullmatch(label)
    classes = [named[0]] if named else []
    if coded := _CODE.fullmatch(label) or _PHRASE.search(error):
        classes.append(re.sub(r"[\W_]", "", coded[0].title()))
    blame = blame_for(classes, int(stated[1]) if stated else None)
    outcome = blame if blame == "system_error" or (blame and values.get("crashed")) else "failure"
    if not label and (named or stated) and (values.get("crashed") or outcome != "failure"):
        values["error_class"] = named[0] if named else stated and f"HTTP{stated[1]}"
    return outcome
