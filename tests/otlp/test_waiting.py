"""What has arrived of a trace outlives a node, is shared among nodes, and is forgotten in the end."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fairmark import Fleet
from fairmark.fleet import tracing
from fairmark.fleet.plumbing import Plumbing
from fairmark.otlp import from_json
from fairmark.otlp.batches import gather
from traces import chat, request, run, span, spans_of
from waiting import until

*STEPS, BODY, WRAPPER = spans_of("langgraph_openllmetry_success")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    return tmp_path / "fleet.db" if request.param == "sqlite" else request.getfixturevalue("postgres")


def take(desk, *spans):
    return desk.take(gather(from_json.read(request(*spans))), "collector")


def kept(path):
    with closing(sqlite3.connect(path)) as database:
        return dict(database.execute("SELECT key, value FROM records WHERE kind = 'trace'"))


def test_a_run_that_waits_outlives_its_node_and_shows_within_ten_seconds(store, clock, serve):
    with Fleet(store, clock=clock) as fleet:
        assert take(Plumbing(fleet).trace_receiver(), *STEPS, BODY).runs == []
    with Fleet(store, clock=clock) as fleet:
        node = serve(fleet)
        clock.advance(seconds=8)
        [report] = until(node.reports)
        assert report.id == f"{WRAPPER['traceId']}-{WRAPPER['spanId']}"
        node.send(WRAPPER)
        assert node.reports() == [report]


def test_a_pause_on_one_node_holds_for_the_run_on_another(store, clock):
    step, graph = spans_of("langgraph_openinference_interrupt")
    with Fleet(store, clock=clock) as one, Fleet(store, clock=clock) as other:
        take(Plumbing(one).trace_receiver(), graph)
        assert take(Plumbing(other).trace_receiver(), step).ignored["paused"] == 1
        clock.advance(seconds=8)
        assert Plumbing(one).trace_receiver().tidy().runs == [] == list(one.export_history())


def test_two_nodes_given_the_same_spans_at_once_count_each_run_once(store, clock):
    def send_all(fleet):
        desk = Plumbing(fleet).trace_receiver()
        return sum(len(take(desk, each).runs) for each in spans_of("langgraph_openllmetry_delegation"))

    with Fleet(store, clock=clock) as one, Fleet(store, clock=clock) as other, ThreadPoolExecutor() as threads:
        assert sum(threads.map(send_all, [one, other])) == 2
        assert [report.agent for report in one.export_history()] == ["support", "triage"]


def test_traces_expire_and_their_runs_still_count_once(tmp_path, clock):
    with Fleet(path := tmp_path / "fleet.db", clock=clock) as fleet:
        desk = Plumbing(fleet).trace_receiver()
        take(desk, *STEPS, BODY, WRAPPER, chat(1, parent=2), span(3, trace="cd" * 16))
        assert "cd" * 16 not in kept(path)  # it has nothing of an agent
        clock.advance(minutes=59)
        desk.tidy()
        assert {"ab" * 16, BODY["traceId"]} <= set(kept(path))
        clock.advance(minutes=2)
        desk.tidy()
        assert kept(path) == {}
        take(desk, BODY)
        clock.advance(seconds=8)
        assert desk.tidy().ignored["repeat"] == 1 and fleet.standing("support").tasks == 1


def test_room_is_made_at_the_cost_of_finished_traces_and_never_of_a_run_that_waits(tmp_path, clock, monkeypatch):
    monkeypatch.setattr(tracing, "KEPT_TRACES", 20)
    with Fleet(path := tmp_path / "fleet.db", clock=clock) as fleet:
        desk = Plumbing(fleet).trace_receiver()
        take(desk, BODY, chat(1, parent=2))
        clock.advance(seconds=1)
        take(desk, *(run(1, trace=f"{number:032x}") for number in range(1, 100)))
        take(desk, *(chat(n, parent=9999, trace=trace * 16) for trace in ("cd", "ef", "ee") for n in range(1, 2500)))
        traces = kept(path)
        assert len(traces) == 20 and {"ab" * 16, BODY["traceId"]} <= set(traces)
        assert traces["cd" * 16].count("model_call") == tracing.KEPT_OF_ONE_TRACE
