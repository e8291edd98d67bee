"""What is left of an entry, or of a whole state, once some text or an agent's name has been erased."""

import re

from msgspec import Struct

from fairmark.model.events import FREE_TEXT, Entry, Fact
from fairmark.model.inputs import Input
from fairmark.model.state import Agent, State
from fairmark.model.walking import Place, Whole, with_each

REMOVED = "[redacted]"

# An agent may share its name with a task type or an outcome, so a field's name says whether it can mean the agent.
_NAMES = frozenset({"agent", "actor", "name", "supervisor", "failed_by", "agents"})
_KEYED_BY_AGENT = frozenset(
    {"agents", "queue", "retired", "restricted", "scores", "waiting", "concerned", "crowded", "troubled", "rolling"}
)
_WRITTEN = FREE_TEXT | {"lessons", "evidence", "account", "feedback"}  # as the state calls them, too
_SENTENCES = _WRITTEN | {"why", "held", "alerts", "key", "message", "advice", "signs", "mitigations"}
_TASK_IDS = frozenset({"id", "task_id", "recent_task_ids", "leases", "busy", "blocked", "supervised", "early", "tasks"})


def free_text(entry: Entry) -> tuple[Entry, list[str]]:
    """The entry without its free text, and that text."""
    removed = []

    def blank(text: str, place: Place) -> str:
        if place.field not in FREE_TEXT or text == REMOVED:
            return text
        removed.append(text)
        return REMOVED

    return with_each(entry, str, blank), removed


class Forgetter:
    """Blanks what was written on an agent's record, and puts an alias wherever its name is mentioned."""

    def __init__(self, name: str, alias: str) -> None:
        self._name, self._alias = name, alias
        self._as_word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        self._as_part = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")

    def __call__(self, whole: Whole) -> Whole:
        return with_each(whole, str, self._erased)

    def _erased(self, text: str, place: Place) -> str:
        owners, field, is_key = place
        if field in _WRITTEN and any(map(self._is_its, owners)):
            return REMOVED
        if self._name not in text:
            return text
        if text == self._name and field in (_KEYED_BY_AGENT if is_key else _NAMES):
            return self._alias
        if field in _SENTENCES:
            return self._as_word.sub(self._alias, text)
        if field in _TASK_IDS and self._is_its_task(text, place):
            return self._as_part.sub(self._alias, text)
        return text

    def _is_its(self, owner: Struct) -> bool:
        return (owner.name if isinstance(owner, Agent) else getattr(owner, "agent", None)) == self._name

    def _is_its_task(self, text: str, place: Place) -> bool:
        owner = place.owners[-1]
        if isinstance(owner, State):
            return place.field != "leases" or self._is_its(owner.leases[text])
        # Penalties, courses and appeals have ids too, which other entries refer to.
        return any(map(self._is_its, place.owners)) and (place.field != "id" or isinstance(owner, Input | Fact))
