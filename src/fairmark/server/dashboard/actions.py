"""The calls that forms make. Each goes the way of the API's own, so the same roles and checks hold.

A form carries the number of the last log entry that its page showed. If a later one bears on the same matter, the form
is stale, and changes nothing. That also stops a form that is sent twice, since its first sending made such an entry.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from fairmark.core.oversight.log import log_entry
from fairmark.errors import ConflictError, FairmarkError, InputError
from fairmark.fleet import Fleet, provisos
from fairmark.model.events import Corrected, Entry, Event, IncidentOpened, RolloutMoved
from fairmark.model.spelling import spoken
from fairmark.model.tokens import Token
from fairmark.policy_files import policy_from_toml
from fairmark.server import dispatch
from fairmark.server.dashboard import effects, wording, zones
from fairmark.server.dashboard.board import whole_number


class Action(NamedTuple):
    done: str  # what the page says once it is made
    stale_after: tuple[str, ...]  # kinds of entry
    undoing: str | None = None  # of one that rewrites the past, and so is previewed: how it can be taken back


class Preview(NamedTuple):
    effects: list[str]
    undoing: str


class StaleError(ConflictError):
    """Something has happened that the sender of a form had not seen."""


_PENALTY = ("penalty_applied", "penalty_lowered", "penalty_ended", "appeal_filed", "review_closed")
_COURSE = ("course_started", "course_ended")
_ROLLOUT = ("rollout_started", "rollout_moved")
_INCIDENT = ("incident_ended", "incident_withdrawn")

ACTIONS = {
    "review": Action("Your verdict is on the record.", _PENALTY, "The verdict can be withdrawn on this page."),
    "withdraw_overturn": Action("The verdict is withdrawn.", _PENALTY, "The penalty can be overturned again."),
    "lift": Action("The penalty is lifted.", _PENALTY),
    "penalize": Action("The penalty level is set.", _PENALTY),
    "retrain": Action("Retraining has begun.", _COURSE),
    "supervise": Action("Your feedback is on the record.", (*_COURSE, "task_supervised")),
    "sign_off": Action("Your decision is on the record.", _COURSE),
    "grade": Action("The task is graded.", ("corrected",)),
    "amend": Action("The task is amended.", ("corrected",), "The task can be amended back."),
    "incident": Action("The incident is declared. It can be withdrawn from its card.", ("incident_opened",)),
    "end_incident": Action("The incident has ended.", _INCIDENT),
    "withdraw_incident": Action(
        "The incident is withdrawn, and its failures count again.", _INCIDENT, "It can be declared again."
    ),
    "rollout": Action("The rollout is running.", _ROLLOUT),
    "pause_rollout": Action("The rollout is paused.", _ROLLOUT),
    "promote": Action("The version is promoted.", _ROLLOUT),
    "roll_back": Action(
        "The version is rolled back.", _ROLLOUT, "The version can be rolled out again, with a clean record."
    ),
    "set_trust": Action("Its trust is set.", ("trust_set",)),
    "retire": Action("The agent is retired.", ("retired", "registered")),
    "register": Action("The agent is back at work.", ("retired", "registered")),
    "configure": Action("The change is in force.", ("policy_set",)),
}

_ABOUT_THE_FORM = ("csrf", "back", "form", "seen", "zone", "confirmed")
_NEVER_BLANK = ("reason", "policy")
_SUBJECTS = ("penalty_id", "incident_id", "task_id")
_READERS: Mapping[str, Callable[[str], object]] = {
    "level": int,
    "interventions": int,
    "score": float,
    "rating": float,
    "approve": lambda text: {"true": True, "false": False}.get(text, text),
    "known_only": bool,
    "policy": lambda text: msgspec.to_builtins(policy_from_toml(text.encode())),
}


def perform(
    fleet: Fleet, token: Token, name: str, subject: Mapping[str, str], typed: Mapping[str, str]
) -> Preview | None:
    """Make the call, or if it rewrites the past and has yet to be confirmed, only say what it would change.

    `subject` comes from the form's address, where a name keeps every character.
    """
    zone = zones.named(typed.get("zone", "UTC"))
    given = arguments(typed, zone) | dict(subject)

    def check(entry: Entry) -> None:
        if _bears_on(entry.event, given):
            news, who = log_entry(entry), entry.event.actor or "Fairmark"
            what = ": ".join(filter(None, [spoken(news.kind), wording.gist(news)]))
            when = zones.moment(entry.at, zone)
            raise StaleError(
                f"this form is out of date. On {when}, {'you' if who == token.holder else who} did this: {what}",
                "If yours should still hold, send it again.",
            )

    def call(on: Fleet) -> None:
        if (seen := whole_number(typed, "seen")) is not None:
            on = provisos.unless_since(on, seen, action.stale_after, given.get("agent"), check)
        dispatch.perform(on, token, name, given)

    action = ACTIONS[name]
    # Of the verdicts, only an overturn reaches backwards.
    if action.undoing and given.get("verdict", "overturn") == "overturn" and "confirmed" not in typed:
        return Preview(effects.of(provisos.rehearse(fleet, call)), action.undoing)
    call(fleet)
    return None


def is_possible(fleet: Fleet, token: Token, name: str, /, **given: object) -> bool:
    """Whether the rules would allow it now, so that no page offers a form that can only be refused."""
    with suppress(FairmarkError):
        dispatch.perform(provisos.on_trial(fleet), token, name, given)
        return True
    return False


def arguments(typed: Mapping[str, str], zone: ZoneInfo) -> dict[str, Any]:
    """A field that is left empty is not given."""
    texts = {name: text.replace("\r\n", "\n").strip() for name, text in typed.items() if name not in _ABOUT_THE_FORM}
    for name in _NEVER_BLANK:
        if texts.get(name) == "":
            raise InputError(f"the {name} is blank", "Write it, and send the form again.")
    return {name: _read(name, text, zone) for name, text in texts.items() if text}


def _read(name: str, text: str, zone: ZoneInfo) -> object:
    """Text that cannot be read goes on as it is, for the fleet to refuse in its own words."""
    if name in ("start", "end"):
        return zones.typed(name, text, zone)
    with suppress(ValueError):
        return _READERS.get(name, str)(text)
    return text


def _bears_on(event: Event, given: Mapping[str, Any]) -> bool:
    match event:
        case Corrected():
            about = (name for _, s in event.changes for name in (f"#{s.seq}", f"#0{s.seq}", s.task_id))
            # An entry does not hold the caller's own id of an outcome, so any amendment may be of that one.
            named = given.get("id", "")
            return named in about or (event.cause == "amend" and not named.startswith("#"))
        case RolloutMoved(state="running", by_hand=False):
            return False  # only its share grew
        case IncidentOpened(detected=True):
            return False
    return all(getattr(event, name, given[name]) == given[name] for name in _SUBJECTS if name in given)
