import msgspec
import pytest

from fairmark import ConflictError, FairmarkError, InputError, NotFoundError
from scenario import work


@pytest.mark.parametrize(
    "grounds",
    [None, "unfair_metrics", "environmental_factors", "systemic_issue", "measurement_error", "context_ignored"],
)
def test_an_appeal_opens_a_review_that_is_due_in_an_hour(fleet, clock, grounds):
    fleet.register("coder")
    penalty_id = fleet.penalize("coder", 3).id
    for _ in range(2):
        penalty = fleet.appeal(penalty_id, grounds=grounds, id="plea-1")
    [review] = fleet.reviews()
    assert (penalty.level, penalty.appeal_status, (review.due_at - clock.now).seconds) == (3, "pending", 3600)
    assert review.appeal.grounds == (grounds or "context_ignored")


@pytest.mark.parametrize(
    ("verdict", "level", "after", "status"),
    [("uphold", None, 4, "lost"), ("reduce", None, 3, "won"), ("reduce", 1, 1, "won"), ("overturn", None, 0, "won")],
)
def test_each_verdict(team, verdict, level, after, status):
    penalty_id = team.appeal(team.penalize("coder", 4).id).id
    penalty = team.review(penalty_id, verdict, level=level, actor="on-call", reason="Read the logs.")
    assert (penalty.level, penalty.appeal_status, penalty.unfair) == (after, status, verdict == "overturn")
    assert any(notice.text.endswith("Reason given: Read the logs.") for notice in team.notices("coder"))


@pytest.mark.parametrize(("preset", "in_time"), [("default", True), ("classic", False)])
def test_the_time_to_appeal(make, clock, preset, in_time):
    fleet = make(preset, record="")
    penalty_id = fleet.penalize("coder", 3).id
    clock.advance(minutes=61)
    assert fleet.penalty(penalty_id).appealable == in_time


def test_an_appeal_is_heard_after_its_penalty_has_run_out(team, clock):
    penalty_id = team.appeal(team.penalize("coder", 1).id).id
    clock.advance(days=1)
    assert team.review(penalty_id, "overturn").unfair


def test_a_second_appeal_needs_new_evidence(team):
    penalty_id = team.penalize("coder", 3).id
    team.appeal(penalty_id, evidence="The logs.")
    team.review(penalty_id, "uphold")
    for evidence in (None, "The logs."):
        with pytest.raises(ConflictError, match="new evidence"):
            team.appeal(penalty_id, evidence=evidence)
    assert team.appeal(penalty_id, evidence="The status page.").appeal_status == "pending"


def test_an_appeal_stays_rises_for_an_hour_even_if_an_older_review_is_overdue(make, clock):
    fleet = make(appeals={"suspension_review_hours": 0.01}, retraining={"practice_minutes": 1000})
    fleet.penalize("coder", 4)
    work(fleet, clock, "coder", "x" * 20)
    fleet.appeal(fleet.standing("coder").penalty_id)
    work(fleet, clock, "coder", "x" * 19, seconds=180)
    assert fleet.standing("coder").level == 4
    work(fleet, clock, "coder", "x" * 15, seconds=180)
    assert fleet.standing("coder").level == 5


def test_conclusive_evidence_acts_despite_an_appeal(team, convict):
    penalty_id = team.appeal(team.penalize("coder", 1).id).id
    assert convict(team) == penalty_id


def test_work_that_the_reviewer_saw_cannot_undo_a_reduction(team, clock, until):
    until(team, "coder", "x", lambda: team.standing("coder").level == 5)
    work(team, clock, "coder", "x" * 20, seconds=180)
    assert team.review(team.standing("coder").penalty_id, "reduce", level=2).level == 2
    team.record("coder", "failure")
    clock.advance(hours=1)
    assert team.standing("coder").level == 2


def test_suspensions_and_critical_failures_come_first(team, clock):
    team.penalize("a", 4)
    team.appeal(team.penalize("b", 2).id)
    clock.advance(minutes=1)
    team.penalize("c", 2)
    team.note("c", "production_bug")
    team.penalize("d", 6)
    assert [review.agent for review in team.reviews()] == ["d", "c", "b", "a"]


def test_a_rapid_rise_opens_a_review(make, clock):
    fleet = make("classic", record="")
    work(fleet, clock, "coder", ".......xxx")
    assert fleet.reviews()[0].causes == ("rapid_rise",)


def test_a_plain_fault_is_not_appealed_automatically(team, clock):
    work(team, clock, "a b c d", "." * 5)
    work(team, clock, "coder", "x" * 20)
    penalty = team.penalties()[0]
    assert penalty.anomaly.score <= 0.2 and penalty.appeal_status == "none"


@pytest.mark.parametrize(("preset", "automatic"), [("default", True), ("classic", False)])
def test_a_drop_shared_under_stress_is_appealed_unless_only_outliers_count(make, clock, preset, automatic):
    fleet = make(preset, context={"detect_outages": False})
    fleet.report_conditions(load=0.95, network_trouble=True)
    while not fleet.standing("coder").level:
        work(fleet, clock, "a b c d coder", "x")
    penalty = fleet.penalties("coder")[0]
    assert (penalty.anomaly.score > 0.7) == (penalty.appeal_status == "pending") == automatic
    appeal = fleet.appeal(penalty.id, reason="Everyone was failing.").reviews[-1].appeal
    assert (appeal.automatic, appeal.reason) == (False, "Everyone was failing.")


@pytest.mark.parametrize(
    ("votes", "level"),
    [
        ({"on-call": "overturn", "a": "overturn"}, 0),
        ({"a": "overturn", "b": "overturn", "on-call": "uphold"}, 0),
        ({"on-call": "uphold", "a": "overturn", "b": "uphold"}, 3),
        ({"on-call": "uphold", "a": "overturn", "b": "reduce"}, 2),
    ],
)
def test_a_committee_needs_its_coordinator_a_quorum_and_a_majority(make, votes, level):
    fleet = make("classic", record="")
    penalty_id = fleet.appeal(fleet.penalize("coder", 3).id).id
    for actor, verdict in votes.items():
        assert fleet.penalty(penalty_id).appeal_status == "pending"
        penalty = fleet.review(penalty_id, verdict, actor=actor)
    assert (penalty.level, fleet.reviews()) == (level, ())


def test_overturning_gives_two_hours_of_priority(team, clock):
    work(team, clock, "a", "." * 30)
    team.review(team.penalize("coder", 2).id, "overturn")
    assert team.assign(priority="P1").agent == "coder"
    clock.advance(hours=2)
    assert team.assign(priority="P1").agent == "a"


def test_declaring_the_outage_wins_the_appeal(team, clock, convict):
    start = clock.now
    penalty_id = team.appeal(convict(team)).id
    team.incident(start=start, end=clock.now + (clock.now - start))
    penalty = team.penalty(penalty_id)
    assert (penalty.ending, penalty.appeal_status, team.courses()) == ("withdrawn", "won", ())


@pytest.fixture
def docket(make, clock):
    """A fleet, and the ids of penalties in every state."""
    fleet = make(record="")
    ids = {"old": fleet.penalize("a", 1).id}
    clock.advance(hours=2)
    ids["unfair"] = fleet.review(fleet.penalize("a", 1).id, "overturn").id
    ids["upheld"] = fleet.review(fleet.penalize("a", 2).id, "uphold").id
    ids["appealed"] = fleet.appeal(fleet.penalize("b", 3).id, id="plea-1").id
    ids["suspension"] = fleet.penalize("c", 6).id
    fleet.register("coder", supervisor="on-call")
    fleet.retrain("coder")
    clock.advance(minutes=15)
    work(fleet, clock, "coder", "." * 15, seconds=360)
    fleet.retrain("b")
    return fleet, ids


FORBIDDEN = {
    "no penalty": (NotFoundError, lambda f, p: f.appeal("penalty-0")),
    "no agent": (NotFoundError, lambda f, p: f.penalize("nobody", 1)),
    "level cannot be 7": (InputError, lambda f, p: f.penalize("a", 7)),
    "grounds": (InputError, lambda f, p: f.appeal(p["upheld"], grounds="bad luck")),
    "time to appeal": (ConflictError, lambda f, p: f.appeal(p["old"])),
    "already been overturned": (ConflictError, lambda f, p: f.appeal(p["unfair"])),
    "already under appeal": (ConflictError, lambda f, p: f.appeal(p["appealed"])),
    "other content": (ConflictError, lambda f, p: f.appeal(p["appealed"], id="plea-1", reason="Other.")),
    "already has a verdict": (ConflictError, lambda f, p: f.review(p["upheld"], "overturn")),
    "has already ended": (ConflictError, lambda f, p: f.lift(p["old"])),
    "only with reduce": (InputError, lambda f, p: f.review(p["appealed"], "reduce", level=3)),
    "'b' cannot decide its own": (ConflictError, lambda f, p: f.review(p["appealed"], "overturn", actor="b")),
    "'c' cannot decide its own": (ConflictError, lambda f, p: f.lift(p["suspension"], actor="c")),
    "its own penalty": (ConflictError, lambda f, p: f.penalize("c", 1, actor="c")),
    "'d' is an agent": (ConflictError, lambda f, p: f.review(p["appealed"], "overturn", actor="d")),
    "'a' is an agent": (ConflictError, lambda f, p: f.penalize("c", 1, actor="a")),
    "'b' is an agent": (ConflictError, lambda f, p: f.sign_off("coder", actor="b")),
    "its own graduation": (ConflictError, lambda f, p: f.sign_off("coder", actor="coder")),
    "cannot be approved": (ConflictError, lambda f, p: f.sign_off("b")),
    "cannot be supervised": (ConflictError, lambda f, p: f.supervise("b", "task-1")),
    "cannot give an account": (ConflictError, lambda f, p: f.give_account("coder", "Too late.")),
    "not on a course": (ConflictError, lambda f, p: f.sign_off("d")),
    "already on": (ConflictError, lambda f, p: f.cross_train("b")),
    "can take no work": (ConflictError, lambda f, p: f.retrain("c")),
}


@pytest.mark.parametrize("words", FORBIDDEN)
def test_a_forbidden_move_is_refused_and_changes_nothing(docket, words):
    (fleet, ids), (error, move) = docket, FORBIDDEN[words]
    before = fleet.log(limit=1000), fleet.penalties(past=True), fleet.courses()
    with pytest.raises(error, match=words):
        move(fleet, ids)
    assert (fleet.log(limit=1000), fleet.penalties(past=True), fleet.courses()) == before


@pytest.mark.parametrize(
    ("vote", "words"),
    [
        ({}, "no actor"),
        ({"actor": "coder"}, "own case"),
        ({"actor": "a"}, "already voted"),
        ({"actor": "c"}, "involved"),
        ({"actor": "d"}, "no free seat"),
        ({"actor": "on-call", "level": 1}, "by one level"),
    ],
)
def test_a_committee_refuses_a_vote_out_of_order(make, vote, words):
    fleet = make("classic", record="")
    fleet.register("coder", supervisor="c")
    penalty_id = fleet.penalize("coder", 3).id
    for peer in "ab":
        before = fleet.review(penalty_id, "reduce", actor=peer)
    with pytest.raises(FairmarkError, match=words):
        fleet.review(penalty_id, "reduce", **vote)
    assert fleet.penalty(penalty_id) == before


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_every_free_text_can_be_redacted(make, clock, preset):
    fleet, secret = make(preset, record=""), "hunter2"
    fleet.register("coder", supervisor="on-call")
    penalty_id = fleet.penalize("coder", 5, reason=secret).id
    fleet.give_account("coder", secret)
    fleet.appeal(penalty_id, reason=secret, evidence=secret)
    fleet.review(penalty_id, "uphold", actor="on-call", reason=secret)
    clock.advance(minutes=15)
    fleet.supervise("coder", "task-1", feedback=secret)
    fleet.check_in("coder", text=secret)
    work(fleet, clock, "coder", "." * 15, seconds=360, lesson=secret)
    fleet.penalize("a", 3, reason=secret)
    fleet.lift(fleet.penalize("a", 2, reason=secret).id, reason=secret)
    fleet.retrain("b", reason=secret)
    fleet.cross_train("c", reason=secret)

    def shown():
        views = [(fleet.brief(n), fleet.notices(n), fleet.explain(n), fleet.admit(n)) for n in ("coder", "a", "b", "c")]
        views += [fleet.penalties(past=True), fleet.reviews(), fleet.courses(), fleet.log(limit=1000)]
        return msgspec.json.encode([*views, fleet.check_in("coder")]).decode()

    for _ in range(2):
        assert secret in shown()
        for entry in fleet.log(text=secret):
            fleet.redact(entry.seq)
        assert secret not in shown() and fleet.verify().ok
        if fleet.progress("coder").course:
            fleet.sign_off("coder", reason=secret)
