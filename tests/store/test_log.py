"""What every kind of store promises."""

from datetime import timedelta

import pytest

from fairmark import ConflictError, InputError, NotFoundError, StoreError
from scenario import START, work


def test_what_was_acknowledged_is_there_after_reopening(location, opened, clock):
    first = opened(location, policy="classic", mode="shadow")
    work(first, clock, "coder", "..x.")
    before = first.details("coder"), first.settings()
    first.close()

    second = opened(location)
    assert (first.is_new, second.is_new) == (True, False)
    assert (second.details("coder"), second.settings()) == before


def test_opening_and_reading_write_nothing(location, opened):
    opened(location, policy="classic").record("coder", "success")
    before = opened(location).verify()
    again = opened(location, policy="classic", mode="enforce")
    again.leaderboard()
    assert again.verify() == before


def test_a_new_policy_does_not_rewrite_history(location, opened, clock):
    work(opened(location), clock, "coder", "...")
    generous = opened(location, policy={"trust": {"start": 10, "success_p2": 20}})
    assert generous.standing("coder").trust == 56
    assert generous.record("coder", "success").trust == 76


def test_a_repeated_id_counts_once_whoever_sends_it(location, opened, clock):
    one, other = opened(location), opened(location)
    assert not one.record("coder", "success", id="run-😀", quality={"a": 1, "b": 0.5}).duplicate
    clock.advance(hours=1)
    assert other.record("coder", "success", id="run-😀", quality={"b": 0.5, "a": 1.0}).duplicate
    assert [r.duplicate for r in one.record_many([{"agent": "coder", "outcome": "success", "id": "b"}] * 2)] == [
        False,
        True,
    ]
    assert other.standing("coder").tasks == 2


@pytest.mark.parametrize("change", [{"outcome": "failure"}, {"agent": "other"}, {"priority": "P2"}])
def test_an_id_with_other_content_is_refused_with_its_whole_batch(location, opened, change):
    fleet, outcome = opened(location), {"agent": "coder", "outcome": "success", "id": "run-1"}
    fleet.record(**outcome)
    with pytest.raises(ConflictError, match="run-1"):
        fleet.record_many([{**outcome, "id": "run-2"}, {**outcome, **change}])
    assert [(s.agent, s.tasks) for s in opened(location).leaderboard()] == [("coder", 1)]


def test_notes_share_the_ids_of_outcomes(location, opened):
    fleet = opened(location)
    fleet.record("coder", "success", id="run-1")
    assert [fleet.note("coder", "positive_review", id="n").trust for _ in range(2)] == [55, 55]
    with pytest.raises(ConflictError):
        fleet.note("coder", "positive_review", id="run-1")


def test_an_import_that_fails_late_leaves_nothing_behind(location, opened):
    fleet = opened(location)
    fleet.record("coder", "success")
    good = [{"agent": "coder", "outcome": "success", "id": str(n)} for n in range(2100)]
    with pytest.raises(InputError, match="report 2101"):
        fleet.import_history([*good, {"agent": "coder", "outcome": "splendid"}])
    assert fleet.standing("coder").tasks == opened(location).standing("coder").tasks == 1
    assert fleet.record(**good[0]).duplicate is False


@pytest.mark.parametrize("trouble", [StoreError("the disk is full"), KeyboardInterrupt()])
def test_a_failed_commit_leaves_memory_as_it_was(location, opened, clock, monkeypatch, trouble):
    fleet = opened(location)
    work(fleet, clock, "coder", "...")
    before, store = fleet.details("coder"), fleet._engine.store
    append = store.append

    def append_then_fail(rows):
        append(rows)
        raise trouble

    with monkeypatch.context() as patch:
        patch.setattr(store, "append", append_then_fail)
        with pytest.raises(type(trouble)):
            fleet.record("coder", "rejected", id="run-1")
    assert fleet.details("coder") == before
    assert fleet.record("coder", "rejected", id="run-1").trust == 51
    assert fleet.verify().ok


def test_fleets_in_one_store_share_nothing(location, opened):
    red, blue = opened(location, fleet="red", policy="classic"), opened(location, fleet="blue'; --")
    red.record("coder", "rejected", id="run-1")
    blue.record("coder", "success", id="run-1")
    assert (red.standing("coder").trust, blue.standing("coder").trust) == (45, 52)
    assert blue.settings().policy.preset == "default"
    assert red.verify().ok and blue.verify().ok
    with pytest.raises(NotFoundError, match="red"):
        opened(location, fleet="green", create=False)


def test_the_logs_time_waits_for_a_clock_that_is_a_little_behind(location, opened, clock):
    opened(location).record("coder", "success")
    behind = opened(location, clock=lambda: START - timedelta(hours=1))
    behind.record("coder", "success")
    assert [entry.at for entry in behind.log(kinds=["recorded"])] == [START, START]


def test_a_year_idle_writes_only_the_timers_that_changed_something_as_of_when_they_fell_due(location, opened, clock):
    fleet = opened(location)
    work(fleet, clock, "coder", "." * 100 + "x" * 15)
    level, entries, left_at = fleet.standing("coder").level, fleet.verify().entries, clock.now
    assert level >= 2
    fleet.close()

    clock.advance(days=365)
    fleet = opened(location)
    assert fleet.standing("coder").level == 0
    written = fleet.log(after=entries)
    assert level <= len(written) < 20
    assert "penalty_ended" in {entry.kind for entry in written}
    assert written[-1].at - left_at < timedelta(days=2)
    assert fleet.tick() is None


def test_a_due_timer_fires_once_however_many_see_it(location, opened, clock):
    fleets = [opened(location) for _ in range(3)]
    fleets[0].register("coder")
    fleets[0].note("coder", "blocked", task_id="t")
    assert [fleet.standing("coder").trust for fleet in fleets] == [50] * 3
    clock.advance(hours=25)
    assert [fleet.standing("coder").trust for fleet in fleets] == [48] * 3


def test_the_log_is_read_in_pages_and_searched_for_text_as_it_was_typed(location, opened, clock):
    fleet, pasted = opened(location), 'key="C:\\Users\\é"\n100%'
    work(fleet, clock, "a b", "..")
    fleet.record("a", "failure", lesson=f"Do not paste {pasted}")
    first = fleet.log(limit=3)
    assert first + fleet.log(after=first[-1].seq) == fleet.log() == fleet.log(newest_first=True)[::-1]
    assert len(fleet.log(agent="a", kinds=["recorded"])) == 3
    assert {entry.kind for entry in fleet.log(decisions_only=True)} == {"policy_set", "registered"}
    assert fleet.log(text=pasted) == fleet.log()[-1:]


def test_redacted_text_is_gone_for_everyone_and_the_removal_is_on_the_record(location, opened):
    fleet, other = opened(location), opened(location)
    outcome = {"agent": "coder", "outcome": "failure", "id": "run-1", "lesson": "the key is hunter2"}
    fleet.record(**outcome)
    assert other.ledger()[0].lessons == ("the key is hunter2",)
    [entry] = fleet.log(text="hunter2")

    fleet.redact(entry.seq, reason="a pasted key", actor="on-call")

    for reader in (fleet, other, opened(location)):
        assert reader.ledger()[0].lessons == ("[redacted]",)
        assert not reader.log(text="hunter2")
        assert reader.verify().ok
    assert [(e.actor, e.data["seq"]) for e in other.log(kinds=["redacted"])] == [("on-call", entry.seq)]
    assert other.record(**outcome).duplicate


def test_the_reason_for_a_redaction_can_itself_be_redacted(location, opened):
    fleet = opened(location)
    fleet.record("coder", "failure", lesson="hunter2")
    fleet.redact(fleet.log(text="hunter2")[0].seq, reason="it said hunter2")
    fleet.redact(fleet.log(text="hunter2")[0].seq)
    assert not fleet.log(text="hunter2")
    assert fleet.verify().ok


@pytest.mark.parametrize("call", ["leaderboard", "verify"])
def test_a_redaction_made_while_another_reads_the_log_is_not_missed(location, opened, monkeypatch, call):
    writer = opened(location)
    writer.record_many([{"agent": "coder", "outcome": "success"}] * 1100)
    writer.record("coder", "failure", lesson="hunter2")
    writer.record_many([{"agent": "coder", "outcome": "success"}] * 1000)
    seq, reader = writer.log(text="hunter2")[0].seq, opened(location)
    search = reader._engine.store.search
    # Just after the page with the text, a reader holds a stale copy. Just before it, `verify` sees a changed entry.
    page_start = 1000 if call == "leaderboard" else 0

    def search_then_redact(wanted):
        page = search(wanted)
        if wanted.after == page_start and len(page) == 1000 and writer.log(text="hunter2"):
            writer.redact(seq)
        return page

    monkeypatch.setattr(reader._engine.store, "search", search_then_redact)
    answer = getattr(reader, call)()
    assert writer.log(kinds=["redacted"])
    assert call != "verify" or answer.ok
    assert reader.ledger()[0].lessons == ("[redacted]",)


def test_only_free_text_can_be_redacted(location, opened):
    fleet = opened(location)
    fleet.record("coder", "success")
    for seq, error in [(0, NotFoundError), (1, ConflictError), (3, ConflictError), (4, NotFoundError)]:
        with pytest.raises(error):
            fleet.redact(seq)


def test_a_closed_fleet_says_so(location, opened):
    fleet = opened(location)
    fleet.close()
    for call in (fleet.leaderboard, fleet.verify, fleet.assign):
        with pytest.raises(ConflictError, match="closed"):
            call()
