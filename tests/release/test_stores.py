"""Every store in stores/ was written by a release, and every later release opens it whole."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pytest

from fairmark import Fleet, StoreError
from fairmark.engine import codec
from fairmark.engine.copying import copy_store
from fairmark.fleet.plumbing import Plumbing
from fairmark.model.events import KINDS
from release import keep_store
from release.keep_store import STORES, TEAM
from scenario import Clock, work

RELEASES = sorted(file.name.removesuffix(".db.gz") for file in STORES.glob("*.db.gz"))
PRUNED = sorted(f"pruned/{file.name.removesuffix('.db.gz')}" for file in STORES.glob("pruned/*.db.gz"))


class Kept(NamedTuple):
    path: Path
    clock: Clock
    expected: dict

    def open(self, location=None):
        return Fleet(location or self.path, clock=self.clock, create=False)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            return db.execute(statement, values).fetchall()

    def check(self, fleet):
        recorded = self.expected["facts"]
        found = keep_store.facts(fleet, [each["agent"] for each in recorded["agents"]])
        del found["log"][len(recorded["log"]) :]  # a later release may have timers of its own to fire
        for subject in recorded:
            assert as_far_as(recorded[subject], found[subject]) == recorded[subject], subject
        assert Plumbing(fleet).authenticate(self.expected["secret"]).name == "orchestrator"
        assert fleet.verify().ok


def as_far_as(recorded, found):
    """`found` without the fields that have been added since."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return {name: as_far_as(recorded[name], found[name]) for name in recorded if name in found}
    if isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        return list(map(as_far_as, recorded, found))
    return found


@pytest.fixture(params=RELEASES)
def kept(request, tmp_path):
    path = tmp_path / "fleet.db"
    path.write_bytes(gzip.decompress((STORES / f"{request.param}.db.gz").read_bytes()))
    expected = json.loads(gzip.decompress((STORES / f"{request.param}.json.gz").read_bytes()))
    return Kept(path, Clock(datetime.fromisoformat(expected["at"])), expected)


def kinds_in(expected):
    return sorted({entry["kind"] for entry in expected["facts"]["log"]})


def test_this_release_has_kept_a_store():
    assert version("fairmark") in RELEASES, keep_store.__doc__


def test_the_next_store_to_be_kept_would_hold_every_kind_of_event(tmp_path):
    assert kinds_in(keep_store.write(tmp_path / "next.db")) == sorted(KINDS), "Add it to the story in keep_store.py."


def test_it_holds_everything_that_its_release_could_store(kept):
    assert kinds_in(kept.expected) == kept.expected["kinds"]
    assert kept.expected["facts"]["tokens"] and kept.expected["facts"]["webhooks"]
    [(snapshot_seq,)] = kept.sql("SELECT seq FROM snapshots")
    assert 0 < snapshot_seq < len(kept.expected["facts"]["log"])


@pytest.mark.parametrize("snapshot", ["kept", "thrown away"])
def test_it_verifies_and_gives_the_recorded_facts(kept, snapshot):
    if snapshot == "thrown away":
        kept.sql("DELETE FROM snapshots")
    with kept.open() as fleet:
        assert fleet.verify().head == kept.expected["head"]
        kept.check(fleet)
        assert fleet.record("coder", "success", id="sent-twice").duplicate is True


@pytest.mark.parametrize("kept", PRUNED, indirect=True)
def test_a_pruned_store_gives_the_recorded_facts_from_its_checkpoint_alone(kept):
    """If this fails, a field of the state was added without a default, or changed its type."""
    kept.sql("DELETE FROM snapshots")
    assert not kept.sql("SELECT * FROM entries WHERE kind = 'recorded'")
    with kept.open() as fleet:
        kept.check(fleet)


@pytest.mark.parametrize("kept", RELEASES + PRUNED, indirect=True)
def test_it_takes_new_work_and_finishes_what_was_under_way(kept):
    with kept.open() as fleet:
        assert fleet.record("writer", "failure", error_class="bad-key", id="new").duplicate is False
        fleet.record(fleet._engine.state.leases["task-open"].agent, "success", task_id="task-open")
        assert list(fleet.export_history())[-1].task_type == "api"
        assert fleet.review(fleet.standing("writer").penalty_id, "overturn", actor="reviewer").ending == "overturned"
        fleet.end_incident("docs-down")
        work(fleet, kept.clock, TEAM, "." * 10, seconds=3600)
        after = keep_store.facts(fleet)
    with kept.open() as fleet:
        assert (keep_store.facts(fleet), fleet.verify().ok) == (after, True)


def test_it_copies_to_postgres(kept, postgres):
    assert copy_store(str(kept.path), postgres)["default"].head == kept.expected["head"]
    with kept.open(postgres) as fleet:
        kept.check(fleet)


def test_a_newer_format_is_refused_untouched(kept):
    kept.sql("PRAGMA user_version = 999")
    before = kept.path.read_bytes()
    for use in (kept.open, lambda: Fleet(kept.path, mode="shadow"), lambda: copy_store(str(kept.path), ":memory:")):
        with pytest.raises(StoreError, match=r"format is version 999.*Upgrade Fairmark"):
            use()
    assert (kept.path.read_bytes(), list(kept.path.parent.iterdir())) == (before, [kept.path])


def test_an_event_from_a_later_release_is_named_and_nothing_is_written_past_it(kept, monkeypatch):
    with kept.open() as later, monkeypatch.context() as patch:
        encode, columns = codec._encode, codec.columns
        patch.setattr(codec, "_encode", lambda entry: encode(entry).replace(b'"trust_set"', b'"knighted"'))
        patch.setattr(codec, "columns", lambda event: ("knighted", *columns(event)[1:]))
        later.set_trust("planner", later.standing("planner").trust)
    kept.sql("DELETE FROM snapshots")  # one from the later release would be ignored, but this build wrote it
    [(seq,)] = kept.sql("SELECT max(seq) FROM entries")
    with kept.open() as fleet:
        for call in (lambda: fleet.standing("coder"), lambda: fleet.record("coder", "success")):
            with pytest.raises(StoreError, match=rf"entry {seq} .* does not know, 'knighted'.* upgrade"):
                call()
        assert fleet.verify().problem == f"Entry {seq} cannot be read by this version of Fairmark."
    assert kept.sql("SELECT max(seq) FROM entries") == [(seq,)]
