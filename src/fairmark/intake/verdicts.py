"""From what a row says about its task to an outcome. That a task ran does not show that it was right."""

import re
from typing import Any

from fairmark.blame import judge, signs
from fairmark.intake.options import Options

_CLASS = re.compile(r"\b(?:\w{1,60}\.){0,6}[A-Z][A-Za-z]{1,60}(?:Error|Exception|Exceeded|Timeout)\b")
_RAISED = re.compile(r"[\w.]+(?:Error|Exception)\b(?<!AssertionError)|API error|Error code|Traceback", re.I)


def settle(values: dict[str, Any], options: Options) -> None:
    """Leaves only fields of a report. An error's text is read for whose fault it was, and goes no further."""
    error = values.pop("error", "")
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
    """`error_class` may be a class, a provider's code or a status. It also labels wrong answers."""
    if not values.get("crashed") and not _RAISED.match(error):
        error = ""  # why an answer was wrong, which may well quote a status
    label = values.get("error_class", "")[: signs.TEXT_READ]
    kinds = [found[0] for text in (label, error[: signs.TEXT_READ]) if (found := _CLASS.search(text))]
    chain = signs.of_text(error, kinds, signs.http_status(label.removeprefix("HTTP"), error.partition(" ")[0]))
    labelled = signs.of_text("", [label.replace(" ", "_").replace("-", "_")])
    ruling = judge((chain[0]._replace(classes=labelled[0].classes + chain[0].classes), *chain[1:]))
    outcome = ruling.blame if ruling.blame == "system_error" or values.get("crashed") else "failure"
    if values.get("crashed") or outcome != "failure":
        values["error_class"] = values.get("error_class") or chain[0].label()
    values["error_signs"] = ruling.error_signs
    return outcome
