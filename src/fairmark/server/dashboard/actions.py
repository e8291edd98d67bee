"""The calls that forms make. Each goes the way of the API's own, so the same roles and checks hold."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from fairmark.policy_files import policy_from_toml

# By call: what the page says once it is made.
ACTIONS = {
    "review": "Your verdict is on the record.",
    "lift": "The penalty is lifted.",
    "penalize": "The penalty level is set.",
    "retrain": "Retraining has begun.",
    "supervise": "Your feedback is on the record.",
    "sign_off": "Your decision is on the record.",
    "grade": "The task is graded.",
    "incident": "The incident is declared, and its failures are excused.",
    "end_incident": "The incident has ended.",
    "rollout": "The rollout is running.",
    "pause_rollout": "The rollout is paused.",
    "promote": "The version is promoted.",
    "roll_back": "The version is rolled back.",
    "set_trust": "Its trust is set.",
    "retire": "The agent is retired.",
    "configure": "The change is in force.",
}

_ABOUT_THE_FORM = ("csrf", "back", "form")
_READERS: Mapping[str, Callable[[str], object]] = {
    "level": int,
    "interventions": int,
    "score": float,
    "rating": float,
    "approve": lambda text: {"true": True, "false": False}.get(text, text),
    "start": datetime.fromisoformat,
    "end": datetime.fromisoformat,
    "policy": lambda text: msgspec.to_builtins(policy_from_toml(text.encode())),
}


def arguments(subject: Mapping[str, str], typed: Mapping[str, str]) -> dict[str, Any]:
    """`subject` comes from the form's address, where a name keeps every character. An empty field is not given."""
    filled = {name: text for name, text in typed.items() if name not in _ABOUT_THE_FORM and text.strip()}
    return {name: _read(name, text.replace("\r\n", "\n").strip()) for name, text in filled.items()} | dict(subject)


def _read(name: str, text: str) -> object:
    """Text that cannot be read goes on as it is, for the fleet to refuse in its own words."""
    with suppress(ValueError):
        return _READERS.get(name, str)(text)
    return text
