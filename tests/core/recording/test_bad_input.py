"""Whatever a caller passes, the answer is a result or a FairmarkError, and a refusal changes nothing."""

import itertools
import math
from datetime import UTC, datetime, timedelta, timezone
from enum import StrEnum
from fractions import Fraction

import pytest

from fairmark import FairmarkError, Fleet, InputError, limits
from fairmark.model.inputs import Report
from scenario import START

JUNK = [
    *(None, True, -1, 0, 2**63, 10**5000, 0.5, 1e308, math.nan, math.inf, 1j),
    *("", " ", "\0", "\ud800", "x" * 5000, "<b>'\"\x1b[2J\n", b"\xff"),
    *([], [None], [""], [[]], {}, {1: 2}, {"a": math.nan}, {"a"}, object(), len),
    *(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC), START.date(), timedelta(1)),
]

# Each call's good arguments, and the optional ones that it also takes.
PENALTY = "penalty-6"
REVISION = "agent quality qa severity error_class lesson reason actor"
CALLS = {
    "register": ({"agent": "coder"}, "provider group task_types capacity version rate burst supervisor actor"),
    "assign": ({}, "task_type priority difficulty among value_usd deadline task_id tokens actor"),
    "record": ({"agent": "coder", "outcome": "success"}, " ".join([*Report.__struct_fields__[2:], "actor", "typo"])),
    "record_many": ({"outcomes": []}, "actor"),
    "import_history": ({"reports": []}, "actor"),
    "note": ({"agent": "coder", "kind": "check_in"}, "id task_id text rating result cpu memory network actor"),
    "grade": ({"id": "run", "outcome": "success"}, REVISION),
    "amend": ({"id": "run", "outcome": "failure"}, REVISION),
    "incident": ({}, "provider task_type start end reason id actor"),
    "end_incident": ({"incident_id": "outage"}, "actor"),
    "preview_incident": ({}, "provider task_type start end"),
    "withdraw_incident": ({"incident_id": "outage"}, "reason actor"),
    "report_conditions": ({}, "load latency_ms backlog network_trouble actor"),
    "standing": ({"agent": "coder"}, ""),
    "details": ({"agent": "coder"}, ""),
    "explain": ({"agent": "coder"}, ""),
    "leaderboard": ({}, "task_type"),
    "predict": ({"agent": "coder"}, "task_type"),
    "ledger": ({}, "agent task_type"),
    "trust_history": ({"agent": "coder"}, "limit"),
    "log": ({}, "after before agent kinds text decisions_only newest_first limit"),
    "export_history": ({}, "agent"),
    "set_trust": ({"agent": "coder", "score": 50}, "reason actor"),
    "seed_affinity": ({"agent": "coder", "task_type": "api", "affinity": 50}, "tasks actor"),
    "retire": ({"agent": "coder"}, "reason actor"),
    "rollout": ({"agent": "coder", "version": "next"}, "reason actor"),
    "pause_rollout": ({"agent": "trainee"}, "reason actor"),
    "promote": ({"agent": "trainee"}, "reason actor"),
    "roll_back": ({"agent": "trainee"}, "reason actor"),
    "rollouts": ({}, "agent"),
    "configure": ({}, "policy mode reason actor"),
    "redact": ({"seq": 3}, "reason actor"),
    "prune": ({"before": "2020-01-01T00:00:00Z"}, "archive dry_run reason actor"),
    "forget": ({"agent": "coder", "dry_run": True}, "reason actor"),
    "admit": ({"agent": "coder"}, "task_type priority difficulty tokens task_id"),
    "penalize": ({"agent": "coder", "level": 2}, "reason actor"),
    "appeal": ({"penalty_id": PENALTY}, "grounds reason evidence id actor"),
    "review": ({"penalty_id": PENALTY, "verdict": "reduce"}, "level reason actor"),
    "withdraw_overturn": ({"penalty_id": PENALTY}, "reason actor"),
    "lift": ({"penalty_id": PENALTY}, "reason actor"),
    "penalty": ({"penalty_id": PENALTY}, ""),
    "penalties": ({}, "agent past"),
    "statistics": ({}, "hours"),
    "fairness": ({}, "hours"),
    "retrain": ({"agent": "coder"}, "reason actor"),
    "cross_train": ({"agent": "coder"}, "reason actor"),
    "give_account": ({"agent": "trainee", "text": "an account"}, "actor"),
    "check_in": ({"agent": "trainee"}, "task_id text actor"),
    "supervise": ({"agent": "trainee", "task_id": "t"}, "feedback interventions rating actor"),
    "sign_off": ({"agent": "trainee"}, "approve reason actor"),
    "brief": ({"agent": "coder"}, ""),
    "progress": ({"agent": "coder"}, ""),
    "notices": ({"agent": "coder"}, "after limit"),
    "backup": ({"destination": "copy.db"}, ""),
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[":memory:", "fleet.db", "postgres"])
def any_fleet(request, clock):
    store = request.getfixturevalue("postgres") if request.param == "postgres" else request.param
    with Fleet(store, clock=clock) as fleet:
        yield fleet


@pytest.mark.parametrize("call", CALLS)
def test_junk_in_any_argument(any_fleet, call):
    fleet = any_fleet
    fleet.record("coder", "finished", id="run", lesson="a lesson")
    fleet.incident(id="outage", provider="p")
    fleet.register("trainee")
    assert fleet.penalize("trainee", 5).id == PENALTY
    good, optional = CALLS[call]
    for name, junk in itertools.product([*good, *optional.split()], JUNK):
        before = fleet.log(newest_first=True, limit=1)
        try:
            getattr(fleet, call)(**{**good, name: junk})
        except FairmarkError as error:
            assert error.remedy and len(str(error).encode()) < 1000, name
            assert fleet.log(newest_first=True, limit=1) == before, name
    assert fleet.verify().ok


@pytest.mark.parametrize("name", ["store", "clock", "seed", "policy", "mode", "fleet", "create"])
def test_junk_when_opening(name):
    for junk in JUNK:
        if junk is len:
            continue  # as a clock it is the caller's own code, whose errors are its own
        try:
            with Fleet(**{"store": ":memory:", name: junk}) as fleet:
                fleet.register("coder")
                assert fleet.assign().agent == "coder"
        except FairmarkError as error:
            assert error.remedy and len(str(error).encode()) < 1000


@pytest.mark.parametrize("now", [None, START.replace(tzinfo=None), datetime.max.replace(tzinfo=UTC)])
def test_a_clock_that_goes_wrong_writes_nothing(fleet, clock, now):
    clock.now = now
    with pytest.raises(InputError, match="clock"):
        fleet.record("coder", "success")
    clock.now = START
    assert fleet.leaderboard() == ()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outcome": "ok"}, "outcome 2: outcome cannot be 'ok'. Give one of"),
        ({"cost": 1}, "outcome 2: 'cost' is not a known field. Did you mean 'cost_usd'?"),
        ({"cost_usd": math.nan}, "outcome 2: cost_usd cannot be nan. Give a number from 0"),
        ({"at": "yesterday"}, "outcome 2: at cannot be 'yesterday'. Give a time such as"),
        ({"a` - at `$.b": 1}, "outcome 2: "),
    ],
)
def test_a_refusal_names_the_place_the_value_and_the_remedy(fleet, fields, message):
    good = {"agent": "coder", "outcome": "success"}
    with pytest.raises(InputError) as refusal:
        fleet.record_many([good, {**good, **fields}])
    assert str(refusal.value).startswith(message)
    assert fleet.leaderboard() == ()


@pytest.mark.parametrize("call", ["record_many", "import_history"])
def test_a_report_built_in_code_is_checked_before_it_can_spoil_the_log(fleet, call):
    with pytest.raises(InputError, match="outcome cannot be 'ok'"):
        getattr(fleet, call)([Report(agent="coder", outcome="ok")])


def test_enums_other_number_types_and_any_time_zone_are_taken(fleet):
    class Result(StrEnum):
        GOOD = "success"

    class Float64(float):
        pass

    in_paris = START.astimezone(timezone(timedelta(hours=1)))
    for at in (in_paris, in_paris.isoformat(), START.replace(tzinfo=None)):
        fleet.record("coder", Result.GOOD, at=at, cost_usd=Float64(0.5), quality={"tests": Fraction(1, 4)})
    assert [(r.at, r.cost_usd, r.quality) for r in fleet.export_history()] == [(START, 0.5, {"tests": 0.25})] * 3


@pytest.mark.parametrize(("field", "most"), [("agent", 200), ("task_id", 200), ("task_type", 200), ("lesson", 4000)])
def test_text_is_taken_up_to_its_limit(fleet, field, most):
    outcome = {"agent": "coder", "outcome": "failure"}
    fleet.record(**{**outcome, field: "é" * most})
    for length in (most + 1, 10**7):
        with pytest.raises(InputError, match=f"{most:,} characters"):
            fleet.record(**{**outcome, field: "é" * length})


def test_a_batch_is_taken_up_to_its_limit_and_an_endless_one_is_refused(fleet):
    outcome = {"agent": "coder", "outcome": "success"}
    assert len(fleet.record_many([outcome] * 10_000)) == 10_000
    for batch in ([outcome] * 10_001, itertools.repeat(outcome)):
        with pytest.raises(InputError, match="10,000"):
            fleet.record_many(batch)


def test_a_fleet_takes_task_types_up_to_its_limit(fleet):
    fleet.record_many({"agent": "coder", "outcome": "cancelled", "task_type": str(n)} for n in range(10_000))
    fleet.record("coder", "success")
    fleet.record("coder", "success", task_type="0")
    with pytest.raises(InputError, match="10,000 task types"):
        fleet.record("coder", "success", task_type="one more")


def test_a_fleet_takes_agents_up_to_its_limit(fleet, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_AGENTS", 3)
    with pytest.raises(InputError, match="3 agents"):
        fleet.record_many({"agent": agent, "outcome": "success"} for agent in "abcd")
    fleet.record_many({"agent": agent, "outcome": "success"} for agent in "abca")
    for add in (lambda: fleet.register("d"), lambda: fleet.seed_affinity("d", None, 50)):
        with pytest.raises(InputError, match="3 agents"):
            add()


def test_input_that_contains_itself_is_refused(fleet):
    loop = {}
    loop["trust"] = loop
    for call in (lambda: fleet.record("coder", "success", quality=loop), lambda: fleet.configure(policy=loop)):
        with pytest.raises(InputError):
            call()
