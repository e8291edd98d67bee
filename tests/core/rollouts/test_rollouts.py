"""A new version is tried beside the present one, and the agent never answers for it."""

from random import Random

import pytest

from fairmark import ConflictError, Fleet, NotFoundError
from scenario import work


@pytest.fixture
def coder(fleet, clock):
    work(fleet, clock, "coder", ".........x" * 20, version="v1")
    fleet.rollout("coder", "v2")
    return fleet


def serve(fleet, clock, right, *, tasks=4000, seed=1, fields=lambda version: {}):
    """Until the rollout has a verdict. `right` gives each version's chance of success. Returns the versions run."""
    luck, versions = Random(seed), []
    while len(versions) < tasks and (rollout := fleet.rollouts("coder")[0]).state == "running" and not rollout.advice:
        clock.advance(seconds=10)
        job = fleet.assign()
        outcome = "success" if luck.random() < right[job.version] else "failure"
        fleet.record("coder", outcome, task_id=job.task_id, version=job.version, **fields(job.version))
        versions.append(job.version)
    return versions


def test_a_bad_version_is_rolled_back_and_the_agent_stands_as_if_it_had_not_run(coder, clock):
    before = coder.standing("coder")
    versions = serve(coder, clock, {"v1": 1, "v2": 0})
    [rollout], standing = coder.rollouts("coder"), coder.standing("coder")
    assert (rollout.state, rollout.evidence.trouble, coder.assign().version) == ("rolled_back", "worse", "v1")
    assert versions.count("v2") <= 5 and standing.trust >= before.trust and standing.success_rate >= before.success_rate
    assert [(version.version, version.success_rate) for version in coder.details("coder").versions][1] == ("v2", 0)
    assert [(alert.kind, alert.agent) for alert in coder.alerts()] == [("rolled_back", "coder")]
    clock.advance(hours=25)
    assert not coder.alerts()


def test_a_good_version_gets_a_growing_share_and_is_promoted(coder, clock):
    serve(coder, clock, {"v1": 0.95, "v2": 0.97})
    steps = [(entry.data["state"], entry.data["share"]) for entry in coder.log(kinds=["rollout_moved"])]
    assert steps == [("running", 0.25), ("running", 0.5), ("promoted", 0.5)]
    assert (coder.assign(priority="P0").version, coder.admit("coder").version) == ("v2", "v2")


@pytest.mark.parametrize(("trouble", "field"), [("dearer", "cost_usd"), ("slower", "duration_s")])
def test_a_version_that_takes_much_more_is_rolled_back(coder, clock, trouble, field):
    serve(coder, clock, {"v1": 1, "v2": 1}, fields=lambda version: {field: 3 if version == "v2" else 1})
    assert (coder.rollouts()[0].state, coder.rollouts()[0].evidence.trouble) == ("rolled_back", trouble)


def test_an_outage_condemns_neither_version(coder, clock):
    serve(coder, clock, {"v1": 0.9, "v2": 0.9}, tasks=200)
    coder.incident()
    serve(coder, clock, {"v1": 0.05, "v2": 0.05}, tasks=200)
    assert coder.rollouts()[0].state != "rolled_back"


def test_only_low_risk_work_is_tried_and_a_task_keeps_its_version(coder, clock):
    assert {coder.assign(priority="P1").version for _ in range(60)} == {"v1"}
    first = [coder.admit("coder", task_id=f"task-{number}").version for number in range(200)]
    serve(coder, clock, {"v1": 0.9, "v2": 0.9}, tasks=250)
    assert coder.rollouts()[0].share > 0.1 and 5 < first.count("v2") < 40
    assert [coder.assign(task_id=f"task-{number}").version for number in range(200)] == first


def test_a_caller_who_ignores_the_version_gets_nothing_promoted(coder, clock):
    for _ in range(500):
        coder.record("coder", "success", task_id=coder.assign().task_id)
    clock.advance(hours=73)
    [rollout] = coder.rollouts()
    assert (rollout.state, rollout.share) == ("stalled", 0) and "no outcome has stated" in rollout.summary
    assert [alert.kind for alert in coder.alerts()] == ["rollout_stalled"]
    assert (coder.rollout("coder", "v2").state, coder.alerts()) == ("running", ())


def test_ungraded_work_promotes_nothing_until_its_verdicts_come(coder):
    ids = [coder.record("coder", "finished", version=coder.assign().version).id for _ in range(900)]
    assert coder.rollouts()[0].state == "running"
    for name in ids:
        coder.grade(name, "success")
    assert coder.rollouts()[0].state == "promoted"


def test_shadow_mode_only_advises(coder, clock):
    coder.configure(mode="shadow")
    serve(coder, clock, {"v1": 1, "v2": 0})
    assert (coder.rollouts()[0].state, coder.rollouts()[0].advice) == ("running", "roll_back")
    assert [alert.kind for alert in coder.alerts()] == ["rollout_advice"]


def test_a_person_can_pause_resume_promote_and_undo(coder, clock):
    assert coder.pause_rollout("coder").state == "paused"
    assert {coder.assign().version for _ in range(60)} == {"v1"}
    assert coder.rollout("coder", "v2").state == "running"
    before = coder.standing("coder")
    assert coder.promote("coder", actor="operator").state == "promoted"
    work(coder, clock, "coder", "x" * 20)
    assert coder.standing("coder").level >= 2
    assert coder.roll_back("coder").state == "rolled_back"
    after = coder.standing("coder")
    assert (after.level, after.trust, after.record, coder.assign().version) == (0, before.trust, before.record, "v1")


def test_a_version_that_is_run_long_after_its_rollback_is_judged(coder, clock):
    coder.roll_back("coder")
    clock.advance(hours=2)
    work(coder, clock, "coder", "x" * 20, version="v2")
    assert coder.standing("coder").scope == ("@v2",)


def test_what_makes_no_sense_is_refused(coder):
    coder.register("other", version="v1")
    for call, error, words in [
        (lambda: coder.rollout("coder", "v3"), ConflictError, "already has a rollout"),
        (lambda: coder.rollout("other", "v1"), ConflictError, "already runs"),
        (lambda: coder.promote("other"), NotFoundError, "no rollout"),
        (lambda: coder.promote("coder", actor="coder"), ConflictError, "its own"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_rollout_survives_a_restart_and_nodes_agree(tmp_path, clock):
    with Fleet(tmp_path / "f.db", clock=clock, seed=1) as one:
        one.register("coder", version="v1")
        one.rollout("coder", "v2")
        serve(one, clock, {"v1": 0.9, "v2": 0.9}, tasks=60)
        with Fleet(tmp_path / "f.db", clock=clock, seed=2) as other:
            asked = [
                [node.admit("coder", task_id=f"t{n}", tokens=0).version for n in range(50)] for node in (one, other)
            ]
            assert (other.rollouts(), asked[1]) == (one.rollouts(), asked[0])
