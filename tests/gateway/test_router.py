"""LiteLLM's real router, against mock providers."""

import asyncio
import threading
from contextlib import suppress

import pytest

from fairmark import Fleet, InputError
from fairmark.client import Client
from mock_provider import ANSWER, MockProvider
from waiting import until

QUESTION = [{"role": "user", "content": "A private question"}]


@pytest.fixture
def litellm():
    """It takes seconds to import, which only the worker that runs these tests should spend."""
    import litellm

    litellm.telemetry = False
    return litellm


@pytest.fixture
def gateway(litellm, model_list, monkeypatch):
    """Makes a `Gateway`. LiteLLM keeps its callbacks in globals, which each test begins afresh."""
    from fairmark.adapters.litellm import Fairmark

    def make(fleet, **options):
        plugin = Fairmark(fleet, **{"timeout": 30} | options)
        router = litellm.Router(model_list=model_list, num_retries=1, disable_cooldowns=True)
        litellm.callbacks.append(plugin)
        return Gateway(runner, router, plugin)

    for name in ("callbacks", "success_callback", "failure_callback", "input_callback"):
        monkeypatch.setattr(litellm, name, [])
    for name in ("_async_success_callback", "_async_failure_callback"):
        monkeypatch.setattr(litellm, name, [])
    with asyncio.Runner() as runner:
        yield make


class Gateway:
    def __init__(self, runner, router, plugin):
        self.runner, self.router, self.plugin = runner, router, plugin

    def ask(self, *, settle=True, **options):
        """The call's id, and the deployment that answered."""

        async def asking():
            reply = await self.router.acompletion("chat", QUESTION, **options)
            if options.get("stream"):
                assert "".join([chunk.choices[0].delta.content or "" async for chunk in reply]) == ANSWER
            return reply._hidden_params["litellm_call_id"], reply._hidden_params["model_id"]

        id, deployment = self.runner.run(asking())
        if settle:
            self.wait(lambda: id in [report.id for report in self.plugin._fleet.export_history()])
        return id, deployment

    def wait(self, condition):
        until(lambda: self.runner.run(asyncio.sleep(0.001)) or condition(), 10)


def outcomes(fleet):
    return [(report.agent, report.outcome) for report in fleet.export_history()]


def prefer_east(fleet, providers):
    for name, provider in providers.items():
        fleet.register(name, provider=f"127.0.0.1:{provider.port}")
        for number in range(40):
            fleet.record(name, "success" if name == "east" or number % 4 else "failure", task_type="chat")


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_is_recorded_with_its_cost_and_graded_by_the_calls_id(gateway, fleet, stream):
    id, deployment = gateway(fleet).ask(stream=stream, stream_options={"include_usage": True} if stream else None)

    [report] = fleet.export_history()
    assert (report.agent, report.outcome, report.task_type) == (deployment, "finished", "chat")
    assert report.cost_usd > 0 and report.duration_s > 0
    assert fleet.grade(id, "success").agent == deployment


def test_work_leaves_a_stopped_provider_and_comes_back_with_nobody_penalised(gateway, fleet, clock, providers):
    prefer_east(fleet, providers)
    front = gateway(fleet)
    providers["east"].stop()
    assert {front.ask()[1] for _ in range(10)} == {"west"}
    assert 1 <= outcomes(fleet).count(("east", "system_error")) <= 4
    assert "unavailable" in [alert.kind for alert in fleet.alerts()]

    providers["east"].start()
    answered = [clock.advance(minutes=1) or front.ask()[1] for _ in range(20)]
    assert answered[-5:].count("east") >= 4
    assert not fleet.penalties()


def test_a_stream_that_breaks_is_the_providers_error(litellm, gateway, fleet, providers):
    prefer_east(fleet, providers)
    providers["east"].cut_streams = True
    front = gateway(fleet)
    with suppress(litellm.APIError, litellm.APIConnectionError, litellm.ServiceUnavailableError):
        front.ask(stream=True)
    front.wait(lambda: outcomes(fleet)[80:])
    assert outcomes(fleet)[80] == ("east", "system_error")


def test_in_shadow_mode_litellm_chooses_and_fairmark_watches(gateway, fleet, providers):
    prefer_east(fleet, providers)
    fleet.configure(mode="shadow")
    front = gateway(fleet)
    assert [front.ask()[1] for _ in range(40)].count("west") > 5


def test_a_rollout_runs_the_deployment_of_the_version_assigned(gateway, fleet, model_list):
    for deployment, version in zip(model_list, ("v1", "v2"), strict=True):
        deployment["model_info"] |= {"fairmark_agent": "writer", "fairmark_version": version}
    front = gateway(fleet)
    assert {front.ask()[1] for _ in range(5)} == {"east"}

    fleet.rollout("writer", "v2")
    id, _ = until(lambda: (asked := front.ask())[1] == "west" and asked)
    assert [report.version for report in fleet.export_history() if report.id == id] == ["v2"]
    fleet.promote("writer")
    assert {front.ask()[1] for _ in range(5)} == {"west"}


def test_requests_go_through_while_the_server_is_down(gateway, caplog):
    with MockProvider() as gone:
        pass
    with Client(f"http://127.0.0.1:{gone.port}", spool=False) as client:
        front = gateway(client)
        assert front.ask(settle=False)[1] in ("east", "west")
        front.wait(lambda: "An attempt was not recorded" in caplog.text)
    assert "LiteLLM chooses without Fairmark" in caplog.text


def test_requests_go_through_while_the_store_hangs_and_are_recorded_later(gateway, clock):
    free = threading.Event()
    free.set()
    with Fleet(":memory:", clock=lambda: free.wait(60) and clock()) as fleet:
        front = gateway(fleet, timeout=0.05)
        free.clear()
        asked = [front.ask(settle=False)[1] for _ in range(3)]
        free.set()
        front.wait(lambda: outcomes(fleet) == [(name, "finished") for name in asked])


def test_a_bad_wish_is_refused_at_the_start_and_never_fails_a_request(gateway, fleet, caplog):
    with pytest.raises(InputError, match="min_chance"):
        gateway(fleet, min_chance=2)
    front = gateway(fleet)
    front.ask(metadata={"fairmark": {"min_chance": 2}})
    front.ask(metadata={"fairmark": {"task_type": "sql", "min_chance": 0.5}})
    assert "wishes are ignored" in caplog.text
    assert [report.task_type for report in fleet.export_history()] == ["chat", "sql"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_synchronous_call_is_recorded_once(gateway, fleet, stream):
    front = gateway(fleet)
    list(front.router.completion("chat", QUESTION, stream=stream))
    until(lambda: outcomes(fleet), 10)
    front.plugin.flush()
    assert [outcome for _, outcome in outcomes(fleet)] == ["finished"]
