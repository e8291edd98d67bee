"""The client has the calls of `Fleet`, with the same results and errors."""

import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from datetime import timedelta

import msgspec
import pytest

from client import shapes
from fairmark import FairmarkError, Fleet, InputError
from fairmark.calls import CALLS, LOCAL_ONLY
from fairmark.client import Client, ForbiddenError, Result, UnauthenticatedError
from scenario import START

# Random in each fleet, or (`offline`) the client's own.
UNLIKE = {"offline", "token", "token_id", "secret", "head"}


def fields_of(result):
    """Times stay times and tuples stay tuples, so that a difference of type shows."""
    if isinstance(result, msgspec.Struct | Result):
        computed = [name for name, _ in inspect.getmembers(type(result), lambda member: isinstance(member, property))]
        stored = vars(result) if isinstance(result, Result) else result.__struct_fields__
        said = {"str": str(result)} if type(result).__str__ is not object.__str__ else {}
        return {name: fields_of(getattr(result, name)) for name in {*stored, *computed} - UNLIKE} | said
    if isinstance(result, tuple | Iterator):
        return tuple(map(fields_of, result))
    if isinstance(result, dict):  # a log entry's data, which has no type
        return msgspec.json.decode(msgspec.json.encode(result))
    return result


class Both:
    """Makes each call directly and through the client, and checks that the two agree."""

    def __init__(self, fleet, site):
        self.fleet, self.client, self.url, self.made = fleet, site.client(), site.url, set()

    def __getattr__(self, name):
        def call(*values, **named):
            direct = getattr(self.fleet, name)
            parameters = inspect.signature(direct).parameters
            actor = {"actor": "on-call"} if parameters.keys() & {"actor", "fields"} else {}
            result = direct(*values, **named, **actor)
            result = tuple(result) if isinstance(result, Iterator) else result
            assert fields_of(getattr(self.client, name)(*values, **named)) == fields_of(result), name
            self.made.add(name)
            return result

        return call


@pytest.fixture
def both(twins):
    return Both(*twins)


def test_one_story_through_every_call_ends_the_same(both, clock):
    slip = both.penalize(both.register("helper").agent, 1).id
    both.lift(both.withdraw_overturn(both.review(slip, "overturn").id, reason="A slip").id)
    both.configure(policy="classic", reason="Easier to provoke")
    for agent in ("coder", "writer", "tester", "helper"):
        both.register(agent, provider="acme", task_types=["api", "docs"], capacity=4, version="1", supervisor="on-call")
    both.seed_affinity("coder", "api", 80)
    both.inherit(
        work=[{"agent": "coder", "overall": {"tasks": 9, "successes": 8, "failures": 1}, "by_type": []}],
        failures=[{"id": "old-1", "agent": "coder", "at": START, "error_class": "typo"}],
    )
    both.report_conditions(load=0.5, backlog=3)
    job = both.assign("api", priority="P1", among=["coder"], deadline=START + timedelta(hours=1))
    both.record(job.agent, "finished", id="first", task_id=job.task_id, quality={"tests": 0.5}, cost_usd=0.12)
    both.grade("first", "success", quality=0.9)
    both.amend("first", "failure", reason="It broke the build")
    both.note("coder", "production_bug", text="Dropped an index", id="note-1")
    both.speak_up("coder", "escalated", "The database is read-only")
    for turn in range(25):
        clock.advance(seconds=10)
        outcomes = {"coder": "failure" if turn % 2 else "success", "writer": "success", "tester": "success"}
        both.record_many([{"agent": a, "outcome": o, "id": f"{a}-{turn}"} for a, o in outcomes.items()])

    earned = both.penalty(both.standing("coder").penalty_id)
    assert earned.case
    both.appeal(earned.id, grounds="environmental_factors", reason="The API was down")
    assert both.reviews()
    ordered = both.penalize("writer", 3, reason="Pushed to main")
    both.review(ordered.id, "reduce", level=2, reason="A first time")
    both.admit("writer", priority="P2")
    both.lift(ordered.id, reason="Enough")
    both.retrain("tester", reason="New tools")
    both.give_account("tester", "The schema changed")
    clock.advance(minutes=15)
    both.check_in("tester", text="Half done")
    both.supervise("tester", "task-7", feedback="Run the tests first", rating=4)
    for turn in range(15):
        clock.advance(minutes=6)
        both.record("tester", "success", id=f"practice-{turn}")
    both.sign_off("tester")
    both.cross_train("helper")
    both.end_incident(both.incident(provider="other", reason="API down").id)
    both.preview_incident(provider="other", start=clock())
    both.withdraw_incident(both.incident(provider="other").id, reason="A mistake")
    both.set_trust("writer", 10, reason="A test")
    both.add_webhook("pager", both.url, kinds=["retired"])

    for agent in ("coder", "tester"):
        for name in (
            "admit",
            "details",
            "explain",
            "predict",
            "trust_history",
            "brief",
            "progress",
            "notices",
            "peers",
        ):
            getattr(both, name)(agent)
    for name in ("leaderboard", "ledger", "incidents", "statistics", "fairness", "alerts", "courses", "settings"):
        assert getattr(both, name)()
    both.penalties(past=True)
    both.webhooks()
    both.followers()
    both.remove_webhook("pager")
    both.tick()
    [noted] = both.log(kinds=["noted"], text="index", newest_first=True, limit=5)
    both.redact(noted.seq, reason="A secret")
    assert both.log(after=2, limit=1000)
    assert both.import_history(both.export_history("writer")).duplicates == 25
    both.rollout("helper", "next")
    both.pause_rollout("helper")
    both.promote("helper")
    both.roll_back("helper")
    assert both.rollouts()
    both.retire("helper")
    both.create_token("ci", "reporter", days=1)
    both.tokens()
    both.revoke_token("ci")
    both.forget("helper", reason="Asked for")
    last = both.log(newest_first=True)[0].at
    for agent in ("old", "new"):
        both.record(agent, "success", task_id="t", id=agent)
    assert both.compare("old", "new", margin=0.1).paired == 1
    assert both.prune(last, dry_run=True).entries == both.prune(last).entries > 0
    both.verify()

    reads_without_arguments = (name for name, call in CALLS.items() if call.method == "GET" and not call.in_path)
    for name in set(reads_without_arguments) - both.made:
        getattr(both, name)()
    assert CALLS.keys() - both.made == set()


@pytest.mark.parametrize("agent", ["a/b", "..", "50%25 off?#", "null", "Zoë 🤖", '<b>"x"</b>', "a+b c"])
def test_a_name_survives_the_path_and_the_query(both, agent):
    both.record(agent, "success", id="run/1")
    assert both.standing(agent).agent == agent
    assert both.admit(agent).allowed
    assert both.log(agent=agent)
    both.amend("run/1", "failure")


def error_of(mistake, fleet):
    with pytest.raises(FairmarkError) as raised:
        mistake(fleet)
    return raised.value


def test_a_mistake_raises_the_same_error(twins):
    fleet, site = twins
    client = site.client()
    mistakes = [
        lambda f: f.standing("nobody"),
        lambda f: f.record("coder", "sucess"),
        lambda f: f.record("coder", "failure", id="taken"),
        lambda f: f.record("coder", "success", cost_usd=-1),
        lambda f: f.record("coder", "success", cost=1),
        lambda f: f.record("coder", "success", at=START + timedelta(days=1)),
        lambda f: f.record_many([{"agent": "coder", "outcome": "success"}, {"agent": "coder"}]),
        lambda f: f.record_many({"agent": "coder"}),
        lambda f: f.admit("coder", priority="P9"),
        lambda f: f.register("x" * 201),
        lambda f: f.penalize("coder", 7),
        lambda f: f.review("penalty-9", "uphold", actor="on-call"),
        lambda f: f.log(limit=0),
        lambda f: list(f.export_history("nobody")),
    ]
    # The client refuses these before it sends them, in words of its own.
    unsendable = [
        lambda f: f.register(""),
        lambda f: f.admit(None),
        lambda f: f.record("coder", "success", cost_usd=float("nan")),
        lambda f: f.record("coder", "success", lesson=object()),
        lambda f: f.record("\ud800", "success"),
        lambda f: f.record_many(["coder"]),
        lambda f: f.record_many(iter(lambda: {"agent": "coder", "outcome": "success"}, None)),
        lambda f: f.watch("coder", task_typ="api"),
    ]
    for each in (fleet, client):
        each.record("coder", "success", id="taken")
    for mistake in mistakes + unsendable:
        direct, served = error_of(mistake, fleet), error_of(mistake, client)
        assert type(served) is type(direct), (direct, served)
        assert mistake in unsendable or str(served) == str(direct)
    assert (client.standing("coder").tasks, client.spooled()) == (1, 0)


def test_a_long_history_is_imported_in_parts(twins, monkeypatch):
    fleet, site = twins
    fleet.record_many({"agent": "coder", "outcome": "success", "id": f"run-{n}"} for n in range(25))
    monkeypatch.setattr("fairmark.limits.BATCH_ITEMS", 10)
    assert site.client().import_history(fleet.export_history()).recorded == 25


def test_a_token_that_does_not_allow_a_call_is_an_error_and_no_outage(twins):
    _, site = twins
    with pytest.raises(UnauthenticatedError):
        site.client(token="wrong").admit("coder")
    agent = site.client(token=site.fleet.create_token("coder", "agent").token)
    with pytest.raises(ForbiddenError):
        agent.record("coder", "success")
    assert agent.spooled() == 0


def test_every_call_of_fleet_is_there_or_says_why_not(site):
    client = site.client()
    assert [name for name in dir(Fleet) if not name.startswith("_") and not hasattr(client, name)] == []
    with pytest.raises(InputError, match=re.escape(LOCAL_ONLY["backup"])):
        client.backup("copy.db")


def test_a_result_cannot_be_changed(site):
    with pytest.raises(AttributeError):
        site.client().admit("coder").allowed = False


@pytest.mark.parametrize("url", ["localhost:8470", "ftp://localhost", "http://me:hunter2@localhost", "http://", 8470])
def test_an_unusable_address_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="not the address of a server") as refusal:
        Client(url)
    assert "hunter2" not in str(refusal.value)


def test_the_shapes_are_those_of_the_library():
    assert shapes.FILE.read_text(encoding="utf-8") == shapes.document(), "Run `make reference`."


def test_the_client_loads_only_the_standard_library_and_none_of_its_slow_parts(twins):
    _, site = twins
    program = f"""
import sys
before = set(sys.modules)
from fairmark.client import Client
with Client({site.url!r}, token={site.token!r}, timeout=30).watch("coder"):
    pass
print(*set(sys.modules) - before)
"""
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    loaded = {name.partition(".")[0] for name in modules}
    assert loaded - sys.stdlib_module_names - {"_missing_stdlib_info"} == {"fairmark"}  # Python 3.15 does not list it
    assert not loaded & {"asyncio", "inspect", "sqlite3", "uuid"}
    assert site.fleet.standing("coder").tasks == 1
