import asyncio
import contextvars
import inspect
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from threading import Barrier
from typing import get_args
from urllib.error import URLError

import pytest

from fairmark import InputError, RefusedError
from fairmark.model.terms import Outcome


def outcomes(fleet):
    return [report.outcome for report in fleet.export_history()]


class APIError(Exception):
    def __init__(self, status_code=None):
        self.status_code = status_code


class RateLimitError(Exception):
    pass


class OddError(Exception):
    """Falsy, as a list of validation errors can be, and with a property that raises."""

    def __len__(self):
        return 0

    @property
    def response(self):
        raise RuntimeError("no response yet")


def raised_from(cause):
    error = RuntimeError("wrapped")
    error.__cause__ = cause
    return error


def shapes(watch, work):
    """Every kind of thing that can be watched, each as a call that runs it to its end."""

    async def coroutine():
        return work()

    def generator():
        yield work()

    async def async_generator():
        yield work()

    class Callable:
        async def __call__(self):
            return work()

    def block():
        with watch:
            return work()

    async def async_block():
        async with watch:
            return work()

    async def drained():
        return [item async for item in watch(async_generator)()]

    return {
        "function": watch(work),
        "coroutine": lambda: asyncio.run(watch(coroutine)()),
        "hidden coroutine": lambda: asyncio.run(watch(lambda: coroutine())()),
        "async callable": lambda: asyncio.run(watch(Callable())()),
        "generator": lambda: list(watch(generator)()).pop(),
        "async generator": lambda: asyncio.run(drained()).pop(),
        "block": block,
        "async block": lambda: asyncio.run(async_block()),
    }


@pytest.mark.parametrize("shape", shapes(lambda function: function, None))
def test_every_shape_is_admitted_timed_and_recorded(fleet, shape):
    watch = fleet.watch("coder", task_type="api")
    assert shapes(watch, lambda: 42)[shape]() == 42
    with pytest.raises(ZeroDivisionError):
        shapes(watch, lambda: 1 / 0)[shape]()
    clean, failed = fleet.export_history()
    assert (clean.outcome, clean.task_type, clean.duration_s >= 0) == ("finished", "api", True)
    assert (failed.outcome, failed.error_class) == ("failure", "ZeroDivisionError")

    fleet.penalize("coder", 6)
    with pytest.raises(RefusedError, match="suspended"):
        shapes(watch, pytest.fail)[shape]()
    assert fleet.standing("coder").tasks == 2


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (ValueError(), "failure"),
        (OddError(), "failure"),
        (APIError(400), "failure"),
        (APIError(404), "system_error"),
        (APIError(429), "system_error"),
        (APIError(529), "system_error"),
        (APIError(), "system_error"),
        (raised_from(RateLimitError()), "system_error"),
        (URLError(ConnectionRefusedError()), "system_error"),
        (TimeoutError(), "timeout"),
        (KeyboardInterrupt(), "cancelled"),
        (ExceptionGroup("both", [RateLimitError(), ValueError()]), "failure"),
        (ExceptionGroup("both", [RateLimitError(), TimeoutError()]), "timeout"),
    ],
)
def test_an_error_is_put_down_to_the_agent_or_its_provider_and_let_through(fleet, error, outcome):
    with pytest.raises(type(error)) as caught, fleet.watch("coder"):
        raise error
    assert caught.value is error
    assert outcomes(fleet) == [outcome]


@pytest.mark.parametrize("shape", ["coroutine", "async generator", "async block"])
def test_async_work_is_stopped_at_its_time_limit(fleet, shape):
    watch = fleet.watch("coder", time_limit_s=0.01)

    async def coroutine():
        await asyncio.Event().wait()

    async def generator():
        yield await coroutine()

    async def block():
        async with watch:
            await coroutine()

    async def stream():
        return [item async for item in watch(generator)()]

    with pytest.raises(TimeoutError):
        asyncio.run({"coroutine": watch(coroutine), "async generator": stream, "async block": block}[shape]())
    assert [(report.outcome, report.crashed) for report in fleet.export_history()] == [("timeout", True)]


@pytest.mark.parametrize("shape", shapes(lambda function: function, None))
def test_work_that_cannot_be_stopped_returns_its_result_and_is_a_timeout_if_late(fleet, shape):
    for limit in (600, 1e-9):
        assert shapes(fleet.watch("coder", time_limit_s=limit), lambda: 42)[shape]() == 42
    assert outcomes(fleet) == ["finished", "timeout"]


@pytest.mark.parametrize("limit", [0, -1, "5", True, float("nan")])
def test_a_time_limit_that_makes_no_sense_is_refused(fleet, limit):
    with pytest.raises(InputError, match="seconds above 0"):
        fleet.watch("coder", time_limit_s=limit)


def test_a_refusal_says_when_to_retry(fleet, clock):
    fleet.register("coder", rate=60, burst=1)
    agent = fleet.watch("coder")(lambda: "done")
    agent()
    with pytest.raises(RefusedError, match="Retry in 60") as refused:
        agent()
    clock.advance(seconds=refused.value.retry_after)
    assert agent() == "done"


def test_a_grader_or_the_block_says_how_it_went(fleet):
    agent = fleet.watch("coder", grader=lambda result: result["grade"])(lambda **result: result)
    for grade in (True, False, "rejected", None):
        agent(grade=grade)
    assert agent() == {}
    with fleet.watch("coder") as run:
        run.report("success", cost_usd=0.1)
    assert outcomes(fleet) == ["success", "failure", "rejected", "finished", "finished", "success"]


@pytest.mark.parametrize("shape", ["function", "coroutine"])
def test_a_grader_may_be_async(fleet, shape):
    async def grader(result):
        await asyncio.sleep(0)
        return result == 42

    for answer in (42, 41):
        shapes(fleet.watch("coder", grader=grader), lambda answer=answer: answer)[shape]()
    assert outcomes(fleet) == ["success", "failure"]


def test_a_delegates_refusal_cancels_its_caller(fleet):
    fleet.register("tester")
    fleet.penalize("tester", 6)
    with pytest.raises(RefusedError), fleet.watch("coder"), fleet.watch("tester"):
        pytest.fail("it was let in")
    assert outcomes(fleet) == ["cancelled"]


def test_an_assigned_task_can_be_watched_at_full_capacity(fleet):
    fleet.register("coder", capacity=1)
    job = fleet.assign("api")
    with fleet.watch(job.agent, task_id=job.task_id):
        assert fleet.assign().agent is None
    assert fleet.assign().agent == "coder"


@pytest.mark.parametrize("mistake", [{"task_typ": "api"}, {"cost_usd": -1}, {"grader": "yes"}, {"actor": 5}])
def test_a_mistake_shows_before_any_work_is_done(fleet, mistake):
    with pytest.raises(InputError, match=next(iter(mistake))):
        fleet.watch("coder", **mistake)


def test_cancelled_and_abandoned_work_counts_neither_way(fleet):
    async def cancel():
        started = asyncio.Event()

        @fleet.watch("coder")
        async def agent():
            started.set()
            await asyncio.Event().wait()

        assert inspect.iscoroutinefunction(agent) and agent.__name__ == "agent"
        task = asyncio.create_task(agent())
        await started.wait()
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    stream = fleet.watch("coder")(lambda: (yield from "ab"))()
    next(stream)
    stream.close()
    assert outcomes(fleet) == ["cancelled", "cancelled"]


def test_blocks_in_generators_may_end_out_of_order_and_in_another_context(fleet):
    def stream(agent):
        with fleet.watch(agent, task_type=agent):
            yield

    first, second = stream("a"), stream("b")
    next(first), next(second)
    list(first)
    contextvars.Context().run(list, second)
    assert [(report.agent, report.task_type) for report in fleet.export_history()] == [("a", "a"), ("b", "b")]


def test_one_watch_serves_many_threads_at_once(fleet):
    watch, together = fleet.watch("coder"), Barrier(4)

    def run_once(index):
        with watch as run:
            together.wait()
            run.report(task_id=f"task-{index}")
        assert f"task-{index}" in [report.task_id for report in fleet.export_history()]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_once, range(4)))
    assert len({report.task_id for report in fleet.export_history()}) == 4


def test_a_store_that_fails_does_not_cost_the_result(fleet, caplog):
    assert fleet.watch("coder")(lambda: fleet.close() or "done")() == "done"
    assert "was not recorded" in caplog.text


def test_a_score_is_a_verdict_and_not_merely_true(fleet):
    agent = fleet.watch("coder", grader=lambda score: score, source="judge")(lambda score: score)
    for score in (0.02, 0.9, 0, 1, Fraction(1, 4)):
        agent(score)
    said = [(report.outcome, report.quality) for report in fleet.export_history()]
    assert said == [("failure", 0.02), ("success", 0.9), ("failure", 0), ("success", 1), ("failure", 0.25)]
    assert [source.source for source in fleet.overview().sources] == ["judge"]


@pytest.mark.parametrize("grade", [{"passed": False}, "secret", "", 4, -0.1, float("nan"), [], 10**400], ids=type)
def test_what_is_no_grade_is_logged_and_loses_neither_the_result_nor_the_run(fleet, grade, caplog):
    assert fleet.watch("coder", grader=lambda _: grade)(lambda: 42)() == 42
    assert outcomes(fleet) == ["finished"] and "stays ungraded" in caplog.text and "secret" not in caplog.text


def test_a_grader_may_give_any_outcome(fleet):
    for outcome in get_args(Outcome):
        fleet.watch("coder", grader=str)(str)(outcome)
    assert outcomes(fleet) == list(get_args(Outcome))


def test_a_generator_is_graded_on_what_it_returns_or_else_on_what_it_yields(fleet):
    seen = []
    watch = fleet.watch("coder", grader=lambda result: seen.append(result) or False)

    @watch
    def conversing():
        heard = yield "Who is there?"
        try:
            yield f"{heard} who?"
        except KeyError:
            return "bye"

    @watch
    async def streaming():
        yield "a"
        yield "b"

    async def read():
        return [item async for item in streaming()]

    talk = conversing()
    assert (next(talk), talk.send("Boo")) == ("Who is there?", "Boo who?")
    with pytest.raises(StopIteration, match="bye"):
        talk.throw(KeyError())
    assert asyncio.run(read()) == ["a", "b"] and len(list(conversing())) == 2
    next(cut_short := conversing())
    cut_short.close()
    assert seen == ["bye", ["a", "b"], ["Who is there?", "None who?"]]
    assert outcomes(fleet) == ["failure", "failure", "failure", "cancelled"]


def test_an_exception_is_a_crash_and_a_wrong_answer_is_not(fleet):
    for error in (KeyError, ConnectionError):
        with pytest.raises(error), fleet.watch("coder"):
            raise error
    fleet.watch("coder", grader=bool)(str)()
    said = [(report.outcome, report.crashed) for report in fleet.export_history()]
    assert said == [("failure", True), ("system_error", False), ("failure", False)]


def test_work_inside_a_span_carries_its_trace(fleet):
    tracer = pytest.importorskip("opentelemetry.sdk.trace").TracerProvider().get_tracer("test")
    with tracer.start_as_current_span("request") as span, fleet.watch("coder"):
        pass
    assert [report.trace_id for report in fleet.export_history()] == [f"{span.context.trace_id:032x}"]


def test_a_run_shows_its_version_and_counts_for_it_only_if_it_says_so(fleet):
    fleet.register("coder", version="v1")
    fleet.rollout("coder", "v2")
    for obeys in (False, True):
        offered = 0
        for number in range(60):
            with fleet.watch("coder", task_id=f"{obeys}-{number}") as run:
                offered += run.version == "v2"
                run.report("success", **({"version": run.version} if obeys else {}))
        assert offered and fleet.rollouts("coder")[0].evidence.candidate.tasks == offered * obeys
