"""The alerts in force."""

from fairmark.model.events import AlertRaised, AlertResolved, Entry
from fairmark.model.state import State


def raised(state: State, event: AlertRaised, entry: Entry) -> None:
    state.alerts[event.alert.key] = event.alert


def resolved(state: State, event: AlertResolved, entry: Entry) -> None:
    del state.alerts[event.alert.key]
