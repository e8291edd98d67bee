"""Each framework under its real instrumentations, through the real exporter to a live server."""

import asyncio
from contextlib import contextmanager

import agents
import pydantic_ai
import pytest
import wrapt
from openinference.instrumentation import langchain as openinference_langchain
from openinference.instrumentation import openai_agents as openinference_agents
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation import langchain as openllmetry_langchain
from opentelemetry.instrumentation import openai_agents as openllmetry_agents
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from adapters.frameworks import ASK, LangGraph, OpenAIAgents, PydanticAI, outcomes
from adapters.scripted import Use
from fairmark import RefusedError
from serving import intake_app


class OwnInstrumentor:
    def instrument(self, tracer_provider):
        pydantic_ai.Agent.instrument_all(pydantic_ai.InstrumentationSettings(tracer_provider=tracer_provider))

    def uninstrument(self):
        pydantic_ai.Agent.instrument_all(False)


@contextmanager
def patches_undone():
    """OpenLLMetry's LangChain instrumentor leaves LangGraph patched when it is removed."""

    def wrap(module, name, wrapper):
        patches.setattr(*wrapt.resolve_path(module, name))
        wrapt.wrap_function_wrapper(module, name, wrapper)

    with pytest.MonkeyPatch.context() as patches:
        patches.setattr(openllmetry_langchain, "wrap_function_wrapper", wrap)
        yield


INSTRUMENTED = {
    "pydantic-ai": (PydanticAI, OwnInstrumentor),
    "agents-openinference": (OpenAIAgents, openinference_agents.OpenAIAgentsInstrumentor),
    "agents-openllmetry": (OpenAIAgents, openllmetry_agents.OpenAIAgentsInstrumentor),
    "langgraph-openinference": (LangGraph, openinference_langchain.LangChainInstrumentor),
    "langgraph-openllmetry": (LangGraph, openllmetry_langchain.LangchainInstrumentor),
}


class Traced:
    def __init__(self, name, site):
        self.framework, self.instrumentor = INSTRUMENTED[name]
        self.site, self.fleet, self.spans = site, site.fleet, InMemorySpanExporter()
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self.spans))

    @contextmanager
    def exporting(self, kind=BatchSpanProcessor):
        """When this ends, the server has acknowledged every span."""
        headers = {"Authorization": f"Bearer {self.site.token}"}
        exporter = OTLPSpanExporter(f"{self.site.url}/v1/traces", headers=headers, timeout=60)
        self.provider.add_span_processor(processor := kind(exporter))
        with self.site.up(intake_app), self.instrumented():
            try:
                yield
            finally:
                processor.shutdown()

    @contextmanager
    def instrumented(self):
        instrumentor = self.instrumentor()
        with patches_undone():
            instrumentor.instrument(tracer_provider=self.provider)
            try:
                yield
            finally:
                instrumentor.uninstrument()
                agents.set_trace_processors([])

    def span_ids(self):
        return {f"{span.context.trace_id:032x}-{span.context.span_id:016x}" for span in self.spans.get_finished_spans()}


@pytest.fixture(params=INSTRUMENTED)
def traced(request, site):
    return Traced(request.param, site)


def three_endings(framework, model, fleet, way="run"):
    model.script(fine=[Use("look_up"), "It ships today."], lost=[Use("look_up")], limited=[429])
    framework(model, fleet, "fine", **{"grader": lambda result: True} if fleet else {}).work(way)
    for name in ("lost", "limited"):
        with pytest.raises(Exception, match=r"(?i)limit|turns|Slow down"):
            framework(model, fleet, name).work(way)


def test_traces_alone_record_each_run(traced, model):
    model.script(triage=[ASK, "Done."])
    with traced.exporting():
        three_endings(traced.framework, model, None)
        traced.framework(model, None, "triage", delegate=traced.framework(model, None)).work()
    assert sorted(outcomes(traced.fleet)) == [
        ("fine", "finished"),
        ("limited", "system_error"),
        ("lost", "failure"),
        ("support", "finished"),
        ("triage", "finished"),
    ]


@pytest.mark.parametrize(
    ("processor", "way"),
    [(BatchSpanProcessor, "run"), (SimpleSpanProcessor, "run_sync"), (SimpleSpanProcessor, "stream")],
)
def test_with_an_adapter_too_each_run_counts_once_under_its_spans_id(traced, model, processor, way):
    """The simple processor sends a span the moment that it ends, which may be before the adapter records."""
    model.script(triage=[ASK, "Done."])
    framework, fleet = traced.framework, traced.fleet
    with traced.exporting(processor):
        three_endings(framework, model, fleet, way)
        framework(model, fleet, "triage", delegate=framework(model, fleet)).work(way)
    assert outcomes(fleet) == [
        ("fine", "success"),
        ("lost", "failure"),
        ("limited", "system_error"),
        ("support", "finished"),
        ("triage", "finished"),
    ]
    assert {report.id for report in fleet.export_history()} <= traced.span_ids()


def test_refusals_and_pauses_do_not_come_back_as_outcomes(traced, model):
    async def pause_and_resume():
        agent = framework(model, fleet, "careful")
        await agent.resume(await agent.run())

    framework, fleet = traced.framework, traced.fleet
    fleet.register("support")
    fleet.penalize("support", 6)
    model.script(triage=[ASK, "Done."], careful=[Use("refund"), "Refunded."])
    with traced.exporting():
        barred = framework(model, fleet)
        for agent in (barred, framework(model, fleet, "triage", delegate=barred)):
            with pytest.raises(RefusedError):
                agent.work()
        asyncio.run(pause_and_resume())
    assert outcomes(fleet) == [("triage", "cancelled"), ("careful", "finished")]


@pytest.mark.parametrize("name", ["agents-openinference", "agents-openllmetry"])
def test_both_sides_of_a_hand_off_count_once(name, site, model):
    model.script(triage=[Use("transfer_to_support")])
    with Traced(name, site).exporting(SimpleSpanProcessor):
        triage = OpenAIAgents(model, site.fleet, "triage", grader=lambda result: True)
        triage.agent.handoffs.append(OpenAIAgents(model, None).agent)
        triage.work()
    assert outcomes(site.fleet) == [("triage", "finished"), ("support", "success")]


@pytest.mark.parametrize("name", ["pydantic-ai", "langgraph-openinference", "langgraph-openllmetry"])
@pytest.mark.parametrize("watched", ["triage", "support"])
def test_an_agent_without_the_adapter_is_still_counted_from_its_trace(name, watched, site, model):
    model.script(triage=[ASK, "Done."])
    traced, fleets = Traced(name, site), {watched: site.fleet}
    with traced.exporting():
        support = traced.framework(model, fleets.get("support"))
        traced.framework(model, fleets.get("triage"), "triage", delegate=support).work()
    assert sorted(outcomes(site.fleet)) == [("support", "finished"), ("triage", "finished")]


def test_a_span_of_the_callers_is_not_taken_for_a_runs(traced, model, fleet):
    """After an instrumentation has been removed, which also shows that none leaks into other tests."""
    with traced.instrumented():
        pass
    own = TracerProvider(shutdown_on_exit=False).get_tracer("shop")
    with own.start_as_current_span("support") as span:
        for _ in range(2):
            traced.framework(model, fleet).work()
    assert outcomes(fleet) == [("support", "finished")] * 2
    assert not span.attributes and not traced.span_ids()
