"""Write this release's store, and the facts that it must always give, into stores/. Run it once for each release:

    PYTHONPATH=tests python -m release.keep_store

Its pruned twin goes into stores/pruned/. Between releases, the same command rewrites only the twin called `unreleased`.

The story uses public calls alone. Where a rule must notice something, work is repeated until it has.
"""

import gzip
import json
from datetime import datetime, timedelta
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from fairmark import Fleet
from fairmark.model.events import KINDS
from scenario import START, Clock, work

STORES = Path(__file__).with_name("stores")
TEAM = "coder writer tester planner"
_PERSON = {"actor": "on-call", "reason": "Seen in review"}


def facts(fleet, agents=()):
    """What the log settles. Reputation, predictions and wording are left out: a later release may do them better."""
    entries = []
    while page := fleet.log(after=entries[-1].seq if entries else 0):
        entries += page
    agents = agents or sorted({entry.agent for entry in entries if entry.kind == "registered"})
    found = {
        "log": entries,
        "export": list(fleet.export_history()),
        "agents": _only(map(fleet.standing, agents), "agent trust level penalty_id tasks retired"),
        "penalties": _only(fleet.penalties(past=True), "penalty_id agent level ending"),
        "courses": _only(fleet.courses(), "agent stage"),
        "incidents": _only(fleet.incidents(), "id provider start end excused"),
        "tokens": fleet.tokens(),
        "webhooks": _only(fleet.webhooks(), "name host format kinds"),
        "settings": fleet.settings(),
    }
    return json.loads(msgspec.json.encode(found))


def write(path):
    """Returns what a later release must find there."""
    clock = Clock(START - timedelta(days=90))
    with Fleet(path, clock=clock, seed=1) as fleet:
        _upkeep(fleet, clock)
        secret = _set_up(fleet)
        for chapter in (
            _everyday_work,
            _field_work,
            _an_outage,
            _getting_better,
            _getting_worse,
            _a_committee,
            _the_way_back,
        ):
            chapter(fleet, clock)
            clock.advance(days=2)
    # Closing saved a snapshot. What follows is in the log alone.
    with Fleet(path, clock=clock, seed=2) as fleet:
        _left_under_way(fleet)
        found, head = facts(fleet), fleet.verify().head
    return {"at": clock().isoformat(), "kinds": sorted(KINDS), "secret": secret, "head": head, "facts": found}


def write_pruned(path):
    """The same story, of which only the checkpoint is left."""
    expected = write(path)
    clock = Clock(datetime.fromisoformat(expected["at"]) + timedelta(seconds=1))
    with Fleet(path, clock=clock) as fleet:
        fleet.remove_webhook("pager")  # whose entries would stay
        fleet.prune(clock())
        found = facts(fleet, [each["agent"] for each in expected["facts"]["agents"]])
        return expected | {"at": clock().isoformat(), "head": fleet.verify().head, "facts": found}


def _upkeep(fleet, clock):
    for days in (0, 365, -365):
        clock.advance(days=days, seconds=1)
        fleet.record("visitor", "cancelled", lesson="Came on the wrong day")
        if not days:
            clock.advance(seconds=1)
            fleet.prune(clock(), **_PERSON)
    fleet.forget("visitor", **_PERSON)
    clock.now = START


def _set_up(fleet):
    for name in TEAM.split():
        fleet.register(name, provider="anthropic", version="1", actor="operator")
    fleet.seed_affinity("coder", "api", 80)
    failure = {"id": "old-1", "agent": "coder", "at": "2026-01-05T10:00:00Z", "error_class": "missing-import"}
    totals = {"agent": "coder", "overall": {"tasks": 9, "successes": 8, "failures": 1}, "by_type": []}
    fleet.inherit(work=[totals], failures=[failure])
    fleet.add_webhook("pager", "https://pager.invalid/fairmark")
    fleet.revoke_token(fleet.create_token("leaver", "reviewer", days=30).token_id)
    return fleet.create_token("orchestrator", "reporter").token


def _everyday_work(fleet, clock):
    work(fleet, clock, TEAM, "." * 60, task_type="api")
    job = fleet.assign("api", priority="P1", difficulty="hard")
    fleet.record(job.agent, "finished", task_id=job.task_id, id="run-1", cost_usd=0.12, duration_s=4.5)
    fleet.grade("run-1", "rejected", quality=0.4, lesson="Şema değişikliğini işlem içinde yap 🙂")
    fleet.amend("run-1", "success", **_PERSON)
    fleet.record("writer", "failure", error_class="bad-key", lesson="The key is hunter2")
    fleet.redact(fleet.log(text="hunter2")[0].seq, **_PERSON)
    fleet.record("coder", "success", id="sent-twice")
    fleet.note("tester", "blocked", task_id="task-stuck")
    fleet.register("intern", rate=60)
    fleet.admit("intern")
    fleet.set_trust("intern", 10, **_PERSON)
    fleet.retire("intern", **_PERSON)


def _field_work(fleet, clock):
    """Verdicts early and from two sources, a cost that rises and falls back, and a conviction that waits in vain."""
    fleet.grade("run-2", quality=0.9, agent="coder", source="judge")
    fleet.record("coder", "finished", id="run-2", trace_id="0af7651916cd43dd8448eb211c80319c")
    fleet.grade("run-2", "failure", source="user")
    fleet.record("coder", "failure", crashed=True, error_class="KeyError")
    work(fleet, clock, "spender", "." * 30, cost_usd=0.1)
    _work_until(fleet, clock, "spender", ".", "concern_raised", cost_usd=1)
    _work_until(fleet, clock, "spender", ".", "concern_ended", cost_usd=0.1)
    _work_until(fleet, clock, "spender", "x", "wait_ended")
    fleet.rollout("spender", "2", **_PERSON)
    fleet.record("spender", "failure", version="2")
    fleet.roll_back("spender", **_PERSON)
    fleet.retire("spender")


def _an_outage(fleet, clock):
    began = clock()
    fleet.report_conditions(load=0.9, network_trouble=True)
    fleet.note("planner", "resources", cpu=1.2)
    work(fleet, clock, "planner", "xt")
    fleet.end_incident(fleet.incident(provider="anthropic", start=began, **_PERSON).id)
    work(fleet, clock, "planner", "x", task_type="docs")
    fleet.withdraw_incident(fleet.incident(task_type="docs", start=began).id, **_PERSON)


def _getting_better(fleet, clock):
    # Its bad start is only recorded, so that no penalty gets in the way of noticing the change.
    fleet.configure(mode="manual")
    work(fleet, clock, "learner", "xx." * 40, task_type="docs")
    fleet.configure(policy={"detection": {"least_peers": 100}}, mode="enforce")
    _work_until(fleet, clock, "learner", ".", "improved", task_type="docs")
    fleet.retire("learner")


def _getting_worse(fleet, clock):
    """With the fleet's one place at level 4 taken, the rules can only hold and prolong the second penalty."""
    fleet.configure(policy={"discipline": {"fleet_cap": 0}})
    suspension = fleet.penalize("planner", 6, **_PERSON)
    ordered = fleet.penalize("coder", 1, **_PERSON)
    work(fleet, clock, "coder", "x" * 10, task_type="api")  # quickly, so that the order outlasts the wait for others
    for kind in ("penalty_held", "penalty_evaluated", "order_served", "penalty_extended"):
        _work_until(fleet, clock, "coder", "x", kind, task_type="api")
    fleet.lift(ordered.id, **_PERSON)
    fleet.appeal(suspension.id, grounds="measurement_error", reason="It was another job", actor="planner")
    fleet.review(suspension.id, "overturn", **_PERSON)
    fleet.withdraw_overturn(suspension.id, **_PERSON)
    fleet.review(suspension.id, "overturn", **_PERSON)


def _a_committee(fleet, clock):
    fleet.configure(policy={"preset": "classic", "appeals": {"seats": [{"role": "person"}] * 2, "quorum": 2}})
    penalty = fleet.penalize("writer", 3, **_PERSON)
    fleet.appeal(penalty.id, actor="writer")
    for reviewer in ("reviewer-1", "reviewer-2"):
        fleet.review(penalty.id, "reduce", actor=reviewer)
    _work_until(fleet, clock, "newcomer", "xx.", "penalty_applied")
    _work_until(fleet, clock, "newcomer", ".", "penalty_checked")


def _the_way_back(fleet, clock):
    # Detection stands back, so that the trial is what answers the graduate's failures.
    fleet.configure(policy={"preset": "classic", "detection": {"error_rate": 0.999}})
    fleet.penalize("tester", 5, **_PERSON)
    fleet.give_account("tester", "I skipped the fixtures", actor="tester")
    clock.advance(minutes=20)
    fleet.supervise("tester", "practice-1", feedback="Run them first", rating=5, actor="reviewer-1")
    _work_until(fleet, clock, "tester", ".", "trial_started")
    _work_until(fleet, clock, "tester", "..x", "trial_extended")


def _left_under_way(fleet):
    fleet.configure(policy="default", **_PERSON)
    fleet.appeal(fleet.penalize("writer", 5, **_PERSON).id, actor="writer")
    fleet.assign("api", task_id="task-open")
    fleet.incident(task_type="docs", id="docs-down")


def _work_until(fleet, clock, agent, pattern, kind, **fields):
    for letter in islice(cycle(pattern), 500):
        if fleet.log(agent=agent, kinds=[kind], limit=1):
            return
        work(fleet, clock, agent, letter, seconds=180, **fields)
    raise AssertionError(f"the story no longer brings {agent} to {kind}")


def _only(results, names):
    return [{name: getattr(result, name) for name in names.split()} for result in results]


def _keep(story, kept):
    with TemporaryDirectory() as folder:
        expected = story(store := Path(folder, "fleet.db"))
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(gzip.compress(store.read_bytes(), mtime=0))
    facts_file = kept.with_name(kept.name.replace(".db.", ".json."))
    facts_file.write_bytes(gzip.compress(json.dumps(expected, indent=1).encode(), mtime=0))
    print(f"Wrote {kept}")


if __name__ == "__main__":
    name = f"{version('fairmark')}.db.gz"
    for unreleased in STORES.glob("pruned/unreleased.*"):
        unreleased.unlink()
    if (STORES / name).exists():  # a released store is never written again
        _keep(write_pruned, STORES / "pruned" / "unreleased.db.gz")
    else:
        _keep(write, STORES / name)
        _keep(write_pruned, STORES / "pruned" / name)
