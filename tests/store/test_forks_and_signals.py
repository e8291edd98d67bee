"""A Fleet in a process that forks, or that is interrupted at any moment."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.request import urlopen

import pytest

from fairmark import ConflictError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork")

OUTLIVES_ITS_PARENTS_FLEET = """
import ctypes, os, sys
from fairmark import Fleet

os.chdir(sys.argv[1])
fleet = Fleet("fleet.db")
fleet.register("coder")
os.chdir("/")
(started, start), (closed, close) = os.pipe(), os.pipe()
if (ctypes.PyDLL(None).fork if sys.argv[2] == "in C" else os.fork)():
    os.read(started, 1)
    fleet.close()
    os.write(close, b".")
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
with Fleet(sys.argv[1] + "/fleet.db") if sys.argv[3] == "its own" else fleet as mine:
    for n in range(40):
        mine.record("coder", "success")
        if n == 9:
            os.write(start, b".")
            os.read(closed, 1)
"""

FORKS_BESIDE_BUSY_THREADS = """
import multiprocessing, sys, threading
from fairmark import Fleet

def record():
    while not stop.is_set():
        acknowledged.append(fleet.record("thread", "success"))

fleet, stop, acknowledged = Fleet(sys.argv[1]), threading.Event(), []
threads = [threading.Thread(target=record) for _ in range(3)]
for thread in threads:
    thread.start()
for _ in range(10):
    child = multiprocessing.get_context("fork").Process(target=fleet.record, args=["child", "success"], daemon=True)
    child.start()
    child.join(20)
stop.set()
for thread in threads:
    thread.join()
print(fleet.standing("child").tasks, fleet.standing("thread").tasks - len(acknowledged), fleet.verify().ok)
"""

FORKS_DURING_AN_IMPORT = """
import multiprocessing, sys
from fairmark import Fleet, StoreError

def child():
    for use in (fleet.leaderboard, lambda: Fleet(sys.argv[1])):
        try:
            use()
        except StoreError as error:
            print(error.cause, flush=True)

def history():
    yield from [{"agent": "coder", "outcome": "success"}] * 2001
    worker = multiprocessing.get_context("fork").Process(target=child)
    worker.start()
    worker.join()

with Fleet(sys.argv[1]) as fleet:
    print(fleet.import_history(history()).recorded, fleet.verify().ok)
"""

WEB_APP = """
import os
from fairmark import Fleet

fleet = Fleet(os.environ["STORE"])
fleet.register("coder")

def app(request, start_response):
    fleet.record("coder", "success", id=request["PATH_INFO"])
    start_response("200 OK", [])
    return [str(os.getpid()).encode()]
"""


@pytest.mark.parametrize("uses", ["the parent's", "its own"])
@pytest.mark.parametrize("forks", ["in Python", "in C"])
def test_a_childs_writes_survive_its_parents_close(path, opened, spawn, forks, uses):
    assert spawn(OUTLIVES_ITS_PARENTS_FLEET, path.parent, forks, uses).wait() == 0
    assert opened(path).standing("coder").tasks == 40


def test_a_fork_beside_busy_threads_neither_hangs_nor_repeats_their_writes(location, spawn):
    assert spawn(FORKS_BESIDE_BUSY_THREADS, location).stdout.read() == "10 0 True\n"


def test_a_child_forked_within_a_call_is_refused_and_the_call_is_unharmed(path, spawn):
    refusal = "this process was forked in the middle of a call to the store"
    assert spawn(FORKS_DURING_AN_IMPORT, path).stdout.read().splitlines() == [refusal, refusal, "2001 True"]


def test_gunicorns_preloaded_workers_lose_nothing_as_they_come_and_go(location, opened, tmp_path):
    (tmp_path / "web.py").write_text(WEB_APP)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--preload --workers 2 --max-requests 15 --bind fd://{listener.fileno()}"
        command = [sys.executable, "-m", "gunicorn", *options.split(), "web:app"]
        environment = {**os.environ, "STORE": location}

        def send(n):
            with urlopen(f"http://127.0.0.1:{listener.getsockname()[1]}/run-{n}", timeout=60) as reply:
                opened(location).close()  # like a command at the terminal, which may take itself for the last user
                return reply.read()

        with subprocess.Popen(command, cwd=tmp_path, env=environment, pass_fds=[listener.fileno()]) as server:
            try:
                with ThreadPoolExecutor(3) as pool:
                    workers = set(pool.map(send, range(60)))
            finally:
                server.terminate()
    assert len(workers) > 2
    assert opened(location).standing("coder").tasks == 60
    assert opened(location).verify().ok


def interrupt_at(step, call):
    """Raise KeyboardInterrupt where Python could: as a function starts, or as one in C returns. False if none came."""
    steps = count()

    def profile(frame, event, _):
        if event in ("call", "c_return") and "fairmark" in frame.f_globals["__name__"] and next(steps) == step:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def test_ctrl_c_at_any_step_of_a_write_frees_the_lock_and_leaves_memory_true(location, opened):
    fleet, other = opened(location), opened(location)
    for step in count():
        fleet.record("coder", "finished")
        if not interrupt_at(step, lambda: fleet.record("coder", "finished")):
            break
        other.register("coder")  # which takes the write lock
        assert fleet.standing("coder") == other.standing("coder")
    assert step > 50
    assert fleet.verify().ok


def test_a_signals_handler_that_calls_the_fleet_is_refused_rather_than_waiting_for_ever(fleet):
    def history():
        yield signal.raise_signal(signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, lambda *_: fleet.close())
    try:
        with pytest.raises(ConflictError, match="signal"):
            fleet.import_history(history())
    finally:
        signal.signal(signal.SIGUSR1, before)
