"""What a run's spans say of it, and how evaluations settle it."""

import json

import pytest

from serving import api_app
from traces import TRACE, attributes, chat, evaluation, log_request, run, run_id, span


def failing(text="", kind=None):
    thrown = {"name": "exception", "attributes": attributes({"exception.type": kind or "", "exception.message": text})}
    return {"status": {"code": 2, "message": text}, "events": [thrown] if kind else []}


def test_whose_fault_an_error_is(node):
    cases = [
        ({"error.type": "429"}, failing(), "system_error", "HTTP429"),
        ({"error.type": "rate_limit_exceeded"}, failing(), "system_error", "rate_limit_exceeded"),
        ({"error.type": "timeout"}, failing(), "timeout", "timeout"),
        ({"error.type": "java.net.ConnectException: the password"}, failing(), "failure", None),
        ({"error.type": "openai.APITimeoutError"}, {}, "system_error", "APITimeoutError"),
        ({}, failing("status_code: 503, model_name: m", "ModelHTTPError"), "system_error", "ModelHTTPError"),
        ({}, failing("Error code: 400 - too long", "OpenAIAPIError"), "failure", "OpenAIAPIError"),
        ({}, failing("It answered: Error code: 500", "ValueError"), "failure", "ValueError"),
        ({}, failing("Error in agent run: {'error': 'Connection error.'}"), "system_error", "APIConnectionError"),
        ({}, failing("", "asyncio.exceptions.CancelledError"), "cancelled", "CancelledError"),
        ({}, failing("order 500 is missing"), "failure", None),
        ({}, failing("handled", "KeyError") | {"status": {}}, "finished", None),
        ({}, failing("", "langgraph.errors.ParentCommand"), "finished", None),
        ({"pydantic_ai.all_messages": '[{"role":"user","parts":[{"type":"text"}]}]'}, {}, "finished", None),
        ({"pydantic_ai.all_messages": '[{"role":"user","parts":[{"content":"Hi"}]}]'}, {}, "cancelled", None),
    ]
    node.send(*(run(number, values, **more) for number, (values, more, *_) in enumerate(cases, 1)))
    assert [(report.outcome, report.error_class) for report in node.reports()] == [case[2:] for case in cases]


def test_a_call_that_several_layers_trace_is_paid_for_once(node):
    price, reply = {"gen_ai.usage.cost": 0.25}, {"gen_ai.usage.cost": 0.25, "gen_ai.response.id": "reply-1"}
    node.send(chat(1, price, parent=2), span(2, parent=3), chat(3, price, parent=4), chat(4, parent=5), run(5))
    node.send(chat(6, reply, parent=8), chat(7, reply, parent=8), run(8))
    # Two tries inside one call are two calls, and so are two replies at different times from a server with one id.
    node.send(chat(9, price, parent=11), chat(10, price, parent=11), chat(11, parent=12), run(12))
    node.send(chat(13, reply, parent=9_000_000), chat(8_000_000, reply, parent=9_000_000), run(9_000_000))
    assert [report.cost_usd for report in node.reports()] == [0.25, 0.25, 0.5, 0.5]


def test_a_failed_response_ends_an_openai_agent_unless_it_called_its_model_again(node):
    failed = failing("Error streaming response: {'error': 'Error code: 503'}")
    node.send(chat(1, parent=2, **failed), run(2), chat(3, parent=5, **failed), chat(4, parent=5), run(5))
    assert [report.outcome for report in node.reports()] == ["system_error", "finished"]


def test_an_error_that_wraps_the_providers_is_the_providers_unless_the_run_recovered(node):
    limited, wrapped = failing("", "RateLimitError"), failing("", "RuntimeError")
    node.send(chat(1, parent=2, **limited), run(2, **wrapped))
    node.send(chat(3, parent=5, **limited), chat(4, parent=5), run(5, **wrapped))
    assert [report.outcome for report in node.reports()] == ["system_error", "failure"]


def test_attributes_describe_the_task(node):
    own = {"fairmark.task_type": "api", "fairmark.priority": "p1", "fairmark.task_id": 7, "gen_ai.agent.version": "2"}
    resource = {"fairmark.task_type": "docs", "fairmark.difficulty": "0.9"}
    node.send(chat(1, {"operation.cost": 0.25}, parent=3), chat(2, {"llm.cost.total": 0.5}, parent=3))
    node.send(run(3, own), run(4), run(5, {"metadata": json.dumps({"fairmark.task_type": "sql"})}), resource=resource)
    node.send(run(6, {"fairmark.outcome": "rejected"}, parent=7), span(7, own))
    first, second, third, fourth = node.reports()
    assert (first.task_type, first.priority, first.task_id, first.version) == ("api", "P1", "7", "2")
    assert (first.cost_usd, first.provider, first.difficulty) == (0.75, "acme", 0.9)
    assert (second.task_type, third.task_type) == ("docs", "sql")
    assert (fourth.outcome, fourth.task_type, fourth.task_id) == ("rejected", "api", None)


def test_a_bad_attribute_is_a_warning_and_its_run_counts(node):
    partial = node.send(run(1, {"fairmark.priority": "urgent", "fairmark.task_type": "api"}))["partialSuccess"]
    assert "rejectedSpans" not in partial and "fairmark.priority" in partial["errorMessage"]
    assert [(report.task_type, report.priority) for report in node.reports()] == [("api", None)]


def test_what_an_adapter_recorded_refused_or_paused_is_no_outcome(node, fleet):
    fleet.record("coder", "success", id=run_id(1), cost_usd=3)
    node.send(span(3, {"fairmark.parent_recorded": True}, parent=4))
    node.send(
        run(1), run(2, {"fairmark.recorded": True}), run(4), run(5, **failing("", "fairmark.errors.RefusedError"))
    )
    node.send(chat(6, parent=8), span(7, {"pydantic_ai.tool.deferral.name": "ApprovalRequired"}, parent=8), run(8))
    assert node.outcomes() == [("coder", "success")]
    assert node.ignored().items() >= {"repeat": 1, "recorded_by_adapter": 2, "refused": 1, "paused": 1}.items()


def test_parents_that_loop_or_go_very_deep(node):
    node.send(
        run(1, parent=2), run(2, parent=1), run(3, agent="writer", parent=3), chat(4, parent=5), chat(5, parent=4)
    )
    node.send(*(chat(number, parent=number + 1) for number in range(10, 5000)), run(5000, agent="tester"))
    assert [agent for agent, _ in node.outcomes()] == ["coder", "tester", "writer"]


def test_grade_settles_a_run_by_its_ids_and_a_retry_leaves_it_so(fleet, serve):
    node = serve(fleet, make_app=api_app)
    node.send(run(1))
    assert node.http.post(
        f"/v1/outcomes/{run_id(1)}/grade", json={"outcome": "failure"}, headers=node.headers
    ).is_success
    assert node.send(run(1)) == {} and node.outcomes() == [("coder", "failure")]


def linked(event):
    return span(9, trace="cd" * 16, events=[event], links=[{"traceId": TRACE, "spanId": f"{2:016x}"}])


WAYS = {
    "on a model call": lambda node, event: node.send(chat(1, parent=2, events=[event])),
    "on a child": lambda node, event: node.send(span(3, parent=2, events=[event])),
    "linked": lambda node, event: node.send(linked(event)),
    "logged": lambda node, event: node.post(log_request(2, event), path="/v1/logs"),
    "logged of a model call": lambda node, event: node.post(log_request(1, event), path="/v1/logs"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("steps", ["re", "er", "eere", "reer"])
def test_an_evaluation_settles_its_run_once_in_any_order(node, fleet, way, steps):
    for step in steps:
        if step == "r":
            node.send(chat(1, parent=2), run(2))
        else:
            WAYS[way](node, evaluation("fail", 0.25))
    assert [(report.outcome, report.quality) for report in node.reports()] == [("failure", 0.25)]
    assert len(fleet.log(kinds=["corrected"])) == node.status()["evaluations"] == 1


def test_which_evaluations_are_believed(node):
    cases = [
        ([evaluation("Correct")], "success", None),
        ([evaluation("pass", 4.0)], "success", None),
        ([evaluation("pass", 0.1)], "success", None),
        ([evaluation(score=1)], "success", 1),
        ([evaluation(score=0.2)], "failure", 0.2),
        ([evaluation("pass"), evaluation("not relevant")], "failure", None),
        ([evaluation(score=4.0)], "finished", None),
        ([evaluation("toxic", 0.9)], "finished", None),
    ]
    node.send(*(run(number, events=events) for number, (events, *_) in enumerate(cases, 1)))
    assert [(report.outcome, report.quality) for report in node.reports()] == [case[1:] for case in cases]
    assert node.ignored() == {"evaluation_unclear": 2}


def test_an_evaluation_overrules_nothing_and_is_never_the_agents_own(node, fleet, serve):
    node.send(run(1, events=[evaluation("pass")], status={"code": 2}))
    serve(fleet, "coder").send(run(2, events=[evaluation("pass")]))
    assert node.outcomes() == [("coder", "failure"), ("coder", "finished")]


def test_an_evaluation_reaches_a_run_that_an_adapter_recorded(node, fleet):
    fleet.record("coder", "finished", id=run_id(2))
    node.send(linked(evaluation("pass")))
    assert node.outcomes() == [("coder", "success")]
