"""The library's calls that look across the fleet."""

import pytest

from fairmark import InputError, NotFoundError
from scenario import work


def test_the_overview_counts_the_work_and_what_is_waiting(fleet, clock):
    work(fleet, clock, "a b", "...xf", task_type="api")
    work(fleet, clock, "a", "..", task_type="sql")
    fleet.appeal(fleet.penalize("b", 2).id)

    seen = fleet.overview()
    assert (seen.agents, seen.tasks, seen.success_rate) == (2, 12, pytest.approx(8 / 10))
    assert (seen.penalties, seen.reviews, seen.ungraded, seen.incidents) == (1, 1, 2, 0)
    assert [(kind.task_type, kind.tasks, kind.success_rate) for kind in seen.task_types] == [
        ("api", 10, 0.75),
        ("sql", 2, 1),
    ]


def test_peers_are_the_agents_group_over_the_same_time(fleet, clock):
    for name, provider, group in (("a", "p", "x"), ("b", "q", "x"), ("c", "p", "x"), ("d", "p", "y")):
        fleet.register(name, provider=provider, group=group)
    work(fleet, clock, "a b c d", "....")
    clock.advance(seconds=1)
    since = clock()
    work(fleet, clock, "a", "xx.")
    work(fleet, clock, "b c d", ".e.")

    seen = fleet.peers("a", since=since)
    assert (seen.own.successes, seen.own.tasks) == (1, 3)
    assert (seen.agents, seen.successes, seen.tasks) == (2, 4, 4)
    assert [peer.agent for peer in seen.nearest] == ["c", "b"]
    assert fleet.peers("a").own.tasks == 7
    with pytest.raises(NotFoundError):
        fleet.peers("nobody")
    with pytest.raises(InputError):
        fleet.peers("a", since="lately")


def test_an_ungraded_task_waits_until_it_is_graded(fleet, clock):
    work(fleet, clock, "a b", "f.f")
    waiting = fleet.ungraded()
    assert [task.agent for task in waiting] == ["a", "b", "a", "b"]
    fleet.grade(waiting[0].id, "success")
    assert fleet.ungraded() == waiting[1:]
    assert fleet.ungraded("b", limit=1) == waiting[1:2]


def test_an_ungraded_task_waits_however_much_work_follows(fleet, clock):
    work(fleet, clock, "coder", "ff", task_type="api")
    waiting = fleet.ungraded()
    work(fleet, clock, "coder", "." * 400 + "f")
    assert (fleet.ungraded()[:2], fleet.overview().ungraded) == (waiting, 3)
    fleet.grade(waiting[0].id, "success")
    assert (fleet.ungraded(limit=1), fleet.overview().ungraded) == (waiting[1:], 2)


def test_a_retired_agent_is_listed_apart_and_counted_nowhere(fleet):
    fleet.record("coder", "finished")
    fleet.penalize("coder", 5)
    fleet.retire("coder")
    overview = fleet.overview()
    assert (overview.agents, overview.penalties, overview.courses, overview.ungraded) == (0, 0, 0, 0)
    assert [standing.agent for standing in fleet.leaderboard(retired=True)] == ["coder"]


def test_a_second_reviewer_who_agrees_still_leaves_a_lesson(fleet):
    fleet.record("coder", "finished", id="run-1")
    for lesson in ("Run the tests.", "Read the schema.", "Read the schema."):
        fleet.grade("run-1", "failure", lesson=lesson)
    assert [(line.count, line.lessons) for line in fleet.ledger()] == [(1, ("Run the tests.", "Read the schema."))]
    assert len(fleet.log(kinds=["corrected"])) == 2


def test_the_log_says_what_a_policy_change_changed(fleet):
    fleet.configure(policy={"trust": {"start": 60}}, mode="shadow")
    changed = fleet.log(kinds=["policy_set"])[-1].data["changed"]
    assert list(changed) == ["mode from enforce to shadow", "trust.start from 50 to 60"]
