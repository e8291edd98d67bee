"""`prune` and `forget`."""

import sqlite3
from contextlib import closing, suppress
from datetime import timedelta
from itertools import count

import msgspec
import pytest

from fairmark import ConflictError, Fleet, InputError, NotFoundError, StoreError
from fairmark.engine import checkpoints
from fairmark.engine.copying import copy_store
from fairmark.fleet.plumbing import Plumbing
from fairmark.store.sqlite import SqliteStore
from release import keep_store
from scenario import START, Clock, work
from store.workload import state_of


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def a_past(fleet, clock):
    """An old day of work, a penalty that is still open, and a new day. Gives the time between the days."""
    for n in range(30):
        clock.advance(seconds=10)
        fleet.record("coder", "success", id=f"run-{n}", at=clock.now)
    fleet.record(
        "Quixote", "failure", id="Quixote-1", task_id="Quixote/a", error_class="windmill", lesson="They were not giants"
    )
    fleet.appeal(fleet.penalize("Quixote", 6, reason="Tilting").id, reason="Enchantment", actor="Quixote")
    clock.advance(days=1)
    cut = clock.now
    work(fleet, clock, "coder", ".x.")
    return cut


def standings(fleet):
    return fleet.details("coder"), fleet.penalties(past=True), fleet.reviews(), fleet.ledger(), fleet.alerts()


@pytest.fixture(params=["sqlite", "postgres", "memory"])
def anywhere(request, path):
    return (
        request.getfixturevalue("postgres")
        if request.param == "postgres"
        else {"sqlite": path}.get(request.param, ":memory:")
    )


def test_a_prune_drops_old_outcomes_and_changes_no_standing(anywhere, opened, clock):
    fleet = opened(anywhere)
    cut = a_past(fleet, clock)
    before, log = standings(fleet), fleet.log(limit=1000)
    plan = fleet.prune(cut, dry_run=True)
    assert (plan.outcomes, plan.done, fleet.log(limit=1000)) == (31, False, log)

    assert fleet.prune(cut, reason="Retention", actor="on-call") == msgspec.structs.replace(plan, done=True)
    assert standings(fleet) == before
    assert len(list(fleet.export_history())) == 3
    assert [(entry.actor, entry.data["reason"]) for entry in fleet.log(kinds=["pruned"])] == [("on-call", "Retention")]
    assert (fleet.verify().ok, fleet.verify().first_entry) == (True, plan.entries + 1)
    assert fleet.prune(cut).entries == 0
    assert fleet.review(fleet.standing("Quixote").penalty_id, "overturn", actor="on-call").ending == "overturned"


def test_a_pruned_store_opens_without_its_snapshot_and_is_followed_copied_and_pruned_again(
    path, postgres, opened, clock
):
    fleet, behind = opened(path), opened(path)
    behind.register("coder")
    fleet.prune(a_past(fleet, clock))
    sql(path, "DELETE FROM snapshots")
    copy_store(str(path), postgres)
    assert state_of(fleet) == state_of(behind) == state_of(opened(path)) == state_of(opened(postgres))

    clock.advance(days=1)
    assert fleet.prune(clock.now).outcomes == 3
    assert sql(path, "SELECT kind FROM records") == [("attachment",)]
    sql(path, "DELETE FROM snapshots")
    assert state_of(opened(path)) == state_of(fleet)


def test_an_outcome_dated_before_the_cut_is_never_counted_again(fleet, clock):
    cut = a_past(fleet, clock)
    history = list(fleet.export_history("coder"))[:30]
    fleet.prune(cut)
    assert fleet.import_history(history).duplicates == 30
    assert fleet.record("stranger", "success", at=cut - timedelta(seconds=1)).duplicate
    assert not fleet.record("coder", "success", at=cut).duplicate
    assert fleet.standing("coder").tasks == 34


def test_an_imported_history_is_pruned_by_its_own_dates(fleet):
    fleet.import_history({"agent": "coder", "outcome": "success", "at": START - timedelta(days)} for days in (9, 8, 1))
    assert fleet.prune(START - timedelta(days=5)).outcomes == 2


def test_the_archive_holds_what_was_dropped_and_without_it_nothing_is(fleet, clock, path, opened):
    cut = a_past(fleet, clock)
    whole = fleet.verify()
    path.touch()
    with pytest.raises(ConflictError, match="exists"):
        fleet.prune(cut, archive=path)
    path.unlink()
    fleet.prune(cut, archive=path)
    assert opened(path).verify() == whole


def test_a_prune_stops_at_what_a_follower_has_yet_to_be_sent(fleet, clock):
    follower = Plumbing(fleet).follow("pager", kinds=["penalty_applied"])
    assert fleet.prune(a_past(fleet, clock)).held_by == "pager"
    assert [entry.event.level for entry in follower.take()] == [6]


def test_nothing_is_dropped_for_a_checkpoint_that_does_not_read_back(fleet, clock, monkeypatch):
    cut, restore = a_past(fleet, clock), checkpoints.restore
    monkeypatch.setattr(checkpoints, "restore", lambda plain: restore(plain | {"penalties": []}))
    with pytest.raises(StoreError, match="read back"):
        fleet.prune(cut)
    assert fleet.verify().first_entry == 1


def test_the_future_cannot_be_pruned(fleet, clock):
    with pytest.raises(InputError, match="future"):
        fleet.prune(clock.now + timedelta(seconds=1))


@pytest.mark.parametrize("made_by", ["this release", "the first release"])
def test_the_file_gives_the_space_back(path, opened, clock, made_by):
    with Fleet(path, clock=clock) as fleet:
        fleet.record_many({"agent": "coder", "outcome": "success", "id": f"run-{n}"} for n in range(4000))
    if made_by == "the first release":
        with closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    size = path.stat().st_size
    clock.advance(days=1)
    opened(path).prune(clock.now)
    assert sum(file.stat().st_size for file in path.parent.iterdir()) < size / 4


EDITS = {
    "the checkpoint": "UPDATE records SET value = replace(value, 'A', 'B')",
    "no checkpoint": "DELETE FROM records",
    "the cut": "UPDATE entries SET body = replace(body, '2026-03-03T', '2026-03-04T') WHERE kind = 'pruned'",
    "no cut": "UPDATE entries SET kind = 'noted' WHERE kind = 'pruned'",
    "the first that is left": "DELETE FROM entries WHERE seq = (SELECT min(seq) FROM entries)",
    "an outcome": "UPDATE entries SET body = replace(body, 'failure', 'success') WHERE kind = 'recorded'",
    "a rewritten entry": "UPDATE entries SET body = replace(body, '[redacted]', 'other') WHERE kind = 'noted'",
}


@pytest.mark.parametrize("edit", EDITS)
def test_tampering_still_shows(path, opened, clock, edit):
    fleet = opened(path)
    fleet.prune(a_past(fleet, clock))
    fleet.note("Quixote", "blocked", text="No horse")
    fleet.forget("Quixote")
    assert fleet.verify().ok
    sql(path, EDITS[edit])
    assert not opened(path).verify().ok


@pytest.mark.parametrize("call", ["prune", "forget"])
def test_neither_hides_earlier_tampering(path, opened, clock, call):
    fleet = opened(path)
    cut = a_past(fleet, clock)
    sql(path, "UPDATE entries SET body = replace(body, 'windmill', 'giant')")
    with pytest.raises(StoreError, match="was changed"):
        getattr(fleet, call)(cut if call == "prune" else "Quixote")
    assert not fleet.verify().ok


@pytest.mark.parametrize("pruned", [False, True])
def test_a_forgotten_agents_name_and_text_are_gone_for_everyone(location, opened, clock, tmp_path, pruned):
    fleet, other = opened(location), opened(location)
    fleet.register("coder", supervisor="Quixote")
    fleet.create_token("Quixote", "agent")
    fleet.register("Quixote")
    for waiting in ("Quixote-1", "Quixote-2"):  # verdicts that come before their tasks
        fleet.grade(waiting, "failure", agent="Quixote", source="judge")
    cut = a_past(fleet, clock)
    fleet.record("coder", "failure", lesson="Ask Quixote first")
    fleet.note("Quixote", "blocked", text="No horse")
    fleet.prune(cut, dry_run=not pruned)
    coder, plan = other.standing("coder"), fleet.forget("Quixote", dry_run=True)
    assert other.standing("Quixote").level == 6

    done = fleet.forget("Quixote", reason="Quixote asked", actor="on-call")
    assert (done.entries, done.tokens) == (plan.entries, 1)
    for reader in (fleet, other, opened(location)):
        with pytest.raises(NotFoundError):
            reader.standing("Quixote")
        assert (reader.standing(done.alias).retired, reader.standing("coder"), reader.tokens()) == (True, coder, ())
        assert reader.verify().ok
    start = checkpoints.start_of(fleet._engine.store).state
    left = str([start, state_of(other), fleet.log(limit=1000), [file.read_bytes() for file in tmp_path.iterdir()]])
    assert [word for word in ("Quixote", "giants", "Tilting", "Enchantment", "No horse") if word in left] == []
    assert f"Ask {done.alias} first" in left
    assert fleet.record("Quixote", "success").trust == 52  # a newcomer


def test_an_agent_that_shares_its_name_with_a_task_type_or_an_outcome_takes_neither_with_it(fleet, clock):
    work(fleet, clock, "coder review success", "..x", task_type="review")
    before = list(fleet.export_history("coder")), fleet.details("coder")
    fleet.forget("review")
    fleet.forget("success")
    assert (list(fleet.export_history("coder")), fleet.details("coder")) == before


@pytest.mark.parametrize("pruned", [False, True])
def test_no_kind_of_entry_and_no_part_of_the_state_keeps_a_forgotten_name(path, pruned):
    clock = Clock(msgspec.convert(keep_store.write(path)["at"], type(START)) + timedelta(seconds=1))
    with Fleet(path, clock=clock) as fleet:
        fleet.remove_webhook("pager")
        fleet.prune(clock.now, dry_run=not pruned)
        for name in keep_store.TEAM.split():
            fleet.forget(name)
            start = checkpoints.start_of(fleet._engine.store).state
            assert name not in str([start, state_of(fleet), fleet.log(text=name)])
        assert fleet.verify().ok


class Killed(BaseException):
    pass


@pytest.mark.parametrize("call", ["prune", "forget"])
def test_a_kill_at_any_commit_leaves_a_whole_store_and_a_second_call_finishes(tmp_path, opened, monkeypatch, call):
    def upkeep(fleet):
        return fleet.prune(cut) if call == "prune" else fleet.forget("Quixote")

    def dying(store, sql, *values):
        if sql in ("BEGIN IMMEDIATE", "COMMIT") and next(steps) == fatal:
            raise Killed
        return run(store, sql, *values)

    run = SqliteStore._run
    monkeypatch.setattr("fairmark.engine.tidying._DROPPED_AT_ONCE", 15)
    for fatal in count():
        clock, steps, path = Clock(), count(), tmp_path / f"{fatal}.db"
        fleet = opened(path, clock=clock)
        cut, coder = a_past(fleet, clock), fleet.details("coder")
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(SqliteStore, "_run", dying)
            upkeep(fleet)
            break
        sql(path, "DELETE FROM snapshots")
        fleet = opened(path, clock=clock)
        assert (fleet.verify().ok, fleet.details("coder")) == (True, coder)
        with suppress(NotFoundError):
            upkeep(fleet)
        assert not fleet.log(text="giants") and not sql(path, "SELECT * FROM records WHERE kind = 'tidying'")
    assert fatal >= 4


def test_a_checkpoints_policy_takes_later_keys_from_its_own_preset(classic):
    plain = checkpoints.to_plain(classic._engine.state)
    del plain["policy"]["detection"]
    assert checkpoints.restore(plain).policy == classic.settings().policy


class Count(msgspec.Struct, array_like=True):
    tasks: int
    gone: str


class Earlier(msgspec.Struct):
    counts: dict[tuple[tuple[str, ...], str], Count | None]


class LaterCount(msgspec.Struct, array_like=True, kw_only=True):
    share: float = 0.5
    tasks: int


class Later(msgspec.Struct):
    counts: dict[tuple[tuple[str, ...], str], LaterCount | None]
    rollouts: list[str] = []


def test_a_checkpoint_outlives_fields_being_added_moved_and_removed():
    plain = checkpoints.to_plain(Earlier({(("b",), "x"): Count(3, "text"), ((), "y"): None}))
    assert checkpoints.from_plain(plain, Later) == Later({(("b",), "x"): LaterCount(tasks=3), ((), "y"): None})
