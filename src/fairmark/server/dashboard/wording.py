"""Times, terms and log entries as the pages say them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from urllib.parse import urlencode

from fairmark.audit import words
from fairmark.audit.results import Finding
from fairmark.core.routing.levels import caveats
from fairmark.errors import FairmarkError
from fairmark.model.spelling import duration, mark, spoken
from fairmark.model.views import LogEntry

REVIEW_CAUSES = {
    "suspension": "suspended",
    "critical_failure": "critical failure",
    "suspension_recommended": "suspension recommended",
    "appeal": "appeal",
    "rapid_rise": "rose quickly",
    "level_4": "reached level 4",
    "recovery": "recovery to approve",
    "requested": "review requested",
}
VERDICTS = {"uphold": "upheld", "reduce": "reduced", "overturn": "overturned", None: "lapsed"}

_NAME_CHARS = 40
_OPENINGS = ("the ", "there ", "a ", "an ", "no ", "this ", "it ")

# The fields of an entry that are worth a place on its one line, in order. The rest are a click away.
_TERMS = ("outcome", "kind", "verdict", "ending", "result", "status", "stage", "state", "grounds", "cause")
_TEXTS = (
    "name",
    "role",
    "task_type",
    "task_id",
    "provider",
    "version",
    "source",
    "error_class",
    "message",
    "why",
    "reason",
    "text",
    "lesson",
)


def shortened(name: str) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    half = _NAME_CHARS // 2
    return name if len(name) <= _NAME_CHARS else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[1 - half :]}"


def sentence(error: FairmarkError) -> str:
    """With a capital, unless it starts with the name of a field or the like."""
    said = str(error)
    return said[0].upper() + said[1:] if said.startswith(_OPENINGS) else said


def relative(at: datetime, now: datetime) -> str:
    if abs(at - now) < timedelta(minutes=1):
        return "just now" if at <= now else "within a minute"
    return f"{duration(now - at)} ago" if at < now else f"in {duration(at - now)}"


def beyond(summary: str, told: Sequence[Finding]) -> str:
    """Without the sentences that the findings have just said, under the agent's name or not."""
    sentences = re.split(r"(?<=\.) ", summary)
    return " ".join(s for s in sentences if not any(s.removeprefix(f"{f.agent} ") in f.text for f in told))


def gist(entry: LogEntry) -> str:
    data = entry.data
    for part in ("report", "note", "profile", "alert", "token"):
        data = data | data.get(part, {})
    said = [words.level(data["level"])] if "level" in data else []
    said += data.get("changed", ())
    if data.get("cause") in ("grade", "amend") and (task := data["changes"][0]["after"]):
        said.append(f"{task.get('task_id') or '#' + str(task['seq'])} is {task['outcome']}")
    said += ["excuses withdrawn" if entry.kind == "corrected" else "verdict withdrawn"] * data.get("undoes", False)
    said += caveats(data.get("level", 0), data.get("enforced_level"), data.get("scope", ()))
    said += [data["mode"]] if "mode" in data and "changed" not in data else []
    said += [spoken(data[field]) for field in _TERMS if data.get(field)]
    said += [data[field] for field in _TEXTS if data.get(field)]
    if "trust" in data:
        said.append(f"trust {mark(data['trust'])}")
    return " \N{MIDDLE DOT} ".join(said)


def link(path: str, query: dict[str, str] | None = None, /, **changes: object) -> str:
    """Names go in the query, since a path cannot hold every one: a browser resolves an agent called `..` away."""
    kept = {name: value for name, value in {**(query or {}), **changes}.items() if value not in (None, "")}
    return f"{path}?{urlencode(kept)}" if kept else path
