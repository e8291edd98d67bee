"""What the last report of system conditions says, while it is fresh."""

from datetime import datetime, timedelta

from fairmark.model.inputs import Conditions
from fairmark.model.state import State


def current(state: State, now: datetime) -> Conditions | None:
    fresh = now - state.conditions_at <= timedelta(minutes=state.policy.context.conditions_last_minutes)
    return state.conditions if fresh else None


def is_loaded(state: State, now: datetime) -> bool:
    report = current(state, now)
    return report is not None and (report.load or 0) > state.policy.context.high_load


def is_slow(state: State, now: datetime) -> bool:
    report = current(state, now)
    return report is not None and (
        report.network_trouble or (report.latency_ms or 0) > state.policy.context.high_latency_ms
    )


def is_backlogged(state: State, now: datetime) -> bool:
    report = current(state, now)
    return report is not None and (report.backlog or 0) > state.policy.context.high_backlog
