"""What only PostgreSQL can go through: lost connections, a pooler, passwords, and another node's lock."""

import os
import shutil
import socket
import subprocess
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from fairmark import FairmarkError, Fleet, NotFoundError, StoreError
from fairmark.store import postgres as postgres_store
from fairmark.store import postgres_link
from services import postgres_database, sql, unavailable


def recorded_ids(fleet):
    return [report.id for report in fleet.export_history()]


@pytest.mark.parametrize("delivered", [True, False])
@pytest.mark.parametrize(("statement", "batch"), [(b"BEGIN", 1), (b"; COMMIT", 1), (b"COPY", 20), (b"; COMMIT", 20)])
def test_a_write_whose_connection_is_cut_counts_once_even_without_an_id(
    relay, postgres, opened, statement, batch, delivered
):
    fleet = opened(relay.url)
    fleet.record("coder", "success")
    relay.cut_at(statement, delivered=delivered)

    assert fleet.record_many([{"agent": "coder", "outcome": "success"}] * batch)[0].trust == 54
    assert relay.cuts == 1
    assert fleet.standing("coder").tasks == opened(postgres).standing("coder").tasks == 1 + batch
    assert fleet.verify().ok


def test_a_commit_that_cannot_be_settled_says_so_and_its_id_settles_it_later(relay, opened, monkeypatch):
    monkeypatch.setattr(postgres_store, "_SETTLING_SECONDS", 0)
    fleet = opened(relay.url)
    relay.cut_at(b"; COMMIT", delivered=True, then_down=True)
    with pytest.raises(StoreError, match="may or may not have been stored"):
        fleet.record("coder", "success", id="run-1")
    with pytest.raises(StoreError, match="PostgreSQL is running"):
        fleet.leaderboard()

    relay.down = False
    assert fleet.record("coder", "success", id="run-1").duplicate
    assert fleet.standing("coder").tasks == 1


def test_a_connection_that_died_while_idle_is_not_noticed(relay, opened):
    fleet = opened(relay.url)
    fleet.record("coder", "success")
    relay.cut()
    assert fleet.standing("coder").tasks == 1


@pytest.mark.parametrize("call", ["admit", "record"])
def test_a_connection_that_falls_silent_is_given_up_for_a_new_one(relay, opened, monkeypatch, call):
    monkeypatch.setattr(postgres_link, "SILENCE_SECONDS", 0.5)
    fleet = opened(relay.url)
    fleet.record("coder", "success")
    relay.silence()
    assert fleet.admit("coder").allowed if call == "admit" else fleet.record("coder", "success").trust == 54


def test_a_writer_waits_for_the_lock_through_several_of_the_databases_timeouts(postgres, opened, monkeypatch):
    monkeypatch.setattr(postgres_store, "_BEGIN", f"{postgres_store._BEGIN} SET LOCAL lock_timeout = '20ms';")
    importer, writer, waiting = opened(postgres), opened(postgres), []

    def history():
        waiting.append(pool.submit(writer.record, "coder", "success"))
        time.sleep(0.2)
        yield {"agent": "coder", "outcome": "success"}

    with ThreadPoolExecutor(1) as pool:
        importer.import_history(history())
    assert waiting[0].result().trust == 54


def test_two_nodes_that_are_each_sent_everything_agree_however_connections_are_cut(relay, opened):
    nodes, luck = [opened(relay.url), opened(relay.url)], Random(1)
    ids = [f"run-{n}" for n in range(60)]
    for _ in range(20):
        relay.cut_at(luck.choice([b"BEGIN", b"unnest", b"; COMMIT"]), delivered=luck.random() < 0.5)

    def send_all(node):
        waiting = list(ids)
        while waiting:
            try:
                node.record("coder", "success", id=waiting[0])
                waiting.pop(0)
            except StoreError:
                continue

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(send_all, nodes))
    assert relay.cuts == 20
    assert recorded_ids(nodes[0]) == recorded_ids(nodes[1]) == ids
    assert nodes[0].details("coder") == nodes[1].details("coder")
    assert nodes[0].verify().ok


def test_a_node_follows_a_database_that_went_back_and_then_on(postgres, opened):
    node, other = opened(postgres), opened(postgres)
    node.record("coder", "success")
    kept = node.verify()
    node.record("coder", "rejected")

    sql(postgres, "DELETE FROM fairmark_entries WHERE seq > %s", kept.entries)
    sql(postgres, "UPDATE fairmark_fleets SET head_seq = %s, head_chain = %s", kept.entries, bytes.fromhex(kept.head))
    other.record_many([{"agent": "coder", "outcome": "success"}] * 2)
    assert node.details("coder") == other.details("coder")


def test_a_busy_fleet_does_not_hold_up_another(postgres, opened):
    red, blue = opened(postgres, fleet="red"), opened(postgres, fleet="blue")

    def history():
        yield {"agent": "coder", "outcome": "success"}
        assert blue.record("coder", "success").trust == 52  # while red's lock is held

    assert red.import_history(history()).recorded == 1


def test_the_default_clock_is_the_databases(postgres, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0.0)
    with Fleet(postgres) as fleet:
        fleet.record("coder", "success")
        [(now,)] = sql(postgres, "SELECT clock_timestamp()")
        assert abs(fleet.log()[-1].at - now) < timedelta(minutes=1) < now - datetime(2020, 1, 1, tzinfo=UTC)


def test_an_edited_entry_is_named(postgres, opened):
    opened(postgres).record_many([{"agent": "coder", "outcome": "success"}] * 5)
    sql(postgres, "UPDATE fairmark_entries SET body = replace(body, 'success', 'failure') WHERE seq = 5")
    assert opened(postgres).verify().first_bad_entry == 5


def test_a_reader_makes_no_tables(postgres):
    with pytest.raises(NotFoundError, match="fairmark init"):
        Fleet(postgres, create=False)
    assert sql(postgres, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_a_newer_format_is_refused(postgres, opened):
    opened(postgres)
    sql(postgres, "UPDATE fairmark_format SET version = 99")
    with pytest.raises(StoreError, match="version 99"):
        Fleet(postgres)


def test_a_database_that_cannot_hold_every_name_is_refused():
    with (
        postgres_database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0") as url,
        pytest.raises(StoreError, match="UTF8"),
    ):
        Fleet(url)


def test_a_server_that_takes_no_writes_is_read_with_its_due_timers(postgres, opened, clock):
    writer = opened(postgres)
    writer.register("coder")
    writer.penalize("coder", 1)
    reader = opened(f"{postgres}{'&' if '?' in postgres else '?'}options=-cdefault_transaction_read_only%3Don")
    clock.advance(hours=2)
    assert reader.standing("coder").level == 0
    with pytest.raises(StoreError, match="takes no writes"):
        reader.record("coder", "success")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://someone:hunter2@{address}/fleet",
        "postgresql://{address}/fleet?password=hunter2",
        "postgresql://someone:x@hunter2@{address}/fleet",
        "postgresql://someone:hunter2/x@{address}/fleet",
        "postgresql://someone:x/hunter2?y@{address}/fleet",
        "postgresql://someone:hunter2%zz@{address}/fleet",
        "postgresql://someone:hunter2@{address}/fleet?no_such_setting=1",
        "postgresql+psycopg://someone:hunter2@{address}/fleet",
        "postgresql:/someone:hunter2@{address}/fleet",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_error_shows_the_password(relay, url):
    relay.down = True
    with pytest.raises(FairmarkError) as refusal:
        Fleet(url.format(address=urlsplit(relay.url).netloc.rpartition("@")[2]))
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
    assert refusal.value.remedy


@pytest.fixture
def pooled(postgres):
    """The database behind PgBouncer, which lends its two connections for one transaction at a time."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        unavailable("This test needs pgbouncer.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with NamedTemporaryFile("w", suffix=".ini") as settings:
        settings.write(
            f"[databases]\npooled = {make_conninfo(**conninfo_to_dict(postgres))}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        settings.flush()
        as_nobody = ["--user", "nobody"] if os.geteuid() == 0 else []  # it will not run as root
        with subprocess.Popen([program, *as_nobody, settings.name], stderr=subprocess.PIPE, text=True) as pooler:
            assert any("process up" in line for line in pooler.stderr)
            yield f"postgresql://127.0.0.1:{port}/pooled"
            pooler.kill()


def test_nodes_start_together_and_share_a_transaction_pooler(pooled, clock):
    def work(_):
        with Fleet(pooled, clock=clock) as fleet:
            for n in range(20):
                fleet.record("coder", "success", id=f"run-{n}")
                fleet.standing("coder")
            return recorded_ids(fleet), fleet.verify().ok

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [([f"run-{n}" for n in range(20)], True)] * 4
