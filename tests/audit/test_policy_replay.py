from datetime import timedelta

from fairmark.audit.policy_replay import Log, PolicyReplay
from fairmark.core.oversight.standings import details
from scenario import START, work


def test_under_the_same_policy_a_rehearsal_ends_where_the_fleet_did(fleet, clock):
    fleet.register("coder", provider="acme")
    fleet.seed_affinity("coder", "sql", 80)
    fleet.record("graded", "finished", id="early")
    work(fleet, clock, "coder graded idle", "." * 30)
    work(fleet, clock, "coder", "x" * 5)
    work(fleet, clock, "coder graded", "." * 310)  # more than the state keeps at hand
    fleet.incident(provider="acme", start=START, end=START + timedelta(minutes=10))
    fleet.grade("early", "rejected")
    fleet.amend("early", "timeout")
    ongoing = fleet.incident(task_type="sql")
    work(fleet, clock, "coder", "xx", task_type="sql")
    fleet.end_incident(ongoing.id)
    work(fleet, clock, "coder", "x", task_type="sql")
    fleet.set_trust("coder", 60)
    fleet.note("coder", "production_bug")
    fleet.penalize("graded", 3, reason="Leaked a key", actor="on-call")
    fleet.retire("idle")

    state = PolicyReplay(fleet.settings().policy, Log(fleet)).state
    assert fleet.details("coder").figures.excused == 7
    for name, agent in state.agents.items():
        assert details(state, agent, clock()) == fleet.details(name)
    assert list(state.agents) == ["coder", "graded", "idle"]
