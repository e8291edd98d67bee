"""Every alert fires once, names what to do, and resolves itself."""

from contextlib import contextmanager

import pytest

from scenario import work


def in_force(fleet, kind):
    return [alert for alert in fleet.alerts() if alert.kind == kind]


@contextmanager
def resolving(fleet, kind, severity):
    """The alert is in force when the block begins, and has been resolved when it ends."""
    [alert] = in_force(fleet, kind)
    assert alert.severity == severity and alert.advice
    yield
    entries = fleet.log(kinds=["alert_raised", "alert_resolved"], limit=1000)
    assert [entry.kind for entry in entries if entry.data["alert"]["kind"] == kind] == [
        "alert_raised",
        "alert_resolved",
    ]


@pytest.mark.parametrize(("trust", "kind"), [(10, "probation"), (0, "critical_trust")])
def test_low_trust(team, trust, kind):
    team.set_trust("coder", trust)
    with resolving(team, kind, "warning"):
        team.retire("coder")
    team.register("coder")
    assert in_force(team, kind)


def test_many_restricted(team, clock):
    team.penalize("a", 2)
    assert team.alerts() == ()
    team.penalize("b", 2)
    with resolving(team, "many_restricted", "critical"):
        team.penalize("c", 2)
        clock.advance(hours=2)


def test_repeated_penalties_resolve_as_the_first_leaves_the_day(team, clock):
    for _ in range(6):
        assert team.alerts() == ()
        clock.advance(hours=4)
        team.penalize("coder", 1)
    with resolving(team, "repeated_penalties", "critical"):
        clock.advance(hours=4)


@pytest.mark.parametrize(
    ("level", "kind", "severity"), [(6, "suspension_overdue", "critical"), (5, "review_overdue", "warning")]
)
def test_an_overdue_review_changes_nothing_else(team, clock, level, kind, severity):
    penalty = team.penalize("coder", level)
    clock.advance(hours=23, minutes=59)
    assert team.alerts() == ()
    clock.advance(minutes=1)
    with resolving(team, kind, severity):
        clock.advance(days=9)
        assert team.review(penalty.id, "uphold").level == level


def test_no_suspension_is_overdue_once_the_agent_is_reinstated(team, clock):
    team.lift(team.appeal(team.penalize("coder", 6).id).id)
    clock.advance(days=2)
    assert [alert.kind for alert in team.alerts()] == ["review_overdue"]


def test_a_systemic_failure(team, clock):
    work(team, clock, "coder a b c d", "x" * 10)
    with resolving(team, "systemic_failure", "critical"):
        work(team, clock, "coder a b c d", "." * 20, seconds=180)


def test_a_surge(team, clock):
    for name in ("coder", "a", "b", "c", "d"):
        assert team.alerts() == ()
        clock.advance(minutes=5)
        team.penalize(name, 1)
    with resolving(team, "penalty_surge", "warning"):
        clock.advance(minutes=40)


def test_a_hold_resolves_as_the_agent_improves(make, clock, until):
    fleet = make(discipline={"lift_needs_approval": True})
    fleet.penalize("a", 6)
    until(fleet, "coder", "x", lambda: in_force(fleet, "held"))
    with resolving(fleet, "held", "warning"):
        until(fleet, "coder", ".", lambda: not fleet.penalties("coder")[0].held)


@pytest.mark.parametrize("kind", ["many_appeals", "false_positives", "appeals_won"])
def test_the_hourly_audit_of_appeals(team, clock, kind):
    for name in ("coder", "a", "b", "c", "d"):
        assert not in_force(team, kind)
        clock.advance(hours=1)
        team.review(team.appeal(team.penalize(name, 1).id).id, "overturn")
    clock.advance(hours=1)
    with resolving(team, kind, "warning"):
        clock.advance(days=31)


def test_bias_is_audited_even_if_something_happens_on_every_hour(fleet, clock):
    for index in range(9):
        fleet.register(f"spared-{index}", group="spared")
        fleet.register(f"blamed-{index}", group="blamed")
        fleet.penalize(f"blamed-{index}", 1)
    clock.advance(hours=1)
    with resolving(fleet, "bias", "warning"):
        for index in range(9):
            fleet.penalize(f"spared-{index}", 1)
        clock.advance(hours=1)


def test_low_graduation(team, clock, until):
    team.penalize("coder", 5)
    until(team, "coder", "x", lambda: in_force(team, "low_graduation"))
    with resolving(team, "low_graduation", "warning"):
        clock.advance(days=31)


def test_trust_that_hovers_at_probation_raises_one_alert(fleet, clock):
    work(fleet, clock, "coder", "." * 20)
    fleet.set_trust("coder", 31)
    for _ in range(5):
        fleet.note("coder", "negative_feedback")
        work(fleet, clock, "coder", ".")
    assert (len(fleet.log(kinds=["alert_raised"])), len(fleet.alerts())) == (1, 1)
    work(fleet, clock, "coder", "." * 5)
    assert not fleet.alerts()
